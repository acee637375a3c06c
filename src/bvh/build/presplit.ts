// Splits the boxes of long thin triangles before a BVH is built over them:
// Karras and Aila 2013, "Fast Parallel Construction of High-Quality Bounding Volume Hierarchies".
import { boxOfPoints, BOX, boxArea, clearBox, growBox } from '../boxes.js';
import { filtered, storeTriangleBox } from '../blas/triangles.js';

/** The pieces of the triangles that were cut, and the triangles that were not. */
export interface Pieces {
  boxes: Float32Array;
  /** The cuts that bound each piece, as a box. Those of one triangle fill space and do not overlap. */
  cells: Float32Array;
  triangles: Uint32Array;
  whole: Uint32Array;
}

const NO_PIECES = { boxes: new Float32Array(0), cells: new Float32Array(0), triangles: new Uint32Array(0) };

type Point = readonly number[];
interface Plane {
  axis: number;
  offset: number;
  /** How many times the mesh's bounding cube is halved to reach this plane. */
  level: number;
}

/** Planes finer than this are lost in the rounding of a float. */
const FINEST_LEVEL = 18;
/** A piece's box is widened by this share of its coordinates, so that rounding opens no crack between two. */
const MARGIN = 2 ** -20;
/** A shader need not keep infinities, so this is only past every coordinate that can be hit. */
const ALL_SPACE = [-1e30, -1e30, -1e30, 1e30, 1e30, 1e30];

/** The coarsest spatial median plane of the mesh's bounding cube that goes through `box`. */
function coarsestPlane(box: ArrayLike<number>, bounds: Float32Array): Plane | undefined {
  const side = Math.max(bounds[3] - bounds[0], bounds[4] - bounds[1], bounds[5] - bounds[2]);
  for (let level = 1, step = side / 2; level <= FINEST_LEVEL; level++, step /= 2) {
    for (let axis = 0; axis < 3; axis++) {
      const middle = (box[axis] + box[axis + 3]) / 2;
      const offset = bounds[axis] + step * Math.round((middle - bounds[axis]) / step);
      // A cut at the very edge would spend a piece on a sliver.
      if (Math.abs(offset - middle) < 0.49 * (box[axis + 3] - box[axis])) return { axis, offset, level };
    }
  }
  return undefined;
}

function cornersOf(positions: Float32Array, triangle: number): Point[] {
  const corner = (at: number): Point => [positions[at], positions[at + 1], positions[at + 2]];
  return [corner(9 * triangle), corner(9 * triangle + 3), corner(9 * triangle + 6)];
}

const lengthOf = (box: readonly number[]): number => Math.max(box[3] - box[0], box[4] - box[1], box[5] - box[2]);

function cut(polygon: readonly Point[], { axis, offset }: Plane): [below: Point[], above: Point[]] {
  const below: Point[] = [];
  const above: Point[] = [];
  for (const [i, from] of polygon.entries()) {
    const to = polygon[(i + 1) % polygon.length];
    if (from[axis] <= offset) below.push(from);
    if (from[axis] >= offset) above.push(from);
    const along = (offset - from[axis]) / (to[axis] - from[axis]);
    if (!(along > 0 && along < 1)) continue;
    const crossing = from.map((value, k) => (k === axis ? offset : value + along * (to[k] - value)));
    below.push(crossing);
    above.push(crossing);
  }
  return [below, above];
}

/**
 * How much a triangle gains from a split. It grows with the empty space in its box, and with the coarseness of the
 * plane.
 */
function priorityOf([a, b, c]: readonly Point[], box: Float32Array, bounds: Float32Array): number {
  const plane = coarsestPlane(box, bounds);
  if (!plane) return 0;
  let shadows = 0;
  for (let u = 0; u < 3; u++) {
    const v = (u + 1) % 3;
    shadows += Math.abs((b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u])) / 2;
  }
  return Math.cbrt(2 ** -plane.level * Math.max(0, boxArea(box, 0) - shadows));
}

