import { FloatType, NodeMaterial, QuadMesh, RendererUtils, RenderTarget } from 'three/webgpu';
import type { Material, Node, WebGPURenderer } from 'three/webgpu';

/** The meter reads this many points of the picture. */
const SIZE = [64, 36] as const;

/** Reads a small copy of a picture back from the GPU, without holding up a frame. */
export class Meter {
  readonly #renderer: WebGPURenderer;
  readonly #quad: QuadMesh;
  readonly #target = new RenderTarget(...SIZE, { type: FloatType, depthBuffer: false });
  #isReading = false;
  #isDisposed = false;

  constructor(renderer: WebGPURenderer, picture: Node<'vec4'>) {
    this.#renderer = renderer;
    this.#quad = new QuadMesh(Object.assign(new NodeMaterial(), { fragmentNode: picture, fog: false }));
  }

  /** Gives `onRead` this frame's linear RGB a little later, unless an earlier frame's is still on its way. */
  read(onRead: (rgb: Float32Array) => void): void {
    if (this.#isReading) return;
    const renderer = this.#renderer;
    const state = RendererUtils.resetRendererState(renderer, undefined as never);
    renderer.setRenderTarget(this.#target);
    this.#quad.render(renderer);
    RendererUtils.restoreRendererState(renderer, state);
    this.#isReading = true;
    renderer.readRenderTargetPixelsAsync(this.#target, 0, 0, ...SIZE).then(
      (rgba) => {
        this.#isReading = false;
        if (!this.#isDisposed) onRead((rgba as Float32Array).filter((_, i) => i % 4 < 3));
      },
      // It fails only when the device is lost, which the application hears of anyway.
      () => {},
    );
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#target.dispose();
    (this.#quad.material as Material).dispose();
  }
}
