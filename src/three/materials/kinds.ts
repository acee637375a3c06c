import {
  BackSide,
  DoubleSide,
  NormalBlending,
  type Color,
  type Material,
  type Mesh,
  type MeshPhysicalMaterial,
  type MeshPhysicalNodeMaterial,
  type Object3D,
  type Scene,
} from 'three/webgpu';
import { luminance, type Rgb } from '../../engine/index.js';
import type { MaterialSettings } from './settings.js';

/** Any material, with the fields that some have. */
export type AnyMaterial = Material & Partial<Omit<MeshPhysicalMaterial, keyof Material>>;

const LIT_FLAGS = ['isMeshStandardMaterial', 'isMeshLambertMaterial', 'isMeshPhongMaterial', 'isMeshToonMaterial'];

/** Ink is no brighter than this, unless it is unlit. */
const MAX_INK_LUMINANCE = 0.03;

/** What three draws a mesh with: its own material, or its scene's `overrideMaterial`. */
export function drawnMaterialOf(mesh: Mesh): Material | Material[] {
  let root: Object3D = mesh;
  while (root.parent) root = root.parent;
  const { overrideMaterial } = root as Partial<Scene>;
  if (!overrideMaterial) return mesh.material;
  const drawn = (own: Material): Material => (own?.allowOverride ? overrideMaterial : own);
  return Array.isArray(mesh.material) ? mesh.material.map(drawn) : drawn(mesh.material);
}

/** A list of materials may have holes, which three does not draw. */
export function materialsOf(mesh: Mesh): AnyMaterial[] {
  const drawn = drawnMaterialOf(mesh);
  return (Array.isArray(drawn) ? drawn : [drawn]).filter(Boolean);
}

/** Any material, with the nodes that one may have. */
const withNodes = (material: Material): Partial<MeshPhysicalNodeMaterial> => material as object;

/** Whether three shades it with the scene's lights. The node forms of the lit materials carry the same flags. */
export const takesLight = (material: Material): boolean =>
  LIT_FLAGS.some((flag) => flag in material) &&
  withNodes(material).lights !== false &&
  !withNodes(material).fragmentNode;

/** Whether it shows nothing but the shadows that fall on it. */
export const catchesShadows = (material: Material): boolean =>
  'isShadowMaterial' in material || 'isShadowNodeMaterial' in material;

/** Whether three blends it over the shadow of a catcher. Its transmission shows no blended mesh. */
export const mayHideCatcher = (material: Material): boolean => material.transparent && takesLight(material);

/** Whether its shading takes light from behind the surface, without its being a thin sheet. */
export const wrapsLight = (material: Material): boolean =>
  'isMeshToonMaterial' in material || Boolean((material as { thicknessColorNode?: unknown }).thicknessColorNode);

/** Whether three draws it after the opaque ones. */
export const isSeeThrough = (material: AnyMaterial): boolean =>
  material.transparent ||
  (material.transmission ?? 0) > 0 ||
  Boolean(withNodes(material).transmissionNode ?? withNodes(material).backdropNode);

export const hasClearcoat = (material: AnyMaterial): boolean =>
  (material.clearcoat ?? 0) > 0 || Boolean(withNodes(material).clearcoatNode);

export const hasAnisotropy = (material: AnyMaterial): boolean =>
  (material.anisotropy ?? 0) > 0 || Boolean(withNodes(material).anisotropyNode);

/** Whether it is opaque and has a clear coat, which is then lit as a see-through surface over it. */
export const hasCoatLayer = (material: AnyMaterial): boolean =>
  hasClearcoat(material) && takesLight(material) && !isSeeThrough(material);

/** Whether it is glass with a thickness. */
export const hasVolume = (material: AnyMaterial): boolean =>
  ((material.transmission ?? 0) > 0 || Boolean(withNodes(material).transmissionNode)) &&
  ((material.thickness ?? 0) > 0 || Boolean(withNodes(material).thicknessNode));

export const hasLightMap = (material: AnyMaterial): boolean =>
  Boolean(material.lightMap ?? withNodes(material).lightMapNode);

/** Whether it discards some of its fragments. */
export function hasHoles(material: Material): boolean {
  const { maskNode, alphaTestNode } = withNodes(material);
  return material.alphaTest > 0 || material.alphaHash || Boolean(maskNode ?? alphaTestNode);
}

/** Scales a colour, and makes it finite and not negative. */
export function safeRgb(values: ArrayLike<number>, scale = 1): Rgb {
  const channel = (value: number): number => (value * scale > 0 ? Math.min(value * scale, 1e30) : 0);
  return [channel(values[0]), channel(values[1]), channel(values[2])];
}

export const rgbOf = (color: Color | undefined, scale = 1): Rgb =>
  safeRgb(color ? [color.r, color.g, color.b] : [0, 0, 0], scale);

export function glows(material: AnyMaterial): boolean {
  const { emissive, emissiveIntensity = 1 } = material;
  return (
    !takesLight(material) || (emissive ? Math.max(emissive.r, emissive.g, emissive.b) * emissiveIntensity > 0 : false)
  );
}

/** Whether it shows only its own light: it is unlit, or black and glowing. */
export const onlyGlows = (material: AnyMaterial): boolean =>
  !takesLight(material) || (glows(material) && !material.colorNode && material.color?.getHex() === 0);

/**
 * Whether its triangles are no surface that stops light: it is an overlay, a depth mask, a wireframe or a shadow
 * catcher, it shows what is behind it, or only its own shader knows its shape.
 */
export function isImmaterial(material: AnyMaterial): boolean {
  const { vertexNode, backdropNode } = withNodes(material);
  const isOverlay = !material.depthTest || !material.colorWrite || material.wireframe === true;
  return (
    isOverlay || catchesShadows(material) || Boolean(vertexNode ?? backdropNode) || 'isSpriteNodeMaterial' in material
  );
}

/** Whether it hides nothing for now: it is hidden or wholly clear, or its blending is additive or the like. */
export function isAbsent(material: AnyMaterial): boolean {
  if (!material.visible) return true;
  const { opacityNode, fragmentNode, outputNode } = withNodes(material);
  const { traced } = (material.userData.rtgi ?? {}) as MaterialSettings;
  const isClear = (traced?.opacity ?? opacityNode ?? fragmentNode ?? outputNode ?? material.opacity) === 0;
  return material.transparent && (isClear || material.blending !== NormalBlending);
}

/** Whether it is unlit and drawn from behind, as a halo is, or of one dark or unlit colour, as a toon outline is. */
export function isInk(material: AnyMaterial): boolean {
  if (material.side === BackSide && !takesLight(material)) return true;
  if (material.side === DoubleSide || material.map || material.colorNode || !material.color) return false;
  return !takesLight(material) || (luminance(material.color.toArray()) < MAX_INK_LUMINANCE && !glows(material));
}
