// Prepares triangles for a builder. They lie in flat arrays, as nine coordinates each.
import { BOX, boxArea, growBox } from '../boxes.js';

/** Larger coordinates would overflow the triangle test's products. */
const MAX_COORDINATE = 1e18;
/**
 * Two triangles are a pair if their box has at most this share of the area of their own two. The halves of a quad
 * have 0.5. More makes more pairs and a faster build, and rays test more triangles.
 */
const MAX_PAIR_AREA = 0.75;

function canBeHit(p: Float32Array, at: number): boolean {
  const ax = p[at + 3] - p[at];
  const ay = p[at + 4] - p[at + 1];
  const az = p[at + 5] - p[at + 2];
  const bx = p[at + 6] - p[at];
  const by = p[at + 7] - p[at + 1];
  const bz = p[at + 8] - p[at + 2];
  const corner = Math.abs(p[at]) + Math.abs(p[at + 1]) + Math.abs(p[at + 2]);
  const sides = Math.abs(ax) + Math.abs(ay) + Math.abs(az) + Math.abs(bx) + Math.abs(by) + Math.abs(bz);
  return corner + sides < MAX_COORDINATE && (ay * bz !== az * by || az * bx !== ax * bz || ax * by !== ay * bx);
}

/** The indices of the triangles that are finite and have an area. */
export function hittableTriangles(positions: Float32Array): Uint32Array {
  const hittable = new Uint32Array(positions.length / 9);
  let count = 0;
  for (let i = 0; i < hittable.length; i++) if (canBeHit(positions, i * 9)) hittable[count++] = i;
  return hittable.subarray(0, count);
}

/** The triangles at the places that `keeps` chooses. A typed array's own `filter` takes several times as long. */
export function filtered(triangles: Uint32Array, keeps: (place: number) => boolean): Uint32Array {
  const kept = new Uint32Array(triangles.length);
  let count = 0;
  for (let i = 0; i < triangles.length; i++) if (keeps(i)) kept[count++] = triangles[i];
  return kept.subarray(0, count);
}

export const finitePositions = (positions: Float32Array): Float32Array =>
  positions.map((value) => (Math.abs(value) < MAX_COORDINATE ? value : 0));

export function storeTriangleBox(positions: Float32Array, triangle: number, boxes: Float32Array, at: number): void {
  for (let axis = 0; axis < 3; axis++) {
    const a = positions[9 * triangle + axis];
    const b = positions[9 * triangle + axis + 3];
    const c = positions[9 * triangle + axis + 6];
    const low = a < b ? a : b;
    const high = a < b ? b : a;
    boxes[at + axis] = low < c ? low : c;
    boxes[at + axis + 3] = high > c ? high : c;
  }
}

/**
 * Bounds each triangle alone or with the next one. `firsts` has each box's first index into `triangles`. Most meshes
 * list neighbours together, so this nearly halves a builder's work.
 */
export function pairTriangles(
  positions: Float32Array,
  triangles: Uint32Array,
): { boxes: Float32Array; firsts: Int32Array } {
  const boxes = new Float32Array(triangles.length * BOX);
  const firsts = new Int32Array(triangles.length + 1);
  let count = 0;
  // This is the area of the last box while that holds one triangle, and -1 otherwise.
  let openArea = -1;
  for (let i = 0; i < triangles.length; i++) {
    const at = count * BOX;
    storeTriangleBox(positions, triangles[i], boxes, at);
    const area = boxArea(boxes, at);
    if (openArea >= 0 && unionArea(boxes, at - BOX, at) <= MAX_PAIR_AREA * (openArea + area)) {
      growBox(boxes, at - BOX, boxes, at);
      openArea = -1;
    } else {
      firsts[count++] = i;
      openArea = area;
    }
  }
  firsts[count] = triangles.length;
  return { boxes: boxes.subarray(0, count * BOX), firsts };
}

/** Twice the length of the union of two boxes along one axis. */
function unionSide(boxes: Float32Array, a: number, b: number): number {
  const sides = boxes[a + 3] - boxes[a] + boxes[b + 3] - boxes[b];
  return sides + Math.abs(boxes[a + 3] - boxes[b + 3]) + Math.abs(boxes[a] - boxes[b]);
}

function unionArea(boxes: Float32Array, a: number, b: number): number {
  const x = unionSide(boxes, a, b);
  const y = unionSide(boxes, a + 1, b + 1);
  const z = unionSide(boxes, a + 2, b + 2);
  return (x * y + y * z + z * x) / 4;
}
