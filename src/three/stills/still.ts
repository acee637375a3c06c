import { toneMapping, uniform, vec4, workingToColorSpace } from 'three/tsl';
import { LinearToneMapping, NoToneMapping, SRGBColorSpace } from 'three/webgpu';
import type { Node, ToneMapping, WebGPURenderer } from 'three/webgpu';
import type { StillImage } from './image.js';
import { encodePixels, shadePixels } from './pixels.js';

/** How a still's light becomes the colours of a screen. */
export interface StillLook {
  toneMapping: ToneMapping;
  /** What the light is multiplied by first. */
  exposure: number;
}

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

  constructor({ width, height, data, alpha }: StillImage, renderer: WebGPURenderer, look: StillLook) {
    [this.width, this.height, this.data, this.alpha] = [width, height, data, alpha];
    this.#renderer = renderer;
    this.#look = look;
  }

  /** RGBA bytes in sRGB with straight alpha, as `ImageData` has them, and as the canvas looked when the still began. */
  toPixels(): Promise<Uint8ClampedArray<ArrayBuffer>> {
    return shadePixels(this.#renderer, this, (light) => this.#shown(light));
  }

  /** An image file of `toPixels`, in a browser. `quality` is from 0 to 1, for JPEG and WebP. A JPEG has no alpha. */
  async toBlob(type: (typeof BLOB_TYPES)[number] = 'image/png', quality = 0.92): Promise<Blob> {
    if (!BLOB_TYPES.includes(type)) throw new RangeError(`A still's type must be one of ${BLOB_TYPES.join(', ')}`);
    if (typeof OffscreenCanvas === 'undefined')
      throw new Error('toBlob() needs a browser. In Node, give toPixels() to an image library');
    return encodePixels(await this.toPixels(), this.width, { type, quality });
  }

  #shown(light: Node<'vec4'>): Node<'vec4'> {
    const curve = this.#look.toneMapping === NoToneMapping ? LinearToneMapping : this.#look.toneMapping;
    const straight = vec4(light.rgb.div(light.a.max(1e-6)), light.a);
    return workingToColorSpace(toneMapping(curve, uniform(this.#look.exposure), straight), SRGBColorSpace) as never;
  }
}
