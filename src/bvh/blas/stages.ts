// The build of a BLAS, as functions of plain data, so that any thread can run any of them.
import { joinGroups, splitIntoGroups, type Group, type Top } from '../build/groups.js';
import type { Pieces } from '../build/presplit.js';
import type { WideBvh } from '../build/wide-bvh.js';
import { boundTriangles, buildOverTriangles, withCells } from './fast-bvh.js';
import { encodeMesh, type BuiltMesh, type MeshSource } from './mesh.js';
import { finitePositions, hittableTriangles } from './triangles.js';

/** A larger mesh is built in groups. That does not depend on the count of threads, so neither does its BLAS. */
export const MAX_UNGROUPED_TRIANGLES = 65_536;

/** What the last stage takes from the first. */
interface Prepared {
  source: MeshSource;
  hittable: Uint32Array;
  pieces: Pieces;
  top: Top;
}

/** A group, and how many triangles its whole mesh has. */
type MeshGroup = Group & { triangleCount: number };

export const STAGES = {
  /** Builds a mesh, or splits it into groups. It leaves out triangles with no area or with a coordinate that is not finite. */
  start(given: MeshSource): BuiltMesh | { prepared: Prepared; groups: MeshGroup[] } {
    const { deforms = false } = given;
    const source = deforms ? { ...given, positions: finitePositions(given.positions) } : given;
    const hittable = deforms ? Uint32Array.from(source.parts, (_, i) => i) : hittableTriangles(source.positions);
    const triangleCount = hittable.length;
    if (triangleCount === 0) return { nodes: new Uint32Array(0), triangles: new Uint32Array(0) };
    if (source.bvh) return encodeMesh(source, hittable, source.bvh);
    const { pieces, ...bounded } = boundTriangles(source.positions, hittable, deforms);
    if (triangleCount <= MAX_UNGROUPED_TRIANGLES)
      return encodeMesh(source, hittable, withCells(buildOverTriangles(bounded, triangleCount, 0), pieces));
    const { top, groups } = splitIntoGroups(bounded);
    return {
      prepared: { source, hittable, pieces, top },
      groups: groups.map((group) => Object.assign(group, { triangleCount })),
    };
  },

  buildGroup(group: MeshGroup): WideBvh {
    const subtree = buildOverTriangles(group, group.triangleCount, group.depth);
    for (let i = 0; i < subtree.order.length; i++) subtree.order[i] = group.items[subtree.order[i]];
    return subtree;
  },

  finish({ source, hittable, pieces, top, subtrees }: Prepared & { subtrees: WideBvh[] }): BuiltMesh {
    return encodeMesh(source, hittable, withCells(joinGroups(top, subtrees), pieces));
  },
};

export type Stage = keyof typeof STAGES;
export type InputOf<Name extends Stage> = Parameters<(typeof STAGES)[Name]>[0];
export type OutputOf<Name extends Stage> = ReturnType<(typeof STAGES)[Name]>;

/** What a worker is sent. */
export interface StageMessage {
  stage: Stage;
  input: unknown;
}

/** Builds a mesh's BLAS on this thread. */
export function buildMesh(source: MeshSource): BuiltMesh {
  const started = STAGES.start(source);
  if (!('groups' in started)) return started;
  return STAGES.finish({ ...started.prepared, subtrees: started.groups.map((group) => STAGES.buildGroup(group)) });
}

/** A smaller buffer is copied to another thread, and may be a constant that this one needs again. */
const MIN_TRANSFERRED_BYTES = 4096;

/** The buffers that a message to or from a worker takes with it. */
export function buffersOf(message: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(message))
    return message.buffer.byteLength < MIN_TRANSFERRED_BYTES ? [] : [message.buffer as ArrayBuffer];
  return typeof message === 'object' && message ? [...new Set(Object.values(message).flatMap(buffersOf))] : [];
}
