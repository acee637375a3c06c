// The only uses of three's private API.
import type { BatchedMesh, Node, NodeFrame, NodeMaterial, Texture, TextureNode, WebGPURenderer } from 'three/webgpu';

interface Backend {
  device?: GPUDevice;
  get(texture: Texture): { texture?: GPUTexture };
}

/** None on the WebGL fallback. */
export function deviceOf(renderer: WebGPURenderer): GPUDevice | undefined {
  return (renderer.backend as unknown as Backend).device;
}

/** None until three has uploaded or drawn it. */
export function gpuTextureOf(renderer: WebGPURenderer, texture: Texture): GPUTexture | undefined {
  return (renderer.backend as unknown as Backend).get(texture).texture;
}

/** The clock and the counters that nodes update by. */
export function nodeFrameOf(renderer: WebGPURenderer): NodeFrame {
  return (renderer as unknown as { _nodes: { nodeFrame: NodeFrame } })._nodes.nodeFrame;
}

/** Of a TRAA node: the material that blends, and the history that it reads. */
export function resolveOf(traa: Node): { material: NodeMaterial; history: TextureNode } {
  const own = traa as unknown as { _resolveMaterial: NodeMaterial; _historyTextureNode: TextureNode };
  return { material: own._resolveMaterial, history: own._historyTextureNode };
}

/** Takes a TRAA node back to the first of its offsets. */
export function restartJitter(traa: Node): void {
  (traa as unknown as { _jitterIndex: number })._jitterIndex = 0;
}

interface BatchInstance {
  active: boolean;
  visible: boolean;
  geometryIndex: number;
}

/** By instance id. The public getters throw on an id that was deleted, and nothing public lists the others. */
export function batchInstancesOf(mesh: BatchedMesh): readonly BatchInstance[] {
  return (mesh as unknown as { _instanceInfo: BatchInstance[] })._instanceInfo;
}

/** The public question is only whether one given function listens. */
export function hasListeners(dispatcher: object, type: string): boolean {
  return Boolean((dispatcher as { _listeners?: Record<string, unknown[] | undefined> })._listeners?.[type]?.length);
}

/** Rises when an instance's matrix or colour is set. */
export function batchVersionOf(mesh: BatchedMesh): number {
  const own = mesh as unknown as { _matricesTexture: Texture; _colorsTexture: Texture | null };
  return own._matricesTexture.version + 2 ** 26 * (own._colorsTexture?.version ?? 0);
}

interface DrawnObject {
  getNodeBuilderState(): {
    updateNodes: Node[];
    bindings: { bindings: { textureNode?: Node; uniforms?: { nodeUniform: { node: Node } }[] }[] }[];
  };
}

/** Runs `draw`, and lists the uniforms and textures of the shaders that it used, and their nodes that update. */
export function shaderNodesOf(renderer: WebGPURenderer, draw: () => void): Record<'inputs' | 'updated', Node[]> {
  const backend = renderer.backend as unknown as { draw: (object: DrawnObject, info: unknown) => void };
  const drawObject = backend.draw;
  const states = new Set<ReturnType<DrawnObject['getNodeBuilderState']>>();
  backend.draw = (object, info): void => {
    states.add(object.getNodeBuilderState());
    drawObject.call(backend, object, info);
  };
  try {
    draw();
  } finally {
    backend.draw = drawObject;
  }
  const bindings = [...states].flatMap((state) => state.bindings.flatMap((group) => group.bindings));
  return {
    inputs: bindings.flatMap(
      ({ textureNode, uniforms = [] }) => textureNode ?? uniforms.map(({ nodeUniform }) => nodeUniform.node),
    ),
    updated: [...states].flatMap(({ updateNodes }) => updateNodes),
  };
}
