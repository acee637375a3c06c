import { Color, DataTexture, DirectionalLight, FogExp2, Group, MathUtils, RedFormat, Vector3 } from 'three/webgpu';
import { CloudShadow } from '../../src/index.js';
import { fractal, hash, ramp } from './noise.js';
import { CLOUDS, Sky } from './sky.js';
import { dataTexture } from './textures.js';

const LATITUDE = MathUtils.degToRad(56);
const DECLINATION = MathUtils.degToRad(6);
/** In metres a second, along x and z. */
const WIND = [9, 3];
const PATTERN_SIZE = 512;
/** The share of the sun's light that the thickest cloud stops. */
const CLOUD_OPACITY = 0.9;
/** The sky's colours by the sine of the sun's height. Night is far brighter than it is, so that one exposure serves. */
const PALETTE = [
  { up: -0.26, zenith: [0.005, 0.01, 0.03], horizon: [0.016, 0.028, 0.06], glow: [0, 0, 0], sun: [0, 0, 0] },
  { up: -0.08, zenith: [0.02, 0.045, 0.14], horizon: [0.13, 0.12, 0.22], glow: [0.6, 0.17, 0.06], sun: [0, 0, 0] },
  { up: 0.04, zenith: [0.07, 0.15, 0.38], horizon: [0.55, 0.42, 0.42], glow: [1.5, 0.55, 0.14], sun: [3, 1.1, 0.3] },
  { up: 0.22, zenith: [0.1, 0.25, 0.62], horizon: [0.6, 0.66, 0.76], glow: [0.9, 0.55, 0.22], sun: [4.9, 3.4, 1.9] },
  { up: 0.6, zenith: [0.11, 0.29, 0.75], horizon: [0.56, 0.72, 0.92], glow: [0.35, 0.32, 0.26], sun: [4.8, 4.4, 3.8] },
];
const MOONLIGHT = new Color(0.15, 0.22, 0.38);
const TO_MOON = new Vector3(0.62, 0.56, 0.55).normalize();

const cloudPattern = (u: number, v: number): number => 0.5 + 0.5 * fractal(8 * u, 8 * v, 6, 8, 0.52);

function towardSun(hour: number): Vector3 {
  const angle = ((hour - 12) * Math.PI) / 12;
  const equatorial = new Vector3(-Math.sin(angle), Math.cos(angle), -Math.tan(DECLINATION)).normalize();
  return equatorial.applyAxisAngle(new Vector3(1, 0, 0), LATITUDE);
}

function paletteAt(up: number, name: 'zenith' | 'horizon' | 'glow' | 'sun'): Color {
  const above = PALETTE.findIndex((entry) => entry.up > up);
  const next = above < 0 ? PALETTE.length - 1 : Math.max(1, above);
  const [low, high] = [PALETTE[next - 1], PALETTE[next]];
  return new Color().fromArray(low[name]).lerp(new Color().fromArray(high[name]), ramp(low.up, high.up, up));
}

export interface Weather {
  weather: Group;
  fog: FogExp2;
  /** Returns how far it is night, from 0 to 1. */
  pass: (seconds: number, hour: number, cloudiness: number) => number;
}

export function makeWeather(): Weather {
  const star = (u: number, v: number): number =>
    ramp(0.9985, 1, hash(Math.floor(u * PATTERN_SIZE), Math.floor(v * PATTERN_SIZE)));
  const pattern = dataTexture(PATTERN_SIZE, (u, v) => [cloudPattern(u, v), star(u, v), 0]);
  const sky = new Sky(pattern);
  const shade = new DataTexture(new Uint8Array(PATTERN_SIZE ** 2), PATTERN_SIZE, PATTERN_SIZE, RedFormat);
  const shadows = new CloudShadow(shade, CLOUDS.period);
  const light = Object.assign(new DirectionalLight(), { name: 'sun and moon' });
  const fog = new FogExp2(0);

  function cover(threshold: number): void {
    if (threshold === sky.cloudThreshold.value) return;
    sky.cloudThreshold.value = threshold;
    const [depths, shares] = [pattern.image.data!, shade.image.data!];
    for (let i = 0; i < shares.length; i++) {
      shares[i] = 255 * (1 - CLOUD_OPACITY * ramp(0, CLOUDS.softness, depths[4 * i] / 255 - threshold));
    }
    shade.needsUpdate = true;
  }

  function pass(seconds: number, hour: number, cloudiness: number): number {
    const toSun = towardSun(hour);
    const overcast = ramp(0.55, 1, cloudiness);
    for (const name of ['zenith', 'horizon', 'glow'] as const) {
      const color = paletteAt(toSun.y, name);
      const grey = (name === 'glow' ? 0.1 : 1.1) * (0.3 * color.r + 0.5 * color.g + 0.2 * color.b);
      sky[name].value.copy(color.lerp(new Color(grey, grey, 1.08 * grey), 0.85 * overcast));
    }
    const isDay = toSun.y > -0.04;
    light.position.copy(isDay ? toSun : TO_MOON);
    light.color.copy(isDay ? paletteAt(toSun.y, 'sun') : MOONLIGHT);
    light.color.multiplyScalar(ramp(0, isDay ? 0.06 : 0.15, Math.abs(toSun.y + 0.04)) * (1 - 0.6 * overcast));
    sky.toSun.value.copy(toSun);
    sky.toLight.value.copy(light.position);
    sky.light.value.copy(light.color);
    sky.starlight.value = 0.9 * ramp(-0.08, -0.25, toSun.y);
    cover(0.9 - 0.62 * Math.sqrt(cloudiness) - 0.25 * overcast);
    shadows.position.set(WIND[0] * seconds, CLOUDS.height, WIND[1] * seconds);
    sky.drift.value.set(shadows.position.x, shadows.position.z);
    fog.color.lerpColors(sky.horizon.value, sky.zenith.value, 0.42);
    fog.density = 0.00032 + 0.0005 * overcast;
    return ramp(0.1, -0.03, toSun.y);
  }
  return { weather: new Group().add(sky, light, shadows), fog, pass };
}
