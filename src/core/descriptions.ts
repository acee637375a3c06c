// Checks what an engine says of its scene, and turns it into the engine's descriptions.
import { lengthOf, scaled, uniformSky } from '../engine/index.js';
import type { LightDescription, MaterialDescription, SkyDescription, SourceTexture, Vector } from '../engine/index.js';
import { getOrCreate } from '../util/maps.js';
import type { Light, Material, Triple } from './scene.js';

const BLACK: Vector = [0, 0, 0];
const WHITE: Vector = [1, 1, 1];

export function numbers(values: ArrayLike<number> | undefined, length: number, name: string): number[] {
  const list = Array.from(values ?? []);
  if (list.length === length && list.every(Number.isFinite)) return list;
  throw new TypeError(`${name} must be ${length} finite numbers`);
}

const triple = (values: Triple | undefined, name: string): Vector => numbers(values, 3, name) as unknown as Vector;

const sources = new WeakMap<GPUTexture, SourceTexture>();

const sourceOf = (texture: GPUTexture): SourceTexture => getOrCreate(sources, texture, () => ({ texture, version: 0 }));

function share(value: number, name: string): number {
  if (value >= 0 && value <= 1) return value;
  throw new RangeError(`${name} must be from 0 to 1, not ${value}`);
}

export function describeLight(light: Light): LightDescription {
  const { kind, range = 0, radius = 0, cone = [0, Math.PI / 4] } = light;
  if (!['directional', 'point', 'spot'].includes(kind)) throw new TypeError(`There is no kind of light "${kind}"`);
  const direction = kind === 'point' ? [0, -1, 0] : triple(light.direction, "A light's direction");
  if (lengthOf(direction) === 0) throw new RangeError("A light's direction must not be zero");
  numbers([range, radius, ...cone], 4, "A light's range, radius and cone");
  return {
    kind,
    color: triple(light.color, "A light's color"),
    position: kind === 'directional' ? BLACK : triple(light.position, "A light's position"),
    direction: scaled(direction, 1 / lengthOf(direction)),
    range,
    radius,
    decay: 2,
    cosInner: Math.cos(cone[0]),
    cosOuter: Math.cos(cone[1]),
    halfWidth: BLACK,
    halfHeight: BLACK,
    shadowed: true,
  };
}

export function describeSky(sky: Triple | GPUTexture = BLACK): SkyDescription {
  return 'createView' in sky ? { ...uniformSky(), environment: sourceOf(sky) } : uniformSky(triple(sky, 'The sky'));
}

export function describeMaterial(material: Material): MaterialDescription {
  const { color = WHITE, emission = BLACK, roughness = 1, metalness = 0, opacity = 1, alphaCutoff = 0 } = material;
  return {
    baseColor: triple(color, "A material's color"),
    emission: triple(emission, "A material's emission"),
    roughness: share(roughness, "A material's roughness"),
    metalness: share(metalness, "A material's metalness"),
    opacity: share(opacity, "A material's opacity"),
    alphaCutoff: share(alphaCutoff, "A material's alphaCutoff"),
    blended: opacity < 1 && alphaCutoff === 0,
    colorMap: material.colorMap && sourceOf(material.colorMap),
    colorPlacement: { map_from_uv: [1, 0, 0, 1, 0, 0], wrap: ['repeat', 'repeat'] },
    specular: 0.04,
    specularGrazing: 1,
    transmission: 0,
    unlit: false,
  };
}
