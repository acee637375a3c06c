// three shares a shader among materials whose own properties are alike, and does not look at `userData`. So what our
// shaders do for a material is kept in one more property of it, which becomes a part of three's cache key.
import type { Material } from 'three/webgpu';

type Marked = Material & { rtgiStyle?: string };

export const shaderKeyOf = (material: Marked): string => material.rtgiStyle ?? '';

/** Has three build the material's shaders anew if `key` differs from the last. */
export function setShaderKey(material: Marked, key: string): void {
  if (key !== shaderKeyOf(material)) Object.assign(material, { rtgiStyle: key, needsUpdate: true });
}
