// A model's images are measured while it is parsed, and decoded only when it is known how large they can all be.
import type { Material, Texture } from 'three/webgpu';
import type { ImageSize } from '../../three/draw-pixels.js';
import { naming } from '../file-error.js';
import { texturesOf } from './materials.js';
import { plannedTextures } from './specular-glossiness.js';

/** For all the textures of a view together, with their mipmaps. */
export const TEXTURE_BUDGET_BYTES = 2 ** 30;
/** WebGPU's default limit. */
const MAX_TEXTURE_SIDE = 8192;
const MIN_TEXTURE_SIDE = 64;
/** Decoding more would take minutes, and gigabytes. */
const MAX_IMAGE_PIXELS = 2 ** 29;
const BLOCK_SIDE = 4;

/** Decodes PNG, JPEG, WebP and AVIF as glTF wants: with no colour profile, no rotation and no premultiplied alpha. */
export interface ImageDecoder {
  /** A texture of the class that takes what `decode` gives. */
  emptyTexture(): Texture;
  /** From the header alone. */
  sizeOf(bytes: ArrayBuffer): Promise<ImageSize>;
  decode(bytes: ArrayBuffer, size: ImageSize): Promise<ImageSize>;
}

type Source = Texture['source'];
type Mipmap = ImageSize & { data: ArrayBufferView };

/** By source, which the clones of a texture share. */
const encoded = new WeakMap<Source, { name: string; bytes: ArrayBuffer }>();

/** A texture that has its image's size, and no pixels until `decodeImages`. `name` is for errors. */
export async function deferredTexture(name: string, bytes: ArrayBuffer, decoder: ImageDecoder): Promise<Texture> {
  const { width, height } = await decoder.sizeOf(bytes);
  if (width * height > MAX_IMAGE_PIXELS)
    throw new RangeError(`it has ${width}x${height} pixels, and the limit is ${MAX_IMAGE_PIXELS} in all`);
  const texture = Object.assign(decoder.emptyTexture(), { image: { width, height } });
  encoded.set(texture.source, { name, bytes });
  return texture;
}

function fitted({ width, height }: ImageSize, maxSide: number): ImageSize {
  const scale = Math.min(1, maxSide / Math.max(width, height));
  return { width: Math.max(1, Math.round(scale * width)), height: Math.max(1, Math.round(scale * height)) };
}

/** A KTX2 image cannot be scaled, but it can start at a smaller mipmap, if that is made of whole blocks. */
function fittedMipmaps(texture: Texture, maxSide: number): Mipmap[] {
  const mipmaps = (texture.mipmaps.length > 0 ? texture.mipmaps : [texture.image]) as Mipmap[];
  const starts = mipmaps.filter(
    ({ width, height }, i) => i === 0 || (width % BLOCK_SIDE === 0 && height % BLOCK_SIDE === 0),
  );
  const first = starts.find(({ width, height }) => Math.max(width, height) <= maxSide) ?? starts.at(-1)!;
  return mipmaps.slice(mipmaps.indexOf(first));
}

/** Four bytes a texel, and a third more for the mipmaps. */
const uncompressedBytes = ({ width, height }: ImageSize): number => Math.floor((16 * width * height) / 3);

function bytesAt(materials: Material[], maxSide: number): number {
  const sizeOf = (texture: Texture): ImageSize =>
    encoded.has(texture.source) ? fitted(texture, maxSide) : fittedMipmaps(texture, maxSide)[0];
  const plans = materials.map(plannedTextures);
  let bytes = 0;
  for (const texture of plans.flatMap(({ own }) => own)) bytes += uncompressedBytes(sizeOf(texture));
  for (const texture of new Set(plans.flatMap(({ shared }) => shared))) {
    if (encoded.has(texture.source)) bytes += uncompressedBytes(sizeOf(texture));
    else for (const { data } of fittedMipmaps(texture, maxSide)) bytes += data.byteLength;
  }
  return bytes;
}

const megabytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;

/** The longest side at which the materials' textures fit the budget. The largest textures give way first. */
export function fittingTextureSide(
  materials: Material[],
  budgetBytes: number,
  warn: (message: string) => void,
): number {
  let side = MAX_TEXTURE_SIDE;
  while (bytesAt(materials, side) > budgetBytes) {
    if (side === MIN_TEXTURE_SIDE)
      throw new RangeError(
        `the textures take ${megabytes(bytesAt(materials, side))} at their smallest, and the limit is ${megabytes(budgetBytes)}`,
      );
    side /= 2;
  }
  if (side < MAX_TEXTURE_SIDE)
    warn(
      `the textures would take ${megabytes(bytesAt(materials, MAX_TEXTURE_SIDE))}, and are scaled down to ${side} pixels a side to fit ${megabytes(budgetBytes)}`,
    );
  return side;
}

/** Gives the materials' textures their pixels, at most `maxSide` a side. */
export async function decodeImages(materials: Material[], maxSide: number, decoder: ImageDecoder): Promise<void> {
  const textures = [...new Set(materials.flatMap(texturesOf))];
  for (const texture of textures.filter(({ source }) => !encoded.has(source))) {
    const mipmaps = fittedMipmaps(texture, maxSide);
    if (mipmaps.length < texture.mipmaps.length) Object.assign(texture, { mipmaps, image: mipmaps[0] });
  }

  async function decode(source: Source): Promise<void> {
    const { name, bytes } = encoded.get(source)!;
    encoded.delete(source);
    source.data = await naming(name, () => decoder.decode(bytes, fitted(source.data as ImageSize, maxSide)));
    source.needsUpdate = true;
  }
  const sources = new Map(textures.filter(({ source }) => encoded.has(source)).map((each) => [each.source, each]));
  const isScaled = ([, { width, height }]: [Source, Texture]): boolean => Math.max(width, height) > maxSide;
  const [large, small] = [[...sources].filter(isScaled), [...sources].filter((entry) => !isScaled(entry))];
  // An image that is scaled down may be whole in memory for a moment, so those take turns.
  for (const [source] of large) await decode(source);
  await Promise.all(small.map(([source]) => decode(source)));
}