/** Whole numbers in proportion to `priorities` that sum to as much of `budget` as they can. */
function apportion(priorities: Float64Array, budget: number): Uint32Array {
  const highest = priorities.reduce((a, b) => Math.max(a, b), 0);
  if (highest === 0) return new Uint32Array(priorities.length);
  let [fits, tooMuch] = [0, (budget + 1) / highest];
  for (let round = 0; round < 30; round++) {
    const scale = (fits + tooMuch) / 2;
    let sum = 0;
    for (let i = 0; i < priorities.length; i++) sum += Math.floor(scale * priorities[i]);
    if (sum > budget) tooMuch = scale;
    else fits = scale;
  }
  return Uint32Array.from(priorities, (priority) => fits * priority);
}

/** Calls `addPiece` with the box and the cell of each piece. */
function cutIntoPieces(
  polygon: readonly Point[],
  box: number[],
  cell: number[],
  cuts: number,
  bounds: Float32Array,
  addPiece: (box: number[], cell: number[]) => void,
): void {
  const plane = cuts > 0 ? coarsestPlane(box, bounds) : undefined;
  if (!plane) return addPiece(box, cell);
  const [below, above] = cut(polygon, plane);
  const [boxBelow, boxAbove] = [boxOfPoints(...below), boxOfPoints(...above)];
  const cutsBelow = Math.round(((cuts - 1) * lengthOf(boxBelow)) / (lengthOf(boxBelow) + lengthOf(boxAbove)));
  cutIntoPieces(below, boxBelow, cell.with(plane.axis + 3, plane.offset), cutsBelow, bounds, addPiece);
  cutIntoPieces(above, boxAbove, cell.with(plane.axis, plane.offset), cuts - 1 - cutsBelow, bounds, addPiece);
}

function boundsOf(positions: Float32Array, triangles: Uint32Array): Float32Array {
  const box = new Float32Array(BOX);
  const bounds = new Float32Array(BOX);
  clearBox(bounds, 0);
  for (let i = 0; i < triangles.length; i++) {
    storeTriangleBox(positions, triangles[i], box, 0);
    growBox(bounds, 0, box, 0);
  }
  return bounds;
}

/** Makes up to `budget` cuts in the `candidates`, which are some of the `hittable` triangles. */
export function presplit(
  positions: Float32Array,
  hittable: Uint32Array,
  candidates: Uint32Array,
  budget: number,
): Pieces {
  if (candidates.length === 0 || budget === 0) return { ...NO_PIECES, whole: hittable };
  const box = new Float32Array(BOX);
  const bounds = boundsOf(positions, hittable);
  const priorities = Float64Array.from(candidates, (triangle) => {
    storeTriangleBox(positions, triangle, box, 0);
    return priorityOf(cornersOf(positions, triangle), box, bounds);
  });
  const cuts = apportion(priorities, budget);

  // A triangle that is cut has one piece more than it has cuts.
  const [boxes, cells] = [new Float32Array(2 * budget * BOX), new Float32Array(2 * budget * BOX)];
  const triangles = new Uint32Array(2 * budget);
  const isCut = new Uint8Array(positions.length / 9);
  let count = 0;
  for (let i = 0; i < candidates.length; i++) {
    if (cuts[i] === 0) continue;
    const triangle = candidates[i];
    isCut[triangle] = 1;
    const corners = cornersOf(positions, triangle);
    const whole = boxOfPoints(...corners);
    const margin = MARGIN * Math.max(...whole.map(Math.abs));
    cutIntoPieces(corners, whole, ALL_SPACE, cuts[i], bounds, (piece, cell) => {
      for (let k = 0; k < BOX; k++) {
        boxes[count * BOX + k] = k < 3 ? Math.max(whole[k], piece[k] - margin) : Math.min(whole[k], piece[k] + margin);
        cells[count * BOX + k] = cell[k];
      }
      triangles[count++] = triangle;
    });
  }
  return {
    boxes: boxes.subarray(0, count * BOX),
    cells: cells.subarray(0, count * BOX),
    triangles: triangles.subarray(0, count),
    whole: filtered(hittable, (i) => isCut[hittable[i]] === 0),
  };
}
