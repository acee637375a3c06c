// Turns one of three's materials into what rays see of it.
import { BackSide, DoubleSide, type Color, type Mesh, type Texture } from 'three/webgpu';
import type { BakedLight, MaterialDescription } from '../../engine/index.js';
import type { DirtyCheck } from '../../util/dirty-check.js';
import type { DiffuseTransmissionMaterial } from './diffuse-transmission.js';
import { withNodePatterns, withNodeValues } from './finish-nodes.js';
import { finishOf, glassOf } from './finish.js';
import { isAbsent, rgbOf, safeRgb, takesLight, type AnyMaterial } from './kinds.js';
import type { MaterialProxy } from './material-proxy.js';
import type { MaterialSettings } from './settings.js';
import { placeColorAndAlpha, placementOf, type TextureSources } from './texture-sources.js';
import type { NodeSurface } from './tsl/evaluator.js';

type ShapeNode = 'positionNode' | 'vertexNode' | 'transmissionNode' | 'backdropNode' | 'opacityNode' | 'lights';

const FINISH_MAPS = [
  'clearcoatMap',
  'clearcoatRoughnessMap',
  'clearcoatNormalMap',
  'sheenColorMap',
  'sheenRoughnessMap',
  'iridescenceMap',
  'iridescenceThicknessMap',
  'anisotropyMap',
  'specularColorMap',
  'specularIntensityMap',
] as const;

function addColor(check: DirtyCheck, color: Color | undefined): void {
  if (color) check.addNumber(color.r).addNumber(color.g).addNumber(color.b);
}

function addMap(check: DirtyCheck, map: Texture | null | undefined, textures: TextureSources | undefined): void {
  check.add(map);
  if (map) textures?.addTo(check, map);
}

function addFinish(check: DirtyCheck, material: AnyMaterial, textures: TextureSources | undefined): void {
  check.addNumber(material.thickness).addNumber(material.attenuationDistance).addNumber(material.dispersion);
  check.addNumber(material.clearcoat).addNumber(material.clearcoatRoughness);
  check.addNumber(material.clearcoatNormalScale?.x).addNumber(material.clearcoatNormalScale?.y);
  check.addNumber(material.sheen).addNumber(material.sheenRoughness);
  check.addNumber(material.iridescence).addNumber(material.iridescenceIOR);
  check.addNumber(material.iridescenceThicknessMinimum).addNumber(material.iridescenceThicknessMaximum);
  check.addNumber(material.anisotropy).addNumber(material.anisotropyRotation);
  addColor(check, material.attenuationColor);
  addColor(check, material.sheenColor);
  for (const name of FINISH_MAPS) addMap(check, material[name], textures);
}

/**
 * Adds every property that `describeMaterial` reads. It runs for each material in each frame, so it reads them by
 * name, which is several times quicker than a loop over names. With no `textures`, maps count only by their identity.
 */
export function addProperties(check: DirtyCheck, material: AnyMaterial, textures: TextureSources | undefined): void {
  check.add(material.visible).add(material.transparent).add(material.alphaHash).addNumber(material.blending);
  check.addNumber(material.opacity).addNumber(material.alphaTest).addNumber(material.emissiveIntensity);
  check.addNumber(material.metalness).addNumber(material.roughness).addNumber(material.transmission);
  check.addNumber(material.ior).addNumber(material.specularIntensity);
  addColor(check, material.color);
  addColor(check, material.emissive);
  addColor(check, material.specularColor);
  addMap(check, material.map, textures);
  addMap(check, material.alphaMap, textures);
  addMap(check, material.emissiveMap, textures);
  addMap(check, material.roughnessMap, textures);
  addMap(check, material.metalnessMap, textures);
  addMap(check, material.transmissionMap, textures);
  addMap(check, material.lightMap, textures);
  check.addNumber(material.lightMapIntensity);
  addMap(check, material.normalMap, textures);
  if (material.normalMap)
    check.addNumber(material.normalScale?.x).addNumber(material.normalScale?.y).addNumber(material.normalMapType);
  addMap(check, material.bumpMap, textures);
  if (material.bumpMap) check.addNumber(material.bumpScale);
  if (material.clearcoat !== undefined) addFinish(check, material, textures);
  const translucent = material as Partial<DiffuseTransmissionMaterial>;
  if (translucent.diffuseTransmission === undefined) return;
  check.addNumber(translucent.diffuseTransmission);
  addColor(check, translucent.diffuseTransmissionColor);
  addMap(check, translucent.diffuseTransmissionMap, textures);
  addMap(check, translucent.diffuseTransmissionColorMap, textures);
}

/** Adds the properties that decide whether a mesh is traced, and with which triangles. */
export function addKind(check: DirtyCheck, material: AnyMaterial & Partial<Record<ShapeNode, unknown>>): DirtyCheck {
  check.add(material.depthTest).add(material.colorWrite).add(material.envMap).addNumber(material.side);
  check.add(material.flatShading).add(material.vertexColors).add(material.positionNode).add(material.vertexNode);
  check.add(material.displacementMap).add(material.colorNode).add(material.transmissionNode);
  check.add(material.wireframe).add(material.backdropNode).add(material.opacityNode).add(material.lights);
  return material.displacementMap ? check.add(material.displacementScale).add(material.displacementBias) : check;
}

