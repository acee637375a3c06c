// Voxelises a mesh into 32 x 32 columns, each with a bit for each depth at which the mesh has a surface.
import { boxOfPoints } from '../boxes.js';
import { BLOCK_LEVELS, BLOCK_SIDE, SHAPE_IMPOSTOR, VOXEL_GRAIN } from './shapes.gen.js';
import type { Words } from '../../gpu/struct.js';
import { blockOf, levelStart, nodeWord, writeHeader } from './block.js';

/** One part of a mesh: nine coordinates, six UVs and a packed colour for each triangle. */
interface ImpostorPart {
  positions: Float32Array;
  uvs: Float32Array;
  colors: Uint32Array;
}

interface BakedImpostor {
  /** The least corner, then the greatest. */
  box: number[];
  block: Words;
}

/** A column is sampled by a square grid of lines, this many a side. The count is odd, so that one is in the middle. */
const LINES = 3;
const ALL_LINES = 2 ** (LINES * LINES) - 1;
const MIDDLE_LINE = 1 << ((LINES * LINES) >> 1);
/** No side of the box is less than this share of the longest, so that a flat mesh has voxels too. */
const LEAST_ASPECT = 1 / 8;
/** The box grows by this factor, which keeps the outermost faces inside the grid and off the planes between voxels. */
const BOX_GROWTH = 1.013;
/** The voxels fit a cluster more closely, so that the clusters of one floor leave no gap between them. */
const CLUSTER_BOX_GROWTH = 1.001;
/** Seen edge on, the loose copies of a flat cluster cover its columns too. So only a large face of a voxel makes a sheet. */
const CLUSTER_MIN_SHEET_SHARE = 0.25;
const MAX_DENSITY = 4;
/** The mean of the cosine's size over all angles. */
const MEAN_COSINE = 2 / Math.PI;
/** A cube's mean projected area, in faces (Cauchy's formula). */
const CUBE_SILHOUETTE = 1.5;
const TRIANGLES_PER_SLICE = 256;
const COLUMNS = BLOCK_SIDE ** 2;
const VOXELS = BLOCK_SIDE ** 3;
/** The index steps from one voxel to the next along x, y and z. The voxels of a column are adjacent. */
const STRIDES = [BLOCK_SIDE, 1, BLOCK_SIDE ** 2];
/**
 * The steps of a low-discrepancy sequence in 3D (Roberts 2018, "The Unreasonable Effectiveness of Quasirandom
 * Sequences").
 */
const DITHER_STEPS = [0.8191725134, 0.6710436067, 0.5497004779];

function boxOf(parts: readonly ImpostorPart[], growth: number): { centre: number[]; size: number[] } {
  const box = boxOfPoints(...parts.map(({ positions }) => positions));
  const [least, greatest] = [box.slice(0, 3), box.slice(3)];
  const extents = least.map((value, axis) => greatest[axis] - value);
  const longest = Math.max(...extents);
  if (!(longest > 0 && Math.min(...extents) >= 0)) return { centre: [0, 0, 0], size: [1, 1, 1] };
  const size = extents.map((extent) => growth * Math.max(extent, LEAST_ASPECT * longest));
  return { centre: least.map((value, axis) => value + extents[axis] / 2), size };
}

/** Records where the sample lines along the three axes cross the mesh, for each voxel. */
class Crossings {
  /** For each axis and voxel, a bit for each line that met a surface there. */
  readonly lines = STRIDES.map(() => new Uint16Array(VOXELS));
  /** One of each voxel's crossings, chosen by reservoir sampling: its part, triangle and two barycentrics. */
  readonly kept = new Float64Array(4 * VOXELS);
  /** Each voxel's crossings, first of the faces that can make a sheet and then of the others. */
  readonly #counts = new Uint32Array(2 * VOXELS);
  /** The crossings along each axis. */
  readonly #totals = [0, 0, 0];
  /** How a voxel's area faces the axes. */
  readonly #faceShares: readonly number[];
  readonly #makesSheets: readonly boolean[];

  constructor(voxelsPerUnit: readonly number[], minSheetShare: number) {
    this.#faceShares = voxelsPerUnit.map((along) => along / (voxelsPerUnit[0] + voxelsPerUnit[1] + voxelsPerUnit[2]));
    this.#makesSheets = this.#faceShares.map((share) => share >= minSheetShare);
  }

