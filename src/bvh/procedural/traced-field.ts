import { BLOCK_LEVELS, BLOCK_SIDE, HOLE_HEIGHT, SHAPE_TERRAIN } from './shapes.gen.js';
import type { Words } from '../../gpu/struct.js';
import { childrenOf, HeightField, keyOf, PATCH_VERTICES, type Patch, type QuadtreeNode } from './height-field.js';
import { blockOf, levelStart, nodeWord, writeHeader } from './block.js';
import { ROW_WORDS, type ShapeStore } from './shape-store.js';

/** The least and greatest height, and 1 if there is a hole. */
type Bounds = [least: number, greatest: number, hasHole: number];

/** The box has this margin above and below the surface, as a share of its size and heights. */
const BOX_MARGIN = 2 ** -12;

const snorm16 = (value: number): number => Math.round(value * 32767) & 0xffff;

function writeCells({ f32 }: Words, { heights }: Patch): void {
  for (let cell = 0; cell < BLOCK_SIDE ** 2; cell++) {
    const vertex = cell + Math.floor(cell / BLOCK_SIDE);
    for (let corner = 0; corner < 4; corner++) {
      const height = heights[vertex + (corner & 1) + (corner >> 1) * PATCH_VERTICES];
      f32[nodeWord(BLOCK_LEVELS, cell, 0) + corner] = Number.isNaN(height) ? 2 * HOLE_HEIGHT : height;
    }
  }
}

/** Fills in the node at `depth`, `x`, `z` from the four below it. */
function writeBounds({ f32, u32 }: Words, depth: number, x: number, z: number): void {
  const holdsCells = depth + 1 === BLOCK_LEVELS;
  let least = HOLE_HEIGHT;
  let greatest = -HOLE_HEIGHT;
  let hasHole = 0;
  for (let child = 0; child < 4; child++) {
    const at = nodeWord(depth + 1, 2 * x + (child & 1), 2 * z + (child >> 1));
    const high = holdsCells ? Math.max(f32[at], f32[at + 1], f32[at + 2], f32[at + 3]) : f32[at + 1];
    hasHole |= holdsCells ? Number(high > HOLE_HEIGHT) : u32[at + 3];
    if (high > HOLE_HEIGHT) continue;
    least = Math.min(least, holdsCells ? Math.min(f32[at], f32[at + 1], f32[at + 2], f32[at + 3]) : f32[at]);
    greatest = Math.max(greatest, high);
  }
  const at = nodeWord(depth, x, z);
  f32[at] = least;
  f32[at + 1] = greatest;
  u32[at + 3] = hasHole;
}

/** A height field's patches in a shape store, under a quadtree that leads to them. */
export class TracedField {
  readonly row: number;
  /** The least corner, then the greatest. */
  readonly box: number[];
  readonly #field: HeightField;
  readonly #store: ShapeStore;
  readonly #quadtree: Words;
  readonly #stored = new Map<Patch, { row: number; bounds: Bounds }>();
  #patches: HeightField['patches'] | undefined;

  constructor(field: HeightField, store: ShapeStore) {
    const { size, segments, heightRange } = field.source;
    const margin = BOX_MARGIN * (size + Math.abs(heightRange[0]) + Math.abs(heightRange[1]));
    this.box = [-size / 2, heightRange[0] - margin, -size / 2, size / 2, heightRange[1] + margin, size / 2];
    this.#field = field;
    this.#store = store;
    this.#quadtree = blockOf(levelStart(field.maxDepth + 1));
    const scale = [segments / size, 1, segments / size];
    writeHeader(this.#quadtree, { kind: SHAPE_TERRAIN, centre: [0, 0, 0], scale, rootLevel: Math.log2(segments) });
    this.row = store.add(this.#quadtree);
  }

  /** Brings the store up to date with the field. Returns the box of each new patch. */
  update(): number[][] {
    const { patches, source } = this.#field;
    if (patches === this.#patches) return [];
    for (const [patch, { row }] of this.#stored) {
      if (patches.get(keyOf(patch)) === patch) continue;
      this.#store.remove(row);
      this.#stored.delete(patch);
    }
    const fresh = [...patches.values()].filter((patch) => !this.#stored.has(patch));
    for (const patch of fresh) this.#add(patch);
    const rows = new Set<number>();
    this.#link({ depth: 0, x: 0, z: 0 }, rows);
    for (const row of rows)
      this.#store.write(this.row + row, this.#quadtree.u32.subarray(row * ROW_WORDS, (row + 1) * ROW_WORDS));
    this.#patches = patches;
    return fresh.map((patch) => {
      const [least, greatest] = this.#stored.get(patch)!.bounds;
      const edge = (index: number): number => (index / 2 ** patch.depth - 0.5) * source.size;
      const heights = least <= greatest ? [least, greatest] : source.heightRange;
      return [edge(patch.x), heights[0], edge(patch.z), edge(patch.x + 1), heights[1], edge(patch.z + 1)];
    });
  }

  dispose(): void {
    for (const { row } of this.#stored.values()) this.#store.remove(row);
    this.#store.remove(this.row);
  }

  #add(patch: Patch): void {
    const block = blockOf(levelStart(BLOCK_LEVELS + 1) + PATCH_VERTICES ** 2 / 4);
    const level = this.#field.maxDepth - patch.depth;
    block.u32.set([this.row, (patch.x * BLOCK_SIDE) << level, (patch.z * BLOCK_SIDE) << level, level]);
    writeCells(block, patch);
    for (let depth = BLOCK_LEVELS - 1; depth >= 0; depth--) {
      for (let i = 0; i < 4 ** depth; i++) writeBounds(block, depth, i % 2 ** depth, i >> depth);
    }
    const firstNormal = 4 * levelStart(BLOCK_LEVELS + 1);
    for (let i = 0; i < PATCH_VERTICES ** 2; i++) {
      block.u32[firstNormal + i] = snorm16(patch.normals[3 * i]) | (snorm16(patch.normals[3 * i + 2]) << 16);
    }
    const root = nodeWord(0, 0, 0);
    const bounds: Bounds = [block.f32[root], block.f32[root + 1], block.u32[root + 3]];
    this.#stored.set(patch, { row: this.#store.add(block), bounds });
  }

  /** Writes the nodes from `square` down to the patches, and notes the rows that they are in. */
  #link(quad: QuadtreeNode, rows: Set<number>): Bounds {
    const patch = this.#field.patches.get(keyOf(quad));
    const stored = patch && this.#stored.get(patch)!;
    const bounds =
      stored?.bounds ??
      childrenOf(quad)
        .map((child) => this.#link(child, rows))
        .reduce((a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1]), a[2] | b[2]]);
    const at = nodeWord(quad.depth, quad.x, quad.z);
    this.#quadtree.f32.set(bounds, at);
    this.#quadtree.u32.set([stored?.row ?? 0, bounds[2]], at + 2);
    rows.add(Math.floor(at / ROW_WORDS));
    return bounds;
  }
}

/** A height field that brings the code that traces it, so that only a page with a terrain downloads that. */
export class TraceableField extends HeightField {
  traceIn(store: ShapeStore): TracedField {
    return new TracedField(this, store);
  }
}
