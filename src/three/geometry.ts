import { Box3, Sphere, Vector3, type BufferAttribute, type Mesh } from 'three/webgpu';
import { ATTRIBUTE_WORDS, packTriangleNormals } from '../world/attributes.js';
import { packColor, type GeometrySource, type PartTriangles } from '../world/geometry.js';
import { uvChannelOf, type AnyMaterial } from './materials.js';

/** A run of a mesh's triangles that has one material. */
export interface Part {
  mesh: Mesh;
  material: AnyMaterial;
  /** In indices, or in vertices where there are none. */
  start: number;
  triangleCount: number;
}

/** Triangles read between pauses: a few milliseconds' worth. */
const TRIANGLES_PER_SLICE = 8192;
const WHITE = packColor(1, 1, 1, 1);
const vector = new Vector3();

/** Whether bones or morph targets move its vertices. */
export function isPosed(mesh: Mesh): boolean {
  return (
    'isSkinnedMesh' in mesh || (mesh.morphTargetInfluences !== undefined && 'position' in mesh.geometry.morphAttributes)
  );
}

/** What three draws of `mesh` within a range of its indices. */
export function partsOf(mesh: Mesh, range: { start: number; count: number } = mesh.geometry.drawRange): Part[] {
  const { geometry, material } = mesh;
  const total = (geometry.index ?? geometry.getAttribute('position'))?.count ?? 0;
  const groups = Array.isArray(material)
    ? geometry.groups.map((group) => ({ ...group, material: material.at(group.materialIndex ?? 0) }))
    : [{ start: 0, count: total, material }];
  return groups.flatMap((group) => {
    const start = Math.max(group.start, range.start);
    const triangleCount = Math.floor(
      (Math.min(group.start + group.count, range.start + range.count, total) - start) / 3,
    );
    return group.material && triangleCount > 0 ? [{ mesh, material: group.material, start, triangleCount }] : [];
  });
}

/** Reads one part's triangles, in whatever form its attributes are stored. */
class PartReader {
  readonly #part: Part;
  readonly #index: ArrayLike<number> | undefined;
  readonly #position: BufferAttribute;
  readonly #normal: BufferAttribute | undefined;
  readonly #uv: BufferAttribute | undefined;
  readonly #color: BufferAttribute | undefined;
  readonly #normals = new Float32Array(9);
  /** Posing a vertex is dear, so each is posed once, and all at the same moment. */
  #posed: Float32Array | undefined;
  /** Posed as they are asked for, and NaN until then. */
  #posedNormals: Float32Array | undefined;

  constructor(part: Part) {
    const { mesh, material } = part;
    const attributes = mesh.geometry.attributes as Record<string, BufferAttribute>;
    this.#part = part;
    this.#index = mesh.geometry.index?.array;
    this.#position = attributes.position;
    this.#normal = material.flatShading ? undefined : attributes.normal;
    this.#uv = attributes[`uv${uvChannelOf(material) || ''}`];
    this.#color = material.vertexColors ? attributes.color : undefined;
  }

