// Decodes the GPU's BVH records into boxes, for drawing them.
import { POINTER_ADDRESS, POINTER_ENTRY, POINTER_LEAF, POINTER_NONE } from './layout.gen.js';
import { LAST_VECTOR, RECORD_WORDS } from './nodes.js';
import { WIDTH } from './build/wide-bvh.js';

export interface OutlineBox {
  center: number[];
  halfSize: number[];
  /** Three rows of four that take the box to GPU space. A box of the TLAS is there already, and has none. */
  world_from_object: Float32Array | undefined;
}

/** Decodes a half float of a node. Those are whole numbers, so none is subnormal. */
function fromHalf(bits: number): number {
  const size = bits & 0x7fff ? (1024 + (bits & 1023)) * 2 ** (((bits >> 10) & 31) - 25) : 0;
  return bits & 0x8000 ? -size : size;
}

/** The boxes `depth` levels under the root, and the leaves above that. It stops at the last level within `maxBoxes`. */
export function decodeBvhBoxes(records: ArrayBuffer, depth: number, maxBoxes: number): OutlineBox[] {
  const [f32, u32, u16] = [new Float32Array(records), new Uint32Array(records), new Uint16Array(records)];
  const startOf = (pointer: number): number => (pointer & POINTER_ADDRESS) * RECORD_WORDS;
  type Child = OutlineBox & { pointer: number };

  function childrenOf(parent: Child): Child[] {
    const at = startOf(parent.pointer);
    if (parent.pointer & POINTER_LEAF) return [parent];
    if (parent.pointer & POINTER_ENTRY) {
      const details = u32[at + LAST_VECTOR + 3] * RECORD_WORDS;
      const world_from_object = f32.subarray(details, details + 12);
      return childrenOf({ ...parent, pointer: u32[at + LAST_VECTOR], world_from_object });
    }
    const cells = (axis: number, half: number): number => f32[at + 3] * fromHalf(u16[2 * at + 8 * (axis + 1) + half]);
    return Array.from({ length: WIDTH }, (_, child) => ({
      pointer: u32[at + LAST_VECTOR + child],
      center: [0, 1, 2].map((axis) => f32[at + axis] + cells(axis, child)),
      halfSize: [0, 1, 2].map((axis) => cells(axis, WIDTH + child)),
      world_from_object: parent.world_from_object,
    })).filter(({ pointer }) => pointer !== POINTER_NONE);
  }

  if (u32[0] === POINTER_NONE) return [];
  let level = childrenOf({ pointer: u32[0], center: [], halfSize: [], world_from_object: undefined });
  for (let i = 1; i < depth && level.some(({ pointer }) => !(pointer & POINTER_LEAF)); i++) {
    const next = level.flatMap(childrenOf);
    if (next.length > maxBoxes) break;
    level = next;
  }
  return level;
}
