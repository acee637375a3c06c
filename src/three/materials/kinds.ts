import {
  DoubleSide,
  type Color,
  type Material,
  type Mesh,
  type MeshPhysicalMaterial,
  type NodeMaterial,
} from 'three/webgpu';
import { luminance, type Rgb } from '../../engine/index.js';

/** Any material, with the fields that some have. */
export type AnyMaterial = Material & Partial<Omit<MeshPhysicalMaterial, keyof Material>>;

const LIT_FLAGS = ['isMeshStandardMaterial', 'isMeshLambertMaterial', 'isMeshPhongMaterial', 'isMeshToonMaterial'];

/** Ink is no brighter than this, unless it is unlit. */
const MAX_INK_LUMINANCE = 0.03;

/** A list of materials may have holes, which three does not draw. */
export const materialsOf = ({ material }: Mesh): AnyMaterial[] =>
  Array.isArray(material) ? material.filter(Boolean) : [material];

/** The node forms of these materials carry the same flags. */
export const takesLight = (material: Material): boolean => LIT_FLAGS.some((flag) => flag in material);

/** Whether three draws it after the opaque ones. */
export const isSeeThrough = (material: AnyMaterial): boolean =>
  material.transparent ||
  (material.transmission ?? 0) > 0 ||
  Boolean((material as { transmissionNode?: unknown }).transmissionNode);

/** Whether it discards some of its fragments. */
export function hasHoles(material: Material): boolean {
  const { maskNode, alphaTestNode } = material as { maskNode?: unknown; alphaTestNode?: unknown };
  return material.alphaTest > 0 || material.alphaHash || Boolean(maskNode ?? alphaTestNode);
}

/** The set of UVs that a triangle carries for its rays. */
export const uvChannelOf = (material: AnyMaterial): number =>
  (material.map ?? material.alphaMap ?? material.emissiveMap)?.channel ?? 0;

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

/** Whether it is an overlay, a depth mask, a shadow catcher, or something whose shape only its own shader knows. */
export function isImmaterial(material: Material): boolean {
  const hasOwnShape = Boolean((material as Partial<NodeMaterial>).vertexNode) || 'isSpriteNodeMaterial' in material;
  return !material.depthTest || !material.colorWrite || 'isShadowMaterial' in material || hasOwnShape;
}

/** Whether it is of one dark or unlit colour, as a toon outline is. */
export function isInk(material: AnyMaterial): boolean {
  if (material.side === DoubleSide || material.map || material.colorNode || !material.color) return false;
  return !takesLight(material) || (luminance(material.color.toArray()) < MAX_INK_LUMINANCE && !glows(material));
}
