// What three's WebGPU backend holds for its objects.
import type { Camera, Node, NodeFrame, Object3D, Scene, Texture, WebGPURenderer } from 'three/webgpu';
import { withOverrides } from './overrides.js';

interface Backend {
  device?: GPUDevice;
  compatibilityMode: boolean;
  beginBundle: unknown;
  get(texture: Texture): { texture?: GPUTexture };
  draw(object: { getNodeBuilderState(): Shader }, info: unknown): void;
}

/** A shader that three has built from a material's nodes. */
export interface Shader {
  updateNodes: Node[];
  bindings: { bindings: { textureNode?: Node; uniforms?: { nodeUniform: { node: Node } }[] }[] }[];
}

const backendOf = (renderer: WebGPURenderer): Backend => renderer.backend as unknown as Backend;

/** There is none on the WebGL fallback. */
export const deviceOf = (renderer: WebGPURenderer): GPUDevice | undefined => backendOf(renderer).device;

/** three takes a device that does not name the core features for one that lacks them, and then blends no second target. */
export function trustCoreFeatures(renderer: WebGPURenderer): void {
  backendOf(renderer).compatibilityMode = false;
}

/**
 * Fits a camera's projection to the renderer, as three does when it draws with a new camera, or with one that was copied
 * from such a camera. Left until then, that would undo a jitter.
 */
export function prepareCamera(renderer: WebGPURenderer, camera: Camera): void {
  (renderer as unknown as { _updateCamera(camera: Camera, usesHeadset: boolean): void })._updateCamera(camera, false);
}

/** Runs `draw` with each BundleGroup drawn as a plain group. A bundle would go on reading the textures of its first frame. */
export function withoutBundles<Result>(renderer: WebGPURenderer, draw: () => Result): Result {
  const backend = backendOf(renderer);
  const { beginBundle } = backend;
  // It is assigned back, since deleting a property in every frame would slow down every read of the backend.
  backend.beginBundle = undefined;
  try {
    return draw();
  } finally {
    backend.beginBundle = beginBundle;
  }
}

/** three culls and sorts the opaque meshes even for a render that draws none. In `draw`, such a render skips those that `isOpaque` names. */
export function skippingOpaque(
  renderer: WebGPURenderer,
  isOpaque: (object: Object3D) => boolean,
  draw: () => void,
): void {
  const pipeline = (
    renderer as unknown as { drawingPipeline: { isCulled: (object: Object3D, camera: Camera) => boolean } }
  ).drawingPipeline;
  const { isCulled } = pipeline;
  if (!renderer.opaque)
    pipeline.isCulled = (object, camera): boolean =>
      (!renderer.opaque && isOpaque(object)) || isCulled.call(pipeline, object, camera);
  try {
    draw();
  } finally {
    pipeline.isCulled = isCulled;
  }
}

/** Runs `draw` between frames with the objects that three keeps for a frame, where our passes run inside another render. */
export const asInFrame = <Result>(renderer: WebGPURenderer, draw: () => Result): Result =>
  withOverrides(renderer, { _callDepth: 0 }, draw);

/** There is none until three has uploaded or drawn the texture, or once it is disposed. */
export function gpuTextureOf(renderer: WebGPURenderer, texture: Texture): GPUTexture | undefined {
  return backendOf(renderer).get(texture).texture;
}

/** Whether three holds shaders from drawing the scene by itself, with the renderer's own lighting. */
export function hasDrawn(renderer: WebGPURenderer, scene: Scene): boolean {
  const { _objects: objects } = renderer as unknown as { _objects: { _renderObjects: Set<{ lightsNode: Node }> } };
  const lights = renderer.lighting.getNode(scene);
  for (const { lightsNode } of objects._renderObjects) if (lightsNode === lights) return true;
  return false;
}

/** The clock and the counters that nodes update by. */
export function nodeFrameOf(renderer: WebGPURenderer): NodeFrame {
  return (renderer as unknown as { _nodes: { nodeFrame: NodeFrame } })._nodes.nodeFrame;
}

/** Runs `draw`, and returns the shaders that it used. */
export function shadersUsedBy(renderer: WebGPURenderer, draw: () => void): Shader[] {
  const backend = backendOf(renderer);
  const drawObject = backend.draw.bind(backend);
  const shaders = new Set<Shader>();
  const spy: Backend['draw'] = (object, info) => {
    shaders.add(object.getNodeBuilderState());
    drawObject(object, info);
  };
  withOverrides(backend, { draw: spy }, draw);
  return [...shaders];
}

/** The uniforms and textures of some shaders, but for those that three fills in for whatever it draws next. */
export function ownInputsOf(shaders: readonly Shader[]): Node[] {
  const filledIn = new Set(
    shaders.flatMap(({ updateNodes }) => updateNodes.flatMap((node): unknown[] => Object.values(node))),
  );
  const bindings = shaders.flatMap((shader) => shader.bindings.flatMap((group) => group.bindings));
  const inputs = bindings.flatMap(
    ({ textureNode, uniforms = [] }) => textureNode ?? uniforms.map(({ nodeUniform }) => nodeUniform.node),
  );
  return [...new Set(inputs)].filter((node) => !filledIn.has(node));
}

/** Runs `draw`, inside a pass over a whole target, so that it covers only the pixels whose depth is still clear. */
export function atFarPlane(renderer: WebGPURenderer, draw: () => void): void {
  const { _currentRenderContext: context, backend } = renderer as unknown as {
    _currentRenderContext: { width: number; height: number };
    backend: { get(context: object): { currentPass?: GPURenderPassEncoder } };
  };
  // There is no pass while three only compiles.
  const pass = backend.get(context).currentPass;
  const far = Number(!renderer.reversedDepthBuffer);
  pass?.setViewport(0, 0, context.width, context.height, far, far);
  draw();
  pass?.setViewport(0, 0, context.width, context.height, 0, 1);
}
