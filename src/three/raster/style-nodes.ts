// Puts translucency and seasons into three's own shaders, as the shading modules have them for hits.
import {
  diffuseColor,
  diffuseContribution,
  float,
  materialReference,
  metalness,
  mix,
  normalView,
  positionView,
  reflect,
  uniform,
  uv,
  vec2,
  vec3,
} from 'three/tsl';
import { Vector2, Vector4 } from 'three/webgpu';
import type { LightsNode, Node, NodeBuilder } from 'three/webgpu';
import { seasonsCode } from '../../engine/index.js';
import type { DiffuseTransmissionMaterial } from '../materials/diffuse-transmission.js';
import { lightingContextOf, shadeInto, wrapDirectLights, wrapLights } from '../internals/lights-node.js';
import type { DirectLight, DirectLobes } from '../internals/lights-node.js';
import { takesLight } from '../materials/kinds.js';
import { uvChannelOf } from '../materials/uv-sets.js';
import { hasStyle, styleOf } from '../materials/styles.js';
import { wgslLibrary } from './wgsl-library.js';

const seasonFn = wgslLibrary('season', seasonsCode);

type Vec3 = Node<'vec3'>;

export interface StyledColor {
  /** All that the surface scatters diffusely, from both faces. */
  color: Vec3;
  /** For a translucent one, how much of that is light from behind. */
  backShare?: Vec3;
}

const seasonLook = uniform(new Vector4()).onObjectUpdate(({ material }, { value }) => {
  const { tint = [0, 0, 0], kept = 1 } = styleOf(material!).season ?? {};
  return value.set(...tint, kept);
});
const fallen = uniform(0).onObjectUpdate(({ material }) => 1 - (styleOf(material!).season?.leaves ?? 1));
/** The share, and 1 if the light takes the material's own colour. */
const translucency = uniform(new Vector2()).onObjectUpdate(({ material }, { value }) => {
  const { share = 0, color } = styleOf(material!).translucency ?? {};
  return value.set(share, Number(!color));
});
const translucencyColor = uniform(new Vector4()).onObjectUpdate(({ material }, { value }) =>
  value.set(...(styleOf(material!).translucency?.color ?? [1, 1, 1]), 1),
);

const greenness = seasonFn('fn leafGreenness(color: vec3f) -> f32 { return greenness(color); }');
const seasonalColor = seasonFn(
  'fn leafColor(color: vec3f, leafShare: f32, look: vec4f) -> vec3f { return seasonalColor(color, leafShare, look); }',
);
const hasFallen = seasonFn(
  'fn leafHasFallen(fallen: f32, leafShare: f32, uv: vec2f) -> f32 { return f32(hasFallen(fallen, leafShare, uv)); }',
);

const mapOf = (name: string): Node<'vec4'> => materialReference(name, 'texture') as unknown as Node<'vec4'>;

function seasonal({ material, geometry }: NodeBuilder, color: Vec3): Vec3 {
  const leafShare = float(
    hasStyle(material!, 'twigMap') ? mapOf('alphaMap').g.oneMinus() : (greenness(color) as Node<'float'>),
  ).toVar();
  if (hasStyle(material!, 'shedding')) {
    const channel = uvChannelOf(material!);
    const place = geometry?.hasAttribute(`uv${channel || ''}`) ? uv(channel) : vec2(0);
    (hasFallen(fallen, leafShare, place) as Node<'float'>).greaterThan(0).discard();
  }
  return seasonalColor(color, leafShare, seasonLook) as Vec3;
}

/** The fragment's colour with its material's style. It discards a leaf that has fallen. */
export function styledColor(builder: NodeBuilder): StyledColor {
  const material = builder.material as Partial<DiffuseTransmissionMaterial> & NonNullable<NodeBuilder['material']>;
  const color = vec3(hasStyle(material, 'seasons') ? seasonal(builder, diffuseColor.rgb) : diffuseColor.rgb).toVar();
  if (!hasStyle(material, 'translucency')) return { color };
  const share = translucency.x
    .mul(material.diffuseTransmissionMap ? mapOf('diffuseTransmissionMap').a : 1)
    .mul('isMeshStandardMaterial' in material ? metalness.oneMinus() : 1)
    .toVar();
  const through = translucencyColor.rgb
    .mul(material.diffuseTransmissionColorMap ? mapOf('diffuseTransmissionColorMap').rgb : vec3(1))
    .mul(mix(vec3(1), color, translucency.y), share)
    .toVar();
  const scattered = color.mul(share.oneMinus()).add(through).toVar();
  return { color: scattered, backShare: through.div(scattered.max(1e-20)).toVar() };
}

/** The light as it would be if it were on the other side of the surface. */
function mirrored(data: DirectLight): DirectLight {
  const across = (direction: Vec3): Vec3 => reflect(direction, normalView);
  if (data.lightDirection) return { ...data, lightDirection: across(data.lightDirection) };
  return {
    ...data,
    lightPosition: positionView.add(across(data.lightPosition.sub(positionView))),
    // A mirror image turns the other way round, and the order of its corners says which way a rectangle shines.
    halfWidth: across(data.halfWidth).negate(),
    halfHeight: across(data.halfHeight),
  };
}

export const noLight = (): DirectLobes => ({ directDiffuse: vec3(0).toVar(), directSpecular: vec3(0).toVar() });

/** Makes `node` light each material with its style. */
export function withStyles(node: LightsNode): LightsNode {
  const backShares = new WeakMap<NodeBuilder, Vec3>();
  wrapLights(node, (builder, setUp) => {
    const material = builder.material!;
    if (takesLight(material) && (hasStyle(material, 'seasons') || hasStyle(material, 'translucency'))) {
      const { color, backShare } = styledColor(builder);
      diffuseColor.rgb.assign(color);
      if ('isMeshStandardMaterial' in material) diffuseContribution.assign(color.mul(metalness.oneMinus()));
      if (backShare) backShares.set(builder, backShare);
    }
    setUp();
  });
  wrapDirectLights(node, (builder, _, data, shade) => {
    const backShare = backShares.get(builder);
    if (!backShare) return shade(data);
    const total = lightingContextOf(builder).reflectedLight;
    const [front, back] = [data, mirrored(data)].map((light) => shadeInto(builder, noLight(), () => shade(light)));
    total.directDiffuse.addAssign(front.directDiffuse.add(back.directDiffuse.sub(front.directDiffuse).mul(backShare)));
    total.directSpecular.addAssign(front.directSpecular);
  });
  return node;
}
