import { screenCoordinate, textureLoad, toneMapping, uniform, vec4, workingToColorSpace } from 'three/tsl';
import { DataTexture, FloatType, LinearToneMapping, NoToneMapping, RGBAFormat, SRGBColorSpace } from 'three/webgpu';
import type { Node, ToneMapping, WebGPURenderer } from 'three/webgpu';
import { drawPixels } from '../draw-pixels.js';
import { rgbaRows, type StillImage } from './image.js';

/** How a still's light becomes the colours of a screen. */
export interface StillLook {
  toneMapping: ToneMapping;
  /** What the light is multiplied by first. */
  exposure: number;
}

/** A picture is tone mapped in bands of about this many pixels, which bounds the GPU's memory. */
const PIXELS_PER_BAND = 1 << 21;
const BLOB_TYPES = ['image/png', 'image/jpeg', 'image/webp'] as const;

/** A path-traced picture. It holds nothing on the GPU, and its methods need only the renderer that drew it. */
export class Still implements StillImage {
  readonly width: number;
  readonly height: number;
  /** Linear red, green and blue for each pixel, top row first, multiplied by its alpha. No exposure is applied. */
  readonly data: Float32Array;
  /** How much of each pixel is covered, from 0 to 1. */
  readonly alpha: Float32Array;
  readonly #renderer: WebGPURenderer;
  readonly #look: StillLook;

  /** @internal */
  constructor({ width, height, data, alpha }: StillImage, renderer: WebGPURenderer, look: StillLook) {
    [this.width, this.height, this.data, this.alpha] = [width, height, data, alpha];
    this.#renderer = renderer;
    this.#look = look;
  }

  /** RGBA bytes in sRGB with straight alpha, as `ImageData` has them, and as the canvas looked when the still began. */
  async toPixels(): Promise<Uint8ClampedArray<ArrayBuffer>> {
    const { width, height } = this;
    const pixels = new Uint8ClampedArray(4 * width * height);
    const bandRows = Math.ceil(PIXELS_PER_BAND / width);
    for (let top = 0; top < height; top += bandRows) {
      const rows = Math.min(bandRows, height - top);
      const light = new DataTexture(rgbaRows(this, top, rows), width, rows, RGBAFormat, FloatType);
      light.needsUpdate = true;
      const band = drawPixels(this.#renderer, this.#shown(textureLoad(light, screenCoordinate)), {
        width,
        height: rows,
      });
      pixels.set(await band.finally(() => light.dispose()), 4 * width * top);
    }
    return pixels;
  }

  /** An image file of `toPixels`, in a browser. `quality` is from 0 to 1, for JPEG and WebP. A JPEG has no alpha. */
  async toBlob(type: (typeof BLOB_TYPES)[number] = 'image/png', quality = 0.92): Promise<Blob> {
    if (!BLOB_TYPES.includes(type)) throw new RangeError(`A still's type must be one of ${BLOB_TYPES.join(', ')}`);
    if (typeof OffscreenCanvas === 'undefined')
      throw new Error('toBlob() needs a browser. In Node, give toPixels() to an image library');
    const canvas = new OffscreenCanvas(this.width, this.height);
    canvas.getContext('2d')!.putImageData(new ImageData(await this.toPixels(), this.width), 0, 0);
    const blob = await canvas.convertToBlob({ type, quality });
    // A browser that lacks an encoder gives a PNG without a word.
    if (blob.type !== type) throw new Error(`This browser cannot encode ${type}`);
    return blob;
  }

  #shown(light: Node<'vec4'>): Node<'vec4'> {
    const curve = this.#look.toneMapping === NoToneMapping ? LinearToneMapping : this.#look.toneMapping;
    const straight = vec4(light.rgb.div(light.a.max(1e-6)), light.a);
    return workingToColorSpace(toneMapping(curve, uniform(this.#look.exposure), straight), SRGBColorSpace) as never;
  }
}
