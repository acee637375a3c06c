import {
  cameraViewMatrix,
  clearcoat,
  clearcoatRoughness,
  diffuseColor,
  emissive,
  float,
  Fn,
  metalness,
  mrt,
  normalFlat,
  negateOnBackSide,
  normalView,
  normalViewGeometry,
  positionView,
  roughness,
  specularColor,
  specularF90,
  uniform,
  vec3,
  vec4,
  velocity,
  velocityViewZ,
  wgsl,
  wgslFn,
} from 'three/tsl';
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
  Node,
  NodeBuilder,
  NodeMaterial,
  Object3D,
  Scene,
  Texture,
  WebGPURenderer,
} from 'three/webgpu';
import {
  SURFACE_CHARACTER,
  SURFACE_GLOWS_ONLY,
  SURFACE_LOOSE,
  SURFACE_UNLIT,
  SURFACE_UNSHADOWED,
  SURFACE_UNTRACED,
  SURFACE_VEGETATION,
  surfaceCode,
} from '../../engine/index.js';
import type { GBuffer, Size } from '../../engine/index.js';
import { gpuTextureOf } from '../internals/backend.js';
import { isPosed } from '../sync/geometry/pose-reader.js';
import { hasHoles, takesLight, type AnyMaterial } from '../materials/kinds.js';
import { styledColor } from './style-nodes.js';
import { hasStyle } from '../materials/styles.js';
import { MeshProxy } from '../sync/meshes/mesh-proxy.js';
import type { SceneSync } from '../sync/scene-sync.js';

/** A fainter fragment is left out, so that what lies behind it gets the light. */
const MIN_GLASS_OPACITY = 0.02;

/** A thinner coat shows less than the layer under it, which then gets the rays. */
const MIN_CLEARCOAT = 0.05;

const hasClearcoat = (material: AnyMaterial): boolean =>
  (material.clearcoat ?? 0) > 0 || Boolean((material as { clearcoatNode?: Node }).clearcoatNode);

/** `coated` where a clear coat lies on the fragment, and `bare` where it has none, or its map leaves it out. */
export const byCoat = (material: AnyMaterial, coated: Node<'vec3'>, bare: Node<'vec3'>): Node<'vec3'> =>
  hasClearcoat(material) ? clearcoat.greaterThan(MIN_CLEARCOAT).select(coated, bare) : bare;

const toWorld = (direction: Node<'vec3'>): Node<'vec3'> => vec4(direction, 0).mul(cameraViewMatrix).xyz.normalize();

/** Roughness, and the non-metal reflectance head on and at a grazing angle. A coat's sharper lobe gets the rays. */
function finishOf(material: AnyMaterial): Node<'vec3'> {
  if (!('isMeshStandardMaterial' in material)) return vec3(1, 0, 0);
  const specular = specularColor.r.max(specularColor.g).max(specularColor.b);
  return byCoat(material, vec3(clearcoatRoughness, specular.max(0.04), 1), vec3(roughness, specular, specularF90));
}

function kindOf(material: Material, object: Object3D | null): number {
  if (!takesLight(material)) return SURFACE_UNLIT;
  if (isPosed(object as Mesh)) return SURFACE_CHARACTER;
  return hasHoles(material) ? SURFACE_VEGETATION : 0;
}

const flagsOf = (material: Material, object: Object3D | null): number =>
  kindOf(material, object) | (hasStyle(material, 'glowsOnly') ? SURFACE_GLOWS_ONLY : 0);

