import type { WebGPURenderer } from 'three/webgpu';
import { withOverrides } from './overrides.js';

/**
 * Runs `draw`, which sets the renderer up for passes of ours. A material may start a render of its own from inside
 * one, as a reflector does, and keep the result for the whole frame: that render gets the application's set-up.
 */
export function sparingNestedRenders<Result>(renderer: WebGPURenderer, draw: () => Result): Result {
  const { lighting, opaque, transparent } = renderer;
  const render = renderer.render.bind(renderer);
  let depth = 0;
  const renderAtDepth: typeof render = (scene, camera) => {
    try {
      if (depth++ !== 1) return render(scene, camera);
      return withOverrides(renderer, { lighting, opaque, transparent }, () => render(scene, camera));
    } finally {
      depth--;
    }
  };
  return withOverrides(renderer, { render: renderAtDepth }, draw);
}
