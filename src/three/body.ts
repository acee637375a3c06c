import type { BufferAttribute, InterleavedBufferAttribute, Matrix4, Mesh, SkinnedMesh } from 'three/webgpu';
import type { MaterialDescription, Rgb } from '../materials/description.js';
import type { InstanceDescription } from '../world/description.js';
import { getOrCreate } from '../gpu/maps.js';
import { isPosed, type Part } from './geometry.js';
import { NOTHING, uvChannelOf, type Materials } from './materials.js';
import type { Shape, Shapes } from './shapes.js';
import { Signature } from './signature.js';

export interface Stores {
  shapes: Shapes;
  materials: Materials;
}

export interface Placement {
  matrix: Matrix4;
  tint: Rgb;
}

const attributeIds = new WeakMap<object, number>();
let lastAttributeId = 0;

function versionOf(attribute: BufferAttribute | InterleavedBufferAttribute | null | undefined): string {
  if (!attribute) return '';
  const id = getOrCreate(attributeIds, attribute, () => ++lastAttributeId);
  return `${id}.${'data' in attribute ? attribute.data.version : attribute.version}`;
}

/** The attributes that rays read from a part. */
function attributesOf({ mesh: { geometry }, material }: Part): Parameters<typeof versionOf>[0][] {
  const { position, normal, color, [`uv${uvChannelOf(material) || ''}`]: uv } = geometry.attributes;
  return [geometry.index, position, material.flatShading ? null : normal, uv, material.vertexColors ? color : null];
}

/** A number that changes when the pose does. */
function poseOf(mesh: Mesh): number {
  let pose = 0;
  const mix = (value: number): void => void (pose = pose * 0.97 + value);
  mesh.morphTargetInfluences?.forEach(mix);
  if ('isSkinnedMesh' in mesh) {
    for (const bone of (mesh as SkinnedMesh).skeleton.bones)
      pose += bone.matrixWorld.elements.reduce((sum, v, i) => sum + v * (i + bone.id), 0);
    (mesh as SkinnedMesh).bindMatrixInverse.elements.forEach(mix);
  }
  return pose;
}

/** Adds all that decides the parts' triangles. */
export function signParts(signature: Signature, parts: readonly Part[]): Signature {
  for (const part of parts) {
    signature.add(part.start).add(part.triangleCount);
    for (const attribute of attributesOf(part)) {
      signature.add(attribute).add(attribute && ('data' in attribute ? attribute.data.version : attribute.version));
    }
    if (isPosed(part.mesh)) signature.add(poseOf(part.mesh));
  }
  return signature;
}

export function keyOf(parts: readonly Part[]): string {
  const posed = ({ mesh }: Part): string => (isPosed(mesh) ? `${mesh.id} ${poseOf(mesh)}` : '');
  return parts
    .map((part) => [part.start, part.triangleCount, ...attributesOf(part).map(versionOf), posed(part)].join())
    .join(';');
}

/** One shape with its materials, placed any number of times. It keeps its last shape until the next is ready. */
export class Body {
  readonly #stores: Stores;
  readonly #look = new Signature();
  readonly #instances: InstanceDescription[] = [];
  #shape: Shape | undefined;
  #next: Shape | undefined;
  #isOutdated = true;
  #materials: readonly MaterialDescription[] = [];

  constructor(stores: Stores) {
    this.#stores = stores;
  }

  /** Says that the parts' triangles are no longer those that were read. */
  outdate(): void {
    this.#isOutdated = true;
  }

  /**
   * Brings it up to date, and adds its instances to `out`. `placements` is read only if `moved`.
   * `isShown` can hide parts without a new shape.
   */
  update(
    parts: readonly Part[],
    state: {
      moved: boolean;
      castsShadows: boolean;
      placements: () => Iterable<Placement>;
      isShown?: (part: Part) => boolean;
    },
    out: InstanceDescription[],
  ): void {
    this.#followShape(parts);
    const geometry = this.#shape?.geometry;
    if (!geometry) return;
    const { materials } = this.#stores;
    // While a new shape is built, the old one may have more parts than the mesh now has.
    const looks = geometry.partTriangleCounts.map((_, i) =>
      parts[i] && (state.isShown?.(parts[i]) ?? true) ? materials.describe(parts[i].material) : NOTHING,
    );
    const deforming = this.#next !== undefined && parts.some(({ mesh }) => isPosed(mesh));
    const restyled = this.#look.addAll(looks).add(geometry).add(deforming).add(state.castsShadows).changed();
    if (restyled && (looks.length !== this.#materials.length || looks.some((look, i) => look !== this.#materials[i]))) {
      this.#materials = materials.share(looks);
    }
    if (restyled || state.moved) {
      const shared = { geometry, materials: this.#materials, castsShadows: state.castsShadows, deforming };
      this.#place(state.placements(), shared, restyled);
    }
    for (const instance of this.#instances) out.push(instance);
  }

  dispose(): void {
    this.#stores.shapes.release(this.#shape);
    this.#stores.shapes.release(this.#next);
  }

  #followShape(parts: readonly Part[]): void {
    const { shapes } = this.#stores;
    // Twice, since a shape that other meshes share is ready as soon as it is asked for.
    for (let round = 0; round < 2; round++) {
      if (this.#next?.finished) {
        shapes.release(this.#shape);
        [this.#shape, this.#next] = [this.#next, undefined];
      }
      if (this.#isOutdated && !this.#next && parts.length > 0) {
        this.#next = shapes.acquire(keyOf(parts), parts);
        this.#isOutdated = false;
      }
    }
  }

  #place(
    placements: Iterable<Placement>,
    shared: Omit<InstanceDescription, 'version' | 'world_from_object' | 'tint'>,
    restyled: boolean,
  ): void {
    let count = 0;
    for (const { matrix, tint } of placements) {
      const instance = (this.#instances[count++] ??= { ...shared, version: 0, world_from_object: [], tint });
      const moved = matrix.elements.some((value, i) => !Object.is(value, instance.world_from_object[i]));
      if (restyled || moved || tint.some((value, i) => value !== instance.tint[i])) {
        Object.assign(instance, shared, {
          version: instance.version + 1,
          world_from_object: [...matrix.elements],
          tint,
        });
      }
    }
    this.#instances.length = count;
  }
}