/** Follows three's physical material. The other materials reflect no surroundings. */
function specularOf(material: AnyMaterial): Pick<MaterialDescription, 'specular' | 'specularGrazing'> {
  if (!('isMeshStandardMaterial' in material)) return { specular: 0, specularGrazing: 0 };
  const { ior = 1.5, specularIntensity = 1, specularColor, metalness = 0 } = material;
  const tint = specularColor ? Math.max(specularColor.r, specularColor.g, specularColor.b) : 1;
  return {
    specular: Math.min(1, ((ior - 1) / (ior + 1)) ** 2 * tint) * specularIntensity,
    specularGrazing: specularIntensity + (1 - specularIntensity) * metalness,
  };
}

/** A value of the user's takes the place of the map too. A cut-out keeps its holes unless its opacity is given. */
function applyTracedValues(description: MaterialDescription, { traced = {} }: MaterialSettings): void {
  const { color, emissive, roughness, metalness, opacity } = traced;
  const tint = description.unlit ? (emissive ?? color) : color;
  const override = (values: Partial<MaterialDescription>): unknown => Object.assign(description, values);
  if (tint) override({ baseColor: safeRgb(tint), ignoresMapColor: true });
  if (emissive) override({ emission: safeRgb(emissive), emissionMap: undefined });
  if (roughness !== undefined) override({ roughness, roughnessMap: undefined });
  if (metalness !== undefined) override({ metalness, metalnessMap: undefined });
  if (opacity !== undefined)
    override({ opacity, blended: opacity < 1, alphaCutoff: 0, alphaMap: undefined, ignoresMapAlpha: true });
}

function lightMapOf(material: AnyMaterial, textures: TextureSources): BakedLight | undefined {
  const { lightMap, lightMapIntensity = 1 } = material;
  const map = textures.of(lightMap);
  const radiance = safeRgb([1, 1, 1], lightMapIntensity / Math.PI);
  return map && { radiance, map, placement: placementOf(lightMap, material) };
}

export function describeMaterial(
  { material, settings, style, skyGain }: Pick<MaterialProxy, 'material' | 'settings' | 'style' | 'skyGain'>,
  mesh: Mesh,
  nodes: NodeSurface | undefined,
  textures: TextureSources,
): MaterialDescription {
  // A hashed alpha with no map has no shape to cut out, and lets its share of the light through.
  const isVeil = material.alphaHash && !(material.map ?? material.alphaMap);
  const { season, translucency } = style;
  const { finishValues, ...fromNodes } = nodes ?? {};
  const finished = finishValues ? withNodeValues(material, finishValues) : material;
  const description: MaterialDescription = {
    ...specularOf(finished),
    baseColor: rgbOf(material.color),
    opacity: material.opacity,
    emission: rgbOf(material.emissive, material.emissiveIntensity),
    metalness: material.metalness ?? 0,
    roughness: material.roughness ?? 1,
    alphaCutoff: material.alphaTest || (material.alphaHash && !isVeil ? 0.5 : 0),
    blended: material.transparent || isVeil,
    transmission: material.transmission ?? 0,
    unlit: !takesLight(material),
    isToon: 'isMeshToonMaterial' in material,
    side: material.side === DoubleSide ? 'both' : material.side === BackSide ? 'back' : 'front',
    colorMap: textures.of(material.map),
    alphaMap: textures.of(material.alphaMap),
    ...placeColorAndAlpha(placementOf(material.map, material), placementOf(material.alphaMap, material)),
    emissionMap: textures.of(material.emissiveMap),
    emissionPlacement: placementOf(material.emissiveMap, material),
    roughnessMap: textures.of(material.roughnessMap),
    metalnessMap: textures.of(material.metalnessMap),
    transmissionMap: textures.of(material.transmissionMap),
    glass: glassOf(finished, mesh),
    finish: withNodePatterns(finishOf(finished, mesh, textures), finishValues ?? {}),
    bakedLight: lightMapOf(material, textures),
    skyGain,
    glowsOnly: settings.emitsLight === false,
    maxEmission: settings.maxEmission,
    season: season && { ...season, twigMap: textures.of(style.twigMap) },
    translucency: translucency && {
      ...translucency,
      shareMap: textures.of(translucency.shareMap),
      colorMap: textures.of(translucency.colorMap),
    },
    ...fromNodes,
  };
  applyTracedValues(description, settings);
  description.placements = {};
  for (const name of ['roughness', 'metalness', 'transmission'] as const) {
    // A node or a traced value may have taken the map's place.
    const map = material[`${name}Map`];
    if (description[`${name}Map`] === textures.of(map)) description.placements[name] = placementOf(map, material);
  }
  return isAbsent(material) ? { ...description, opacity: 0, alphaCutoff: 1 } : description;
}
