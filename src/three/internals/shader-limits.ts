// Keeps what we add to a material's shader from taking it over the device's limits.
import { Fn, overrideNodes, positionLocal, positionPrevious } from 'three/tsl';
import { Node, type InstancedMesh, type NodeBuilder, type TextureNode, type WebGPURenderer } from 'three/webgpu';
import { deviceOf } from './backend.js';
import { withOverrides } from './overrides.js';
import { isPlain } from './stand-ins.js';

/** The part of a builder that is not in its declared type. */
interface Builder {
  nodes: Set<Node>;
  needsPreviousData(): boolean;
}

export interface BuilderHook {
  onNodeBuilderCreated: ((builder: NodeBuilder, built: unknown) => void) | null;
}

const limitsOf = ({ renderer }: NodeBuilder): GPUSupportedLimits | undefined =>
  deviceOf(renderer as WebGPURenderer)?.limits;

/** The last frame's instance matrices take a vertex buffer, which a mesh may not have to spare. */
function lacksVertexBuffer(builder: NodeBuilder): boolean {
  const { instanceMatrix, instanceColor, geometry } = (builder.object ?? {}) as Partial<InstancedMesh>;
  const buffers = instanceMatrix ? Object.keys(geometry!.attributes).length + (instanceColor ? 3 : 2) : 0;
  return buffers > (limitsOf(builder)?.maxVertexBuffers ?? Infinity);
}

/** Runs `draw` so that such a mesh is built without those matrices. Its motion must be `withinVertexBuffers`. */
export function sparingVertexBuffers<Result>(renderer: WebGPURenderer, draw: () => Result): Result {
  const before = (renderer.debug as unknown as BuilderHook).onNodeBuilderCreated;
  const onNodeBuilderCreated = (builder: NodeBuilder, built: unknown): void => {
    before?.(builder, built);
    if (lacksVertexBuffer(builder) || isPlain(builder.material))
      (builder as unknown as Builder).needsPreviousData = (): boolean => false;
  };
  return withOverrides(renderer.debug, { onNodeBuilderCreated }, draw);
}

/** `motion`, which reads `positionPrevious`. The instances of a mesh that lacks a vertex buffer move only as a whole. */
export const withinVertexBuffers = <Type extends 'vec2' | 'float'>(motion: Node<Type>): Node<Type> =>
  Fn((builder: NodeBuilder) =>
    lacksVertexBuffer(builder)
      ? (overrideNodes([[positionPrevious, positionLocal]], motion) as unknown as Node<Type>)
      : motion,
  )() as unknown as Node<Type>;

/** It holds once every node of the shader has been set up. */
function textureCountOf(builder: NodeBuilder): number {
  const textures = new Set<unknown>();
  for (const node of (builder as unknown as Builder).nodes)
    if ('isTextureNode' in node) textures.add((node as TextureNode).getUniformHash(builder));
  return textures.size;
}

/** Whether the device can bind all the textures of a shader whose nodes have been set up, each with a sampler. */
export function hasRoomForTextures(builder: NodeBuilder): boolean {
  const { maxSampledTexturesPerShaderStage, maxSamplersPerShaderStage } = limitsOf(builder)!;
  return textureCountOf(builder) <= Math.min(maxSampledTexturesPerShaderStage, maxSamplersPerShaderStage);
}

/** A matrix that is read from textures, or zeros in a shader that has no room for those. `spare` of the shader's
 * textures are read through other such nodes, which give way first. */
export class WithinTextures extends Node {
  constructor(
    readonly matrixNode: Node,
    readonly onFull: (builder: NodeBuilder, limit: number) => void,
    readonly spare = 0,
  ) {
    super('mat4');
  }

  /** By now every node of the shader has been set up, and a texture is bound only when its code is generated. */
  override generate(builder: NodeBuilder): string {
    const limit = limitsOf(builder)?.maxSampledTexturesPerShaderStage ?? Infinity;
    if (textureCountOf(builder) - this.spare <= limit) return this.matrixNode.build(builder, 'mat4') as string;
    this.onFull(builder, limit);
    return 'mat4x4f()';
  }
}
