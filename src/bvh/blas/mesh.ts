import { Words } from '../../gpu/struct.js';
import { BOX } from '../boxes.js';
import type { SplitBvh } from './fast-bvh.js';
import { measureHull, type Hull } from './hull.js';
import { CELL_OFFSET_UNIT, POINTER_COUNT, POINTER_LEAF, POINTER_NONE } from '../layout.gen.js';
import { encodeBoxes, LAST_VECTOR, RECORD_BYTES, RECORD_WORDS } from '../nodes.js';
import { isNodeSlot, nodeBox, sortByLevel, WIDTH, type WideBvh } from '../build/wide-bvh.js';

export interface MeshSource {
  /** Nine floats a triangle, in object space. The arrays must not change until the mesh is ready. */
  positions: Float32Array;
  /** Each triangle's sub-mesh. */
  parts: Uint16Array;
  /** One word a triangle, which a hit gives back. */
  colors: Uint32Array;
  /** Whether its triangles will be rewritten on the GPU. Then none is left out, and its BLAS can be refitted there. */
  deforms?: boolean;
  /** A baked BLAS, whose `order` holds triangle indices. */
  bvh?: WideBvh;
}

/** A subtree near the root of a BLAS. With re-braiding, the TLAS points at these instead of the root. */
export interface BlasSubtree {
  /** The index of its node, relative to the root of the BLAS. */
  node: number;
  box: Float32Array;
  /** The list is empty where the subtree cannot be opened further. */
  children: BlasSubtree[];
}

/** What the CPU keeps of a BLAS once it is uploaded. */
export interface BlasInfo {
  hull: Hull;
  root: BlasSubtree;
  /** The first node of each level, then the count of nodes. Only a mesh that deforms has this. */
  levelStarts?: number[];
}

/** A mesh in the GPU's format, with addresses counted from its own first node and triangle. */
export interface BuiltMesh {
  nodes: Uint32Array<ArrayBuffer>;
  triangles: Uint32Array<ArrayBuffer>;
  /** This is missing if no triangle can be hit. */
  blas?: BlasInfo;
}

export const TRIANGLE_WORDS = 12;
export const TRIANGLE_BYTES = 4 * TRIANGLE_WORDS;

/** Re-braiding may open this many levels. Each one multiplies what a mesh keeps on the CPU by four. */
const REBRAID_LEVELS = 3;

function encodeNodes(bvh: WideBvh): Uint32Array<ArrayBuffer> {
  const words = new Words(bvh.nodeCount * RECORD_BYTES);
  for (let node = 0; node < bvh.nodeCount; node++) {
    encodeBoxes(bvh.boxes, node, words, node * RECORD_WORDS);
    for (let child = 0; child < WIDTH; child++) {
      const target = bvh.targets[node * WIDTH + child];
      const size = bvh.leafSizes[node * WIDTH + child];
      words.u32[node * RECORD_WORDS + LAST_VECTOR + child] =
        size > 0 ? POINTER_LEAF + (size - 1) * POINTER_COUNT + target : target || POINTER_NONE;
    }
  }
  return words.u32;
}

function encodeTriangles(source: MeshSource, { order, pieces, cellOffsets }: SplitBvh): Uint32Array<ArrayBuffer> {
  const { positions, parts, colors } = source;
  const { f32, u32 } = new Words(order.length * TRIANGLE_BYTES);
  for (let i = 0; i < order.length; i++) {
    const piece = ~order[i];
    const triangle = piece < 0 ? order[i] : pieces!.triangles[piece];
    const at = i * TRIANGLE_WORDS;
    for (let axis = 0; axis < 3; axis++) {
      f32[at + 4 * axis] = piece < 0 ? positions[triangle * 9 + axis] : pieces!.cells[piece * BOX + axis];
      f32[at + 4 * axis + 1] = piece < 0 ? positions[triangle * 9 + 3 + axis] : pieces!.cells[piece * BOX + 3 + axis];
      f32[at + 4 * axis + 2] = positions[triangle * 9 + 6 + axis];
    }
    u32[at + 3] = parts[triangle];
    u32[at + 7] = triangle + (cellOffsets?.[i] ?? 0) * CELL_OFFSET_UNIT;
    u32[at + 11] = colors[triangle];
  }
  return u32;
}

function subtreeAt(bvh: WideBvh, node: number, levels: number): BlasSubtree {
  const box = new Float32Array(BOX);
  nodeBox(bvh, node, box, 0);
  const slots = Array.from({ length: WIDTH }, (_, child) => node * WIDTH + child);
  const opens = levels > 0 && slots.every((slot) => isNodeSlot(bvh, slot));
  return { node, box, children: opens ? slots.map((slot) => subtreeAt(bvh, bvh.targets[slot], levels - 1)) : [] };
}

/** Puts a mesh in the GPU's format, given the BVH of its `hittable` triangles. */
export function encodeMesh(source: MeshSource, hittable: Uint32Array, built: SplitBvh): BuiltMesh {
  const { positions, deforms } = source;
  const { bvh, levelStarts } = deforms ? sortByLevel(built) : { bvh: built };
  const root = subtreeAt(bvh, 0, deforms ? 0 : REBRAID_LEVELS);
  return {
    nodes: encodeNodes(bvh),
    triangles: encodeTriangles(source, bvh),
    blas: { hull: measureHull(positions, hittable, root.box), root, levelStarts },
  };
}

/** Makes the pointers in `nodes` absolute, given the addresses of the mesh's first node and triangle. */
export function relocateNodes(nodes: Uint32Array, firstNode: number, firstTriangle: number): void {
  for (let at = LAST_VECTOR; at < nodes.length; at += RECORD_WORDS) {
    for (let i = at; i < at + WIDTH; i++) {
      if (nodes[i] !== POINTER_NONE) nodes[i] += nodes[i] >= POINTER_LEAF ? firstTriangle : firstNode;
    }
  }
}
