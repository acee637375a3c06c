import { uniform } from 'three/tsl';
import {
  HalfFloatType,
  Lighting,
  NearestFilter,
  RenderTarget,
  RGBAIntegerFormat,
  RGIntegerFormat,
  UnsignedIntType,
} from 'three/webgpu';
import type {
  Camera,
  Material,
  MRTNode,
  Node,
  NodeMaterial,
  Object3D,
  Scene,
  Texture,
  WebGPURenderer,
} from 'three/webgpu';
import { SURFACE_LOOSE, SURFACE_UNSHADOWED, SURFACE_UNTRACED, type GBuffer, type Size } from '../../engine/index.js';
import { gpuTextureOf, withoutBundles } from '../internals/backend.js';
import { NO_CALLBACKS, override, withoutCallbacks, withOverrides } from '../internals/overrides.js';
import { sparingVertexBuffers } from '../internals/shader-limits.js';
import { catchesShadows, isSeeThrough, takesLight } from '../materials/kinds.js';
import { MeshProxy } from '../sync/meshes/mesh-proxy.js';
import type { SceneSync } from '../sync/scene-sync.js';
import { makeOutputs } from './gbuffer-outputs.js';

/** Rasterises a G-buffer with the scene's own materials: of the opaque surfaces, or of the nearest see-through ones. */
export class PrePass {
  readonly #renderer: WebGPURenderer;
  readonly #isGlass: boolean;
  readonly #target = new RenderTarget(1, 1, {
    count: 3,
    type: HalfFloatType,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  });
  readonly #unlit = Object.assign(new Lighting(), { enabled: false });
  readonly #preExposure = uniform(1);
  readonly #outputs: MRTNode;
  readonly #sync: SceneSync;

  constructor(renderer: WebGPURenderer, layer: 'opaque' | 'glass', sync: SceneSync, depth: Node<'float'>) {
    this.#sync = sync;
    this.#renderer = renderer;
    this.#isGlass = layer === 'glass';
    this.#target.stencilBuffer = renderer.stencil;
    // Motion is first, since three clears the first target to the background's colour. Under this name, three
    // keeps every object's uniforms fresh.
    const [motion, geometry, color] = this.#target.textures;
    motion.name = 'velocity';
    Object.assign(geometry, { name: 'geometry', format: RGBAIntegerFormat, type: UnsignedIntType });
    Object.assign(color, { name: 'color', format: RGIntegerFormat, type: UnsignedIntType });
    const objectFlags = uniform(0).onObjectUpdate(({ object }) => this.#objectFlags(object!));
    const tolerance = uniform(0).onObjectUpdate(({ object }) => this.#proxyOf(object!)?.tolerance ?? 0);
    const skyGain = uniform(1).onObjectUpdate(({ material }) => sync.skyGainOf(material!));
    this.#outputs = makeOutputs({ objectFlags, tolerance, skyGain, depth, preExposure: this.#preExposure });
  }

  get geometryTexture(): Texture {
    return this.#target.textures[1];
  }

  /** Returns its textures at `size`, with whatever they hold. */
  allocate(size: Size): GBuffer {
    this.#target.setSize(...size);
    this.#renderer.initRenderTarget(this.#target);
    const [gbufferMotion, gbufferGeometry, gbufferColor] = this.#target.textures.map((t) =>
      gpuTextureOf(this.#renderer, t)!,
    );
    return { gbufferMotion, gbufferGeometry, gbufferColor };
  }

  render(scene: Scene, camera: Camera, size: Size, preExposure: number): GBuffer {
    const renderer = this.#renderer;
    const [target, outputs, draw] = [renderer.getRenderTarget(), renderer.getMRT(), renderer.getRenderObjectFunction()];
    const gbuffer = this.allocate(size);
    this.#preExposure.value = preExposure;
    const clears = { autoClear: true, autoClearColor: true, autoClearDepth: true, autoClearStencil: true };
    // See-through surfaces may be masked by what opaque ones write to the stencil buffer.
    const lists = { opaque: !this.#isGlass || renderer.stencil, transparent: this.#isGlass };
    const restore = [override(renderer, { ...clears, ...lists, lighting: this.#unlit }), override(scene, NO_CALLBACKS)];
    renderer.setRenderTarget(this.#target);
    renderer.setMRT(this.#outputs);
    renderer.setRenderObjectFunction(this.#draw);
    try {
      withoutBundles(renderer, () => sparingVertexBuffers(renderer, () => renderer.render(scene, camera)));
    } finally {
      for (const undo of restore) undo();
      renderer.setRenderTarget(target);
      renderer.setMRT(outputs);
      renderer.setRenderObjectFunction(draw);
    }
    return gbuffer;
  }

  dispose(): void {
    this.#target.dispose();
    this.#unlit.dispose();
  }

  #proxyOf(object: Object3D): MeshProxy | undefined {
    const proxy = this.#sync.proxyOf(object);
    return proxy instanceof MeshProxy ? (proxy as MeshProxy) : undefined;
  }

  #objectFlags(object: Object3D): number {
    const proxy = this.#proxyOf(object);
    if (!proxy) return 0;
    const unshadowed = proxy.settings.receiveShadows ? 0 : SURFACE_UNSHADOWED;
    return unshadowed | (proxy.tolerance > 0 ? SURFACE_LOOSE : 0) | (proxy.isUntraced ? SURFACE_UNTRACED : 0);
  }

  #belongs(object: Object3D, material: Material): boolean {
    // A material with a whole fragment shader of its own cannot write these targets.
    if (!('isMesh' in object) || (material as Partial<NodeMaterial>).fragmentNode) return false;
    if (!material.colorWrite) return material.stencilWrite;
    if (this.#isGlass && !isSeeThrough(material)) return material.stencilWrite;
    if (this.#sync.contents.enclosures.size > 0 && this.#proxyOf(object)?.isSkyDome) return false;
    return (
      takesLight(material) || catchesShadows(material) || (!this.#isGlass && material.depthWrite && material.depthTest)
    );
  }

  readonly #draw: WebGPURenderer['renderObject'] = (object, scene, camera, geometry, material, ...rest) => {
    if (!this.#belongs(object, material)) return;
    // Only the nearest surface is wanted, however the picture will blend them.
    const { depthWrite } = material;
    material.depthWrite ||= this.#isGlass;
    const draw = (): void => this.#renderer.renderObject(object, scene, camera, geometry, material, ...rest);
    // An object's callbacks run once a frame, in the beauty pass.
    const isStencilOnly = this.#isGlass && !isSeeThrough(material);
    if (isStencilOnly) withOverrides(material, { colorWrite: false }, () => withoutCallbacks(object, draw));
    else withoutCallbacks(object, draw);
    material.depthWrite = depthWrite;
  };
}
