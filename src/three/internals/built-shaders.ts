// Tells whether three would have to build a shader for a draw.
import type { WebGPURenderer } from 'three/webgpu';
import type { DrawFunction } from './draw-cache.js';

interface Internals {
  _currentRenderContext: object;
  _objects: { get(...keys: unknown[]): { initialCacheKey: number } };
  _nodes: { nodeBuilderCache: Map<number, unknown> };
}

/** Call it inside a pass. It makes the draw's render object, which keeps the shader that it has chosen by now. */
export function hasShaderFor(renderer: WebGPURenderer, draw: Parameters<DrawFunction>): boolean {
  const [object, scene, camera, , material, , lights, clipping, passId] = draw;
  const { _objects: objects, _nodes: nodes, _currentRenderContext: context } = renderer as unknown as Internals;
  const { initialCacheKey } = objects.get(object, material, scene, camera, lights, context, clipping, passId ?? null);
  return nodes.nodeBuilderCache.has(initialCacheKey);
}
