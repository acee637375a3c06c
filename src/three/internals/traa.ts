// What three's TRAA node has beyond its declared type.
import type { Node, NodeBuilder, NodeMaterial, TextureNode } from 'three/webgpu';

export interface TraaMethods {
  setSize(width: number, height: number): void;
  setViewOffset(width: number, height: number): void;
  clearViewOffset(): void;
  getTextureNode(): TextureNode;
}

/** The material that blends a TRAA node's frames, and the history that it reads. */
export function resolveOf(traa: Node): { material: NodeMaterial; history: TextureNode } {
  const own = traa as unknown as { _resolveMaterial: NodeMaterial; _historyTextureNode: TextureNode };
  return { material: own._resolveMaterial, history: own._historyTextureNode };
}

/** Takes a TRAA node back to the first of its offsets. */
export function restartJitter(traa: Node): void {
  (traa as unknown as { _jitterIndex: number })._jitterIndex = 0;
}

/** Sets a TRAA node up so that it does not take the one pair of jitter callbacks that a pipeline has room for. */
export function setUpWithoutPipeline(traa: Node, builder: NodeBuilder): void {
  const { context } = builder;
  builder.context = { ...(context as object), renderPipeline: undefined };
  traa.setup(builder);
  builder.context = context;
}
