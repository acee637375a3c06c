import {
  DataTexture,
  DataUtils,
  EquirectangularReflectionMapping,
  HalfFloatType,
  LinearFilter,
  LinearSRGBColorSpace,
  RGBAFormat,
} from 'three/webgpu';
import { EXR_MAGIC } from './exr-codecs.js';
import { decodeExr } from './exr.js';
import { decodeHdr } from './hdr.js';
import { CorruptFile, type SkyImage } from './sky-image.js';

export interface Environment {
  texture: DataTexture;
  /** What the texture must be multiplied by to give the file's radiance. */
  intensity: number;
}

/** Leaves room under a half float's 65,504 for filtering. */
const BRIGHTEST_TEXEL = 2 ** 15;
/** The least that the median texel is stored as. A texel 64 times darker still has six bits. */
const DIMMEST_MEDIAN = 2 ** -12;
/** Nothing in a real sky is this many times its median: the sun is about 10^6 times the day's. Such a texel is a fault. */
const MAX_CONTRAST = 1e10;
const MEDIAN_SAMPLES = 1 << 16;
const HALF_ONE = 0x3c00;

export function checkSkyName(name: string): void {
  if (!/\.(hdr|exr)$/i.test(name)) throw new Error('an environment must be an .hdr or .exr file');
}

/** Goes by the content, since downloads are often named for the other format. */
function decode(bytes: Uint8Array, warn: (message: string) => void): SkyImage {
  if (bytes.length === 0) throw new Error('the file is empty');
  if (new Int32Array(Uint8Array.from({ length: 4 }, (_, i) => bytes[i]).buffer)[0] === EXR_MAGIC)
    return decodeExr(bytes);
  if (String.fromCharCode(bytes[0], bytes[1]) === '#?') return decodeHdr(bytes, warn);
  if (bytes.length < 4) throw new CorruptFile('it ends too soon');
  throw new Error('it is neither a Radiance .hdr nor an OpenEXR image');
}

/** Converts to Rec. 709 in place. Colours outside that gamut are clipped. */
function convertColors({ data, rec709_from_file }: SkyImage): void {
  const m = rec709_from_file.elements;
  for (let i = 0; i < data.length; i += 3) {
    // An infinite channel overflowed when the file was written. It stays infinite, and stays out of the others.
    const red = Number.isFinite(data[i]) ? data[i] : 0;
    const green = Number.isFinite(data[i + 1]) ? data[i + 1] : 0;
    const blue = Number.isFinite(data[i + 2]) ? data[i + 2] : 0;
    for (let c = 0; c < 3; c++)
      if (data[i + c] !== Infinity) data[i + c] = Math.max(0, m[c] * red + m[c + 3] * green + m[c + 6] * blue);
  }
}

function brightestUnder(limit: number, { data }: SkyImage): number {
  let brightest = 0;
  for (let i = 0; i < data.length; i++) if (data[i] > brightest && data[i] < limit) brightest = data[i];
  return brightest;
}

/** Of the texels that are not black, by their brightest channel. */
function medianOf({ data }: SkyImage): number | undefined {
  const samples: number[] = [];
  // An odd step does not keep to a few columns.
  const step = 3 * (Math.ceil(data.length / 3 / MEDIAN_SAMPLES) | 1);
  for (let i = 0; i < data.length; i += step) {
    const value = Math.max(data[i], data[i + 1], data[i + 2]);
    if (value > 0 && value < Infinity) samples.push(value);
  }
  return Float32Array.from(samples).sort()[samples.length >> 1];
}

/**
 * An equirectangular .hdr or .exr as half floats, which every device filters. A sun too bright for them keeps its
 * energy through `intensity`, for as long as that leaves the rest of the sky its precision.
 */
export function decodeEnvironment(bytes: Uint8Array, warn: (message: string) => void): Environment {
  const image = decode(bytes, warn);
  const { width, height, data } = image;
  convertColors(image);
  const median = medianOf(image) ?? Infinity;
  const [brightest, plausible] = [Infinity, MAX_CONTRAST * median].map((limit) => brightestUnder(limit, image));
  const intensity = Math.min(Math.max(1, plausible / BRIGHTEST_TEXEL), median / DIMMEST_MEDIAN);
  // At the most that can be stored, a faulty texel would still outshine all the others, and they would be exposed as black.
  const cap = Math.min(intensity * BRIGHTEST_TEXEL, brightest > plausible ? plausible : Infinity);
  if (brightest > cap)
    warn(
      `its brightest texel, ${brightest.toPrecision(2)}, is too far above the rest and is clamped to ${cap.toPrecision(2)}`,
    );

  // A texture's first row is the bottom one.
  const halves = new Uint16Array(4 * width * height).fill(HALF_ONE);
  for (let y = 0, from = 0; y < height; y++) {
    for (let x = 0, to = 4 * width * (height - 1 - y); x < width; x++, to++)
      for (let c = 0; c < 3; c++) halves[to++] = DataUtils.toHalfFloat(Math.min(data[from++], cap) / intensity);
  }
  const texture = Object.assign(new DataTexture(halves, width, height, RGBAFormat, HalfFloatType), {
    mapping: EquirectangularReflectionMapping,
    colorSpace: LinearSRGBColorSpace,
    minFilter: LinearFilter,
    magFilter: LinearFilter,
    needsUpdate: true,
  });
  return { texture, intensity };
}
