import { CURVE_CELLS, sortByKeys, SPREAD_BITS } from '../../bvh/build/sort.js';
import { Words } from '../../gpu/struct.js';
import { LEAF_COUNT_BITS, ParticleNode, ParticleNodeOffsets } from './gather.gen.js';

/** More makes a smaller BVH, and rays that test more quads in vain. */
const LEAF_SIZE = 4;
const NODE_WORDS = ParticleNode.bytes / 4;
const { low, high, next, leaf } = ParticleNodeOffsets;
const [LOW, HIGH, NEXT, LEAF] = [low / 4, high / 4, next / 4, leaf / 4];

export interface ParticleBvh {
  /** Depth first. */
  nodes: Uint32Array<ArrayBuffer>;
  /** The boxes' indices as the leaves list them: each one once. */
  order: Int32Array;
}

function mortonKeys(boxes: Float32Array): Int32Array {
  const keys = new Int32Array(boxes.length / 6);
  const least = [Infinity, Infinity, Infinity];
  const most = [-Infinity, -Infinity, -Infinity];
  for (let at = 0; at < boxes.length; at += 6) {
    for (let axis = 0; axis < 3; axis++) {
      const middle = boxes[at + axis] + boxes[at + 3 + axis];
      least[axis] = Math.min(least[axis], middle);
      most[axis] = Math.max(most[axis], middle);
    }
  }
  const scale = (CURVE_CELLS - 1) / (Math.max(...most.map((value, axis) => value - least[axis])) || 1);
  for (let i = 0; i < keys.length; i++) {
    for (let axis = 0; axis < 3; axis++) {
      keys[i] |= SPREAD_BITS[((boxes[6 * i + axis] + boxes[6 * i + 3 + axis] - least[axis]) * scale) | 0] << axis;
    }
  }
  return keys;
}

/**
 * A binary BVH over one or more boxes, each its least corner and then its greatest, split along a Morton curve.
 * Lauterbach et al. 2009, "Fast BVH Construction on GPUs".
 */
export function buildParticleBvh(boxes: Float32Array): ParticleBvh {
  const keys = mortonKeys(boxes);
  const order = keys.map((_, i) => i);
  sortByKeys(order, keys);
  const { f32, u32 } = new Words(2 * keys.length * ParticleNode.bytes);
  let nodeCount = 0;

  function splitOf(start: number, end: number): number {
    const differing = keys[start] ^ keys[end - 1];
    if (differing === 0) return (start + end) >> 1;
    const bit = 1 << (31 - Math.clz32(differing));
    let split = start + 1;
    while ((keys[split] & bit) === 0) split++;
    return split;
  }

  function grow(at: number, source: Float32Array, lowAt: number, highAt: number): void {
    for (let axis = 0; axis < 3; axis++) {
      f32[at + LOW + axis] = Math.min(f32[at + LOW + axis], source[lowAt + axis]);
      f32[at + HIGH + axis] = Math.max(f32[at + HIGH + axis], source[highAt + axis]);
    }
  }

  function addNode(start: number, end: number): number {
    const at = NODE_WORDS * nodeCount++;
    for (let axis = 0; axis < 3; axis++) {
      f32[at + LOW + axis] = Infinity;
      f32[at + HIGH + axis] = -Infinity;
    }
    if (end - start <= LEAF_SIZE) {
      for (let i = start; i < end; i++) grow(at, boxes, 6 * order[i], 6 * order[i] + 3);
      u32[at + LEAF] = (start << LEAF_COUNT_BITS) | (end - start);
    } else {
      const split = splitOf(start, end);
      for (const child of [addNode(start, split), addNode(split, end)]) grow(at, f32, child + LOW, child + HIGH);
    }
    u32[at + NEXT] = nodeCount;
    return at;
  }

  addNode(0, keys.length);
  return { nodes: u32.subarray(0, nodeCount * NODE_WORDS), order };
}