  /** Takes the mesh's pose as it is now, if it has one. */
  pose(): void {
    const { mesh } = this.#part;
    if (!isPosed(mesh)) return;
    this.#posedNormals = this.#normal && new Float32Array(3 * this.#normal.count).fill(NaN);
    this.#posed = new Float32Array(3 * this.#position.count);
    for (let i = 0; i < this.#position.count; i++) mesh.getVertexPosition(i, vector).toArray(this.#posed, 3 * i);
  }

  positions(triangle: number, out: Float32Array, at: number): void {
    if (!this.#posed) return this.#vectors(this.#position, triangle, out, at);
    for (let i = 0; i < 9; i++) out[at + i] = this.#posed[3 * this.#vertex(triangle, Math.floor(i / 3)) + (i % 3)];
  }

  normals(triangle: number): Float32Array | undefined {
    if (!this.#normal) return undefined;
    const posed = this.#posedNormals;
    if (!posed) this.#vectors(this.#normal, triangle, this.#normals, 0);
    for (let corner = 0; posed && corner < 3; corner++) {
      const vertex = this.#vertex(triangle, corner);
      if (Number.isNaN(posed[3 * vertex])) {
        this.#part.mesh.getVertexAttribute('normal', vertex, vector).toArray(posed, 3 * vertex);
      }
      vector.fromArray(posed, 3 * vertex).toArray(this.#normals, 3 * corner);
    }
    return this.#normals;
  }

  uvs(triangle: number, out: Float32Array, at: number): void {
    for (let corner = 0; this.#uv && corner < 3; corner++) {
      const vertex = this.#vertex(triangle, corner);
      out[at + 2 * corner] = this.#uv.getX(vertex) || 0;
      out[at + 2 * corner + 1] = this.#uv.getY(vertex) || 0;
    }
  }

  /** The mean of its vertices'. */
  color(triangle: number): number {
    const color = this.#color;
    if (!color) return WHITE;
    const mean = (channel: number): number =>
      [0, 1, 2].reduce((sum, corner) => sum + color.getComponent(this.#vertex(triangle, corner), channel), 0) / 3;
    return packColor(mean(0), mean(1), mean(2), color.itemSize > 3 ? mean(3) : 1);
  }

  #vertex(triangle: number, corner: number): number {
    const at = this.#part.start + 3 * triangle + corner;
    return this.#index ? this.#index[at] : at;
  }

  #vectors(attribute: BufferAttribute, triangle: number, out: Float32Array, at: number): void {
    for (let corner = 0; corner < 3; corner++) {
      const vertex = this.#vertex(triangle, corner);
      out[at + 3 * corner] = attribute.getX(vertex);
      out[at + 3 * corner + 1] = attribute.getY(vertex);
      out[at + 3 * corner + 2] = attribute.itemSize > 2 ? attribute.getZ(vertex) : 0;
    }
  }
}

function readPart(reader: PartReader, triangleCount: number): PartTriangles {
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

/** Reads the parts into one geometry. It yields now and then, where the caller may let other work run. */
export function readGeometry(parts: readonly Part[]): Generator<void, GeometrySource> {
  // The attributes are taken now: other meshes may share the result, and these may get new geometry meanwhile.
  return readTriangles(
    parts.map((part) => new PartReader(part)),
    parts.map(({ triangleCount }) => triangleCount),
  );
}

function* readTriangles(readers: PartReader[], partTriangleCounts: number[]): Generator<void, GeometrySource> {
  for (const reader of readers) reader.pose();
  const count = partTriangleCounts.reduce((sum, triangles) => sum + triangles, 0);
  const positions = new Float32Array(9 * count);
  const attributes = new Uint32Array(ATTRIBUTE_WORDS * count);
  const uvs = new Float32Array(attributes.buffer);
  const colors = new Uint32Array(count);
  const partOfTriangle = new Uint16Array(count);
  const box = new Box3();
  const corner = new Vector3();
  let next = 0;
  for (const [partIndex, reader] of readers.entries()) {
    for (let i = 0; i < partTriangleCounts[partIndex]; i++, next++) {
      reader.positions(i, positions, 9 * next);
      reader.uvs(i, uvs, ATTRIBUTE_WORDS * next);
      packTriangleNormals(attributes, next, reader.normals(i));
      colors[next] = reader.color(i);
      partOfTriangle[next] = partIndex;
      for (let at = 9 * next; at < 9 * next + 9; at += 3) {
        if (Number.isFinite(corner.fromArray(positions, at).lengthSq())) box.expandByPoint(corner);
      }
      if (next % TRIANGLES_PER_SLICE === TRIANGLES_PER_SLICE - 1) yield;
    }
  }
  const { center, radius } = box.getBoundingSphere(new Sphere());
  return {
    positions,
    attributes,
    colors,
    parts: partOfTriangle,
    partTriangleCounts,
    center: center.toArray(),
    radius: Math.max(0, radius),
    readPart: (part) => readPart(readers[part], partTriangleCounts[part]),
  };
}
