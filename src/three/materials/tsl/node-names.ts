import type { Material, Node } from 'three/webgpu';
import { FINISH_INPUTS } from '../finish-nodes.js';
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
  ...FINISH_INPUTS.map((input) => `${input}Node` as const),
] as const;

/** A plain material may have been given nodes too. */
export type WithNodes = Material & Partial<Record<(typeof NODE_NAMES)[number], Node<'float'> | null>>;

const hasFinishNodes = (m: WithNodes): boolean =>
  Boolean(
    m.clearcoatNode ??
    m.clearcoatRoughnessNode ??
    m.sheenNode ??
    m.sheenRoughnessNode ??
    m.iridescenceNode ??
    m.iridescenceIORNode ??
    m.iridescenceThicknessNode ??
    m.anisotropyNode ??
    m.specularIntensityNode ??
    m.specularColorNode ??
    m.iorNode ??
    m.thicknessNode ??
    m.attenuationDistanceNode ??
    m.attenuationColorNode ??
    m.dispersionNode,
  );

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
  ) ||
  ('isMeshPhysicalMaterial' in m && hasFinishNodes(m)) ||
  hasLook(m);
