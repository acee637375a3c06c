import { float, renderGroup, screenUV, uniform, vec4 } from 'three/tsl';
import { Lighting, Scene, Vector3, Vector4 } from 'three/webgpu';
import type { Camera, Light, LightsNode, Material, Node, NodeBuilder, NodeMaterial, Texture } from 'three/webgpu';
import { lightTexelCode, SAME_SURFACE_GAP } from '../../engine/index.js';
import { getOrCreate, sameItems } from '../../util/maps.js';
import { catchesShadows, hasCoatLayer, isSeeThrough, takesLight } from '../materials/kinds.js';
import {
  alwaysLight,
  exposeDynamicLights,
  fitClusters,
  lightingContextOf,
  saveHooks,
  shadeInto,
  wrapDirectLights,
  wrapLights,
  type DirectLight,
} from '../internals/lights-node.js';
import { nothing } from '../internals/overrides.js';
import { WithinTextures } from '../internals/shader-limits.js';
import { addSpareLights } from '../internals/spare-lights.js';
import { isPlain } from '../internals/stand-ins.js';
import { nameOf } from '../materials/settings.js';
import { NO_STYLE, styleOf } from '../materials/styles.js';
import { replaceIndirect, type FragmentLight } from './indirect-light.js';
import { refractionLookUp, replaceBackdrop } from './refracted-light.js';
import { ShadowCatcher } from './shadow-catcher.js';
import { shadowMapCoverage } from './shadow-maps.js';
import { SharedTexture } from './shared-texture.js';
import { noLight, withStyles } from './style-nodes.js';
import { wgslLibrary } from './wgsl-library.js';

const lightFn = wgslLibrary('light', lightTexelCode);

type Vec3 = Node<'vec3'>;

/**
 * The greater of a light's diffuse and specular visibility, and then each as a share of that. It is WGSL since three's
 * time to build a shader grows with the count of its nodes.
 */
const lightShares = lightFn(
  `fn lightShares(keys: vec4f, locals: vec4f, chosen: vec4f, mapped: f32, coverage: f32) -> mat3x3f {
    let channel = coverage * mix(chosen.xyz, vec3f(0.0, chosen.w, 0.0), mapped);
    let key = 1.0 - (1.0 - keys.rgb) * channel.x - (1.0 - keys.a) * channel.y;
    let diffuse = key - (1.0 - locals.rgb) * channel.z;
    let specular = key - (1.0 - locals.a) * channel.z;
    let either = max(max(diffuse, specular), vec3f(1e-20));
    return mat3x3f(either, diffuse / either, specular / either);
  }`,
) as (...inputs: Node[]) => Node<'mat3'>;

/** What the lighting must know of the scene's objects and materials. */
export interface LitScene {
  castsShadows(light: Light): boolean;
  /** See `skyGainOf`. */
  skyGainOf(material: Material): number;
  /** A fragment's depth from the engine's camera. */
  readonly depth: Node<'float'>;
  warn(error: Error): void;
}

export interface LayerTextures {
  light: GPUTexture;
  geometry: Texture | GPUTexture;
}

export interface LitFrame {
  /** With none, the textures are bound and not used. */
  camera: Camera | undefined;
  preExposure: number;
  /** The light has fewer pixels than the picture. */
  isScaled: boolean;
  /** The lights that have a channel of shadows to themselves, in its order. */
  keyLights: readonly Light[];
  /** The second channel holds the first light's shadows from past its own map. */
  hasMappedSun: boolean;
  /** Whether this frame's pre-pass has found a material to be as it was. */
  isUnchanged(material: Material): boolean;
  opaque: LayerTextures;
  glass?: LayerTextures;
  /** For the see-through surfaces behind the nearest. */
  inner?: LayerTextures;
  /** For shadow catchers that neither the opaque nor the see-through layer shows. */
  catchers?: LayerTextures;
  refraction?: GPUTexture;
}

type Layer = Record<keyof LayerTextures, SharedTexture>;

const makeLayer = (): Layer => ({
  light: new SharedTexture('uint'),
  geometry: new SharedTexture('uint'),
});

/**
 * The application's lighting with ours put in: three still shades every light with each material's own BRDF, and
 * we shadow those lights and replace all that is indirect. No flag of a light, mesh or material is touched.
 */
