import { FloatType, RenderPipeline, RenderTarget, Vector2, type Node, type WebGPURenderer } from 'three/webgpu';
import { awaitRequestedPipelines } from '../engine/index.js';
import type { LinearImage } from '../three/stills/image.js';
import { throwFault } from './faults.js';
import { deviceOf } from './renderer.js';

export type { LinearImage };

/** A fixed step keeps anything that depends on time the same from run to run. */
const FRAME_SECONDS = 1 / 60;

/** A band of this many pixels fits WebGPU's default 256 MiB buffer several times over. */
const PIXELS_PER_READ = 1 << 22;

/** Renders a TSL node into a float target, with no tone mapping or colour transform. */
export class Capture {
  readonly #renderer: WebGPURenderer;
  readonly #pipeline: RenderPipeline;
  readonly #target = new RenderTarget(1, 1, { type: FloatType, depthBuffer: false });
  #lastFrame: Promise<unknown> | undefined;

  constructor(renderer: WebGPURenderer, outputNode: Node) {
    this.#renderer = renderer;
    this.#pipeline = new RenderPipeline(renderer, outputNode);
    this.#pipeline.outputColorTransform = false;
  }

  /**
   * Renders one frame and waits for the one before it: the GPU stays busy, and frames do not pile up. A frame that had
   * to do without a shader of the lighting is drawn again once that is compiled.
   */
  async frame(): Promise<void> {
    const device = deviceOf(this.#renderer);
    this.#draw(FRAME_SECONDS);
    while (await awaitRequestedPipelines(device)) this.#draw(0);

    const before = this.#lastFrame;
    this.#lastFrame = device.queue.onSubmittedWorkDone();
    await before;
    throwFault();
  }

  /** Reads the last frame back from the GPU. */
  async read(options: { alpha?: boolean } = {}): Promise<LinearImage> {
    if (!this.#lastFrame) throw new Error('There is no frame to read: call frame() first');
    const { width, height } = this.#target;
    const data = new Float32Array(width * height * 3);
    const alpha = options.alpha ? new Float32Array(width * height) : undefined;
    const bandRows = Math.floor(PIXELS_PER_READ / width);
    for (let top = 0; top < height; top += bandRows) {
      const rows = Math.min(bandRows, height - top);
      const rgba = await this.#renderer.readRenderTargetPixelsAsync(this.#target, 0, top, width, rows);
      for (let pixel = 0; pixel < rows * width; pixel++)
        for (let c = 0; c < 3; c++) data[(top * width + pixel) * 3 + c] = rgba[pixel * 4 + c];
      if (alpha) for (let pixel = 0; pixel < rows * width; pixel++) alpha[top * width + pixel] = rgba[pixel * 4 + 3];
    }
    throwFault();
    return { width, height, data, ...(alpha && { alpha }) };
  }

  dispose(): void {
    this.#pipeline.dispose();
    this.#target.dispose();
  }

  #draw(seconds: number): void {
    const renderer = this.#renderer;
    const { width, height } = renderer.getDrawingBufferSize(new Vector2());
    this.#target.setSize(width, height);
    renderer.updateFrame(seconds);
    renderer.setRenderTarget(this.#target);
    this.#pipeline.render();
    renderer.setRenderTarget(null);
  }
}
