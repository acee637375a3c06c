import * as TSL from 'three/tsl';
import { float, Fn, ivec2, positionGeometry, screenCoordinate, uniform, vec2, vec3, vec4 } from 'three/tsl';
import {
  Mesh,
  NearestFilter,
  NoBlending,
  PlaneGeometry,
  RenderTarget,
  RGBAIntegerFormat,
  UnsignedIntType,
  Vector3,
} from 'three/webgpu';
import type { Material, Node, WebGPURenderer } from 'three/webgpu';
import { HIT_INPUT_ROWS, surfaceCode, type HitShader, type HitShaderInput } from '../../../engine/index.js';
import { gpuTextureOf } from '../../internals/backend.js';
import { withPipelinesAtOnce } from '../../internals/built-shaders.js';
import { withOverrides } from '../../internals/overrides.js';
import { SharedTexture } from '../../raster/shared-texture.js';
import { surfaceNodesOf } from './channels.js';
import { drawingTo } from '../drawing-to.js';
import { forRays, STAND_IN_CAMERA, StandIn } from './stand-in.js';
import { wgslLibrary } from '../../raster/wgsl-library.js';

const hitFn = wgslLibrary('hit', surfaceCode);

export interface CompiledShader extends HitShader {
  readonly compiled: Promise<void>;
  dispose(): void;
}

const packHit = hitFn(
  `fn shadedHit(color: vec3f, metalness: f32, emission: vec3f, roughness: f32) -> vec4u {
    return vec4u(packColors(color, metalness, emission), bitcast<u32>(roughness), 0u);
  }`,
);

/** Makes shaders that run a material's graph at hits: a fragment for each place in the queue. */
export class HitShaders {
  readonly #renderer: WebGPURenderer;
  readonly #inputs = new SharedTexture('float');
  readonly #square = new PlaneGeometry(2, 2);
  readonly #target = new RenderTarget(1, 1, {
    format: RGBAIntegerFormat,
    type: UnsignedIntType,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
    depthBuffer: false,
  });
  readonly #id = uniform(0);
  readonly #origin = uniform(new Vector3());
  readonly #preExposure = uniform(1);

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer;
  }

  /** Starts to compile it in the background. */
  create(original: Material): CompiledShader {
    const renderer = this.#renderer;
    const material = new StandIn(original, vec4(positionGeometry.xy, 0.5, 1), this.#fragment(original));
    material.blending = NoBlending;
    const mesh = Object.assign(new Mesh(this.#square, material), { frustumCulled: false });
    // `compileAsync` takes the canvas's buffers for those of any target, and would compile a pipeline that no draw uses.
    const compile = (): Promise<void> =>
      withOverrides(renderer, { depth: false, stencil: false }, () => renderer.compileAsync(mesh, STAND_IN_CAMERA));
    return {
      compiled: drawingTo(renderer, this.#target, compile),
      outputs: (width, height) => this.#outputs(width, height),
      run: ({ id, inputs, origin, preExposure }: HitShaderInput): void => {
        if (!mesh.visible) return;
        this.#inputs.show(inputs);
        this.#id.value = id;
        this.#origin.value.fromArray(origin);
        this.#preExposure.value = preExposure;
        material.follow();
        drawingTo(renderer, this.#target, () => {
          renderer.autoClear = false;
          // Materials with like graphs share a pipeline, and three tells only the first when it is compiled.
          withPipelinesAtOnce(renderer, () => renderer.render(mesh, STAND_IN_CAMERA));
        });
      },
      dispose(): void {
        mesh.visible = false;
        material.dispose();
      },
    };
  }

  dispose(): void {
    for (const owned of [this.#inputs, this.#square, this.#target]) owned.dispose();
  }

  /** It only grows, since the opaque and the see-through layer ask for different sizes in each frame. */
  #outputs(width: number, height: number): GPUTexture {
    const target = this.#target;
    target.setSize(Math.max(width, target.width), Math.max(height, target.height));
    this.#renderer.initRenderTarget(target);
    return gpuTextureOf(this.#renderer, target.texture)!;
  }

  #fragment(original: Material): Node {
    const nodes = surfaceNodesOf(original);
    return Fn(() => {
      const [place, local, facing] = [0, 1, 2].map((row) => {
        const texel = screenCoordinate.floor().mul(vec2(1, HIT_INPUT_ROWS)).add(vec2(0, row));
        return vec4(this.#inputs.node.load(ivec2(texel))).toVar();
      });
      place.w.notEqual(this.#id).discard();
      const normal = facing.xyz;
      const overrides: [Node, Node][] = [
        [TSL.positionWorld, place.xyz.add(this.#origin)],
        [TSL.positionLocal, local.xyz],
        ...[TSL.normalWorld, TSL.normalWorldGeometry, TSL.normalLocal, TSL.normalView, TSL.positionViewDirection].map(
          (node): [Node, Node] => [node, normal],
        ),
      ];
      const attributes = { position: local.xyz, normal, color: vec4(1), uv: vec2(local.w, facing.w) };
      const context = {
        getAttribute: (name: string) => attributes[name.replace(/\d$/, '') as keyof typeof attributes] ?? null,
        // The next fragment is another ray's hit, so there are no derivatives to pick a level by.
        getTextureLevel: () => float(0),
      };
      const atHit = <Type>(node: Node<Type>): Node<Type> => forRays(node, overrides, context);
      const emission = vec3(atHit(nodes.emission)).mul(this.#preExposure);
      return packHit(atHit(nodes.color), atHit(nodes.metalness), emission, atHit(nodes.roughness));
    })();
  }
}