  /** `corners` are in voxels. */
  add(corners: Float64Array, part: number, triangle: number, axis: number): void {
    const a = (axis + 1) % 3;
    const b = (axis + 2) % 3;
    const a1 = corners[3 + a] - corners[a];
    const b1 = corners[3 + b] - corners[b];
    const a2 = corners[6 + a] - corners[a];
    const b2 = corners[6 + b] - corners[b];
    const area = a1 * b2 - a2 * b1;
    if (!(Math.abs(area) > 0 && Number.isFinite(area + corners[axis] + corners[3 + axis] + corners[6 + axis]))) return;
    const first = (k: number): number => Math.ceil(LINES * Math.min(corners[k], corners[3 + k], corners[6 + k]) - 0.5);
    const last = (k: number): number => LINES * Math.max(corners[k], corners[3 + k], corners[6 + k]) - 0.5;
    for (let j = first(b), lastJ = last(b), firstI = first(a), lastI = last(a); j <= lastJ; j++) {
      for (let i = firstI; i <= lastI; i++) {
        const da = (i + 0.5) / LINES - corners[a];
        const db = (j + 0.5) / LINES - corners[b];
        const u = (da * b2 - a2 * db) / area;
        const v = (a1 * db - da * b1) / area;
        // A line on an edge must meet at least one of its two triangles.
        if (Math.min(u, v, 1 - u - v) < -1e-9) continue;
        const depth = (1 - u - v) * corners[axis] + u * corners[3 + axis] + v * corners[6 + axis];
        const voxel =
          Math.floor(i / LINES) * STRIDES[a] + Math.floor(j / LINES) * STRIDES[b] + Math.floor(depth) * STRIDES[axis];
        this.lines[axis][voxel] |= 1 << ((j % LINES) * LINES + (i % LINES));
        this.#totals[axis]++;
        // A sheet's voxel must keep the sheet's own normal, and not that of a tile's edge.
        if (!this.#makesSheets[axis] && this.#counts[voxel] > 0) continue;
        const count = ++this.#counts[this.#makesSheets[axis] ? voxel : VOXELS + voxel];
        if (((count + voxel) * DITHER_STEPS[0]) % 1 < 1 / count) this.kept.set([part, triangle, u, v], 4 * voxel);
      }
    }
  }

  /**
   * The least density at which a voxel is filled. A sheet that covers a column fills the voxel in which it crosses the
   * middle line at any, so the three axes leave no gap. At a density of 1, smaller surfaces fill voxels with a
   * probability that makes each block as much light as it did.
   */
  densityToFill(voxel: number): number {
    if ((this.lines[0][voxel] | this.lines[1][voxel] | this.lines[2][voxel]) === 0) return Infinity;
    let covered = 0;
    let threshold = 0.5;
    for (const [axis, lines] of this.lines.entries()) {
      const stride = STRIDES[axis];
      const layer = Math.floor(voxel / stride) % BLOCK_SIDE;
      const around = (layer > 0 ? lines[voxel - stride] : 0) | (layer < BLOCK_SIDE - 1 ? lines[voxel + stride] : 0);
      const isSheet = (lines[voxel] | around) === ALL_LINES && this.#makesSheets[axis];
      if (isSheet && lines[voxel] & MIDDLE_LINE) return 0;
      if (!isSheet) covered += this.#faceShares[axis] * coverageOf(lines[voxel]);
      threshold += layer * DITHER_STEPS[axis];
    }
    return covered > 0 ? ((threshold % 1) * CUBE_SILHOUETTE) / covered : Infinity;
  }

  /**
   * The density at which the voxels stop as many rays as the mesh does, of those that cross its thinnest side at 45
   * degrees. A cluster needs this: at a density of 1, the fronts and the backs of small solids would each cast a shadow.
   */
  matchingDensity(densities: Float32Array): number {
    const shares = this.#faceShares;
    const axis = shares.indexOf(Math.max(...shares));
    const [along, across, down] = [0, 1, 2].map((turn) => STRIDES[(axis + turn) % 3]);
    const columns = new Float32Array(COLUMNS).fill(Infinity);
    let covered = 0;
    for (let column = 0; column < COLUMNS; column++) {
      const first = (column % BLOCK_SIDE) * across + Math.floor(column / BLOCK_SIDE) * down;
      let met = 0;
      for (let voxel = first; voxel < first + BLOCK_SIDE * along; voxel += along) {
        met |= this.lines[axis][voxel];
        columns[column] = Math.min(columns[column], densities[voxel]);
      }
      covered += coverageOf(met) / COLUMNS;
    }
    // Flat voxels have next to no sides, so their tops must also stand for the mesh's sides.
    const areas = this.#totals.map((total, i) => total * shares[i]);
    const sides = areas.reduce((sum, area, i) => sum + area * (1 - shares[i] / shares[axis]), 0);
    const sideDepth = (MEAN_COSINE * sides * covered) / Math.max(areas[axis], 1);
    const stopped = 1 - (1 - covered) * Math.exp(-sideDepth);
    return Math.min(columns.toSorted()[Math.floor(stopped * COLUMNS)] ?? Infinity, MAX_DENSITY);
  }
}

/** The share of a column's lines whose bits are set. */
function coverageOf(lines: number): number {
  let count = 0;
  for (let rest = lines; rest; rest &= rest - 1) count++;
  return count / (LINES * LINES);
}

const floatBits = new Float32Array(1);
const wordBits = new Uint32Array(floatBits.buffer);

/** Encodes a half float. It rounds toward zero, and clamps what is out of range. */
function halfBits(value: number): number {
  floatBits[0] = Math.min(Math.abs(value), 65504) * 2 ** -112;
  return (wordBits[0] >> 13) | (value < 0 ? 0x8000 : 0);
}

function writeVoxel({ f32, u32 }: Words, at: number, parts: readonly ImpostorPart[], kept: Float64Array): void {
  const [part, triangle, u, v] = kept;
  const p = parts[part].positions.subarray(9 * triangle);
  const t = parts[part].uvs.subarray(6 * triangle);
  const normal = [0, 1, 2].map((axis) => {
    const [a, b] = [(axis + 1) % 3, (axis + 2) % 3];
    return (p[3 + a] - p[a]) * (p[6 + b] - p[b]) - (p[3 + b] - p[b]) * (p[6 + a] - p[a]);
  });
  const largest = Math.max(...normal.map(Math.abs));
  const uv = (k: number): number => halfBits((1 - u - v) * t[k] + u * t[2 + k] + v * t[4 + k]);
  const uvArea = Math.abs((t[2] - t[0]) * (t[5] - t[1]) - (t[4] - t[0]) * (t[3] - t[1]));
  u32[at] = uv(0) | (uv(1) << 16);
  f32[at + 1] = (0.5 * Math.hypot(...normal)) / Math.max(uvArea, 2 ** -32);
  u32[at + 2] = parts[part].colors[triangle];
  u32[at + 3] = normal.reduce((word, n, axis) => word | (Math.round(15 + (15 * n) / largest) << (16 + 5 * axis)), part);
}

/**
 * Voxels keep a UV and not a colour, so the mesh's own materials colour them and cut their holes.
 * A cluster is many small meshes, among others like it. It yields now and then, where the caller may let other work run.
 */
export function* voxelizeImpostor(parts: readonly ImpostorPart[], isCluster = false): Generator<void, BakedImpostor> {
  const { centre, size } = boxOf(parts, isCluster ? CLUSTER_BOX_GROWTH : BOX_GROWTH);
  const scale = size.map((side) => BLOCK_SIDE / side);
  const crossings = new Crossings(scale, isCluster ? CLUSTER_MIN_SHEET_SHARE : 0);
  const corners = new Float64Array(9);
  for (const [part, { positions, colors }] of parts.entries()) {
    for (let triangle = 0; triangle < colors.length; triangle++) {
      if (triangle % TRIANGLES_PER_SLICE === 0) yield;
      for (let i = 0; i < 9; i++)
        corners[i] = (positions[9 * triangle + i] - centre[i % 3]) * scale[i % 3] + BLOCK_SIDE / 2;
      for (let axis = 0; axis < 3; axis++) crossings.add(corners, part, triangle, axis);
    }
  }

  yield;
  const filled: number[] = [];
  const densities = new Float32Array(VOXELS).map((_, voxel) => crossings.densityToFill(voxel));
  const density = isCluster ? crossings.matchingDensity(densities) : 1;
  for (let voxel = 0; voxel < VOXELS; voxel++) if (densities[voxel] <= density) filled.push(voxel);
  yield;
  const firstVoxel = levelStart(BLOCK_LEVELS + 1);
  const block = blockOf(firstVoxel + filled.length);
  writeHeader(block, { kind: SHAPE_IMPOSTOR, centre, scale, rootLevel: BLOCK_LEVELS });
  filled.forEach((voxel, i) => {
    const [x, y, z] = STRIDES.map((stride) => Math.floor(voxel / stride) % BLOCK_SIDE);
    for (let up = 0; up <= BLOCK_LEVELS; up++) block.u32[nodeWord(BLOCK_LEVELS - up, x >> up, z >> up)] |= 1 << y;
    block.u32[nodeWord(BLOCK_LEVELS, x, z) + 1] ||= firstVoxel + i;
    writeVoxel(block, 4 * (firstVoxel + i), parts, crossings.kept.subarray(4 * voxel, 4 * voxel + 4));
    if (isCluster && densities[voxel] > 0) block.u32[4 * (firstVoxel + i) + 3] |= VOXEL_GRAIN;
  });
  return { box: [-0.5, 0.5].flatMap((half) => centre.map((value, axis) => value + half * size[axis])), block };
}
