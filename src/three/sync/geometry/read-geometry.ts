import { Box3, BufferAttribute, Sphere, Vector3, type InstancedMesh, type Mesh } from 'three/webgpu';
import { ATTRIBUTE_WORDS, packColor, packTriangleNormals, poseTriangles } from '../../../engine/index.js';
import type { GeometrySource, PartTriangles, Pose, Rig } from '../../../engine/index.js';
import { coarsen } from './coarsen.js';
import { uvChannelOf, type AnyMaterial } from '../../materials/kinds.js';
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
const WHITE = packColor(1, 1, 1, 1);

export const triangleCountOf = (parts: readonly { triangleCount: number }[]): number =>
  parts.reduce((sum, { triangleCount }) => sum + triangleCount, 0);

/** How many of its instances three draws. */
export const instanceCount = ({ count, instanceMatrix }: InstancedMesh): number =>
  Math.max(0, Math.min(Math.floor(count), instanceMatrix.count)) || 0;

/** What three draws of `mesh` within a range of its indices. */
export function partsOf(mesh: Mesh, range: { start: number; count: number } = mesh.geometry.drawRange): Part[] {
  const { geometry, material } = mesh;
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

/** Reads one part's triangles, in whatever form its attributes are stored. */
class PartReader {
  triangleCount: number;
  readonly #start: number;
  readonly #index: ArrayLike<number> | undefined;
  readonly #normal: BufferAttribute | undefined;
  readonly #uv: BufferAttribute | undefined;
  readonly #color: BufferAttribute | undefined;
  readonly #normals = new Float32Array(9);
  position: BufferAttribute;
  /** The triangles that simplifying has left. */
  #kept: Uint32Array | undefined;

  constructor({ mesh, material, start, triangleCount, positions }: Part) {
    const attributes = mesh.geometry.attributes as Record<string, BufferAttribute>;
    this.triangleCount = triangleCount;
    this.#start = start;
    this.#index = mesh.geometry.index?.array;
    this.position = positions ? new BufferAttribute(positions, 3) : attributes.position;
    this.#normal = material.flatShading ? undefined : attributes.normal;
    this.#uv = attributes[`uv${uvChannelOf(material) || ''}`];
    this.#color = material.vertexColors ? attributes.color : undefined;
  }

  /** Takes `positions` for its own, and leaves out the triangles that have two corners in one place. */
  *simplify(positions: Float32Array): Generator<void, void> {
    const kept = new Uint32Array(this.triangleCount);
    const coincide = (a: number, b: number): boolean =>
      positions[a] === positions[b] && positions[a + 1] === positions[b + 1] && positions[a + 2] === positions[b + 2];
    let count = 0;
    for (let i = 0; i < kept.length; i++) {
      const [a, b, c] = [3 * this.vertex(i, 0), 3 * this.vertex(i, 1), 3 * this.vertex(i, 2)];
      if (!coincide(a, b) && !coincide(b, c) && !coincide(c, a)) kept[count++] = i;
      if (i % (8 * TRIANGLES_PER_SLICE) === 0) yield;
    }
    this.position = new BufferAttribute(positions, 3);
    this.#kept = kept.slice(0, count);
    this.triangleCount = count;
  }

  positions(triangle: number, out: Float32Array, at: number): void {
    this.#vectors(this.position, triangle, out, at);
  }

  normals(triangle: number): Float32Array | undefined {
    if (!this.#normal) return undefined;
    this.#vectors(this.#normal, triangle, this.#normals, 0);
    return this.#normals;
  }

  uvs(triangle: number, out: Float32Array, at: number): void {
    for (let corner = 0; this.#uv && corner < 3; corner++) {
      const vertex = this.vertex(triangle, corner);
      out[at + 2 * corner] = this.#uv.getX(vertex) || 0;
      out[at + 2 * corner + 1] = this.#uv.getY(vertex) || 0;
    }
  }

  /** A triangle's colour is the mean of its vertices' colours. */
  color(triangle: number): number {
    const color = this.#color;
    if (!color) return WHITE;
    const mean = (channel: number): number =>
      [0, 1, 2].reduce((sum, corner) => sum + color.getComponent(this.vertex(triangle, corner), channel), 0) / 3;
    return packColor(mean(0), mean(1), mean(2), color.itemSize > 3 ? mean(3) : 1);
  }

  vertex(triangle: number, corner: number): number {
    const at = this.#start + 3 * (this.#kept ? this.#kept[triangle] : triangle) + corner;
    return this.#index ? this.#index[at] : at;
  }

  #vectors(attribute: BufferAttribute, triangle: number, out: Float32Array, at: number): void {
    for (let corner = 0; corner < 3; corner++) {
      const vertex = this.vertex(triangle, corner);
      out[at + 3 * corner] = attribute.getX(vertex);
      out[at + 3 * corner + 1] = attribute.getY(vertex);
      out[at + 3 * corner + 2] = attribute.itemSize > 2 ? attribute.getZ(vertex) : 0;
    }
  }
}

function readPart(reader: PartReader): PartTriangles {
  const { triangleCount } = reader;
  const triangles = {
    positions: new Float32Array(9 * triangleCount),
    uvs: new Float32Array(6 * triangleCount),
    colors: new Uint32Array(triangleCount),
  };
  for (let i = 0; i < triangleCount; i++) {
    reader.positions(i, triangles.positions, 9 * i);
    reader.uvs(i, triangles.uvs, 6 * i);
    triangles.colors[i] = reader.color(i);
  }
  return triangles;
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
      error = Math.max(error, yield* coarsen(positions, share));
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
  const attributes = new Uint32Array(ATTRIBUTE_WORDS * count);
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

/** This is a function of its own, so that what it returns keeps the readers alive and not the triangles. */
const partReading =
  (readers: readonly PartReader[]) =>
  (part: number): PartTriangles =>
    readPart(readers[part]);
