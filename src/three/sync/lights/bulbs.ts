import { Box3, Matrix4, Vector3, type InstancedMesh, type Mesh } from 'three/webgpu';
import type { Vector } from '../../../engine/index.js';
import { instanceCount } from '../geometry/read-geometry.js';

/** A light that is farther from a mesh's centre than this share of its size is beside it, not its bulb. */
const BULB_CENTERING = 0.35;
/** A glowing mesh that is larger than this share of the scene is a room, not a bulb. */
const MAX_BULB_SHARE = 0.2;
/** More instances than there can be lights are stars or sparks. */
const MAX_BULB_INSTANCES = 4096;

interface Bulb {
  center: Vector3;
  diagonal: number;
  /** How near to the centre its light is. */
  hold: number;
}

function measure(mesh: Mesh): Bulb[] {
  const instanced = 'isInstancedMesh' in mesh ? (mesh as InstancedMesh) : undefined;
  const count = instanced ? instanceCount(instanced) : 1;
  const [box, size, matrix] = [new Box3(), new Vector3(), new Matrix4()];
  if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
  return Array.from({ length: count > MAX_BULB_INSTANCES ? 0 : count }, (_, i) => {
    const world_from_object = instanced?.getMatrixAt(i, matrix).premultiply(mesh.matrixWorld) ?? mesh.matrixWorld;
    box.copy(mesh.geometry.boundingBox!).applyMatrix4(world_from_object).getSize(size);
    const hold = BULB_CENTERING * Math.max(size.x, size.y, size.z);
    return { center: box.getCenter(new Vector3()), diagonal: size.length(), hold };
  });
}

/** The small ones among the meshes that may hold a light: those that glow, hang from a light or carry one. */
export class Bulbs {
  /** Each candidate with its bulbs, which are measured again after it has changed. */
  readonly #candidates = new Map<Mesh, Bulb[] | undefined>();
  /** The bulbs are sorted by x. */
  #bulbs: Bulb[] = [];
  #greatestHold = 0;
  #sizeClass = NaN;
  #isStale = false;

  include(mesh: Mesh, isCandidate: boolean): void {
    if (isCandidate) this.#candidates.set(mesh, undefined);
    if (isCandidate || this.#candidates.delete(mesh)) this.#isStale = true;
  }

  /** Notes that a mesh has moved, whether it is a candidate or not. */
  follow(mesh: Mesh): void {
    if (this.#candidates.size > 0 && this.#candidates.has(mesh)) this.include(mesh, true);
  }

  /** `sceneSize` is the diagonal of all that is traced. Returns whether any clearance may have changed. */
  update(sceneSize: number): boolean {
    // Anything that moves changes the scene's size a little.
    const sizeClass = Math.round(8 * Math.log2(sceneSize));
    if (!this.#isStale && sizeClass === this.#sizeClass) return false;
    [this.#isStale, this.#sizeClass] = [false, sizeClass];
    for (const [mesh, bulbs] of this.#candidates) if (!bulbs) this.#candidates.set(mesh, measure(mesh));
    this.#bulbs = [...this.#candidates.values()]
      .flatMap((bulbs) => bulbs!)
      .filter(({ diagonal }) => diagonal < MAX_BULB_SHARE * sceneSize)
      .sort((a, b) => a.center.x - b.center.x);
    this.#greatestHold = this.#bulbs.reduce((most, { hold }) => Math.max(most, hold), 0);
    return true;
  }

  /** How far from a light at `place` its own bulb reaches. */
  clearanceAt(place: Vector): number {
    const position = new Vector3(...place);
    const bulbs = this.#bulbs;
    let first = 0;
    for (let end = bulbs.length; first < end;) {
      const middle = (first + end) >> 1;
      if (bulbs[middle].center.x < position.x - this.#greatestHold) first = middle + 1;
      else end = middle;
    }
    let clearance = 0;
    for (let i = first; i < bulbs.length && bulbs[i].center.x <= position.x + this.#greatestHold; i++) {
      const offset = position.distanceTo(bulbs[i].center);
      if (offset < bulbs[i].hold) clearance = Math.max(clearance, offset + bulbs[i].diagonal / 2);
    }
    return clearance;
  }
}
