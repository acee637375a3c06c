import {
  mix,
  positionView,
  renderGroup,
  roughness,
  screenUV,
  smoothstep,
  uniform,
  vec3,
  vec4,
  wgsl,
  wgslFn,
} from 'three/tsl';
import { Lighting, Vector3, Vector4 } from 'three/webgpu';
import type { Camera, Light, LightsNode, Node, NodeBuilder, Scene, Texture, VarNode } from 'three/webgpu';
import { code } from '../../render/compose/texel.gen.js';
import { getOrCreate } from '../../util/maps.js';
import { isSeeThrough, takesLight } from '../materials/kinds.js';
import { byCoat } from './pre-pass.js';
import { shadowMapCoverage } from './shadow-maps.js';
import { SharedTexture } from './shared-texture.js';
import { withStyles } from './style-nodes.js';

type Vec3 = Node<'vec3'>;
type Variable = VarNode<'vec3', Node>;

/** The part of a lighting model's context that is read or replaced here. */
interface LightingContext {
  irradiance: Variable;
  radiance: Variable;
  ambientOcclusion: VarNode<'float', Node>;
  reflectedLight: { directDiffuse: Variable; directSpecular: Variable };
  lightingModel: { clearcoatRadiance?: Variable | null };
}

/** The columns of the light texel, and how far it stands in for three's own light. */
interface FragmentLight {
  diffuse: Vec3;
  specular: Vec3;
  keys: Node<'vec4'>;
  lamps: Node<'vec4'>;
  coverage: Node<'float'>;
}

export interface LayerTextures {
  light: GPUTexture;
  geometry: Texture;
}

export interface LitFrame {
  camera: Camera;
  preExposure: number;
  /** The light has fewer pixels than the picture. */
  isScaled: boolean;
  /** Those with a channel of their own, in its order. */
  keyLights: readonly Light[];
  /** The second channel holds the first light's shadows from past its own map. */
  hasMappedSun: boolean;
  /** Those that cast no traced shadows. */
  unshadowedLights: ReadonlySet<Light>;
  opaque: LayerTextures;
  glass?: LayerTextures;
}

const makeLayer = (): Record<keyof LayerTextures, SharedTexture> => ({
  light: new SharedTexture('uint'),
  geometry: new SharedTexture('uint'),
});

/** three's own light may be NaN, which a blend would keep. */
const replaced = (own: Vec3, ours: Vec3, coverage: Node<'float'>): Vec3 => coverage.greaterThan(0).select(ours, own);

/**
 * The application's lighting with ours put in: three still shades every light with each material's own BRDF, and
 * we shadow those lights and replace all that is indirect. No flag of a light, mesh or material is touched.
 */
export class TracedLighting extends Lighting {
  readonly #base: Lighting;
  readonly #layers = { opaque: makeLayer(), glass: makeLayer() };
  readonly #fragmentLights = new WeakMap<NodeBuilder, FragmentLight>();
  readonly #channels = new WeakMap<Light, Node<'vec4'>>();
  #frame: LitFrame | undefined;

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

