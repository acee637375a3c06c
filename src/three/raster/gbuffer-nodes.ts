import { Fn, ivec2, sample, uniform, vec2, vec4 } from 'three/tsl';
import { Matrix4 } from 'three/webgpu';
import type { Camera, Node, NodeBuilder, PassNode, SampleNode, TextureNode } from 'three/webgpu';
import { surfaceCode, type GBuffer } from '../../engine/index.js';
import { SharedTexture } from './shared-texture.js';
import { wgslLibrary } from './wgsl-library.js';

const readFn = wgslLibrary('read', surfaceCode);

/**
 * What the camera sees, for effects of your own such as depth of field, motion blur, outlines or ambient occlusion.
 * Each node has `sample(uv)`. All but `depth` and `velocity` are of opaque surfaces, and only of frames that are lit.
 */
export interface GBufferNodes {
  /** The depth buffer, as three's `pass()` gives it. */
  readonly depth: TextureNode;
  /** Motion since the last frame in normalised device coordinates, as three's `velocity`. */
  readonly velocity: TextureNode;
  /** In view space, with the normal map. */
  readonly normal: SampleNode<'vec3'>;
  /** Linear. */
  readonly baseColor: SampleNode<'vec3'>;
  /** Linear, in the units of the picture. */
  readonly emission: SampleNode<'vec3'>;
  readonly roughness: SampleNode<'float'>;
  readonly metalness: SampleNode<'float'>;
}

/** The nearest texel, for a texture that cannot be filtered. */
export function texelAt(source: TextureNode, uv: Node<'vec2'>): TextureNode {
  const size = ivec2(source.size(0 as never) as Node<'uvec2'>);
  return source.load(ivec2(uv.mul(vec2(size)).clamp(vec2(0), vec2(size).sub(1))));
}

/** Unpacks the pre-pass's targets in the shaders of those who ask. */
export class GBufferSource {
  readonly nodes: GBufferNodes;
  readonly #geometry = new SharedTexture('uint');
  readonly #color = new SharedTexture('uint');
  readonly #view_from_world = uniform(new Matrix4());
  readonly #emissionScale = uniform(1);

  constructor(pass: PassNode) {
    const unpack = readFn(
      `fn gbufferSurface(geometry: texture_2d<u32>, color: texture_2d<u32>, uv: vec2f) -> mat4x4f {
        let size = vec2f(textureDimensions(geometry));
        let pixel = vec2i(clamp(uv * size, vec2f(), size - 1.0));
        let s = unpackSurface(textureLoad(geometry, pixel, 0), textureLoad(color, pixel, 0).xy);
        return mat4x4f(vec4f(s.normal, s.roughness), vec4f(s.baseColor, s.metalness), vec4f(s.emission, 0.0), vec4f());
      }`,
    );
    const surfaceAt = Fn(([uv]: [Node<'vec2'>], builder: NodeBuilder) => {
      // Whoever reads it must have the frame drawn first. Setting the pass up asks for that, and adds no code.
      pass.build(builder);
      return unpack(this.#geometry.node, this.#color.node, uv);
    });
    const column = (index: number, uv: Node<'vec2'>): Node<'vec4'> =>
      (surfaceAt(uv) as unknown as { element(i: number): Node<'vec4'> }).element(index);
    this.nodes = {
      depth: pass.getTextureNode('depth'),
      velocity: pass.getTextureNode('velocity'),
      normal: sample((uv) => this.#view_from_world.mul(vec4(column(0, uv).xyz, 0)).xyz),
      baseColor: sample((uv) => column(1, uv).rgb),
      emission: sample((uv) => column(2, uv).rgb.mul(this.#emissionScale)),
      roughness: sample((uv) => column(0, uv).w),
      metalness: sample((uv) => column(1, uv).w),
    };
  }

  show(frame: { gbuffer: GBuffer; camera: Camera; preExposure: number } | undefined): void {
    this.#geometry.show(frame?.gbuffer.gbufferGeometry);
    this.#color.show(frame?.gbuffer.gbufferColor);
    if (!frame) return;
    this.#view_from_world.value.copy(frame.camera.matrixWorldInverse);
    this.#emissionScale.value = 1 / frame.preExposure;
  }

  dispose(): void {
    this.show(undefined);
    this.#geometry.dispose();
    this.#color.dispose();
  }
}
