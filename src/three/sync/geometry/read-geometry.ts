import type { BufferAttribute, InstancedBufferGeometry, InstancedMesh, Mesh, NodeMaterial } from 'three/webgpu';
import {
  ATTRIBUTE_WORDS,
  packTriangleNormals,
  type GeometrySource,
  type PartTriangles,
} from '../../../engine/index.js';
import { coarsen } from './coarsen.js';
import { drawnMaterialOf, type AnyMaterial } from '../../materials/kinds.js';
import type { PartReader } from './part-reader.js';
import { floatsOf, type PoseReader } from './pose-reader.js';

/** A run of a mesh's triangles that has one material. */
export interface Part {
  mesh: Mesh;
  material: AnyMaterial;
  /** Where it starts: in indices, or in vertices where there are none. */
  start: number;
  triangleCount: number;
  /** Three floats a vertex, where the material's vertex program has moved them. */
  positions?: Float32Array;
}

export interface ReadGeometry extends GeometrySource {
  /** How far simplifying moved a vertex. */
  error: number;
  poseReader?: PoseReader;
}

/** This many triangles are read between two pauses, which takes under a millisecond. */
const TRIANGLES_PER_SLICE = 512;

export const triangleCountOf = (parts: readonly { triangleCount: number }[]): number =>
  parts.reduce((sum, { triangleCount }) => sum + triangleCount, 0);

/** How many of its instances three draws. */
export function instanceCount(mesh: Mesh): number {
  const { instanceCount: count = mesh.count } = mesh.geometry as Partial<InstancedBufferGeometry>;
  const most = (mesh as Partial<InstancedMesh>).instanceMatrix?.count ?? Infinity;
  const whole = Math.max(0, Math.min(Math.floor(count), most));
  return whole < Infinity ? whole : 0;
}

/** Whether it has instances, and the CPU no matrices for them. */
export const hasNoMatrices = (mesh: Mesh): boolean =>
  'isInstancedMesh' in mesh
    ? 'isStorageInstancedBufferAttribute' in (mesh as InstancedMesh).instanceMatrix
    : 'isInstancedBufferGeometry' in mesh.geometry || mesh.count !== 1;

/** Whether only the GPU knows where a part's vertices are: its material moves them, or a compute pass may. */
export const isShaped = ({ mesh, material }: Part): boolean =>
  Boolean((material as Partial<NodeMaterial>).positionNode ?? material.displacementMap) ||
  'isStorageBufferAttribute' in mesh.geometry.attributes.position ||
  ('isInstancedMesh' in mesh && hasNoMatrices(mesh));

/** What three draws of `mesh` within a range of its indices. */
export function partsOf(mesh: Mesh, range: { start: number; count: number } = mesh.geometry.drawRange): Part[] {
  const { geometry } = mesh;
  const material = drawnMaterialOf(mesh);
  const total = (geometry.index ?? geometry.getAttribute('position'))?.count ?? 0;
  const parts: Part[] = [];
  const add = (first: number, count: number, own: AnyMaterial | undefined): void => {
    const start = Math.max(first, range.start);
    const triangleCount = Math.floor((Math.min(first + count, range.start + range.count, total) - start) / 3);
    if (own && triangleCount > 0) parts.push({ mesh, material: own, start, triangleCount, positions: undefined });
  };
  if (!Array.isArray(material)) add(0, total, material);
  else for (const group of geometry.groups) add(group.start, group.count, material.at(group.materialIndex ?? 0));
  return parts;
}

/** Returns what reads a part again. It is made out here, so that it keeps the readers alive and not the triangles. */
function partReading(readers: readonly PartReader[]): (part: number) => PartTriangles {
  return (part) => {
    const reader = readers[part];
    const colors = new Uint32Array(reader.triangleCount);
    const [positions, uvs] = [new Float32Array(9 * colors.length), new Float32Array(6 * colors.length)];
    for (let i = 0; i < colors.length; i++) {
      reader.positions(i, positions, 9 * i);
      reader.uvs(i, uvs, 6 * i);
      colors[i] = reader.color(i);
    }
    return { positions, uvs, colors };
  };
}

/** Returns how far a vertex moved. Parts that share their vertices go on doing so. */
function* simplifyParts(readers: readonly PartReader[], share: number): Generator<void, number> {
  const coarse = new Map<BufferAttribute, Float32Array>();
  let error = 0;
  for (const reader of readers) {
    let positions = coarse.get(reader.position);
    if (!positions) {
      coarse.set(reader.position, (positions = floatsOf(reader.position, 3)));
      error = Math.max(error, yield* coarsen(positions, share));
    }
    yield* reader.simplify(positions);
  }
  return error;
}

/** Reads parts into one geometry, coarser by the object setting `simplify`. It yields where other work may run. */
export function* readGeometry(readers: readonly PartReader[], simplify = 0): Generator<void, ReadGeometry> {
  const error = simplify > 0 ? yield* simplifyParts(readers, simplify) : 0;
  const partTriangleCounts = readers.map(({ triangleCount }) => triangleCount);
  const count = triangleCountOf(readers);
  const positions = new Float32Array(9 * count);
  const hasSecond = readers.some((reader) => reader.needsSecondAttributes);
  const attributes = new Uint32Array(ATTRIBUTE_WORDS * count * (hasSecond ? 2 : 1));
  const uvs = new Float32Array(attributes.buffer);
  const colors = new Uint32Array(count);
  const parts = new Uint16Array(count);
  let next = 0;
  const read = (reader: PartReader, first: number, end: number): void => {
    for (let i = first; i < end; i++, next++) {
      reader.positions(i, positions, 9 * next);
      reader.uvs(i, uvs, ATTRIBUTE_WORDS * next);
      packTriangleNormals(attributes, next, reader.normals(i));
      colors[next] = reader.color(i);
      if (hasSecond) reader.secondAttributes(i, uvs, attributes, count + next);
    }
  };
  for (const [part, reader] of readers.entries()) {
    parts.fill(part, next, next + reader.triangleCount);
    for (let first = 0; first < reader.triangleCount; first += TRIANGLES_PER_SLICE) {
      if (next > 0) yield;
      read(reader, first, Math.min(reader.triangleCount, first + TRIANGLES_PER_SLICE));
    }
  }
  return { positions, attributes, colors, parts, partTriangleCounts, readPart: partReading(readers), error };
}
