// A sun and a sky for any model, by the hour and the weather.
import {
  Color,
  DataTexture,
  DataUtils,
  DirectionalLight,
  MathUtils,
  Vector3,
  EquirectangularReflectionMapping,
  HalfFloatType,
  LinearFilter,
  RGBAFormat,
} from 'three/webgpu';

const [WIDTH, HEIGHT] = [128, 64];
/** How far the sun's path leans toward +Z, the front of a glTF model. */
const LEAN_RADIANS = 0.45;
const SUN_INTENSITY = 5.5;
const MOONLIGHT = new Color(0.05, 0.075, 0.14);
/** The optical depth of the air straight up, for red, green and blue. */
const OPTICAL_DEPTH = [0.05, 0.11, 0.24];
const ZENITH = new Color(0.28, 0.45, 0.85);
const HORIZON = new Color(0.95, 1.05, 1.2);
const CLOUD = new Color(1, 1.02, 1.06);
const NIGHT = new Color(0.004, 0.007, 0.018);
const GROUND = new Color(0.5, 0.48, 0.45);

export class Daylight {
  /** At night this is the moon. */
  readonly sun = new DirectionalLight();
  readonly sky = new DataTexture(new Uint16Array(4 * WIDTH * HEIGHT), WIDTH, HEIGHT, RGBAFormat, HalfFloatType);
  /** How much of the day's light there is, from 0 at night to 1. */
  day = 1;

  constructor() {
    Object.assign(this.sky, {
      mapping: EquirectangularReflectionMapping,
      magFilter: LinearFilter,
      minFilter: LinearFilter,
    });
  }

  /** `clouds` runs from 0 to 1. */
  set(hours: number, clouds: number): void {
    const turn = ((hours - 12) / 12) * Math.PI;
    const toSun = new Vector3(Math.sin(turn), Math.cos(turn), 0).applyAxisAngle(new Vector3(1, 0, 0), LEAN_RADIANS);
    const airMass = 1 / (Math.max(toSun.y, 0) + 0.06);
    const sunlight = new Color().fromArray(OPTICAL_DEPTH.map((depth) => Math.exp(-depth * airMass)));
    this.day = MathUtils.smoothstep(toSun.y, -0.2, 0.25);

    const [sun, isUp] = [this.sun, toSun.y > 0];
    sun.position.copy(toSun).multiplyScalar(isUp ? 1 : -1);
    sun.color.copy(isUp ? sunlight : MOONLIGHT);
    sun.intensity = (isUp ? SUN_INTENSITY : 1) * MathUtils.smoothstep(sun.position.y, 0, 0.05) * (1 - clouds) ** 2;
    sun.userData.rtgi = { angleDegrees: 0.53 + 12 * clouds };
    this.#paintSky(toSun, sunlight.multiplyScalar(MathUtils.smoothstep(toSun.y, -0.2, 0) * (1 - clouds)), clouds);
  }

  #paintSky(toSun: Vector3, glow: Color, clouds: number): void {
    const data = this.sky.image.data as Uint16Array;
    const [direction, color, tint] = [new Vector3(), new Color(), new Color()];
    for (let i = 0; i < WIDTH * HEIGHT; i++) {
      const around = 2 * Math.PI * (((i % WIDTH) + 0.5) / WIDTH - 0.5);
      const up = Math.PI * ((Math.floor(i / WIDTH) + 0.5) / HEIGHT - 0.5);
      direction.set(Math.cos(around) * Math.cos(up), Math.sin(up), Math.sin(around) * Math.cos(up));
      const haze = (1 - Math.abs(direction.y)) ** 4;
      tint.copy(direction.y < 0 ? GROUND : ZENITH).lerp(CLOUD, direction.y < 0 ? 0 : clouds);
      color
        .copy(HORIZON)
        .lerp(CLOUD, clouds)
        .lerp(tint, 1 - haze)
        .multiplyScalar(this.day)
        .add(NIGHT);
      color.add(tint.copy(glow).multiplyScalar((0.25 + haze) * Math.exp(4 * (direction.dot(toSun) - 1))));
      data.set(
        [color.r, color.g, color.b, 1].map((value) => DataUtils.toHalfFloat(value)),
        4 * i,
      );
    }
    this.sky.needsUpdate = this.sky.needsPMREMUpdate = true;
  }
}
