// What each fragment of the pre-pass writes.
import {
  alphaT,
  anisotropyT,
  cameraViewMatrix,
  clearcoat,
  clearcoatNormalView,
  clearcoatRoughness,
  diffuseColor,
  emissive,
  float,
  Fn,
  materialLightMap,
  metalness,
  mrt,
  negateOnBackSide,
  normalFlat,
  normalView,
  normalViewGeometry,
  reflectVector,
  roughness,
  specularColor,
  specularF90,
  vec3,
  vec4,
  velocityViewZ,
} from 'three/tsl';
import type { Material, Mesh, MRTNode, Node, NodeBuilder, NodeMaterial, Object3D } from 'three/webgpu';
import {
  SURFACE_BAKED,
  SURFACE_CATCHER,
  SURFACE_CHARACTER,
  SURFACE_GLOWS_ONLY,
  SURFACE_OWN_SKY,
  SURFACE_UNLIT,
  SURFACE_VEGETATION,
  SURFACE_WRAPPED,
  stretchCode,
  surfaceCode,
} from '../../engine/index.js';
import { withinVertexBuffers } from '../internals/shader-limits.js';
import { screenVelocity } from '../internals/velocity.js';
import {
  catchesShadows,
  hasClearcoat,
  hasCoatLayer,
  isSeeThrough,
  hasHoles,
  hasLightMap,
  takesLight,
  wrapsLight,
  type AnyMaterial,
} from '../materials/kinds.js';
import { environmentOf } from '../materials/own-sky.js';
import { hasStyle } from '../materials/styles.js';
import { withEnvironment } from '../materials/tsl/looks.js';
import { isPosed } from '../sync/geometry/pose-reader.js';
import { styledColor } from './style-nodes.js';
import { wgslLibrary } from './wgsl-library.js';

const surfaceFn = wgslLibrary('surface', surfaceCode);
const stretchFn = wgslLibrary('stretch', stretchCode);

/** What the outputs take from the frame and from the object that is being drawn. */
export interface OutputInputs {
  objectFlags: Node<'float'>;
  tolerance: Node<'float'>;
  /** 0 for a material whose environment is not the scene's. */
  skyGain: Node<'float'>;
  /** The fragment's depth from the engine's camera. */
  depth: Node<'float'>;
  /** For the see-through layer: whether the opaque one has a shadow catcher in this pixel already. */
  hasCatcher: Node<'bool'> | undefined;
  preExposure: Node<'float'>;
}

/** A fainter fragment is left out, so that what lies behind it gets the light. */
const MIN_GLASS_OPACITY = 0.02;

/** A thinner coat is not worth rays. */
const MIN_CLEARCOAT = 0.05;

/** `coated` where a clear coat lies on a see-through fragment, and `bare` where it has none, or its map leaves it out. */
export const byCoat = (material: AnyMaterial, coated: Node<'vec3'>, bare: Node<'vec3'>): Node<'vec3'> =>
  hasClearcoat(material) && isSeeThrough(material) ? clearcoat.greaterThan(MIN_CLEARCOAT).select(coated, bare) : bare;

const isAnisotropic = (material: AnyMaterial): boolean => (material.anisotropy ?? 0) > 0 && !isSeeThrough(material);

/** How many times wider an anisotropic lobe is along its tangent than the round lobe of the same area. */
const lobeStretch = (): Node<'float'> => alphaT.sqrt().div(roughness);

const toWorld = (direction: Node<'vec3'>): Node<'vec3'> => vec4(direction, 0).mul(cameraViewMatrix).xyz.normalize();

/** Roughness, and the non-metal reflectance head on and at a grazing angle. A see-through material has one layer of
 * rays, which its coat gets. */
function finishOf(material: AnyMaterial): Node<'vec3'> {
  if (!('isMeshStandardMaterial' in material)) return vec3(1, 0, 0);
  const specular = specularColor.r.max(specularColor.g).max(specularColor.b);
  const roundRoughness = isAnisotropic(material) ? roughness.mul(lobeStretch().sqrt()) : roughness;
  return byCoat(material, vec3(clearcoatRoughness, specular.max(0.04), 1), vec3(roundRoughness, specular, specularF90));
}

function kindOf(material: Material, object: Object3D | null): number {
  if (catchesShadows(material)) return SURFACE_CATCHER;
  if (!takesLight(material)) return SURFACE_UNLIT;
  if (hasLightMap(material)) return SURFACE_BAKED;
  if (wrapsLight(material)) return SURFACE_WRAPPED;
  if (isPosed(object as Mesh)) return SURFACE_CHARACTER;
  return hasHoles(material) ? SURFACE_VEGETATION : 0;
}

function flagsOf(material: Material, object: Object3D | null, skyGain: Node<'float'>): Node<'float'> {
  const kind = float(kindOf(material, object));
  const isOwn = takesLight(material) && environmentOf(material);
  return (isOwn ? skyGain.equal(0).select(float(SURFACE_OWN_SKY), kind) : kind).add(
    hasStyle(material, 'glowsOnly') ? SURFACE_GLOWS_ONLY : 0,
  );
}

