import { renderGroup, uniform } from 'three/tsl';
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
  Mesh,
  MRTNode,
  NodeMaterial,
  Object3D,
  Scene,
  Texture,
  WebGPURenderer,
} from 'three/webgpu';
import { SURFACE_LOOSE, SURFACE_UNSHADOWED, SURFACE_UNTRACED, type GBuffer, type Size } from '../../engine/index.js';
import { atFarPlane, gpuTextureOf, skippingOpaque, withoutBundles } from '../internals/backend.js';
import { DrawCache, type DrawFunction } from '../internals/draw-cache.js';
import { sparingNestedRenders } from '../internals/nested-renders.js';
import {
  asPrepared,
  nothing,
  override,
  withDrawFunction,
  withoutCallbacks,
  withOverrides,
} from '../internals/overrides.js';
import { sparingVertexBuffers } from '../internals/shader-limits.js';
import { catchesShadows, hasCoatLayer, isSeeThrough, takesLight } from '../materials/kinds.js';
import { skyGainOf } from '../materials/own-sky.js';
import { MeshProxy } from '../sync/meshes/mesh-proxy.js';
import type { SceneSync } from '../sync/scene-sync.js';
import { makeOutputs } from './gbuffer-outputs.js';
import type { TracedLighting } from './traced-lighting.js';
import type { UberPass } from './ubershaders.js';

function flagsOf(
  proxy: MeshProxy | undefined,
  { contents: { untraced } }: SceneSync,
  tolerance = proxy?.tolerance ?? 0,
): number {
  if (!proxy) return 0;
  const unshadowed = proxy.settings.receiveShadows ? 0 : SURFACE_UNSHADOWED;
  return (
    unshadowed | (tolerance > 0 ? SURFACE_LOOSE : 0) | (untraced.size > 0 && untraced.has(proxy) ? SURFACE_UNTRACED : 0)
  );
}

function isOpaque(object: Object3D): boolean {
  const { material } = object as Mesh;
  return !Array.isArray(material) && !isSeeThrough(material);
}

