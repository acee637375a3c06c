import { BLOCK_LEVELS, BLOCK_SIDE } from './shapes.gen.js';
import { getOrCreate } from '../../util/maps.js';

export interface HeightFieldSource {
  /** The side of the square, which is centred on the origin. */
  size: number;
  /** The count of cells along a side at the finest level. It is a power of two. */
  segments: number;
  /** It returns NaN where the terrain has a hole. */
  height: (x: number, z: number) => number;
  heightRange: readonly [least: number, greatest: number];
  /** A patch is split while the eye is within this many of its widths. From 1 up, neighbours differ by one level. */
  detail: number;
}

/** A node of the quadtree: its depth under the root, and its place among those of that depth. */
export interface QuadtreeNode {
  depth: number;
  x: number;
  z: number;
}

/** A grid of `BLOCK_SIDE` cells a side, with its vertices in rows of rising z. It is immutable. */
export interface Patch extends QuadtreeNode {
  heights: Float32Array;
  /** Three numbers a vertex. */
  normals: Float32Array;
  /** A bit for each of `EDGES` that meets a coarser patch. There every second vertex lies between its neighbours. */
  coarseEdges: number;
}

export const PATCH_VERTICES = BLOCK_SIDE + 1;

/** For each edge: the direction to its neighbour, its first vertex, and the step to its next vertex. */
const EDGES = [
  { x: -1, z: 0, first: 0, step: PATCH_VERTICES },
  { x: 1, z: 0, first: BLOCK_SIDE, step: PATCH_VERTICES },
  { x: 0, z: -1, first: 0, step: 1 },
  { x: 0, z: 1, first: BLOCK_SIDE * PATCH_VERTICES, step: 1 },
];
/** Patches are chosen again when the eye has moved this share of the finest one, so that none flickers. */
const EYE_STEP = 1 / 4;

export const keyOf = ({ depth, x, z }: QuadtreeNode): number => 4 ** depth + (z << depth) + x;

export const childrenOf = ({ depth, x, z }: QuadtreeNode): QuadtreeNode[] =>
  [0, 1, 2, 3].map((child) => ({ depth: depth + 1, x: 2 * x + (child & 1), z: 2 * z + (child >> 1) }));

/** Calls `visit` for each vertex that a coarser neighbour lacks, with the step to those beside it on the edge. */
export function forStitches(coarseEdges: number, visit: (vertex: number, step: number) => void): void {
  EDGES.forEach(({ first, step }, edge) => {
    for (let i = 1; (coarseEdges >> edge) & 1 && i < BLOCK_SIDE; i += 2) visit(first + i * step, step);
  });
}

/** A height function, as patches that are finer the nearer they are to the eye, with no cracks between them. */
export class HeightField {
  readonly source: HeightFieldSource;
  /** The patches in use, by `keyOf`. The map is replaced when any of them changes. */
  patches: ReadonlyMap<number, Patch> = new Map();
  /** The depth of the finest patches. */
  readonly maxDepth: number;
  /** The patches in use before they were stitched. */
  #sampled = new Map<number, Patch>();
  #eye: readonly number[] | undefined;

  constructor(source: HeightFieldSource) {
    this.source = source;
    this.maxDepth = Math.log2(source.segments) - BLOCK_LEVELS;
  }

  /** The height of the finest surface, or NaN where there is none. */
  heightAt(x: number, z: number): number {
    const { size, segments } = this.source;
    if (!(Math.max(Math.abs(x), Math.abs(z)) <= size / 2)) return NaN;
    const [u, v] = [(x / size + 0.5) * segments, (z / size + 0.5) * segments];
    const [i, j] = [Math.min(Math.floor(u), segments - 1), Math.min(Math.floor(v), segments - 1)];
    const isMirrored = (i + j) % 2 === 1;
    const [p, q] = [isMirrored ? 1 - (u - i) : u - i, v - j];
    const corner = (a: number, b: number): number => this.#heightOfVertex(i + (isMirrored ? 1 - a : a), j + b);
    const side = p > q ? corner(1, 0) : corner(0, 1);
    return (1 - Math.max(p, q)) * corner(0, 0) + Math.abs(p - q) * side + Math.min(p, q) * corner(1, 1);
  }

