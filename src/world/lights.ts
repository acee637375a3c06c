import { lengthOf, luminance, relativeTo, scaled, type LightDescription, type Vector } from './description.js';
import { LIGHT_DIRECTIONAL, LIGHT_POINT, LIGHT_RECT, type Light } from './lights.gen.js';

const KINDS = { directional: LIGHT_DIRECTIONAL, point: LIGHT_POINT, spot: LIGHT_POINT, rect: LIGHT_RECT };
/** The shaders' FAR. */
const ENDLESS = 1e30;
/** Keeps a spot with no penumbra from dividing by zero. */
const MIN_PENUMBRA_COSINE = 1e-5;

export interface LightOrder {
  /** The lights that shine, the sun first, then the other key lights. */
  lights: LightDescription[];
  sunCount: number;
  /** How many of the first get a shadow ray from every pixel. The rest share theirs. */
  keyLightCount: number;
}

function shines(light: LightDescription): boolean {
  const { color, position, direction, halfWidth, halfHeight, range, decay, cosOuter, cosInner } = light;
  const lengths = lengthOf(position) + lengthOf(direction) + lengthOf(halfWidth) + lengthOf(halfHeight);
  return (
    luminance(color) > 0 &&
    !Number.isNaN(range) &&
    Number.isFinite(luminance(color) + lengths + decay + cosOuter + cosInner)
  );
}

export function orderLights(all: readonly LightDescription[], maxKeyLights: number): LightOrder {
  const shining = all.filter(shines);
  const suns = shining.filter(({ kind }) => kind === 'directional');
  suns.sort((a, b) => luminance(b.color) - luminance(a.color));
  const lights = [...suns, ...shining.filter(({ kind }) => kind !== 'directional')];
  // Among many lamps no few stand out for long, so then only directional lights are key.
  const keyLightCount = lights.length <= maxKeyLights ? lights.length : Math.min(suns.length, maxKeyLights);
  return { lights, sunCount: Math.min(1, suns.length), keyLightCount };
}

export function lightRecord(light: LightDescription, origin: Vector, preExposure: number): Light {
  const isSpot = light.kind === 'spot';
  return {
    ...light,
    kind: KINDS[light.kind],
    position: light.kind === 'directional' ? [0, 0, 0] : relativeTo(origin, light.position),
    color: scaled(light.color, preExposure),
    cosOuter: isSpot ? light.cosOuter : -3,
    cosInner: isSpot ? Math.max(light.cosInner, light.cosOuter + MIN_PENUMBRA_COSINE) : -2,
    clearance: light.shadowed ? light.clearance : ENDLESS,
  };
}

export const isSoft = (light: LightDescription): boolean => light.radius > 0 || light.kind === 'rect';

/** About the share by which the light around `eye` has changed between two frames' lights. */
export function lightChangeRate(
  before: readonly LightDescription[],
  now: readonly LightDescription[],
  eye: Vector,
): number {
  // A lamp that the camera carries is no nearer to what it lights than the others are.
  const distances = now.map(({ position }) => lengthOf(relativeTo(eye, position)));
  const least = distances.reduce((farthest, distance) => Math.max(farthest, distance / 2), Number.MIN_VALUE);
  const reach = (i: number): number => Math.max(distances[i], least);
  if (before.length !== now.length) return 1 / Math.max(before.length, now.length);
  let change = 0;
  now.forEach((light, i) => {
    const was = before[i];
    const tint = lengthOf(relativeTo(was.color, light.color)) / Math.max(lengthOf(was.color), lengthOf(light.color));
    const motion = light.kind === 'directional' ? 0 : lengthOf(relativeTo(was.position, light.position)) / reach(i);
    change += Math.min(1, tint + motion + lengthOf(relativeTo(was.direction, light.direction))) / now.length;
  });
  return change;
}