function makeOutputs(objectFlags: Node<'float'>, tolerance: Node<'float'>, preExposure: Node<'float'>): MRTNode {
  const includes = [wgsl(surfaceCode.join('\n'))];
  const geometryTexel = wgslFn(
    `fn geometryTexel(depth: f32, normal: vec3f, smoothNormal: vec3f, faceNormal: vec3f, finish: vec4f) -> vec4u {
      return packGeometry(depth, normal, smoothNormal, faceNormal, finish);
    }`,
    includes,
  );
  const translucentTexel = wgslFn(
    'fn translucentTexel(geometry: vec4u, share: vec3f) -> vec4u { return translucentGeometry(geometry, share); }',
    includes,
  );
  const colorTexel = wgslFn(
    'fn colorTexel(color: vec3f, metal: f32, emission: vec3f) -> vec2u { return packColors(color, metal, emission); }',
    includes,
  );
  const geometry = Fn((builder: NodeBuilder) => {
    const material: AnyMaterial = builder.material!;
    const isFlat = !takesLight(material) || material.flatShading || !builder.geometry?.hasAttribute('normal');
    if (material.transparent) diffuseColor.a.lessThan(MIN_GLASS_OPACITY).discard();
    const texel = geometryTexel(
      positionView.z.negate(),
      toWorld(takesLight(material) ? normalView : normalFlat),
      toWorld(isFlat ? normalFlat : negateOnBackSide(normalViewGeometry)),
      toWorld(normalFlat),
      vec4(finishOf(material), objectFlags.add(flagsOf(material, builder.object))),
    );
    return hasStyle(material, 'translucency') ? translucentTexel(texel, styledColor(builder).backShare!) : texel;
  });
  const color = Fn((builder: NodeBuilder) => {
    const material = builder.material!;
    if (!takesLight(material)) return colorTexel(vec3(0), float(0), diffuseColor.rgb.mul(preExposure));
    return colorTexel(
      styledColor(builder).color,
      'isMeshStandardMaterial' in material ? metalness : float(0),
      emissive.mul(preExposure),
    );
  });
  // A loose surface has its tolerance where any other has its opacity, which decals need.
  const lift = tolerance.div(positionView.z.abs()).min(1000);
  return mrt({
    velocity: vec4(velocity, velocityViewZ, tolerance.greaterThan(0).select(lift, diffuseColor.a)),
    geometry: geometry(),
    color: color(),
  });
}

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

  constructor(renderer: WebGPURenderer, layer: 'opaque' | 'glass', sync: SceneSync) {
    this.#sync = sync;
    this.#renderer = renderer;
    this.#isGlass = layer === 'glass';
    // Motion is first, since three clears the first target to the background's colour. Under this name, three
    // keeps every object's uniforms fresh.
    const [motion, geometry, color] = this.#target.textures;
    motion.name = 'velocity';
    Object.assign(geometry, { name: 'geometry', format: RGBAIntegerFormat, type: UnsignedIntType });
    Object.assign(color, { name: 'color', format: RGIntegerFormat, type: UnsignedIntType });
    const objectFlags = uniform(0).onObjectUpdate(({ object }) => this.#objectFlags(object!));
    const tolerance = uniform(0).onObjectUpdate(({ object }) => this.#proxyOf(object!)?.tolerance ?? 0);
    this.#outputs = makeOutputs(objectFlags, tolerance, this.#preExposure);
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
    const { opaque, transparent, lighting, autoClear, autoClearColor, autoClearDepth } = renderer;
    const [target, outputs, draw] = [renderer.getRenderTarget(), renderer.getMRT(), renderer.getRenderObjectFunction()];
    const gbuffer = this.allocate(size);
    this.#preExposure.value = preExposure;
    const clears = { autoClear: true, autoClearColor: true, autoClearDepth: true };
    Object.assign(renderer, { ...clears, opaque: !this.#isGlass, transparent: this.#isGlass, lighting: this.#unlit });
    renderer.setRenderTarget(this.#target);
    renderer.setMRT(this.#outputs);
    renderer.setRenderObjectFunction(this.#draw);
    try {
      renderer.render(scene, camera);
    } finally {
      Object.assign(renderer, { opaque, transparent, lighting, autoClear, autoClearColor, autoClearDepth });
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
    if (!('isMesh' in object) || (material as Partial<NodeMaterial>).fragmentNode || !material.colorWrite) return false;
    if (takesLight(material)) return true;
    return !this.#isGlass && material.depthWrite && material.depthTest && !this.#proxyOf(object)?.isSkyDome;
  }

  readonly #draw: WebGPURenderer['renderObject'] = (object, scene, camera, geometry, material, ...rest) => {
    if (!this.#belongs(object, material)) return;
    // Only the nearest surface is wanted, however the picture will blend them.
    const { depthWrite } = material;
    material.depthWrite ||= this.#isGlass;
    this.#renderer.renderObject(object, scene, camera, geometry, material, ...rest);
    material.depthWrite = depthWrite;
  };
}
