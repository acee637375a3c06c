import { textureBytes } from '../gpu/resources.js';
import { ATTRIBUTE_ROW_TRIANGLES, FLAT_TRIANGLE } from './attributes.gen.js';

export const ATTRIBUTE_WORDS = 8;
/** Where a triangle's six UV floats end and its normals start. */
export const NORMALS_WORD = 6;

/** Octahedral, 10 bits each. -1 where the vector has no direction. */
function packNormal(x: number, y: number, z: number): number {
  const norm = Math.abs(x) + Math.abs(y) + Math.abs(z);
  if (!(norm > 0 && norm < Infinity)) return -1;
  const u = z < 0 ? (1 - Math.abs(y) / norm) * (x < 0 ? -1 : 1) : x / norm;
  const v = z < 0 ? (1 - Math.abs(x) / norm) * (y < 0 ? -1 : 1) : y / norm;
  return Math.round((u + 1) * 511) | (Math.round((v + 1) * 511) << 10);
}

/** Stores a triangle's three normals, nine floats. With none, or one of no length, hits take the face's. */
export function packTriangleNormals(words: Uint32Array, triangle: number, normals?: ArrayLike<number>): void {
  const at = triangle * ATTRIBUTE_WORDS + NORMALS_WORD;
  const a = normals ? packNormal(normals[0], normals[1], normals[2]) : -1;
  const b = normals ? packNormal(normals[3], normals[4], normals[5]) : -1;
  const c = normals ? packNormal(normals[6], normals[7], normals[8]) : -1;
  words[at] = (a | b | c) < 0 ? FLAT_TRIANGLE : a | ((c & 1023) << 20);
  words[at + 1] = b | ((c >> 10) << 20);
}

/** Stores the alphas of a triangle's three vertices in a record of second attributes. */
export function packVertexAlphas(words: Uint32Array, record: number, a: number, b: number, c: number): void {
  const toByte = (alpha: number): number => Math.round(255 * Math.min(1, Math.max(0, alpha)));
  words[record * ATTRIBUTE_WORDS + NORMALS_WORD] = toByte(a) | (toByte(b) << 8) | (toByte(c) << 16);
}

/** Stores how far each vertex's tangent is turned from the direction in which u grows toward that of v, in radians. */
export function packTangentTurns(words: Uint32Array, record: number, turns: readonly number[]): void {
  // Half a turn gives the same axis, so no two corners need differ by more than a quarter.
  const nearFirst = turns.map((turn) => turn - Math.PI * Math.round((turn - turns[0]) / Math.PI));
  const [a, b, c] = nearFirst.map((turn) => Math.round((turn / (2 * Math.PI)) * 512) & 1023);
  words[record * ATTRIBUTE_WORDS + NORMALS_WORD + 1] = a | (b << 10) | (c << 20);
}

/** The triangles' attributes. They live in a texture, which holds far more than a storage binding and costs none. */
export class AttributeStore {
  texture: GPUTexture;
  readonly #device: GPUDevice;
  /** Taken ranges, in order. */
  readonly #ranges: { first: number; end: number }[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
    this.texture = this.#createTexture(1);
  }

  get bytes(): number {
    return textureBytes(this.texture);
  }

  /** Uploads `ATTRIBUTE_WORDS` a triangle, and returns the first one's place. */
  add(words: Uint32Array<ArrayBuffer>): number {
    const count = words.length / ATTRIBUTE_WORDS;
    const ranges = this.#ranges;
    const gap = ranges.findIndex((range, i) => range.first - (ranges[i - 1]?.end ?? 0) >= count);
    const index = gap < 0 ? ranges.length : gap;
    const first = ranges[index - 1]?.end ?? 0;
    this.#reserve(Math.ceil((first + count) / ATTRIBUTE_ROW_TRIANGLES));
    ranges.splice(index, 0, { first, end: first + count });
    this.#write(first, words);
    return first;
  }

  remove(first: number): void {
    const index = this.#ranges.findIndex((range) => range.first === first);
    if (index >= 0) this.#ranges.splice(index, 1);
  }

  dispose(): void {
    this.texture.destroy();
  }

  #write(first: number, words: Uint32Array<ArrayBuffer>): void {
    const count = words.length / ATTRIBUTE_WORDS;
    for (let done = 0; done < count;) {
      const x = (first + done) % ATTRIBUTE_ROW_TRIANGLES;
      const width = Math.min(count - done, ATTRIBUTE_ROW_TRIANGLES - x);
      const rows = width === ATTRIBUTE_ROW_TRIANGLES ? Math.floor((count - done) / width) : 1;
      this.#device.queue.writeTexture(
        { texture: this.texture, origin: [2 * x, Math.floor((first + done) / ATTRIBUTE_ROW_TRIANGLES)] },
        words,
        { offset: done * ATTRIBUTE_WORDS * 4, bytesPerRow: width * ATTRIBUTE_WORDS * 4 },
        [2 * width, rows],
      );
      done += width * rows;
    }
  }

  #reserve(rows: number): void {
    const old = this.texture;
    if (rows <= old.height) return;
    const maxRows = this.#device.limits.maxTextureDimension2D;
    if (rows > maxRows)
      throw new RangeError(`The scene is over the limit of ${maxRows * ATTRIBUTE_ROW_TRIANGLES} triangles`);
    this.texture = this.#createTexture(Math.min(maxRows, Math.max(rows, Math.ceil(1.5 * old.height))));
    const encoder = this.#device.createCommandEncoder();
    encoder.copyTextureToTexture({ texture: old }, { texture: this.texture }, [old.width, old.height]);
    this.#device.queue.submit([encoder.finish()]);
    old.destroy();
  }

  #createTexture(rows: number): GPUTexture {
    const { TEXTURE_BINDING, STORAGE_BINDING, COPY_DST, COPY_SRC } = GPUTextureUsage;
    return this.#device.createTexture({
      label: 'triangle attributes',
      format: 'rgba32uint',
      size: [2 * ATTRIBUTE_ROW_TRIANGLES, rows],
      usage: TEXTURE_BINDING | STORAGE_BINDING | COPY_DST | COPY_SRC,
    });
  }
}
