// Radiance .hdr files. three's HDRLoader reads one of the eight orientations, and none of the header's colour variables.
import { Matrix3 } from 'three/webgpu';
import { diagonal, rec709From } from './primaries.js';
import { CorruptFile, SkyImage } from './sky-image.js';

/** Programs append their command lines to a header, but none gets this long. */
const MAX_HEADER_BYTES = 1 << 20;
/** What a mantissa is worth at each exponent. The divisor is three's, so that a sky is as bright here as in an application. */
const SCALES = Float64Array.from({ length: 256 }, (_, exponent) => (exponent ? 2 ** (exponent - 128) / 255 : 0));

/** The values of every `NAME=` line. An indented line is the history of an input, and does not apply. */
function valuesOf(header: string, name: string): string[] {
  return [...header.matchAll(new RegExp(`^${name}=(.*)`, 'gm'))].map(([, value]) => value.trim());
}

/** Some programs write a line of zeros for a variable that they do not set. */
function numbersOf(header: string, name: string, count: number): number[][] {
  return valuesOf(header, name).flatMap((text) => {
    const numbers = text.split(/\s+/).slice(0, count).map(Number);
    if (numbers.length < count || !numbers.every(Number.isFinite)) throw new CorruptFile(`${name}=${text}`);
    return numbers.some(Boolean) ? [numbers] : [];
  });
}

function checkHeader(header: string, warn: (message: string) => void): void {
  const format = valuesOf(header, 'FORMAT').at(-1) ?? '32-bit_rle_rgbe';
  // Radiance scales XYZE by 179 lm/W and other programs do not, and the header does not say which.
  if (format !== '32-bit_rle_rgbe')
    throw new Error(`FORMAT=${format} (XYZE or spectral) is not supported: save it as RGBE`);
  const projection = /-vt[achs]/.exec(valuesOf(header, 'VIEW').join());
  if (projection)
    throw new Error(`VIEW=${projection[0]} is a fisheye or a cylinder, and a sky must be equirectangular`);
  for (const [gamma] of numbersOf(header, 'GAMMA', 1))
    if (gamma !== 1) warn(`GAMMA=${gamma} is no part of the format, and the pixels are taken as linear`);
}

/** EXPOSURE and COLORCORR are factors that have been applied to the pixels, and each line counts. */
function colorMatrixOf(header: string): Matrix3 {
  const exposures = numbersOf(header, 'EXPOSURE', 1).map(([factor]) => [factor, factor, factor]);
  const primaries = numbersOf(header, 'PRIMARIES', 8).at(-1);
  const matrix = primaries ? rec709From(primaries) : new Matrix3();
  for (const factors of [...exposures, ...numbersOf(header, 'COLORCORR', 3)]) {
    if (factors.some((factor) => factor <= 0)) throw new CorruptFile('EXPOSURE or COLORCORR is not above 0');
    matrix.multiply(diagonal(factors.map((factor) => 1 / factor)));
  }
  return matrix;
}

/** Reads a scanline whose four bytes are each run-length coded in turn, and returns where the next one starts. */
function readPlanarRuns(bytes: Uint8Array, start: number, rgbe: Uint8Array): number {
  let at = start;
  for (let channel = 0; channel < 4; channel++) {
    for (let i = channel; i < rgbe.length;) {
      const isRun = bytes[at] > 128;
      const count = bytes[at++] - (isRun ? 128 : 0);
      if (!(count > 0) || i + 4 * (count - 1) >= rgbe.length)
        throw new CorruptFile('a run of pixels is missing or too long');
      for (let k = 0; k < count; k++, i += 4) rgbe[i] = bytes[isRun ? at : at + k];
      at += isRun ? 1 : count;
    }
  }
  return at;
}

/** Reads a scanline of whole pixels, in which (1, 1, 1, n) repeats the last one, and returns where the next one starts. */
function readPixels(bytes: Uint8Array, start: number, rgbe: Uint8Array): number {
  let [at, unit] = [start, 1];
  for (let i = 0; i < rgbe.length; at += 4) {
    if (i > 0 && bytes[at] === 1 && bytes[at + 1] === 1 && bytes[at + 2] === 1) {
      const end = i + 4 * unit * bytes[at + 3];
      if (!(end <= rgbe.length)) throw new CorruptFile('a run of pixels is too long');
      for (; i < end; i++) rgbe[i] = rgbe[i - 4];
      unit *= 256;
    } else {
      for (let channel = 0; channel < 4; channel++) rgbe[i++] = bytes[at + channel];
      unit = 1;
    }
  }
  return at;
}

export function decodeHdr(bytes: Uint8Array, warn: (message: string) => void): SkyImage {
  const text = new TextDecoder('latin1').decode(bytes.subarray(0, MAX_HEADER_BYTES));
  const found = /\n\r?\n([+-])([XY]) +(\d+) +([+-])(?!\2)[XY] +(\d+) *\r?\n/.exec(text);
  if (!found) throw new CorruptFile('the header does not end in a size');
  const header = text.slice(0, found.index);
  checkHeader(header, warn);

  // The size names the axis across the scanlines, and then the one along them. +X is right, and +Y is up.
  const hasRows = found[2] === 'Y';
  const [lines, length] = [Number(found[3]), Number(found[5])];
  const [width, height] = hasRows ? [length, lines] : [lines, length];
  const [xSign, ySign] = hasRows ? [found[4], found[1]] : [found[1], found[4]];
  const image = new SkyImage(width, height, colorMatrixOf(header));

  const rgbe = new Uint8Array(4 * length);
  let at = found.index + found[0].length;
  for (let line = 0; line < lines; line++) {
    const isPlanar = length >= 8 && length < 32768 && bytes[at] === 2 && bytes[at + 1] === 2 && bytes[at + 2] < 128;
    if (isPlanar && 256 * bytes[at + 2] + bytes[at + 3] !== length)
      throw new CorruptFile('a scanline has the wrong length');
    at = isPlanar ? readPlanarRuns(bytes, at + 4, rgbe) : readPixels(bytes, at, rgbe);
    if (at > bytes.length) throw new CorruptFile('pixels are missing');
    for (let i = 0; i < length; i++) {
      const x = hasRows ? i : line;
      const y = hasRows ? line : i;
      const scale = SCALES[rgbe[4 * i + 3]];
      image.add(
        xSign === '+' ? x : width - 1 - x,
        ySign === '-' ? y : height - 1 - y,
        scale * rgbe[4 * i],
        scale * rgbe[4 * i + 1],
        scale * rgbe[4 * i + 2],
      );
    }
  }
  return image;
}