/** The radiance of a white surface under the material's light map. */
export const lightMapRadianceOf = (material: Material): Node<'vec3'> =>
  vec3(((material as Partial<NodeMaterial>).lightMapNode ?? materialLightMap) as Node<'vec3'>).div(Math.PI);

/** What an unlit material shows. The pre-pass runs no lighting, which is where three brings in its maps. */
function unlitColorOf(material: Material & { outputNode?: Node | null; emissiveNode?: Node | null }): Node<'vec3'> {
  if (material.outputNode) return vec4(material.outputNode as Node<'vec4'>).rgb;
  const lit = hasLightMap(material) ? diffuseColor.rgb.mul(lightMapRadianceOf(material)) : diffuseColor.rgb;
  return withEnvironment(material, lit, reflectVector).add(material.emissiveNode ? emissive : 0);
}

export function makeOutputs({
  objectFlags,
  tolerance,
  skyGain,
  depth,
  hasCatcher,
  preExposure,
}: OutputInputs): MRTNode {
  const geometryTexel = surfaceFn(
    `fn geometryTexel(depth: f32, normal: vec3f, smoothNormal: vec3f, faceNormal: vec3f, finish: vec4f) -> vec4u {
      return packGeometry(depth, normal, smoothNormal, faceNormal, finish);
    }`,
  );
  const translucentTexel = surfaceFn(
    'fn translucentTexel(geometry: vec4u, share: vec3f) -> vec4u { return translucentGeometry(geometry, share); }',
  );
  const colorTexel = surfaceFn(
    'fn colorTexel(color: vec3f, metal: f32, emission: vec3f) -> vec2u { return packColors(color, metal, emission); }',
  );
  const isCoat = (material: Material): boolean => hasCatcher !== undefined && hasCoatLayer(material);
  const geometry = Fn((builder: NodeBuilder) => {
    const material: AnyMaterial = builder.material!;
    const isFlat = !takesLight(material) || material.flatShading || !builder.geometry?.hasAttribute('normal');
    if (material.transparent) diffuseColor.a.lessThan(MIN_GLASS_OPACITY).discard();
    if (catchesShadows(material)) hasCatcher?.discard();
    if (isCoat(material)) clearcoat.lessThan(MIN_CLEARCOAT).discard();
    const normal = isCoat(material) ? clearcoatNormalView : normalView;
    const finish = isCoat(material) ? vec3(clearcoatRoughness, 0.04, 1) : finishOf(material);
    const texel = geometryTexel(
      depth,
      toWorld(takesLight(material) ? normal : normalFlat),
      toWorld(isFlat ? normalFlat : negateOnBackSide(normalViewGeometry)),
      // A wireframe's lines have no plane to take a normal from.
      toWorld(material.wireframe && !isFlat ? negateOnBackSide(normalViewGeometry) : normalFlat),
      vec4(finish, objectFlags.add(flagsOf(material, builder.object, skyGain))),
    );
    return hasStyle(material, 'translucency') && !isCoat(material)
      ? translucentTexel(texel, styledColor(builder).backShare!)
      : texel;
  });
  const color = Fn((builder: NodeBuilder) => {
    const material = builder.material!;
    if (catchesShadows(material) || isCoat(material)) return colorTexel(vec3(0), float(0), vec3(0));
    if (!takesLight(material)) return colorTexel(vec3(0), float(0), unlitColorOf(material).mul(preExposure));
    const albedo = withEnvironment(material, styledColor(builder).color, reflectVector);
    const metal = 'isMeshStandardMaterial' in material ? metalness : float(0);
    const baked = hasLightMap(material) ? albedo.mul(metal.oneMinus(), lightMapRadianceOf(material)) : 0;
    return colorTexel(albedo, metal, emissive.add(baked).mul(preExposure));
  });
  // A loose surface has its tolerance where any other has its opacity, which decals need, or its stretch.
  const lift = tolerance.div(depth.abs()).min(1000);
  const stretchValue = stretchFn(
    'fn stretchValue(normal: vec3f, tangent: vec3f, stretch: f32) -> f32 { return packStretch(normal, tangent, stretch); }',
  );
  const opacityOrStretch = Fn(({ material }: NodeBuilder) => {
    if (isCoat(material!)) return float(0);
    if (!isAnisotropic(material!)) return diffuseColor.a;
    return stretchValue(toWorld(normalView), toWorld(anisotropyT), lobeStretch()) as Node<'float'>;
  });
  return mrt({
    velocity: vec4(
      withinVertexBuffers(screenVelocity()),
      withinVertexBuffers(velocityViewZ),
      tolerance.greaterThan(0).select(lift, opacityOrStretch()),
    ),
    geometry: geometry(),
    color: color(),
  });
}
