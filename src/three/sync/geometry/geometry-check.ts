// Tells whether a geometry has been edited.
import type { BufferGeometry, InstancedBufferGeometry } from 'three/webgpu';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { getOrCreate } from '../../../util/maps.js';
import { versionOf } from './keys.js';

/** About this many meshes have their geometry checked in a frame. */
const POLLED_PER_FRAME = 256;

const checks = new WeakMap<BufferGeometry, { check: DirtyCheck; stamp: number }>();
let lastStamp = 0;

/** Adds a geometry's draw range and its attributes, each with the number that `revisionOf` gives it. */
export function addAttributes(check: DirtyCheck, geometry: BufferGeometry, revisionOf: typeof versionOf): DirtyCheck {
  const { attributes, morphAttributes, index, drawRange, instanceCount } = geometry as InstancedBufferGeometry;
  check.add(index).addNumber(revisionOf(index));
  check.addNumber(drawRange.start).addNumber(drawRange.count).addNumber(instanceCount);
  for (const name in attributes) check.add(attributes[name]).addNumber(revisionOf(attributes[name]));
  if (morphAttributes.position) {
    for (const target of morphAttributes.position) check.add(target).addNumber(revisionOf(target));
    for (const target of morphAttributes.normal ?? []) check.add(target).addNumber(revisionOf(target));
  }
  return check;
}

/** Returns a number that differs after any edit to a geometry but to its groups, and from every other geometry's. */
export function geometryStampOf(geometry: BufferGeometry): number {
  const known = getOrCreate(checks, geometry, () => ({ check: new DirtyCheck(), stamp: 0 }));
  return addAttributes(known.check, geometry, versionOf).changed() ? (known.stamp = ++lastStamp) : known.stamp;
}

/** Adds all of a geometry that an application can edit. Its groups count only under a list of materials. */
export const addGeometry = (check: DirtyCheck, geometry: BufferGeometry, withGroups: boolean): DirtyCheck =>
  check.addData(withGroups && geometry.groups).addNumber(geometryStampOf(geometry));

/**
 * In a large scene, meshes take turns to have their geometry checked. That check reads more memory than all their
 * others together, and new triangles take a few frames to build in any case.
 */
export class GeometryPoll {
  #frame = 0;
  #interval = 1;
  #asked = 0;

  /** An update between two frames checks every mesh, so that `converged` misses nothing. */
  begin(frame: number): void {
    this.#interval = frame === this.#frame ? 1 : Math.ceil(this.#asked / POLLED_PER_FRAME) || 1;
    [this.#frame, this.#asked] = [frame, 0];
  }

  isDue(turn: number): boolean {
    this.#asked++;
    return (turn + this.#frame) % this.#interval === 0;
  }
}
