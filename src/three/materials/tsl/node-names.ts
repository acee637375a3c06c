import type { Material, Node } from 'three/webgpu';
import { hasLook } from './looks.js';

export const NODE_NAMES = [
  'colorNode',
  'opacityNode',
  'maskNode',
  'alphaTestNode',
  'emissiveNode',
  'roughnessNode',
  'metalnessNode',
  'transmissionNode',
  'fragmentNode',
  'outputNode',
  'lightMapNode',
] as const;

/** A plain material may have been given nodes too. */
export type WithNodes = Material & Partial<Record<(typeof NODE_NAMES)[number], Node<'float'> | null>>;

/** Whether it has any of `NODE_NAMES`, or a look. This runs for each material in each frame, so it reads them by name. */
export const hasNodes = (m: WithNodes): boolean =>
  Boolean(
    m.colorNode ??
    m.opacityNode ??
    m.maskNode ??
    m.alphaTestNode ??
    m.emissiveNode ??
    m.roughnessNode ??
    m.metalnessNode ??
    m.transmissionNode ??
    m.fragmentNode ??
    m.outputNode ??
    m.lightMapNode,
  ) || hasLook(m);
