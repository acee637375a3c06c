import { DataTexture } from 'three/webgpu';
import type { ImageSize } from '../three/draw-pixels.js';
import type { ImageDecoder } from '../view/gltf/images.js';
import { importSharp } from './native.js';

/** The size of an image is checked before it is decoded, against a limit that is higher than sharp's. */
const OPTIONS = { failOn: 'error', ignoreIcc: true, limitInputPixels: false } as const;

function isOpaque(rgba: Uint8Array): boolean {
  for (let i = 3; i < rgba.length; i += 4) if (rgba[i] < 255) return false;
  return true;
}

async function decode(bytes: ArrayBuffer, { width, height }: ImageSize): Promise<ImageSize & { data: Uint8Array }> {
  const sharp = await importSharp();
  const open = (): ReturnType<typeof sharp> => sharp(bytes, OPTIONS).toColourspace('srgb');
  const scaled = (image: ReturnType<typeof sharp>): ReturnType<typeof sharp> =>
    image.resize(width, height, { fit: 'fill' });
  const whole = await open().metadata();
  const data = await scaled(open()).ensureAlpha().raw().toBuffer();
  if (whole.hasAlpha && (whole.width !== width || whole.height !== height) && !isOpaque(data)) {
    // sharp weights colours by alpha while it scales. In glTF the colour under zero alpha counts too: alpha may be
    // unused, or be a glossiness.
    const raw = { width: whole.width, height: whole.height, channels: 3 } as const;
    const rgb = await scaled(sharp(await open().removeAlpha().raw().toBuffer(), { ...OPTIONS, raw }))
      .raw()
      .toBuffer();
    for (let i = 0; i < width * height; i++) for (let c = 0; c < 3; c++) data[4 * i + c] = rgb[3 * i + c];
  }
  return { data: new Uint8Array(data.buffer, data.byteOffset, data.length), width, height };
}

export const sharpDecoder: ImageDecoder = {
  emptyTexture: () => new DataTexture(),
  sizeOf: async (bytes) => (await importSharp())(bytes, OPTIONS).metadata(),
  decode,
};