/** Rasterises a G-buffer with the scene's own materials: of the opaque surfaces, the nearest see-through ones or the shadow catchers. */
export class PrePass implements UberPass {
  readonly layers: UberPass['layers'];
  readonly readsShadowMaps = false;
  drawObject: DrawFunction | undefined;
  /** Whether the see-through layer takes the clear coats of opaque meshes. */
  drawsCoats = false;
  readonly #renderer: WebGPURenderer;
  readonly #isGlass: boolean;
  readonly #isCatchers: boolean;
  readonly #target = new RenderTarget(1, 1, {
    count: 3,
    type: HalfFloatType,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  });
  readonly #unlit = Object.assign(new Lighting(), { enabled: false });
  readonly #preExposure = uniform(1).setGroup(renderGroup);
  readonly #outputs: MRTNode;
  readonly #sync: SceneSync;
  readonly #lighting: TracedLighting;
  readonly #draws: DrawCache;

  constructor(
    renderer: WebGPURenderer,
    layer: 'opaque' | 'glass' | 'catchers',
    sync: SceneSync,
    lighting: TracedLighting,
  ) {
    this.#lighting = lighting;
    this.#sync = sync;
    this.#renderer = renderer;
    this.#isGlass = layer !== 'opaque';
    this.layers = layer === 'catchers' ? [] : [layer];
    this.#isCatchers = layer === 'catchers';
    this.#target.stencilBuffer = renderer.stencil;
    // Motion is first, since three clears the first target to the background's colour. Under this name, three
    // keeps the last frame's bones and instances.
    const [motion, geometry, color] = this.#target.textures;
    motion.name = 'velocity';
    Object.assign(geometry, { name: 'geometry', format: RGBAIntegerFormat, type: UnsignedIntType });
    Object.assign(color, { name: 'color', format: RGIntegerFormat, type: UnsignedIntType });
    const objectFlags = uniform(0).onObjectUpdate(({ object }) => flagsOf(this.#proxyOf(object!), sync));
    const tolerance = uniform(0).onObjectUpdate(({ object }) => this.#proxyOf(object!)?.tolerance ?? 0);
    const skyGain = uniform(1).onObjectUpdate(({ material }) => skyGainOf(material!, sync.materials.setting.sky));
    const { depth } = lighting;
    const hasCatcher = this.#isGlass ? lighting.opaqueLayerHasCatcher : undefined;
    this.#outputs = makeOutputs({ objectFlags, tolerance, skyGain, depth, hasCatcher, preExposure: this.#preExposure });
    this.#draws = new DrawCache(renderer, this.#target, {
      ofObject: (object) => this.#inputOf(object),
      ofMaterial: (material) => lighting.inputOf(material),
      isDrawnAsIs: (object, material) => !this.#isGlass && !isSeeThrough(material) && this.#belongs(object, material),
      onFailure: (material) => lighting.giveUpOn(material),
    });
  }

  get geometryTexture(): Texture {
    return this.#target.textures[1];
  }

  /** Returns its textures at `size`, with whatever they hold. */
  allocate(size: Size): GBuffer {
    this.#target.setSize(...size);
    if (!gpuTextureOf(this.#renderer, this.#target.texture)) this.#renderer.initRenderTarget(this.#target);
    const [gbufferMotion, gbufferGeometry, gbufferColor] = this.#target.textures.map((t) =>
      gpuTextureOf(this.#renderer, t)!,
    );
    return { gbufferMotion, gbufferGeometry, gbufferColor };
  }

  render(scene: Scene, camera: Camera, size: Size, preExposure: number): GBuffer {
    const gbuffer = this.allocate(size);
    this.#preExposure.value = preExposure;
    // See-through surfaces may be masked by what opaque ones write to the stencil buffer.
    const lists = {
      opaque: !this.#isGlass || this.#renderer.stencil || this.drawsCoats,
      transparent: this.#isGlass || this.#sync.contents.catchers.size > 0,
    };
    this.#draws.run([scene, camera, this.drawsCoats], this.#draw, () => this.#renderLists(scene, camera, lists));
    return gbuffer;
  }

  /** See `DrawCache.rehearse`. */
  rehearse(scene: Scene, camera: Camera, size: Size): Generator<void, void> {
    return this.#draws.rehearse(() => sparingNestedRenders(this.#renderer, () => this.render(scene, camera, size, 1)));
  }

  /** Whether three found the material as it was before, in the last `render`. */
  foundUnchanged(material: Material): boolean {
    return this.#draws.foundUnchanged(material);
  }

  compileWith(draw: DrawFunction, scene: Scene, camera: Camera): void {
    withDrawFunction(this.#renderer, draw, () => this.#renderLists(scene, camera, { opaque: true, transparent: true }));
  }

  dispose(): void {
    for (const owned of [this.#target, this.#unlit]) owned.dispose();
  }

  #renderLists(scene: Scene, camera: Camera, lists: Record<'opaque' | 'transparent', boolean>): void {
    const renderer = this.#renderer;
    const [target, outputs] = [renderer.getRenderTarget(), renderer.getMRT()];
    const clears = { autoClear: true, autoClearColor: true, autoClearDepth: true, autoClearStencil: true };
    const restore = [
      override(renderer, { ...clears, ...lists, lighting: this.#unlit }),
      override(scene, { onAfterRender: nothing }),
    ];
    renderer.setRenderTarget(this.#target);
    renderer.setMRT(this.#outputs);
    const render = (): void =>
      skippingOpaque(renderer, isOpaque, () => asPrepared(scene, () => renderer.render(scene, camera)));
    try {
      withoutBundles(renderer, () => sparingVertexBuffers(renderer, render));
    } finally {
      for (const undo of restore) undo();
      renderer.setRenderTarget(target);
      renderer.setMRT(outputs);
    }
  }

  #proxyOf(object: Object3D): MeshProxy | undefined {
    const proxy = this.#sync.proxies.get(object);
    return proxy instanceof MeshProxy ? (proxy as MeshProxy) : undefined;
  }

  /** One number that changes with anything that the pass takes from an object. */
  #inputOf(object: Object3D): number {
    const proxy = this.#proxyOf(object);
    if (!proxy) return 0;
    const { catchers } = this.#sync.contents;
    if (proxy.isSkyDome || (catchers.size > 0 && catchers.has(proxy))) return NaN;
    const { tolerance } = proxy;
    return 1024 * flagsOf(proxy, this.#sync, tolerance) + tolerance;
  }

  #isLeftToOpaqueLayer(material: Material): boolean {
    return this.#isGlass && !isSeeThrough(material) && !(this.drawsCoats && hasCoatLayer(material));
  }

  #belongs(object: Object3D, material: Material): boolean {
    // A material with a whole fragment shader of its own cannot write these targets.
    if (!('isMesh' in object) || (material as Partial<NodeMaterial>).fragmentNode) return false;
    if (this.#lighting.hasGivenUpOn(material)) return false;
    if (this.#isCatchers && isSeeThrough(material)) return catchesShadows(material);
    if (!this.#isGlass && isSeeThrough(material)) return catchesShadows(material) && material.depthTest;
    if (!material.colorWrite) return material.stencilWrite;
    if (this.#isLeftToOpaqueLayer(material)) return material.stencilWrite;
    if (this.#sync.contents.enclosures.size > 0 && this.#proxyOf(object)?.isSkyDome) return false;
    return (
      takesLight(material) || catchesShadows(material) || (!this.#isGlass && material.depthWrite && material.depthTest)
    );
  }

  readonly #draw: DrawFunction = (object, scene, camera, geometry, material, ...rest) => {
    if (!this.#belongs(object, material)) return;
    // Only the nearest surface is wanted, however the picture will blend them.
    const { depthWrite } = material;
    material.depthWrite ||= this.#isGlass;
    const args: Parameters<DrawFunction> = [object, scene, camera, geometry, material, ...rest];
    const draw = (): void => {
      if (this.drawObject) this.drawObject(...args);
      else this.#renderer.renderObject(...args);
    };
    // An object's callbacks run once a frame, in the beauty pass.
    const isStencilOnly = this.#isLeftToOpaqueLayer(material);
    if (isStencilOnly) withOverrides(material, { colorWrite: false }, () => withoutCallbacks(object, draw));
    // A shadow catcher hides nothing, so of the opaque layer it takes only the empty pixels. That leaves the other to glass.
    else if (!this.#isGlass && isSeeThrough(material)) atFarPlane(this.#renderer, () => withoutCallbacks(object, draw));
    else withoutCallbacks(object, draw);
    material.depthWrite = depthWrite;
  };
}
