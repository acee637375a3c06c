import { sameItems } from '../util/maps.js';
import type { MaterialDescription, SourceTexture } from '../materials/description.js';
import {
  lengthOf,
  scaled,
  type InstanceDescription,
  type LightDescription,
  type SkyDescription,
  type Vector,
  type WorldDescription,
} from '../world/description.js';
import type { Geometry } from '../world/geometry.js';
import type { Instance, Light, Material, Mesh, Scene, Triple } from './scene.js';

const BLACK: Vector = [0, 0, 0];
const WHITE: Vector = [1, 1, 1];

function numbers(values: ArrayLike<number> | undefined, length: number, name: string): number[] {
  const list = Array.from(values ?? []);
  if (list.length === length && list.every(Number.isFinite)) return list;
  throw new TypeError(`${name} must be ${length} finite numbers`);
}

const triple = (values: Triple | undefined, name: string): Vector => numbers(values, 3, name) as unknown as Vector;

function share(value: number, name: string): number {
  if (value >= 0 && value <= 1) return value;
  throw new RangeError(`${name} must be from 0 to 1, not ${value}`);
}

function describeLight(light: Light): LightDescription {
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
    clearance: 0,
    shadowed: true,
  };
}

interface Followed<Description> {
  values: readonly unknown[];
  description: Description;
}

/** Turns an engine's scene into the world's description of it, which keeps its objects and counts their changes. */
export class Describer {
  readonly geometries = new Map<Mesh, Geometry>();
  readonly #textures = new WeakMap<GPUTexture, SourceTexture>();
  readonly #materials = new WeakMap<Material, Followed<[MaterialDescription]>>();
  readonly #instances = new WeakMap<Instance, Followed<InstanceDescription>>();
  readonly #lights = new WeakMap<Light, LightDescription>();

  /** Throws if the scene is wrong. */
  describe({ instances, lights = [], sky = BLACK }: Scene): WorldDescription {
    return {
      instances: [...new Set(instances)].map((instance) => this.#instance(instance)),
      lights: lights.map((light) => this.#light(light)),
      sky: this.#sky(sky),
      regions: [],
    };
  }

  #texture(texture: GPUTexture): SourceTexture {
    if (!this.#textures.has(texture)) this.#textures.set(texture, { texture, version: 0 });
    return this.#textures.get(texture)!;
  }

  #light(light: Light): LightDescription {
    const description = describeLight(light);
    if (JSON.stringify(description) !== JSON.stringify(this.#lights.get(light))) this.#lights.set(light, description);
    return this.#lights.get(light)!;
  }

  #sky(sky: Triple | GPUTexture): SkyDescription {
    const color = 'createView' in sky ? BLACK : triple(sky, 'The sky');
    return {
      above: color,
      below: color,
      axis: [0, 1, 0],
      unoccluded: { above: BLACK, below: BLACK },
      environment: 'createView' in sky ? this.#texture(sky) : undefined,
      environmentIntensity: 1,
    };
  }

  #material(material: Material): [MaterialDescription] {
    const { color = WHITE, emission = BLACK, roughness = 1, metalness = 0, opacity = 1, alphaCutoff = 0 } = material;
    const values = [...color, ...emission, roughness, metalness, opacity, alphaCutoff, material.colorMap];
    const old = this.#materials.get(material);
    if (old && sameItems(old.values, values)) return old.description;
    const made: MaterialDescription = {
      version: (old?.description[0].version ?? 0) + 1,
      baseColor: triple(color, "A material's color"),
      emission: triple(emission, "A material's emission"),
      roughness: share(roughness, "A material's roughness"),
      metalness: share(metalness, "A material's metalness"),
      opacity: share(opacity, "A material's opacity"),
      alphaCutoff: share(alphaCutoff, "A material's alphaCutoff"),
      blended: opacity < 1 && alphaCutoff === 0,
      colorMap: material.colorMap && this.#texture(material.colorMap),
      colorPlacement: { map_from_uv: [1, 0, 0, 1, 0, 0], wrap: ['repeat', 'repeat'] },
      specular: 0.04,
      specularGrazing: 1,
      transmission: 0,
      unlit: false,
    };
    const description = old?.description ?? [made];
    Object.assign(description[0], made);
    this.#materials.set(material, { values, description });
    return description;
  }

  #instance(instance: Instance): InstanceDescription {
    const geometry = this.geometries.get(instance.mesh);
    if (!geometry) throw new TypeError("An instance's mesh must come from addMesh, and not have been removed");
    const materials = this.#material(instance.material);
    const world_from_object = numbers(instance.world_from_object, 16, "An instance's world_from_object");
    const values = [geometry, materials, ...world_from_object];
    const old = this.#instances.get(instance);
    if (old && sameItems(old.values, values)) return old.description;
    const version = (old?.description.version ?? 0) + 1;
    const made = { version, geometry, materials, world_from_object, tint: WHITE, castsShadows: true };
    const description = Object.assign(old?.description ?? made, made);
    this.#instances.set(instance, { values, description });
    return description;
  }
}
