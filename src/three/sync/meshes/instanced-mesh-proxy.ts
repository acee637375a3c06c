import type { InstancedMesh } from 'three/webgpu';
import type { CopyRange } from '../../../engine/index.js';
import { isSameNumber } from '../../../util/maps.js';
import { floatsOf } from '../geometry/pose-reader.js';
import { instanceCount } from '../geometry/read-geometry.js';
import { PlainMeshProxy } from './plain-mesh-proxy.js';

/** The proxy of an InstancedMesh: one instance, with a copy for each of three's. */
export class InstancedMeshProxy extends PlainMeshProxy<InstancedMesh> {
  protected override mayMerge = false;
  // What the last update found.
  #matrices: unknown;
  #matrixVersion = 0;
  #colors: unknown;
  #colorVersion: number | undefined;
  #count = 0;

  protected override follow(isAltered: boolean, hasMoved: boolean): void {
    const { instanceMatrix, instanceColor, count } = this.object;
    const isReplaced =
      instanceMatrix !== this.#matrices ||
      instanceColor !== this.#colors ||
      instanceColor?.version !== this.#colorVersion;
    const isEdited = instanceMatrix.version !== this.#matrixVersion || !isSameNumber(count, this.#count);
    super.follow(isAltered, hasMoved);
    if (!isReplaced && !isEdited) return;
    if (this.placements) this.invalidate();
    this.setCopies(isReplaced ? undefined : this.#editedRanges());
    [this.#matrices, this.#matrixVersion, this.#count] = [instanceMatrix, instanceMatrix.version, count];
    [this.#colors, this.#colorVersion] = [instanceColor, instanceColor?.version];
  }

  protected override setCopies(edited?: CopyRange[]): void {
    const { instanceMatrix, instanceColor } = this.object;
    const isPlain = instanceColor?.array instanceof Float32Array && instanceColor.itemSize === 3;
    const tints = instanceColor ? (isPlain ? instanceColor.array : floatsOf(instanceColor, 3)) : undefined;
    const matrices = this.placements ?? instanceMatrix.array;
    const count = Math.min(instanceCount(this.object), matrices.length / 16);
    this.instance?.setCopies({ count, matrices, tints }, edited);
  }

  /** The copies whose matrices have changed, if the application has said which. */
  #editedRanges(): CopyRange[] | undefined {
    const { version, updateRanges } = this.object.instanceMatrix;
    if (version === this.#matrixVersion) return [];
    // After more than one edit, three may have used and cleared some of the ranges.
    if (version !== this.#matrixVersion + 1 || updateRanges.length === 0) return undefined;
    return updateRanges.map(({ start, count }) => {
      const first = Math.floor(start / 16);
      return { start: first, count: Math.ceil((start + count) / 16) - first };
    });
  }
}
