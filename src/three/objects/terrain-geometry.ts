import { Box3, BufferAttribute, BufferGeometry, Sphere, Vector3 } from 'three/webgpu';
import { BLOCK_SIDE, forStitches, PATCH_VERTICES, patchKeyOf } from '../../engine/index.js';
import type { HeightFieldSource, Patch } from '../../engine/index.js';

const SLOT_VERTICES = PATCH_VERTICES ** 2;
const SLOT_INDICES = 6 * BLOCK_SIDE ** 2;
const ITEM_SIZES = { position: 3, normal: 3, uv: 2 };
/** Room for more patches than are needed now, since growing uploads them all again. */
const SPARE_SLOTS = 1.5;
/** The corners of a cell's two triangles, for each of its two diagonals. */
const CELL_CORNERS = [
  [0, PATCH_VERTICES + 1, 1, 0, PATCH_VERTICES, PATCH_VERTICES + 1],
  [0, PATCH_VERTICES, 1, 1, PATCH_VERTICES, PATCH_VERTICES + 1],
];

function touch(attribute: BufferAttribute, first: number, count: number): void {
  attribute.addUpdateRange(first * attribute.itemSize, count * attribute.itemSize);
  attribute.needsUpdate = true;
}

/** A terrain's patches, each in a slot of one set of buffers, so that they are drawn in one call. */
export class TerrainGeometry extends BufferGeometry {
  readonly #source: HeightFieldSource;
  #slots: (Patch | undefined)[] = [];
  #shown: ReadonlyMap<number, Patch> | undefined;

  constructor(source: HeightFieldSource) {
    super();
    const { size, heightRange } = (this.#source = source);
    const corner = (side: number): Vector3 => new Vector3((side - 0.5) * size, heightRange[side], (side - 0.5) * size);
    this.boundingBox = new Box3(corner(0), corner(1));
    this.boundingSphere = this.boundingBox.getBoundingSphere(new Sphere());
  }

  show(patches: ReadonlyMap<number, Patch>): void {
    if (patches === this.#shown) return;
    this.#shown = patches;
    if (patches.size > this.#slots.length) this.#allocate(Math.floor(SPARE_SLOTS * patches.size));
    const slots = this.#slots;
    const held = new Set(slots);
    const fresh = [...patches.values()].filter((patch) => !held.has(patch));
    slots.forEach((patch, slot) => {
      if (patch && patches.get(patchKeyOf(patch)) === patch) return;
      const next = (slots[slot] = fresh.pop());
      if (next) this.#writeVertices(next, slot);
      if (next ?? patch) this.#writeIndices(next, slot);
    });
    this.setDrawRange(0, (slots.findLastIndex(Boolean) + 1) * SLOT_INDICES);
  }

  #allocate(count: number): void {
    this.dispose();
    this.#slots = Array.from({ length: count });
    for (const [name, itemSize] of Object.entries(ITEM_SIZES)) {
      this.setAttribute(name, new BufferAttribute(new Float32Array(count * SLOT_VERTICES * itemSize), itemSize));
    }
    this.setIndex(new BufferAttribute(new Uint32Array(count * SLOT_INDICES), 1));
  }

  #writeVertices({ depth, x, z, heights, normals }: Patch, slot: number): void {
    const { size, heightRange } = this.#source;
    const { position, normal, uv } = this.attributes as Record<string, BufferAttribute>;
    const first = slot * SLOT_VERTICES;
    const cells = BLOCK_SIDE << depth;
    for (let i = 0; i < SLOT_VERTICES; i++) {
      const u = (x * BLOCK_SIDE + (i % PATCH_VERTICES)) / cells;
      const v = (z * BLOCK_SIDE + Math.floor(i / PATCH_VERTICES)) / cells;
      position.setXYZ(
        first + i,
        (u - 0.5) * size,
        Number.isNaN(heights[i]) ? heightRange[0] : heights[i],
        (v - 0.5) * size,
      );
      uv.setXY(first + i, u, 1 - v);
    }
    normal.array.set(normals, 3 * first);
    for (const attribute of [position, normal, uv]) touch(attribute, first, SLOT_VERTICES);
  }

  /** Holes, and a slot with no patch, get triangles with no area. */
  #writeIndices(patch: Patch | undefined, slot: number): void {
    const indices = this.index!.array.subarray(slot * SLOT_INDICES, (slot + 1) * SLOT_INDICES).fill(0);
    touch(this.index!, slot * SLOT_INDICES, SLOT_INDICES);
    if (!patch) return;
    const { heights } = patch;
    const merged = Uint32Array.from(heights, (_, vertex) => slot * SLOT_VERTICES + vertex);
    // A vertex that the neighbour lacks would leave pinholes in the raster, so it joins the one before it.
    forStitches(patch.coarseEdges, (vertex, step) => (merged[vertex] -= step));
    for (let cell = 0; cell < BLOCK_SIDE ** 2; cell++) {
      const row = Math.floor(cell / BLOCK_SIDE);
      const at = cell + row;
      if (Number.isNaN(heights[at] + heights[at + 1] + heights[at + PATCH_VERTICES] + heights[at + PATCH_VERTICES + 1]))
        continue;
      const corners = CELL_CORNERS[(cell + row) & 1];
      for (let i = 0; i < 6; i++) indices[6 * cell + i] = merged[at + corners[i]];
    }
  }
}
