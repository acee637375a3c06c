// three stretches a flat background over whatever it draws, so each tile of a still would get the whole of it.
import { texture, uniform, uv } from 'three/tsl';
import { HalfFloatType, NoBlending, NodeMaterial, QuadMesh, RenderTarget, Scene, Vector4 } from 'three/webgpu';
import type { Camera, Texture, WebGPURenderer } from 'three/webgpu';
import type { Size } from '../../engine/index.js';
import { withOverrides } from '../internals/overrides.js';
import { isOnScreen } from '../sync/sky/background.js';

/** It is drawn with this many pixels a side, or as many as its image has up to the second. */
const USUAL_SIDE = 2048;
const MAX_SIDE = 4096;

/** Draws a flat background once for the whole picture, and gives each tile its part. */
export class FlatBackground {
  readonly #renderer: WebGPURenderer;
  readonly #stage = new Scene();
  readonly #whole = new RenderTarget(1, 1, { type: HalfFloatType, depthBuffer: false });
  readonly #part = uniform(new Vector4());
  readonly #quad = new QuadMesh(new NodeMaterial());
  #isInUse = false;

  constructor(renderer: WebGPURenderer) {
    const fragmentNode = texture(this.#whole.texture, uv().mul(this.#part.zw).add(this.#part.xy));
    Object.assign(this.#quad.material, {
      fragmentNode,
      blending: NoBlending,
      depthTest: false,
      depthWrite: false,
      fog: false,
    });
    this.#renderer = renderer;
  }

  /** Call it before the tiles of a picture. With none, or with no flat background, `under` leaves the scene to three. */
  prepare(scene: Scene, picture?: { camera: Camera; size: Size }): void {
    const { background, backgroundNode, backgroundIntensity } = scene;
    const source = backgroundNode ?? background;
    this.#isInUse = Boolean(picture && source && !('isColor' in source) && isOnScreen(source));
    if (!picture || !this.#isInUse) return this.#whole.setSize(1, 1);
    const { width = 0, height = 0 } = ((source as Texture).image ?? {}) as { width?: number; height?: number };
    const [across, down] = [width, height].map((side, axis) =>
      Math.min(picture.size[axis], Math.max(side, USUAL_SIDE), MAX_SIDE),
    );
    const renderer = this.#renderer;
    const [target, outputs] = [renderer.getRenderTarget(), renderer.getMRT()];
    this.#whole.setSize(across, down);
    renderer.setRenderTarget(this.#whole);
    renderer.setMRT(null);
    try {
      renderer.render(Object.assign(this.#stage, { background, backgroundNode, backgroundIntensity }), picture.camera);
    } finally {
      renderer.setRenderTarget(target);
      renderer.setMRT(outputs);
    }
  }

  /** Runs `draw` over the background's `part`, which is a corner and a size in shares of the picture. */
  under(scene: Scene, part: readonly number[], draw: () => void): void {
    if (!this.#isInUse) return draw();
    this.#part.value.fromArray(part);
    this.#quad.render(this.#renderer);
    withOverrides(this.#renderer, { autoClearColor: false }, () =>
      withOverrides(scene, { background: null, backgroundNode: null }, draw),
    );
  }

  dispose(): void {
    this.#whole.dispose();
    (this.#quad.material as NodeMaterial).dispose();
  }
}
