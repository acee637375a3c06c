import { sameItems } from '../../util/maps.js';
import { BOX } from '../boxes.js';
import { POINTER_NONE } from '../layout.gen.js';
import { RECORD_WORDS } from '../nodes.js';
import type { Partition, TlasState } from './partition.js';
import { scratchBoxes, TlasBlock } from './tlas-block.js';

/** The header, where rays start, and the node under it that joins the partitions if there are several. */
export class TlasRoot {
  nodes: TlasBlock | undefined;
  /** The box of all instances in GPU space, unless the world is empty. */
  box: Float32Array | undefined;
  readonly #state: TlasState;
  /** The pointers to the partitions as the GPU has them, unless the node did not fit. */
  #pointers: number[] | undefined = [];

  constructor(state: TlasState) {
    this.#state = state;
  }

  /** With `keepsTopNodes`, a partition of one instance is still entered by its node, whose box a GPU refit reads. */
  update(all: readonly Partition[], keepsTopNodes: boolean): void {
    const partitions = all.filter(({ topBlock }) => topBlock);
    const pointers = partitions.map(
      ({ loneEntry, topBlock }) => (keepsTopNodes ? undefined : loneEntry) ?? topBlock!.root,
    );
    const boxes = scratchBoxes(partitions.length);
    partitions.forEach(({ topBlock }, i) => topBlock!.storeBox(-1, boxes, i * BOX));
    if (!sameItems(this.#pointers, pointers)) this.#rebuild(pointers, boxes);
    const { nodes } = this;
    if (nodes) {
      partitions.forEach(({ topBlock }, i) =>
        topBlock!.storeBox(-1, nodes.arrays.boxes, nodes.arrays.leafSlots[i] * BOX),
      );
      nodes.write();
      nodes.storeBox(-1, boxes, 0);
    }
    this.box = partitions.length > 0 ? boxes.slice(0, BOX) : undefined;
  }

  #rebuild(pointers: number[], boxes: Float32Array): void {
    const state = this.#state;
    this.nodes?.release();
    this.nodes = undefined;
    this.#pointers = pointers;
    if (pointers.length > 1) {
      try {
        const { arrays } = (this.nodes = TlasBlock.build(state, boxes, 1));
        pointers.forEach((pointer, i) => (arrays.pointers[arrays.leafSlots[i]] = pointer));
      } catch (error) {
        state.error = error as Error;
        this.#pointers = undefined;
      }
    }
    const header = new Uint32Array(RECORD_WORDS);
    header[0] = this.nodes?.root ?? pointers[0] ?? POINTER_NONE;
    state.heap.write(0, header);
  }
}