  readonly #lookUp = wgslFn(
    `fn tracedLight(light: texture_2d<u32>, geometry: texture_2d<u32>, uv: vec2f, depth: f32, scaled: f32) -> mat4x4f {
      return lightForFragment(light, geometry, uv, depth, scaled > 0.0);
    }`,
    [wgsl(code.join('\n'))],
  );

  constructor(base: Lighting) {
    super();
    this.#base = base;
  }

  /** With none, materials are lit as three alone would light them. */
  show(frame: LitFrame | undefined): void {
    this.#frame = frame;
    for (const name of ['opaque', 'glass'] as const) {
      this.#layers[name].light.show(frame?.[name]?.light);
      this.#layers[name].geometry.show(frame?.[name]?.geometry);
    }
  }

  override createNode(lights: Light[] = []): LightsNode {
    const own = this.#base.createNode(lights);
    // DynamicLighting shades its lights where no shadow can reach them.
    const node = withStyles(own.type === 'DynamicLightsNode' ? super.createNode(lights) : own);
    const setupLights = node.setupLights.bind(node);
    const cacheKey = node.customCacheKey.bind(node);
    node.customCacheKey = (): number => cacheKey() + node.id;
    // A scene that only emitters light has no light objects.
    Object.defineProperty(node, 'hasLights', { value: true });
    node.setupLights = (builder, lightNodes): void => {
      const light = takesLight(builder.material!) ? this.#readLight(builder) : undefined;
      setupLights(builder, lightNodes);
      if (light) this.#replaceIndirect(builder, light);
    };
    for (const name of ['setupDirectLight', 'setupDirectRectAreaLight'] as const) {
      const setup = node[name].bind(node) as (builder: NodeBuilder, lightNode: Node, data: object) => void;
      node[name] = (builder: NodeBuilder, lightNode: Node, data: object): void =>
        this.#shadowed(
          builder,
          (lightNode as { light?: Light }).light,
          (data as { lightColor: Vec3 }).lightColor,
          (lightColor) => setup(builder, lightNode, { ...data, lightColor }),
        );
    }
    return node;
  }

  /** As ClusteredLighting does, whose grid follows the size of the picture. */
  override beginRender(scene: Scene): void {
    super.beginRender(scene);
    (this.getNode(scene) as { updateSize?: () => void }).updateSize?.();
  }

  override dispose(): void {
    super.dispose();
    for (const layer of Object.values(this.#layers)) for (const shared of Object.values(layer)) shared.dispose();
  }

  #readLight(builder: NodeBuilder): FragmentLight {
    const layer = this.#layers[isSeeThrough(builder.material!) ? 'glass' : 'opaque'];
    const found = this.#lookUp(layer.light.node, layer.geometry.node, screenUV, positionView.z.negate(), this.#state.y);
    const texel = (found as Node<'mat4'>).toVar();
    const [diffuse, specular, keys, lamps] = [0, 1, 2, 3].map((i) =>
      (texel as unknown as { element(i: number): Node<'vec4'> }).element(i).toVar(),
    );
    const exposure = this.#state.x;
    const light = {
      diffuse: diffuse.rgb.mul(exposure),
      specular: specular.rgb.mul(exposure),
      keys,
      lamps,
      coverage: diffuse.a.mul(this.#state.z).toVar(),
    };
    this.#fragmentLights.set(builder, light);
    return light;
  }

  /** Light maps, occlusion maps and environment maps all stand for what rays find, so none of them is added. */
  #replaceIndirect({ context, material }: NodeBuilder, { diffuse, specular, coverage }: FragmentLight): void {
    const { irradiance, radiance, ambientOcclusion, lightingModel } = context as LightingContext;
    const underCoat = byCoat(material!, mix(specular, diffuse, smoothstep(0.1, 0.6, roughness)), specular);
    irradiance.assign(replaced(irradiance, diffuse.mul(Math.PI), coverage));
    radiance.assign(replaced(radiance, underCoat, coverage));
    ambientOcclusion.assign(mix(ambientOcclusion, 1, coverage));
    lightingModel.clearcoatRadiance?.assign(replaced(lightingModel.clearcoatRadiance, specular, coverage));
  }

  /** Which visibility is the light's: the first key's, the second's or the lamps', and whether the second's goes with
   * its map. A change needs no new shader. */
  #channelOf(light: Light | undefined): Node<'vec4'> {
    if (!light) return vec4(0, 0, 1, 0);
    return getOrCreate(this.#channels, light, () =>
      uniform(new Vector4())
        .setGroup(renderGroup)
        .onRenderUpdate((_, { value }) => {
          const key = this.#frame?.keyLights.indexOf(light) ?? -1;
          return this.#frame?.unshadowedLights.has(light)
            ? value.setScalar(0)
            : value.set(
                Number(key === 0),
                Number(key === 1),
                Number(key < 0),
                Number(key === 0 && this.#frame!.hasMappedSun),
              );
        }),
    );
  }

  /** Runs `shade` for one light, with its diffuse and specular lobes each under their own visibility. */
  #shadowed(builder: NodeBuilder, light: Light | undefined, color: Vec3, shade: (color: Vec3) => void): void {
    const fragment = this.#fragmentLights.get(builder);
    if (!fragment) return shade(color);
    const { keys, lamps, coverage } = fragment;
    const [chosen, mapped] = [this.#channelOf(light), shadowMapCoverage(light, builder)];
    const channel = mix(chosen.xyz, vec3(0, chosen.w, 0), mapped)
      .mul(coverage)
      .toVar();
    const keyShadow = keys.rgb.oneMinus().mul(channel.x).add(keys.a.oneMinus().mul(channel.y)).oneMinus();
    const diffuse = keyShadow.sub(lamps.rgb.oneMinus().mul(channel.z)).toVar();
    const specular = keyShadow.sub(lamps.a.oneMinus().mul(channel.z)).toVar();
    const either = diffuse.max(specular).max(1e-20).toVar();

    const context = builder.context as LightingContext;
    const { reflectedLight } = context;
    const own = { directDiffuse: vec3(0).toVar(), directSpecular: vec3(0).toVar() };
    context.reflectedLight = { ...reflectedLight, ...own };
    shade(color.mul(either));
    context.reflectedLight = reflectedLight;
    reflectedLight.directDiffuse.addAssign(own.directDiffuse.mul(diffuse.div(either)));
    reflectedLight.directSpecular.addAssign(own.directSpecular.mul(specular.div(either)));
  }
}
