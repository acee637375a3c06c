// The hooks in three's LightsNode through which our light enters its materials.
import { vec3 } from 'three/tsl';
import type { Light, Lighting, LightsNode, Node, NodeBuilder, VarNode } from 'three/webgpu';
import { override } from './overrides.js';
import { typeOf } from './tsl-nodes.js';

type Vec3 = Node<'vec3'>;
type Variable = VarNode<'vec3', Node>;

export type DirectLobes = Record<'directDiffuse' | 'directSpecular', Variable>;

/** The part of a lighting model's context that we read or replace. */
export interface LightingContext {
  irradiance: Variable;
  radiance: Variable;
  ambientOcclusion: VarNode<'float', Node>;
  reflectedLight: DirectLobes;
  lightingModel: {
    transmission?: boolean;
    totalScatteringDielectric?: Vec3;
    clearcoatRadiance?: Variable | null;
    shadowNode?: VarNode<'float', Node>;
  };
  materialLightings: Node[];
  /** Where the fragment is lit, if not at its own place. */
  positionView?: Vec3;
  /** What a material with transmission shows of the scene behind it. */
  backdrop: Node<'vec4'> | null;
  /** The part of the irradiance that a LightProbeGrid gives. */
  lightProbeIrradiance?: Vec3;
}

/** What three hands to a lighting model for one light: its colour, and its direction or its rectangle. */
export type DirectLight = Record<string, Vec3>;

interface LoopedLight {
  lightNode: { light?: object };
  reflectedLight: DirectLobes;
  lightColor: Vec3;
  lightDirection: Vec3;
}

export const lightingContextOf = (builder: NodeBuilder): LightingContext => builder.context as LightingContext;

/** Has `wrapper` run in place of the code for all of a material's lights. It must call `setUp` once. */
export function wrapLights(node: LightsNode, wrapper: (builder: NodeBuilder, setUp: () => void) => void): void {
  const setupLights = node.setupLights.bind(node);
  node.setupLights = (builder, lightNodes): void => wrapper(builder, () => setupLights(builder, lightNodes));
}

/** Has `wrapper` run in place of the code for each direct light. A light that is shaded in a pool has no `light`. */
export function wrapDirectLights(
  node: LightsNode,
  wrapper: (
    builder: NodeBuilder,
    light: Light | undefined,
    data: DirectLight,
    shade: (data: DirectLight) => void,
  ) => void,
): void {
  for (const name of ['setupDirectLight', 'setupDirectRectAreaLight'] as const) {
    const setup = node[name].bind(node) as (builder: NodeBuilder, lightNode: Node, data: object) => void;
    node[name] = (builder: NodeBuilder, lightNode: Node, data: object): void =>
      wrapper(builder, (lightNode as { light?: Light }).light, data as DirectLight, (other) =>
        setup(builder, lightNode, other),
      );
  }
}

/** Returns what undoes the wrapping that follows. */
export function saveHooks(node: LightsNode): () => void {
  const names = ['setupLights', 'setupDirectLight', 'setupDirectRectAreaLight'];
  return override(node, Object.fromEntries(names.map((name) => [name, Reflect.get(node, name)])));
}

/** Runs `shade` so that the direct light which it reflects is added to `lobes`, and not to the material's totals. */
export function shadeInto(builder: NodeBuilder, lobes: DirectLobes, shade: () => void): DirectLobes {
  const context = lightingContextOf(builder);
  const { reflectedLight } = context;
  context.reflectedLight = { ...reflectedLight, ...lobes };
  shade();
  context.reflectedLight = reflectedLight;
  return lobes;
}

/** Has three add the material's environment ahead of its other light, and returns the irradiance of that alone. */
export function environmentIrradianceOf(builder: NodeBuilder): Vec3 {
  const { materialLightings, irradiance } = lightingContextOf(builder);
  for (const node of materialLightings) if (typeOf(node) === 'EnvironmentNode') node.build(builder);
  return vec3(irradiance).add(0).toVar();
}

/** The share of a ShadowMaterial's light that arrives. */
export const shadowMaskOf = (builder: NodeBuilder): VarNode<'float', Node> =>
  lightingContextOf(builder).lightingModel.shadowNode!;

/** Gives a node shaders of its own, which are lit even in a scene that has no light objects. */
export function alwaysLight(node: LightsNode): void {
  const cacheKey = node.customCacheKey.bind(node);
  node.customCacheKey = (): number => cacheKey() + node.id;
  Object.defineProperty(node, 'hasLights', { value: true });
}

/** Fits the grid of ClusteredLighting's node to the picture, as that class does before each render. */
export function fitClusters(node: LightsNode): void {
  (node as { updateSize?: () => void }).updateSize?.();
}

/**
 * Has DynamicLighting's node shade its lights through `setupDirectLight`, as other nodes do. It keeps its loops over
 * point and spot lights. Directional lights get code of their own, since each may have its own channel of shadows.
 */
export function exposeDynamicLights(node: LightsNode & { getBuiltinLights?(): Light[] }): void {
  if (node.type !== 'DynamicLightsNode') return;
  const setLights = node.setLights.bind(node);
  node.setLights = (lights): LightsNode => {
    setLights(lights.filter((light) => !('isDirectionalLight' in light)));
    node.getBuiltinLights!().push(...lights.filter((light) => 'isDirectionalLight' in light));
    return Object.assign(node, { _lights: lights });
  };
  wrapLights(node, (builder, setUp) => {
    const model = lightingContextOf(builder).lightingModel as unknown as {
      direct(data: LoopedLight, builder: NodeBuilder): void;
    };
    const direct = model.direct.bind(model);
    model.direct = (data): void => {
      const { lightNode, reflectedLight, lightColor, lightDirection } = data;
      if (!lightNode.light || 'isLight' in lightNode.light) return direct(data, builder);
      shadeInto(builder, reflectedLight, () =>
        node.setupDirectLight(builder, { shadowNode: null } as never, { lightColor, lightDirection }),
      );
    };
    setUp();
  });
}

/** Returns a test of whether `lighting` shades a light in one loop with others. */
export function poolTester(lighting: Lighting): (light: Light) => boolean {
  const node = lighting.createNode() as LightsNode & { getBuiltinLights(): Light[] };
  return (light) => node.type !== 'LightsNode' && node.setLights([light]).getBuiltinLights().length === 0;
}
