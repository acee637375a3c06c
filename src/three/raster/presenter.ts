import { Color, CustomBlending, NoBlending, NodeMaterial, OneFactor, QuadMesh } from 'three/webgpu';
import type { Node, Scene, WebGPURenderer } from 'three/webgpu';
import { withOverrides } from '../internals/overrides.js';

const clearColor = new Color();

/**
 * Draws the finished picture and its depth wherever `renderer.render` would have drawn the scene. It goes through that
 * very method, so the render target, the viewport, the scissor, clearing and tone mapping all work as they do there.
 */
export class Presenter {
  /** One replaces what is there, and the other is laid over it. */
  readonly #quads: [replacing: QuadMesh, covering: QuadMesh];

  constructor(color: Node<'vec4'>, depth: Node) {
    const quadOf = (blend: Partial<NodeMaterial>): QuadMesh =>
      new QuadMesh(
        Object.assign(new NodeMaterial(), { name: 'RTGI', fragmentNode: color, depthNode: depth, fog: false }, blend),
      );
    this.#quads = [quadOf({ blending: NoBlending }), quadOf({ blending: CustomBlending, blendSrc: OneFactor })];
  }

  draw(renderer: WebGPURenderer, scene: Scene): void {
    const [replacing, covering] = this.#quads;
    // three clears for a background of one colour, whatever `autoClear` says.
    const autoClear = renderer.autoClear || scene.background instanceof Color;
    if (autoClear && renderer.autoClearColor)
      return withOverrides(renderer, { autoClear }, () => replacing.render(renderer));
    const alpha = renderer.getClearAlpha();
    renderer.getClearColor(clearColor as never);
    renderer.setClearColor(0, 0);
    try {
      withOverrides(renderer, { autoClear }, () => covering.render(renderer));
    } finally {
      renderer.setClearColor(clearColor, alpha);
    }
  }

  dispose(): void {
    for (const { material } of this.#quads) (material as NodeMaterial).dispose();
  }
}
