import {
  Box3,
  Sphere,
  Vector3,
  type BufferAttribute,
  type InstancedBufferGeometry,
  type InstancedMesh,
  type Mesh,
} from 'three/webgpu';
import { ATTRIBUTE_WORDS, packTriangleNormals, poseTriangles } from '../../../engine/index.js';
import type { GeometrySource, PartTriangles, Pose, Rig } from '../../../engine/index.js';
import { coarsen } from './coarsen.js';
import { drawnMaterialOf, type AnyMaterial } from '../../materials/kinds.js';
import { PartReader } from './part-reader.js';
import { floatsOf, readRig } from './pose-reader.js';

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

export interface Reading {
  /** The object setting of this name. */
  simplify: number;
  /** The pose of a skinned or morphed mesh. `shared` carries the rig to other meshes of the same parts. */
  deformation?: { pose: Pose; shared: { rig?: Rig } };
}

export interface ReadGeometry extends GeometrySource {
  /** How far simplifying moved a vertex. */
  error: number;
}

/** This many triangles are read between two pauses, which takes under a millisecond. */
const TRIANGLES_PER_SLICE = 2048;

export const triangleCountOf = (parts: readonly { triangleCount: number }[]): number =>
  parts.reduce((sum, { triangleCount }) => sum + triangleCount, 0);

/** How many of its instances three draws. */
export function instanceCount(mesh: Mesh): number {
  const { instanceCount: count = mesh.count } = mesh.geometry as Partial<InstancedBufferGeometry>;
  const most = (mesh as Partial<InstancedMesh>).instanceMatrix?.count ?? Infinity;
  const whole = Math.max(0, Math.min(Math.floor(count), most));
  return whole < Infinity ? whole : 0;
}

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

/** Reads the parts into one geometry, from the attributes that they have now. It yields where other work may run. */
export function readGeometry(
  parts: readonly Part[],
  { simplify, deformation }: Reading,
): Generator<void, ReadGeometry> {
  const readers = parts.map((part) => new PartReader(part));
  const rigOf = deformation && readRig(parts[0].mesh);
  return (function* () {
    const error = simplify > 0 && !deformation ? yield* simplifyParts(readers, simplify) : 0;
    const source = yield* readTriangles(readers);
    if (deformation) {
      const rig = (deformation.shared.rig ??= yield* rigOf!(cornersOf(readers)));
      source.deformation = { rig, pose: deformation.pose };
      source.positions = yield* poseTriangles(rig, deformation.pose);
    }
    const { center, radius } = (yield* measure(source.positions)).getBoundingSphere(new Sphere());
    return { ...source, error, center: center.toArray(), radius: Math.max(0, radius) };
  })();
}

/** Returns how far a vertex moved. Parts that share their vertices go on doing so. */
function* simplifyParts(readers: readonly PartReader[], share: number): Generator<void, number> {
  const coarse = new Map<BufferAttribute, Float32Array>();
  let error = 0;
  for (const reader of readers) {
    let positions = coarse.get(reader.position);
    if (!positions) {
      coarse.set(reader.position, (positions = floatsOf(reader.position, 3)));
      error = Math.max(error, yield* coarsen(positions, yield* measure(positions), share));
    }
    yield* reader.simplify(positions);
  }
  return error;
}

function cornersOf(readers: readonly PartReader[]): Uint32Array {
  const corners = new Uint32Array(3 * triangleCountOf(readers));
  let next = 0;
  for (const reader of readers) {
    const last = reader.position.count - 1;
    for (let i = 0; i < 3 * reader.triangleCount; i++) corners[next++] = Math.min(last, reader.vertex(0, i));
  }
  return corners;
}

function* measure(positions: Float32Array): Generator<void, Box3> {
  const box = new Box3();
  const corner = new Vector3();
  const step = 9 * 8 * TRIANGLES_PER_SLICE;
  const grow = (first: number, end: number): void => {
    for (let at = first; at < end; at += 3) {
      if (corner.fromArray(positions, at).lengthSq() < Infinity) box.expandByPoint(corner);
    }
  };
  for (let first = 0; first < positions.length; first += step) {
    if (first > 0) yield;
    grow(first, Math.min(positions.length, first + step));
  }
  return box;
}

function* readTriangles(readers: PartReader[]): Generator<void, Omit<GeometrySource, 'center' | 'radius'>> {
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
  return { positions, attributes, colors, parts, partTriangleCounts, readPart: partReading(readers) };
}
