import { BufferAttribute } from 'three/webgpu';
import { ATTRIBUTE_WORDS, packColor, packTangentTurns, packVertexAlphas } from '../../../engine/index.js';
import { hasAnisotropy } from '../../materials/kinds.js';
import {
  cellGridOf,
  secondUvsOf,
  storeCellUvs,
  uvChannelOf,
  uvNameOf,
  type CellGrid,
} from '../../materials/uv-sets.js';
import type { Part } from './read-geometry.js';
import { tangentTurns } from './tangents.js';

const SIMPLIFIED_PER_SLICE = 16384;
const WHITE = packColor(1, 1, 1, 1);

type Attributes = Record<string, BufferAttribute | undefined>;

/** The attributes that rays need of a part. It has the key `secondUv` only if it has a second set of UVs. */
export function attributesOf({ mesh: { geometry }, material }: Part): Attributes {
  const [attributes, second] = [geometry.attributes as Attributes, secondUvsOf(material)];
  return {
    index: geometry.index ?? undefined,
    position: attributes.position,
    normal: material.flatShading ? undefined : attributes.normal,
    uv: attributes[uvNameOf(uvChannelOf(material))],
    color: material.vertexColors ? attributes.color : undefined,
    tangent: hasAnisotropy(material) ? attributes.tangent : undefined,
    ...(second !== undefined && { secondUv: second === 'cells' ? undefined : attributes[uvNameOf(second)] }),
  };
}

/** Reads one part's triangles, in whatever form its attributes are stored. */
export class PartReader {
  triangleCount: number;
  readonly #start: number;
  readonly #attributes: Attributes;
  readonly #secondUv: BufferAttribute | CellGrid | undefined;
  readonly #normals = new Float32Array(9);
  position: BufferAttribute;
  /** The triangles that simplifying has left. */
  #kept: Uint32Array | undefined;

  constructor(part: Part) {
    this.triangleCount = part.triangleCount;
    this.#start = part.start;
    this.#attributes = attributesOf(part);
    this.position = part.positions ? new BufferAttribute(part.positions, 3) : this.#attributes.position!;
    this.#secondUv =
      secondUvsOf(part.material) === 'cells' ? cellGridOf(part.mesh.geometry) : this.#attributes.secondUv;
  }

  /** Whether it has a second set of UVs, tangents, or vertices that differ in alpha. */
  get needsSecondAttributes(): boolean {
    const { color } = this.#attributes;
    for (let i = 1; color?.itemSize === 4 && i < color.count; i++) if (color.getW(i) !== color.getW(0)) return true;
    return (this.#secondUv ?? this.#attributes.tangent) !== undefined;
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
      if (i % SIMPLIFIED_PER_SLICE === 0) yield;
    }
    this.position = new BufferAttribute(positions, 3);
    this.#kept = kept.slice(0, count);
    this.triangleCount = count;
  }

  positions(triangle: number, out: Float32Array, at: number): void {
    this.#vectors(this.position, triangle, out, at);
  }

  normals(triangle: number): Float32Array | undefined {
    if (!this.#attributes.normal) return undefined;
    this.#vectors(this.#attributes.normal, triangle, this.#normals, 0);
    return this.#normals;
  }

  uvs(triangle: number, out: Float32Array, at: number, uv = this.#attributes.uv): void {
    for (let corner = 0; uv && corner < 3; corner++) {
      const vertex = this.vertex(triangle, corner);
      out[at + 2 * corner] = uv.getX(vertex) || 0;
      out[at + 2 * corner + 1] = uv.getY(vertex) || 0;
    }
  }

  /** Stores a triangle's second attributes as the record `record`. Both arrays are views of one buffer. */
  secondAttributes(triangle: number, floats: Float32Array, words: Uint32Array, record: number): void {
    const [second, color, at] = [this.#secondUv, this.#attributes.color, ATTRIBUTE_WORDS * record];
    const inMesh = Math.floor(this.#start / 3) + (this.#kept?.[triangle] ?? triangle);
    if (second && 'cells' in second) storeCellUvs(second, inMesh, true, floats, at);
    else this.uvs(triangle, floats, at, second);
    const alpha = (corner: number): number => (color?.itemSize === 4 ? color.getW(this.vertex(triangle, corner)) : 1);
    packVertexAlphas(words, record, alpha(0), alpha(1), alpha(2));
    const { normal, uv, tangent } = this.#attributes;
    if (!normal || !uv || !tangent) return;
    const vertices = [0, 1, 2].map((corner) => this.vertex(triangle, corner));
    packTangentTurns(words, record, tangentTurns({ position: this.position, normal, uv, tangent }, vertices));
  }

  /** A triangle's colour is the mean of its vertices' colours. */
  color(triangle: number): number {
    const { color } = this.#attributes;
    if (!color) return WHITE;
    const mean = (channel: number): number =>
      [0, 1, 2].reduce((sum, corner) => sum + color.getComponent(this.vertex(triangle, corner), channel), 0) / 3;
    return packColor(mean(0), mean(1), mean(2), color.itemSize > 3 ? mean(3) : 1);
  }

  vertex(triangle: number, corner: number): number {
    const at = this.#start + 3 * (this.#kept ? this.#kept[triangle] : triangle) + corner;
    return this.#attributes.index?.array[at] ?? at;
  }

  #vectors(attribute: BufferAttribute, triangle: number, out: Float32Array, at: number): void {
    const { array, itemSize } = attribute;
    // Plain floats are read with no call, which is twice as quick in code that has not run for a while.
    const isPlain = itemSize === 3 && array instanceof Float32Array && attribute.isBufferAttribute;
    for (let corner = 0; corner < 3; corner++, at += 3) {
      const vertex = this.vertex(triangle, corner);
      out[at] = isPlain ? array[3 * vertex] : attribute.getX(vertex);
      out[at + 1] = isPlain ? array[3 * vertex + 1] : attribute.getY(vertex);
      out[at + 2] = isPlain ? array[3 * vertex + 2] : itemSize > 2 ? attribute.getZ(vertex) : 0;
    }
  }
}
