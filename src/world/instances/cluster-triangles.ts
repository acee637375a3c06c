// The triangles that a cluster's impostor is baked from.
import { boxArea, boxOfPoints } from '../../bvh/boxes.js';
import { MATRIX } from '../../bvh/tlas/instances.js';
import { getOrCreate } from '../../util/maps.js';
import type { Steps } from '../../util/scheduler.js';
import { packTint, type Geometry, type PartTriangles } from '../geometry.js';
import type { Cluster } from './clusters.js';
import type { Instance } from './instance.js';

/** A mesh of up to this many triangles is baked as it is, so that a wall of bricks stays closed. */
const MAX_EXACT_TRIANGLES = 48;
/** A copy is about as large as a voxel, so this many triangles tell all that a bake can keep of a larger mesh. */
const TRIANGLES_PER_COPY = 16;
/** Copies take turns with this many samples of a larger mesh, so that no one sample's shape is repeated in all. */
const SAMPLES_PER_GEOMETRY = 16;
const COPIES_PER_SLICE = 128;

interface Triangle {
  part: number;
  positions: Float32Array;
  uvs: Float32Array;
  color: number;
}

function areaOf(p: Float32Array, at: number): number {
  const [ax, ay, az] = [p[at + 3] - p[at], p[at + 4] - p[at + 1], p[at + 5] - p[at + 2]];
  const [bx, by, bz] = [p[at + 6] - p[at], p[at + 7] - p[at + 1], p[at + 8] - p[at + 2]];
  return Math.hypot(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx) / 2 || 0;
}

/** A copy of a triangle, scaled about its middle. */
function triangleOf(parts: readonly PartTriangles[], part: number, index: number, scale = 1): Triangle {
  const { positions, uvs, colors } = parts[part];
  const p = positions.subarray(9 * index, 9 * index + 9);
  const middleOf = (axis: number): number => (p[axis] + p[3 + axis] + p[6 + axis]) / 3;
  return {
    part,
    positions: p.map((value, i) => middleOf(i % 3) + scale * (value - middleOf(i % 3))),
    uvs: uvs.slice(6 * index, 6 * index + 6),
    color: colors[index],
  };
}

/**
 * The most area of loose triangles that a mesh can stand for. Whatever more it has hides behind itself. That is half
 * the surface of its box if it is flat, and half that of the ball in its box if it is not.
 */
function visibleAreaOf(parts: readonly PartTriangles[]): number {
  const box = boxOfPoints(...parts.map(({ positions }) => positions));
  const [least, middle] = [0, 1, 2].map((axis) => box[axis + 3] - box[axis]).toSorted((a, b) => a - b);
  return boxArea(Float64Array.from(box), 0) * (1 - (1 - Math.PI / 6) * (least / middle));
}

/**
 * Sets of triangles that each block as much light as the whole mesh: they are drawn by area and enlarged (Cook et al. 2007,
 * "Stochastic Simplification of Aggregate Detail").
 */
function sampleGeometry({ partTriangleCounts, readPart }: Geometry): Triangle[][] {
  const parts = partTriangleCounts.map((_, part) => readPart(part));
  if (partTriangleCounts.reduce((sum, count) => sum + count, 0) <= MAX_EXACT_TRIANGLES)
    return [parts.flatMap(({ colors }, part) => Array.from(colors, (_, index) => triangleOf(parts, part, index)))];

  const areas = parts.map(({ positions, colors }) => Float64Array.from(colors, (_, i) => areaOf(positions, 9 * i)));
  const totalArea = areas.reduce((sum, ofPart) => ofPart.reduce((a, b) => a + b, sum), 0);
  const samples = Array.from({ length: SAMPLES_PER_GEOMETRY }, (): Triangle[] => []);
  const step = totalArea / (SAMPLES_PER_GEOMETRY * TRIANGLES_PER_COPY);
  const sampledArea = Math.min(totalArea, visibleAreaOf(parts));
  let [drawn, passed] = [0, 0];
  for (const [part, ofPart] of areas.entries()) {
    for (const [index, area] of ofPart.entries()) {
      for (passed += area; (drawn + 0.5) * step < passed; drawn++) {
        const scale = Math.sqrt(sampledArea / TRIANGLES_PER_COPY / area);
        samples[drawn % SAMPLES_PER_GEOMETRY].push(triangleOf(parts, part, index, scale));
      }
    }
  }
  return samples;
}

const samplesByGeometry = new WeakMap<Geometry, Triangle[][]>();

/** The product of two packed colours. Their square roots are stored, and multiply as the colours do. */
function tinted(color: number, tint: number): number {
  const channel = (shift: number): number =>
    Math.round((((color >>> shift) & 255) * ((tint >>> shift) & 255)) / 255) << shift;
  return (channel(0) | channel(8) | channel(16) | channel(24)) >>> 0;
}

/** The triangles of a cluster's copies, for each part of their geometry, relative to the cluster's centre. */
export function* readCluster(
  instance: Instance,
  { copies, sphere: center }: Cluster,
  matrices: () => Float64Array,
): Steps<PartTriangles[]> {
  const geometry = instance.geometry!;
  const samples = getOrCreate(samplesByGeometry, geometry, () => sampleGeometry(geometry));
  const parts = geometry.partTriangleCounts.map(() => ({
    positions: [] as number[],
    uvs: [] as number[],
    colors: [] as number[],
  }));
  for (const [i, copy] of copies.entries()) {
    if (i % COPIES_PER_SLICE === 0) yield;
    const at = instance.slots[copy] * MATRIX;
    const m = matrices().subarray(at, at + MATRIX);
    if (!m.every(Number.isFinite)) continue;
    const tints = instance.copies?.tints;
    for (const { part, positions: p, uvs, color } of samples[i % samples.length]) {
      for (let corner = 0; corner < 9; corner += 3) {
        for (let axis = 0; axis < 3; axis++) {
          const turned = m[axis] * p[corner] + m[3 + axis] * p[corner + 1] + m[6 + axis] * p[corner + 2];
          parts[part].positions.push(turned + m[9 + axis] - center[axis]);
        }
      }
      parts[part].uvs.push(...uvs);
      parts[part].colors.push(tints ? tinted(color, packTint(tints, copy)) : color);
    }
  }
  return parts.map(({ positions, uvs, colors }) => ({
    positions: new Float32Array(positions),
    uvs: new Float32Array(uvs),
    colors: new Uint32Array(colors),
  }));
}
