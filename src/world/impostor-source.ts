import { voxelizeImpostor } from '../bvh/procedural/impostor.js';
import { BLOCK_SIDE } from '../bvh/procedural/shapes.gen.js';
import { sphereAround } from './dirty-regions.js';
import type { GeometrySource } from './geometry.js';
import { proceduralSource } from './procedural-source.js';

/** Turns what `reader` reads into an impostor. `error` is a voxel's diagonal, by which its surface may be off. */
export function* asImpostor(
  reader: Generator<void, GeometrySource>,
): Generator<void, GeometrySource & { error: number }> {
  const { partTriangleCounts, readPart } = yield* reader;
  const { box, block } = yield* voxelizeImpostor(partTriangleCounts.map((_, part) => readPart(part)));
  const source = proceduralSource('impostor', 0, box, partTriangleCounts.length);
  return { ...source, block, error: (2 * sphereAround(box).radius) / BLOCK_SIDE };
}
