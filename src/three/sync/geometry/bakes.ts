import type { BufferAttribute, BufferGeometry, Mesh, Object3D } from 'three/webgpu';
import { bakeKeyOf, bitsOf, decodeBake, Fingerprint, type Bake, type GeometrySource } from '../../../engine/index.js';
import { floatsOf } from './pose-reader.js';

/** Bakes are kept by geometry, so that clones of a model have its bake too. */
const bakes = new WeakMap<BufferGeometry, Bake>();

function geometriesOf(model: Object3D): Set<BufferGeometry> {
  const geometries = new Set<BufferGeometry>();
  model.traverse((object) => {
    if ((object as Partial<Mesh>).isMesh) geometries.add((object as Mesh).geometry);
  });
  return geometries;
}

/** A hash of the positions and indices of a model's meshes, whatever their order. */
export function fingerprintOf(model: Object3D): bigint {
  let sum = 0n;
  for (const { attributes, index } of geometriesOf(model)) {
    if (!attributes.position) continue;
    const floats = floatsOf(attributes.position as BufferAttribute, 3);
    sum += new Fingerprint().add(bitsOf(floats)).add(new Uint32Array(index?.array ?? [])).value;
  }
  return BigInt.asUintN(64, sum);
}

/** Throws, with the cause, if `file` is not a whole bake of this very model. */
export function attachBake(model: Object3D, file: ArrayBuffer): void {
  const bake = decodeBake(file);
  if (bake.model !== fingerprintOf(model)) throw new Error('it is of another model, or of an older one');
  for (const geometry of geometriesOf(model)) bakes.set(geometry, bake);
}

/**
 * Gives a model, as GLTFLoader made it, the BVHs that `rtgi bake` wrote for it. They are quicker to trace than those
 * that are built while loading. Call it before the model is lit. A bake that is out of date, damaged or another model's
 * gives a warning and is not used.
 *
 * ```ts
 * useBake(gltf.scene, await (await fetch('house.glb.rtgi')).arrayBuffer());
 * ```
 *
 * @returns Whether it is used.
 */
export function useBake(
  model: Object3D,
  file: ArrayBuffer,
  onWarning: (message: string) => void = (message) => console.warn(`three-rtgi: ${message}`),
): boolean {
  if (!model?.isObject3D) throw new TypeError('useBake needs the model as an Object3D, such as gltf.scene');
  if (!(file instanceof ArrayBuffer)) throw new TypeError('useBake needs the bake as an ArrayBuffer');
  try {
    attachBake(model, file);
    return true;
  } catch (error) {
    onWarning(`the bake is not used: ${(error as Error).message}`);
    return false;
  }
}

/** Adds to what `reader` reads its baked BLAS, if `geometry` has a bake with one for those very triangles. */
export function* withBakedBvh<Source extends GeometrySource>(
  geometry: BufferGeometry,
  reader: Generator<void, Source>,
): Generator<void, Source> {
  const source = yield* reader;
  const baked = bakes.get(geometry)?.meshes.get(yield* bakeKeyOf(source.positions));
  return baked?.triangleCount === source.parts.length ? { ...source, bvh: baked.bvh } : source;
}