export class TracedLighting extends Lighting {
  readonly #base: Lighting;
  readonly #scene: LitScene;
  readonly #skyGain = uniform(1).onObjectUpdate(({ material }) => this.#scene.skyGainOf(material!));
  readonly #catchers = new WeakMap<NodeBuilder, ShadowCatcher>();
  readonly #layers = { opaque: makeLayer(), glass: makeLayer(), inner: makeLayer(), catchers: makeLayer() };
  readonly #refraction = new SharedTexture('uint');
  readonly #lookUpRefraction = refractionLookUp();
  readonly #fragmentLights = new WeakMap<NodeBuilder, FragmentLight>();
  /** The materials' own nodes, each with what takes our hooks out of it. */
  readonly #adopted = new Map<LightsNode, () => void>();
  readonly #channels = new WeakMap<Light, Node<'vec4'>>();
  /** How many renders of each scene are under way, and the keys under which the nested ones keep their nodes. */
  readonly #renders = new WeakMap<Scene, { depth: number; nestedKeys: Scene[] }>();
  /** Materials whose shaders the device has refused, each with its version at the time. */
  readonly #failed = new WeakMap<Material, number>();
  #frame: LitFrame | undefined;
  #glassVersion = 0;

  /** Exposure, whether the light is scaled, and whether it is this camera's: a mirror's or a map's must not take it. */
  readonly #state = uniform(new Vector3())
    .setGroup(renderGroup)
    .onRenderUpdate(({ camera }, { value }) =>
      value.set(
        1 / (this.#frame?.preExposure ?? 1),
        Number(this.#frame?.isScaled ?? 0),
        Number(camera === this.#frame?.camera),
      ),
    );

  readonly #lookUp = lightFn(
    `fn tracedLight(light: texture_2d<u32>, geometry: texture_2d<u32>, uv: vec2f, depth: f32, scaled: f32) -> mat4x4f {
      return lightForFragment(light, geometry, uv, depth, scaled > 0.0);
    }`,
  );

  readonly #lookUpWithin = lightFn(
    `fn nearLight(light: texture_2d<u32>, geometry: texture_2d<u32>, uv: vec2f, depth: f32, scaled: f32, gap: f32) -> mat4x4f {
      return lightWithin(light, geometry, uv, depth, scaled > 0.0, gap);
    }`,
  );

  readonly #hasCatcher = lightFn(
    'fn hasCatcher(geometry: texture_2d<u32>, uv: vec2f) -> bool { return isCatcherAt(geometry, uv); }',
  );

  /** Whether the opaque layer has a shadow catcher in a fragment's pixel, as it does where it has nothing else. */
  readonly opaqueLayerHasCatcher = this.#hasCatcher(this.#layers.opaque.geometry.node, screenUV) as Node<'bool'>;

  constructor(base: Lighting, scene: LitScene) {
    super();
    this.#scene = scene;
    this.#base = base;
  }

  get depth(): Node<'float'> {
    return this.#scene.depth;
  }

