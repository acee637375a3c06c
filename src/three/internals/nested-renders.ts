import type { WebGPURenderer } from 'three/webgpu';

/**
 * Runs `draw`, which sets the renderer up for passes of ours. A material may start a render of its own from inside
 * one, as a reflector does, and keep the result for the whole frame: that render gets the application's set-up.
 */
export function sparingNestedRenders(renderer: WebGPURenderer, draw: () => void): void {
  const setUp = ({ lighting, opaque, transparent }: WebGPURenderer): object => ({ lighting, opaque, transparent });
  const theirs = setUp(renderer);
  const { render } = renderer as { render: (this: WebGPURenderer, ...what: unknown[]) => void };
  let depth = 0;
  renderer.render = (scene, camera): void => {
    const ours = setUp(renderer);
    if (depth++ === 1) Object.assign(renderer, theirs);
    try {
      render.call(renderer, scene, camera);
    } finally {
      depth--;
      Object.assign(renderer, ours);
    }
  };
  try {
    draw();
  } finally {
    renderer.render = render;
  }
}
