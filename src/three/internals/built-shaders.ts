// What three has built and compiled for a draw.
import type { WebGPURenderer } from 'three/webgpu';
import type { DrawFunction } from './draw-cache.js';
import type { RecordOf, RenderObject } from './encoded-draw.js';
import { withOverrides } from './overrides.js';

interface Internals {
  _currentRenderContext: object;
  _objects: { get(...keys: unknown[]): RenderObject };
  _nodes: { nodeBuilderCache: Map<number, unknown> };
  _bindings: { get(renderObject: RenderObject): { initialized?: boolean } };
  _pipelines: { isReady(renderObject: RenderObject): boolean };
  backend: { get: RecordOf; createRenderPipeline(renderObject: RenderObject, promises: null): void };
}

const mayStayUndrawn = new WeakSet<RenderObject>();

/**
 * Finds or makes the render object that has three's `keys`, for one that may be disposed before it is drawn. three would
 * then build its shader, and release bind groups that others still use.
 */
export function findRenderObject(renderer: WebGPURenderer, ...keys: unknown[]): RenderObject {
  const { _objects: objects, _bindings: bindings } = renderer as unknown as Internals;
  const renderObject = objects.get(...keys);
  if (mayStayUndrawn.has(renderObject)) return renderObject;
  mayStayUndrawn.add(renderObject);
  const { onDispose } = renderObject;
  renderObject.onDispose = (): void => {
    if (!bindings.get(renderObject).initialized) renderObject._bindings = [];
    onDispose();
  };
  return renderObject;
}

export function hasShader(renderer: WebGPURenderer, { initialCacheKey, _nodeBuilderState }: RenderObject): boolean {
  return _nodeBuilderState !== null || (renderer as unknown as Internals)._nodes.nodeBuilderCache.has(initialCacheKey);
}

/** Call it inside a pass. It makes the draw's render object, which keeps the shader that it has chosen by now. */
export function hasShaderFor(renderer: WebGPURenderer, draw: Parameters<DrawFunction>): boolean {
  const [object, scene, camera, , material, , lights, clipping, passId] = draw;
  const { _currentRenderContext: context } = renderer as unknown as Internals;
  return hasShader(
    renderer,
    findRenderObject(renderer, object, material, scene, camera, lights, context, clipping, passId ?? null),
  );
}

/** three leaves out a draw whose pipeline is compiling in the background. Inside `draw`, that is compiled on the spot. */
export function withPipelinesAtOnce<Result>(renderer: WebGPURenderer, draw: () => Result): Result {
  const { _pipelines: pipelines, backend } = renderer as unknown as Internals;
  const isCompiled = pipelines.isReady.bind(pipelines);
  const isReady = (renderObject: RenderObject): boolean => {
    if (isCompiled(renderObject)) return true;
    if (!backend.get(renderObject.pipeline!).error) backend.createRenderPipeline(renderObject, null);
    return isCompiled(renderObject);
  };
  return withOverrides(pipelines, { isReady }, draw);
}