  /** The textures that every opaque material reads. */
  get textures(): unknown[] {
    return [this.#frame?.opaque.light, this.#frame?.opaque.geometry];
  }

  /** A number that changes with what else a material gets from us. A style has too many values, and gives NaN. */
  inputOf(material: Material): number {
    if (styleOf(material) !== NO_STYLE) return NaN;
    return (
      this.#scene.skyGainOf(material) +
      (isSeeThrough(material) || hasCoatLayer(material) ? 1024 * this.#glassVersion : 0)
    );
  }

  /** Whether the frame's pre-pass has found the material to be as it was. */
  isUnchanged(material: Material): boolean {
    return this.#frame?.isUnchanged(material) ?? false;
  }

  /** Has a material drawn as three alone would draw it, until its `needsUpdate` is set. */
  giveUpOn(material: Material): void {
    if (isPlain(material) || this.hasGivenUpOn(material)) return;
    this.#failed.set(material, material.version);
    const cause = 'the device has refused its shader, and three has logged why';
    this.#scene.warn(new Error(`The material ${nameOf(material)} is drawn without ray-traced light: ${cause}`));
  }

  hasGivenUpOn(material: Material): boolean {
    return this.#failed.get(material) === material.version;
  }

  /** With none, materials are lit as three alone would light them. */
  show(frame: LitFrame | undefined): void {
    const texturesOf = (of?: LitFrame): unknown[] => [
      of?.glass?.light,
      of?.inner?.light,
      of?.catchers?.light,
      of?.refraction,
    ];
    if (!sameItems(texturesOf(frame), texturesOf(this.#frame))) this.#glassVersion++;
    this.#refraction.show(frame?.refraction);
    this.#frame = frame;
    for (const name of ['opaque', 'glass', 'inner', 'catchers'] as const) {
      this.#layers[name].light.show(frame?.[name]?.light);
      this.#layers[name].geometry.show(frame?.[name]?.geometry);
    }
  }

  override createNode(lights: Light[] = []): LightsNode {
    const node = this.#base.createNode(lights);
    exposeDynamicLights(node);
    addSpareLights(node, (light) => this.#storeChannel(light, new Vector4()).toArray().slice(0, 3));
    // A scene that only emitters light has no light objects.
    alwaysLight(node);
    this.#hook(withStyles(node));
    return node;
  }

  /** Puts our light into a material's own choice of lights too, wherever this lighting draws it, until it is disposed. */
  adopt(material: Material): void {
    const { lightsNode } = material as Partial<NodeMaterial>;
    if (!lightsNode || this.#adopted.has(lightsNode)) return;
    this.#adopted.set(lightsNode, saveHooks(lightsNode));
    this.#hook(lightsNode);
  }

  /**
   * A clustered node's grid fits one picture. A render inside another, as of a shadow map or a reflector, therefore
   * gets a node of its own, as it does from ClusteredLighting.
   */
  override getNode(scene: Scene): LightsNode {
    const node = super.getNode(scene);
    const renders = this.#renders.get(scene);
    if (!renders || renders.depth <= 1 || !('isClusteredLightsNode' in node)) return node;
    return super.getNode((renders.nestedKeys[renders.depth] ??= new Scene()));
  }

  override beginRender(scene: Scene): void {
    getOrCreate(this.#renders, scene, () => ({ depth: 0, nestedKeys: [] })).depth++;
    super.beginRender(scene);
    fitClusters(this.getNode(scene));
  }

  override finishRender(scene: Scene): void {
    super.finishRender(scene);
    this.#renders.get(scene)!.depth--;
  }

  override dispose(): void {
    super.dispose();
    this.#refraction.dispose();
    for (const restore of this.#adopted.values()) restore();
    for (const layer of Object.values(this.#layers)) for (const shared of Object.values(layer)) shared.dispose();
  }

  #hook(node: LightsNode): void {
    wrapLights(node, (builder, setUp) =>
      builder.renderer.lighting === this && !isPlain(builder.material!) ? this.#lightFragment(builder, setUp) : setUp(),
    );
    wrapDirectLights(node, (builder, light, data, shade) =>
      this.#shadowed(builder, light, data, (lightColor) => shade({ ...data, lightColor })),
    );
  }

  readonly #onFull = ({ material }: NodeBuilder, limit: number): void => {
    const cause = `the lighting's textures would take it over the device's limit of ${limit}`;
    this.#scene.warn(new Error(`The material ${nameOf(material!)} is drawn without ray-traced light: ${cause}`));
  };

  #lightFragment(builder: NodeBuilder, setUp: () => void): void {
    const material = builder.material!;
    if (takesLight(material)) {
      replaceIndirect(builder, this.#readLight(builder), this.#skyGain, setUp);
      if (lightingContextOf(builder).lightingModel.transmission) this.#refract(builder);
      return;
    }
    if (catchesShadows(material)) this.#catchers.set(builder, new ShadowCatcher(this.#readLight(builder)));
    setUp();
    this.#catchers.get(builder)?.finish(builder);
  }

  #refract(builder: NodeBuilder): void {
    const found = this.#lookUpRefraction(this.#refraction.node, this.#scene.depth);
    const [traced, isTraced] = this.#columnsOf(found, 2);
    replaceBackdrop(builder, vec4(traced.rgb.mul(this.#state.x), traced.a), isTraced.x.mul(this.#state.z));
  }

  /** The first columns of a matrix that is read from our textures. They are zero in a shader that has no room for those.
   * The fragment's own light has `spare` further textures, which it does without before that. */
  #columnsOf(matrix: Node, count: number, spare?: number): Node<'vec4'>[] {
    const read = (
      new WithinTextures(matrix, spare === undefined ? nothing : this.#onFull, spare) as unknown as Node<'mat4'>
    ).toVar();
    return Array.from({ length: count }, (_, i) =>
      (read as unknown as { element(i: number): Node<'vec4'> }).element(i).toVar(),
    );
  }

  #readLight(builder: NodeBuilder): FragmentLight {
    const material = builder.material!;
    const hasOtherLayer = hasCoatLayer(material) || (isSeeThrough(material) && takesLight(material));
    const spare = 2 * Number(hasOtherLayer) + Number(lightingContextOf(builder).lightingModel.transmission === true);
    const otherColumnsOf = ({ light, geometry }: Layer, isScaled: Node, maxGap: Node): Node<'vec4'>[] =>
      this.#columnsOf(this.#lookUpWithin(light.node, geometry.node, screenUV, this.#scene.depth, isScaled, maxGap), 4);
    const columnsOf = ({ light, geometry }: Layer): Node<'vec4'>[] =>
      this.#columnsOf(this.#lookUp(light.node, geometry.node, screenUV, this.#scene.depth, this.#state.y), 4, spare);
    let columns = columnsOf(this.#layers[isSeeThrough(material) ? 'glass' : 'opaque']);
    if (catchesShadows(material) && isSeeThrough(material)) {
      const isOpaque = this.opaqueLayerHasCatcher.toVar();
      const isNearest = (this.#hasCatcher(this.#layers.glass.geometry.node, screenUV) as Node<'bool'>).toVar();
      const hidden = otherColumnsOf(this.#layers.catchers, float(1), float(1));
      columns = columnsOf(this.#layers.opaque).map((opaque, i) =>
        isOpaque.select(opaque, isNearest.select(columns[i], hidden[i])).toVar(),
      );
    }
    if (hasOtherLayer && isSeeThrough(material)) {
      // Behind the nearest see-through surface, it takes whichever light is for the surface nearer to it.
      const inner = otherColumnsOf(this.#layers.inner, float(1), columns[1].a.mul(columns[0].a));
      columns = columns.map((nearest, i) => inner[0].a.greaterThan(0).select(inner[i], nearest).toVar());
    }
    const coat = hasCoatLayer(material) && otherColumnsOf(this.#layers.glass, this.#state.y, float(SAME_SURFACE_GAP));
    const [diffuse, specular, keys, locals] = columns;
    const exposure = this.#state.x;
    const light = {
      diffuse: diffuse.rgb.mul(exposure),
      specular: specular.rgb.mul(exposure),
      coat: coat ? vec4(coat[1].rgb.mul(exposure), coat[0].a) : undefined,
      openness: diffuse.r,
      keys,
      locals,
      coverage: diffuse.a.mul(this.#state.z).toVar(),
    };
    this.#fragmentLights.set(builder, light);
    return light;
  }

  /** Which visibility is the light's: the first key light's, the second's or the local lights', and whether the second's goes with
   * its map. A change needs no new shader. */
  #channelOf(light: Light | undefined): Node<'vec4'> {
    if (!light) return vec4(0, 0, 1, 0);
    return getOrCreate(this.#channels, light, () =>
      uniform(new Vector4())
        .setGroup(renderGroup)
        .onRenderUpdate((_, { value }) => this.#storeChannel(light, value)),
    );
  }

  #storeChannel(light: Light, out: Vector4): Vector4 {
    if (!this.#scene.castsShadows(light)) return out.setScalar(0);
    const key = this.#frame?.keyLights.indexOf(light) ?? -1;
    return out.set(
      Number(key === 0),
      Number(key === 1),
      Number(key < 0),
      Number(key === 0 && this.#frame!.hasMappedSun),
    );
  }

  /** Runs `shade` for one light, with its diffuse and specular lobes each under their own visibility. */
  #shadowed(builder: NodeBuilder, light: Light | undefined, data: DirectLight, shade: (color: Vec3) => void): void {
    const color = data.lightColor;
    const fragment = this.#fragmentLights.get(builder);
    if (!fragment) return shade(color);
    const { keys, locals, coverage } = fragment;
    const chosen = data.extra ? vec4(data.extra, 0) : this.#channelOf(light);
    const mapped = shadowMapCoverage(light, builder);
    const shares = lightShares(keys, locals, chosen, mapped, coverage).toVar();
    const [either, diffuse, specular] = [0, 1, 2].map((i) =>
      (shares as unknown as { element(i: number): Vec3 }).element(i),
    );
    const catcher = this.#catchers.get(builder);
    catcher?.addLight(data, either.mul(diffuse));
    if (catcher) return shade(color);

    const { reflectedLight } = lightingContextOf(builder);
    const own = shadeInto(builder, noLight(), () => shade(color.mul(either)));
    reflectedLight.directDiffuse.addAssign(own.directDiffuse.mul(diffuse));
    reflectedLight.directSpecular.addAssign(own.directSpecular.mul(specular));
  }
}
