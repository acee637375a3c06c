import { RendererUtils, type RenderTarget, type WebGPURenderer } from 'three/webgpu';

/** Runs `draw` with the renderer in its plain state, and aimed at `target`. */
export function drawingTo<Result>(renderer: WebGPURenderer, target: RenderTarget, draw: () => Result): Result {
  const state = RendererUtils.resetRendererState(renderer, {} as RendererUtils.RendererState);
  renderer.setRenderTarget(target);
  try {
    return draw();
  } finally {
    RendererUtils.restoreRendererState(renderer, state);
  }
}
