import { Box3, Vector3, type InstancedMesh, type Mesh } from 'three/webgpu';
import { placementsOf } from '../mesh-proxy.js';
import { Signature } from '../../../util/dirty-check.js';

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

/** The small ones among the meshes that may hold a light. */
export class Bulbs {
  /** Raised when any clearance may have changed. */
  version = 0;
  readonly #signature = new Signature();
  /** By x. */
  #bulbs: Bulb[] = [];
  #greatestHold = 0;

  /** `sceneSize` is the diagonal of all that is traced. */
  update(lamps: Iterable<Mesh>, sceneSize: number): void {
    const meshes: Mesh[] = [];
    for (const mesh of lamps) {
      if (mesh.count > MAX_BULB_INSTANCES) continue;
      meshes.push(mesh);
      if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
      this.#signature.add(mesh.geometry.boundingBox).add(mesh.count).addAll(mesh.matrixWorld.elements);
      this.#signature.add((mesh as Partial<InstancedMesh>).instanceMatrix?.version);
    }
    // Anything that moves changes the scene's size a little.
    if (!this.#signature.add(Math.round(8 * Math.log2(sceneSize))).changed()) return;
    const [box, size] = [new Box3(), new Vector3()];
    const bulbs = meshes.flatMap((mesh) =>
      Array.from(placementsOf(mesh), ({ matrix }): Bulb => {
        box.copy(mesh.geometry.boundingBox!).applyMatrix4(matrix).getSize(size);
        const hold = BULB_CENTERING * Math.max(size.x, size.y, size.z);
        return { center: box.getCenter(new Vector3()), diagonal: size.length(), hold };
      }),
    );
    this.#bulbs = bulbs
      .filter(({ diagonal }) => diagonal < MAX_BULB_SHARE * sceneSize)
      .sort((a, b) => a.center.x - b.center.x);
    this.#greatestHold = this.#bulbs.reduce((most, { hold }) => Math.max(most, hold), 0);
    this.version++;
  }

  /** How far from a light at `position` its own bulb reaches. */
  clearanceAt(position: Vector3): number {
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
