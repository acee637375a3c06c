import type { Matrix3 } from 'three/webgpu';

/** A larger sky is scaled down to this. three makes a cube map and a PMREM of it, each three times its size. */
export const MAX_SKY_SIZE = [8192, 4096] as const;
/** Decoding more would take minutes. */
const MAX_FILE_SIZE = [32768, 16384] as const;

/** The file breaks its format's rules. A valid file that cannot be used throws a plain Error that names the feature. */
export class CorruptFile extends Error {
  constructor(detail: string, options?: ErrorOptions) {
    super(`truncated or corrupt (${detail})`, options);
  }
}

export function checkSize(what: string, width: number, height: number, limit: readonly number[] = MAX_FILE_SIZE): void {
  if (!(width >= 1 && height >= 1)) throw new CorruptFile(`${what} has ${width}x${height} pixels`);
  if (width > limit[0] || height > limit[1])
    throw new RangeError(`${what} has ${width}x${height} pixels, and the limit is ${limit.join('x')}`);
}

/** For each of `from` pixels, which of `to` texels it falls in, and its share of that texel. */
function boxFilter(from: number, to: number): { texels: Uint32Array; shares: Float32Array } {
  const texels = Uint32Array.from({ length: from }, (_, i) => Math.floor((i * to) / from));
  const counts = new Uint32Array(to);
  for (const texel of texels) counts[texel]++;
  return { texels, shares: Float32Array.from(texels, (texel) => 1 / counts[texel]) };
}

/** An equirectangular image that a decoder fills pixel by pixel. It is scaled down on the way, and keeps its energy. */
export class SkyImage {
  readonly width: number;
  readonly height: number;
  /** RGB, top row first. */
  readonly data: Float32Array;
  /** Turns `data` into linear Rec. 709 radiance. */
  readonly rec709_from_file: Matrix3;
  readonly #columns: ReturnType<typeof boxFilter>;
  readonly #rows: ReturnType<typeof boxFilter>;

  constructor(width: number, height: number, rec709_from_file: Matrix3) {
    checkSize('it', width, height);
    this.width = Math.min(width, MAX_SKY_SIZE[0]);
    this.height = Math.min(height, MAX_SKY_SIZE[1]);
    this.data = new Float32Array(3 * this.width * this.height);
    this.rec709_from_file = rec709_from_file;
    this.#columns = boxFilter(width, this.width);
    this.#rows = boxFilter(height, this.height);
  }

  /** Takes the file's pixel at (x, y) from the top left. A pixel outside the image is dropped, and NaN counts as 0. */
  add(x: number, y: number, red: number, green: number, blue: number): void {
    const [columns, rows, data] = [this.#columns, this.#rows, this.data];
    if (x < 0 || y < 0 || x >= columns.texels.length || y >= rows.texels.length) return;
    const at = 3 * (rows.texels[y] * this.width + columns.texels[x]);
    const share = columns.shares[x] * rows.shares[y];
    data[at] += share * red || 0;
    data[at + 1] += share * green || 0;
    data[at + 2] += share * blue || 0;
  }
}
