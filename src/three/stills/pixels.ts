import { screenCoordinate, textureLoad } from 'three/tsl';
import { DataTexture, FloatType, RGBAFormat, type Node, type WebGPURenderer } from 'three/webgpu';
import { drawPixels } from '../draw-pixels.js';
import { rgbaRows, type LinearImage } from './image.js';

/** A picture goes through the GPU in bands of about this many pixels, which bounds the memory there. */
const PIXELS_PER_BAND = 1 << 21;

/** Runs `shade` on the premultiplied light of each pixel, and returns the results as RGBA bytes. */
export async function shadePixels(
  renderer: WebGPURenderer,
  image: LinearImage,
  shade: (light: Node<'vec4'>) => Node<'vec4'>,
): Promise<Uint8ClampedArray<ArrayBuffer>> {
  const { width, height } = image;
  const pixels = new Uint8ClampedArray(4 * width * height);
  const bandRows = Math.min(height, Math.ceil(PIXELS_PER_BAND / width));
  // One texture serves all bands, since three keeps the data of each for long after it is disposed.
  const band = new Float32Array(4 * width * bandRows);
  const light = new DataTexture(band, width, bandRows, RGBAFormat, FloatType);
  const shaded = shade(textureLoad(light, screenCoordinate));
  try {
    for (let top = 0; top < height; top += bandRows) {
      const rows = Math.min(bandRows, height - top);
      rgbaRows(image, top, rows, band);
      light.needsUpdate = true;
      pixels.set(await drawPixels(renderer, shaded, { width, height: rows }), 4 * width * top);
    }
  } finally {
    light.dispose();
  }
  return pixels;
}

/** Encodes RGBA bytes as an image file, in a browser. */
export async function encodePixels(
  pixels: Uint8ClampedArray<ArrayBuffer>,
  width: number,
  options: ImageEncodeOptions & { type: string },
): Promise<Blob> {
  const image = new ImageData(pixels, width);
  const canvas = new OffscreenCanvas(width, image.height);
  canvas.getContext('2d')!.putImageData(image, 0, 0);
  const blob = await canvas.convertToBlob(options);
  // A browser that lacks an encoder gives a PNG without a word.
  if (blob.type !== options.type) throw new Error(`This browser cannot encode ${options.type}`);
  return blob;
}
