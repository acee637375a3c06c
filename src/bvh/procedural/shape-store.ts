import { SHAPE_ROW_TEXELS } from './shapes.gen.js';
import { textureBytes } from '../../gpu/resources.js';
import type { Words } from '../../gpu/struct.js';

export const ROW_WORDS = 4 * SHAPE_ROW_TEXELS;

/** The blocks of all shapes, in runs of rows of one texture. `shapes.wesl` has their layout. */
export class ShapeStore {
  texture: GPUTexture;
  readonly #device: GPUDevice;
  /** For each row, the first row of its block, or -1 if it is free. Row 0 is reserved, since a link of 0 means none. */
  readonly #runs: number[] = [0];

  constructor(device: GPUDevice) {
    this.#device = device;
    this.texture = this.#createTexture(1);
  }

  get bytes(): number {
    return textureBytes(this.texture);
  }

  /** Whether it has ever held a shape. Shaders keep their ray marching from then on, since compiling again stalls. */
  get isUsed(): boolean {
    return this.#runs.length > 1;
  }

  /** Stores a block, and returns its first row. It may replace `texture`. */
  add(block: Words): number {
    const runs = this.#runs;
    const count = block.u32.length / ROW_WORDS;
    let first = 1;
    for (let row = 1; row < runs.length && row < first + count; row++) if (runs[row] >= 0) first = row + 1;
    this.#reserve(first + count);
    for (let row = first; row < first + count; row++) runs[row] = first;
    this.write(first, block.u32);
    return first;
  }

  remove(first: number): void {
    for (let row = first; this.#runs[row] === first; row++) this.#runs[row] = -1;
  }

  /** Stores whole rows from `row` on. */
  write(row: number, words: Uint32Array<ArrayBuffer>): void {
    const size = [SHAPE_ROW_TEXELS, words.length / ROW_WORDS];
    const place = { texture: this.texture, origin: [0, row] };
    this.#device.queue.writeTexture(place, words, { bytesPerRow: 4 * ROW_WORDS }, size);
  }

  dispose(): void {
    this.texture.destroy();
  }

  #reserve(rows: number): void {
    const held = this.texture;
    const limit = this.#device.limits.maxTextureDimension2D;
    if (rows > limit) throw new RangeError(`Terrain and impostors are over their limit of ${limit / 32} MiB`);
    if (rows <= held.height) return;
    this.texture = this.#createTexture(Math.min(limit, 2 ** Math.ceil(Math.log2(rows))));
    const encoder = this.#device.createCommandEncoder();
    encoder.copyTextureToTexture({ texture: held }, { texture: this.texture }, [SHAPE_ROW_TEXELS, held.height]);
    this.#device.queue.submit([encoder.finish()]);
    held.destroy();
  }

  #createTexture(rows: number): GPUTexture {
    const { TEXTURE_BINDING, COPY_SRC, COPY_DST } = GPUTextureUsage;
    const usage = TEXTURE_BINDING | COPY_SRC | COPY_DST;
    return this.#device.createTexture({ label: 'shapes', format: 'rgba32uint', size: [SHAPE_ROW_TEXELS, rows], usage });
  }
}