  /** Chooses the patches for an eye in the field's own space. */
  update(eye: readonly number[]): void {
    const { size, detail } = this.source;
    const step = (EYE_STEP * size) / 2 ** this.maxDepth;
    if (this.#eye?.every((value, axis) => Math.abs(value - eye[axis]) < step)) return;
    this.#eye = eye;
    const altitude = Math.abs(eye[1] - this.heightAt(eye[0], eye[2])) || 0;
    const quads = new Map<number, QuadtreeNode>();
    const visit = (quad: QuadtreeNode): void => {
      const width = size / 2 ** quad.depth;
      const away = (index: number, axis: number): number =>
        Math.abs((index + 0.5) * width - size / 2 - eye[axis]) - width / 2;
      const isNear = Math.max(away(quad.x, 0), away(quad.z, 2), altitude) < detail * width;
      if (isNear && quad.depth < this.maxDepth) childrenOf(quad).forEach(visit);
      else quads.set(keyOf(quad), quad);
    };
    visit({ depth: 0, x: 0, z: 0 });

    const patches = new Map([...quads].map(([key, quad]) => [key, this.#patch(quad, quads)]));
    this.#sampled = new Map([...this.#sampled].filter(([key]) => quads.has(key)));
    if ([...patches].some(([key, patch]) => patch !== this.patches.get(key))) this.patches = patches;
  }

  /** Reads the height function again for the patches that touch a rectangle. */
  refresh(least: readonly [x: number, z: number], greatest: readonly [x: number, z: number]): void {
    const { size } = this.source;
    for (const [key, { depth, x, z }] of this.#sampled) {
      const width = size / 2 ** depth;
      // Its normals read one cell past its edges.
      const touches = (index: number, axis: number): boolean =>
        (index - 1 / BLOCK_SIDE) * width - size / 2 <= greatest[axis] &&
        (index + 1 + 1 / BLOCK_SIDE) * width - size / 2 >= least[axis];
      if (touches(x, 0) && touches(z, 1)) this.#sampled.delete(key);
    }
    const eye = this.#eye;
    this.#eye = undefined;
    if (eye) this.update(eye);
  }

  #patch(quad: QuadtreeNode, quads: ReadonlyMap<number, QuadtreeNode>): Patch {
    const { depth } = quad;
    let coarseEdges = 0;
    EDGES.forEach((edge, i) => {
      const [x, z] = [quad.x + edge.x, quad.z + edge.z];
      const isInside = Math.min(x, z) >= 0 && Math.max(x, z) < 2 ** depth;
      if (isInside && quads.has(keyOf({ depth: depth - 1, x: x >> 1, z: z >> 1 }))) coarseEdges |= 1 << i;
    });
    const key = keyOf(quad);
    const sampled = getOrCreate(this.#sampled, key, () => this.#sample(quad));
    const known = this.patches.get(key);
    if (known?.normals === sampled.normals && known.coarseEdges === coarseEdges) return known;
    const heights = sampled.heights.slice();
    forStitches(
      coarseEdges,
      (vertex, step) => (heights[vertex] = (heights[vertex - step] + heights[vertex + step]) / 2),
    );
    return { ...sampled, heights, coarseEdges };
  }

  #sample(quad: QuadtreeNode): Patch {
    const { size, segments } = this.source;
    const stride = 2 ** (this.maxDepth - quad.depth);
    const side = PATCH_VERTICES + 2;
    const wide = new Float32Array(side * side);
    for (let i = 0; i < wide.length; i++) {
      const x = (quad.x * BLOCK_SIDE + (i % side) - 1) * stride;
      const z = (quad.z * BLOCK_SIDE + Math.floor(i / side) - 1) * stride;
      wide[i] = Math.min(x, z) < 0 || Math.max(x, z) > segments ? NaN : this.#heightOfVertex(x, z);
    }
    const cell = (stride * size) / segments;
    const slope = (at: number, step: number): number => {
      const central = (wide[at + step] - wide[at - step]) / 2;
      return (Number.isNaN(central) ? wide[at + step] - wide[at] || wide[at] - wide[at - step] || 0 : central) / cell;
    };
    const heights = new Float32Array(PATCH_VERTICES ** 2);
    const normals = new Float32Array(3 * heights.length);
    for (let i = 0; i < heights.length; i++) {
      const at = (Math.floor(i / PATCH_VERTICES) + 1) * side + (i % PATCH_VERTICES) + 1;
      const alongX = slope(at, 1);
      const alongZ = slope(at, side);
      const up = 1 / Math.sqrt(1 + alongX * alongX + alongZ * alongZ);
      heights[i] = wide[at];
      normals[3 * i] = -alongX * up;
      normals[3 * i + 1] = up;
      normals[3 * i + 2] = -alongZ * up;
    }
    return { ...quad, heights, normals, coarseEdges: 0 };
  }

  #heightOfVertex(x: number, z: number): number {
    const { size, segments, height, heightRange } = this.source;
    const found = height((x / segments - 0.5) * size, (z / segments - 0.5) * size);
    return Math.min(Math.max(found, heightRange[0]), heightRange[1]);
  }
}
