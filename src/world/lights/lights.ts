import { lengthOf, luminance, relativeTo, scaled, type Vector } from '../description.js';
import type { LightDescription } from './description.js';
import type { LightMaps } from './light-maps.js';
import { LIGHT_DIRECTIONAL, LIGHT_POINT, LIGHT_RECT, type Light as LightRecord } from './lights.gen.js';

const KINDS = { directional: LIGHT_DIRECTIONAL, point: LIGHT_POINT, spot: LIGHT_POINT, rect: LIGHT_RECT };
/** This is the shaders' FAR. */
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

/** A host holds it as a handle, and reads nothing. */
export class Light {
  description!: LightDescription;
  shines!: boolean;

  constructor(description: LightDescription) {
    this.describe(description);
  }

  describe(description: LightDescription): void {
    this.description = description;
    this.shines = shines(description);
  }
}

/** The lights in `moving` come before the others that have a range. */
export function orderLights(
  all: Iterable<Light>,
  moving: ReadonlySet<Light>,
  maxKeyLights: number,
): LightOrder & { handles: Light[] } {
  const [suns, looped, indexed]: Light[][] = [[], [], []];
  for (const light of all) {
    if (!light.shines) continue;
    if (light.description.kind === 'directional') suns.push(light);
    else (hasRange(light.description) && !moving.has(light) ? indexed : looped).push(light);
  }
  suns.sort((a, b) => luminance(b.description.color) - luminance(a.description.color));
  const handles = suns.concat(looped, indexed).slice(0, MAX_LIGHTS);
  const lights = handles.map(({ description }) => description);
  // A sun with a shadow map needs both channels: one for all casters, and one for those past its map.
  const channels = suns[0]?.description.mappedReach ? Math.min(1, maxKeyLights) : maxKeyLights;
  // Among many local lights no few stand out for long, so then only directional lights are key.
  const areAllKey = lights.length <= channels && !lights.some(({ pooled }) => pooled);
  return {
    handles,
    lights,
    sunCount: Math.min(1, suns.length),
    keyLightCount: areAllKey ? lights.length : Math.min(suns.length, channels),
  };
}

export function lightRecord(
  light: LightDescription,
  origin: Vector,
  preExposure: number,
  maps: LightMaps,
): LightRecord {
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
    clearance: light.shadowed ? 0 : ENDLESS,
    map: maps.numberOf(beam?.map),
    profile: maps.numberOf(beam?.profile),
    mapDepths: beam?.depths ?? [0, 0],
    edge: beam?.edge === undefined ? 0 : Math.max(beam.edge, MIN_BEAM_EDGE),
  };
}

export const isSoft = (light: LightDescription): boolean => light.radius > 0 || light.kind === 'rect';

/** About the share by which the light around `eye` has changed. `edited` holds what some lights were before. */
export function lightChangeRate(
  countBefore: number,
  lights: readonly Light[],
  edited: ReadonlyMap<Light, LightDescription>,
  eye: Vector,
): number {
  if (countBefore !== lights.length) return 1 / Math.max(countBefore, lights.length);
  const distanceTo = ({ description: { position } }: Light): number =>
    Math.sqrt((position[0] - eye[0]) ** 2 + (position[1] - eye[1]) ** 2 + (position[2] - eye[2]) ** 2);
  // A light that the camera carries is no nearer to what it lights than the others are.
  const least = lights.reduce((farthest, light) => Math.max(farthest, distanceTo(light) / 2), Number.MIN_VALUE);
  let change = 0;
  for (const [light, was] of edited) {
    if (!light.shines) continue;
    const { kind, color, position, direction } = light.description;
    const tint = lengthOf(relativeTo(was.color, color)) / Math.max(lengthOf(was.color), lengthOf(color));
    const step = kind === 'directional' ? 0 : lengthOf(relativeTo(was.position, position));
    const share = tint + step / Math.max(distanceTo(light), least) + lengthOf(relativeTo(was.direction, direction));
    change += (share < 1 ? share : 1) / lights.length;
  }
  return change;
}
