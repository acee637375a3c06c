import { lengthOf, luminance, relativeTo, scaled, type LightDescription, type Vector } from '../description.js';
import type { LightMaps } from './light-maps.js';
import { LIGHT_DIRECTIONAL, LIGHT_POINT, LIGHT_RECT, type Light } from './lights.gen.js';

const KINDS = { directional: LIGHT_DIRECTIONAL, point: LIGHT_POINT, spot: LIGHT_POINT, rect: LIGHT_RECT };
/** The shaders' FAR. */
const ENDLESS = 1e30;
/** Keeps a spot with no penumbra from dividing by zero. */
const MIN_PENUMBRA_COSINE = 1e-5;
/** three's projector has an edge at least this soft. */
const MIN_BEAM_EDGE = Math.acos(0.99999);

/** Lights with no range are all looped over at every hit, and this keeps that loop from stalling the device. */
export const MAX_LIGHTS = 4096;

export interface LightOrder {
  /** The lights that shine, the sun first, then the other key lights, and last those with a range. */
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

/** Whether it is dark outside a sphere round its position. */
export const hasRange = ({ kind, range }: LightDescription): boolean =>
  (kind === 'point' || kind === 'spot') && range > 0 && range < ENDLESS;

export function orderLights(all: readonly LightDescription[], maxKeyLights: number): LightOrder {
  const shining = all.filter(shines);
  const suns = shining.filter(({ kind }) => kind === 'directional');
  suns.sort((a, b) => luminance(b.color) - luminance(a.color));
  const lamps = shining.filter(({ kind }) => kind !== 'directional').slice(0, Math.max(0, MAX_LIGHTS - suns.length));
  const lights = [...suns.slice(0, MAX_LIGHTS), ...lamps.filter((lamp) => !hasRange(lamp)), ...lamps.filter(hasRange)];
  // A sun with a shadow map needs both channels: one for all casters, and one for those past its map.
  const channels = suns[0]?.mappedReach ? Math.min(1, maxKeyLights) : maxKeyLights;
  // Among many lamps no few stand out for long, so then only directional lights are key.
  const areAllKey = lights.length <= channels && !lamps.some(({ pooled }) => pooled);
  return {
    lights,
    sunCount: Math.min(1, suns.length),
    keyLightCount: areAllKey ? lights.length : Math.min(suns.length, channels),
  };
}

export function lightRecord(light: LightDescription, origin: Vector, preExposure: number, maps: LightMaps): Light {
  const { kind, direction, decay, radius, beam } = light;
  const isSpot = kind === 'spot';
  return {
    kind: KINDS[kind],
    position: kind === 'directional' ? [0, 0, 0] : relativeTo(origin, light.position),
    color: scaled(light.color, preExposure),
    range: hasRange(light) ? light.range : 0,
    direction,
    decay,
    radius,
    halfWidth: beam?.across ?? light.halfWidth,
    halfHeight: beam?.up ?? light.halfHeight,
    cosOuter: isSpot ? light.cosOuter : -3,
    cosInner: isSpot ? Math.max(light.cosInner, light.cosOuter + MIN_PENUMBRA_COSINE) : -2,
    clearance: light.shadowed ? light.clearance : ENDLESS,
    map: maps.numberOf(beam?.map),
    profile: maps.numberOf(beam?.profile),
    mapDepths: beam?.depths ?? [0, 0],
    edge: beam?.edge === undefined ? 0 : Math.max(beam.edge, MIN_BEAM_EDGE),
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
