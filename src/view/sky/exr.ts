import { Matrix3 } from 'three/webgpu';
import { codecOf } from './exr-codecs.js';
import { ByteReader, chooseLayer, readParts, type Part } from './exr-header.js';
import { PRIMARIES, rec709From, xyzFromRgb, type Chromaticities } from './primaries.js';
import { checkSize, CorruptFile, MAX_SKY_SIZE, SkyImage } from './sky-image.js';

const CUBE_MAP = 1;

/** `colorInteropID` is the newer way to name a colour space, and overrides `chromaticities`. */
function primariesOf(part: Part): Chromaticities | undefined {
  const id = part.text('colorInteropID') ?? 'unknown';
  const named = Object.entries(PRIMARIES).find(([name]) => new RegExp(`^lin_${name}(_scene|_display)?$`).test(id));
  if (named) return named[1];
  if (id !== 'unknown' && id !== 'data')
    throw new Error(`the colour space ${id} (colorInteropID) is not supported: save it as linear Rec. 709`);
  const isAces = part.optional('acesImageContainerFlag')?.ints(1)[0] === 1;
  return part.optional('chromaticities')?.floats(8) ?? (isAces ? PRIMARIES.ap0 : undefined);
}

/** Turns RY, Y and BY into R, G and B, in place. */
function expandChroma(pixels: Float32Array, primaries: Chromaticities): void {
  const [, redWeight, , , greenWeight, , , blueWeight] = xyzFromRgb(primaries).elements;
  for (let i = 0; i < pixels.length; i += 4) {
    const luminance = pixels[i + 1];
    pixels[i] = (pixels[i] + 1) * luminance;
    pixels[i + 2] = (pixels[i + 2] + 1) * luminance;
    pixels[i + 1] = (luminance - redWeight * pixels[i] - blueWeight * pixels[i + 2]) / greenWeight;
  }
}

/** The display window is the whole sphere. Data outside it is cropped, and what the data does not cover is black. */
export function decodeExr(bytes: Uint8Array): SkyImage {
  const { parts, isMultipart } = readParts(bytes);
  const layer = chooseLayer(parts);
  const { part } = layer;
  if (part.optional('envmap')?.take(1)[0] === CUBE_MAP)
    throw new Error('it is a cube map (envmap), and a sky must be equirectangular');
  const codec = codecOf(layer);
  const primaries = primariesOf(part);
  const neutral = part.optional('adoptedNeutral')?.floats(2);
  const isTinted = layer.kind !== 'luminance' && (primaries ?? neutral) !== undefined;
  const matrix = isTinted ? rec709From(primaries ?? PRIMARIES.rec709, neutral) : new Matrix3();

  const [left, top, right, bottom] = part.required('displayWindow').ints(4);
  const image = new SkyImage(right - left + 1, bottom - top + 1, matrix);
  const [xMin, yMin, xMax, yMax] = part.required('dataWindow').ints(4);
  const [chunkWidth, chunkHeight] = part.isTiled ? part.required('tiles').ints(2) : [xMax - xMin + 1, codec.lines];
  checkSize('its data window', xMax - xMin + 1, yMax - yMin + 1);
  // A chunk is decoded whole.
  if (part.isTiled)
    checkSize('a tile', Math.min(chunkWidth, xMax - xMin + 1), Math.min(chunkHeight, yMax - yMin + 1), MAX_SKY_SIZE);

  // The table lists the chunks in reading order, whatever their order in the file. The largest mip level comes first.
  const [table, chunks] = [new ByteReader(bytes), new ByteReader(bytes)];
  table.at = part.tableAt;
  for (let y = yMin; y <= yMax; y += chunkHeight) {
    for (let x = xMin; x <= xMax; x += chunkWidth) {
      const [low, high] = table.ints(2);
      chunks.at = (low >>> 0) + 2 ** 32 * high + (isMultipart ? 4 : 0);
      const place = part.isTiled ? [(x - xMin) / chunkWidth, (y - yMin) / chunkHeight, 0, 0] : [y];
      if (chunks.ints(place.length).join() !== place.join()) throw new CorruptFile('a chunk is missing');
      const [width, height] = [Math.min(chunkWidth, xMax + 1 - x), Math.min(chunkHeight, yMax + 1 - y)];
      const pixels = codec.decode(chunks.take(chunks.ints(1)[0]), width, height);
      if (layer.kind === 'chroma') expandChroma(pixels, primaries ?? PRIMARIES.rec709);
      for (let row = height - 1, i = 0; row >= 0; row--) {
        for (let column = 0; column < width; column++, i += 4)
          image.add(x + column - left, y + row - top, pixels[i], pixels[i + 1], pixels[i + 2]);
      }
    }
  }
  return image;
}
