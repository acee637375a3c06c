// Which of a material's nodes decide what rays see.
import {
  bool,
  float,
  materialColor,
  materialEmissive,
  materialMetalness,
  materialOpacity,
  materialAlphaTest,
  materialRoughness,
  output,
  overrideNodes,
  vec3,
  vec4,
} from 'three/tsl';
import type { Node } from 'three/webgpu';
import { FINISH_INPUTS, type FinishInput } from '../finish-nodes.js';
import { hasHoles, takesLight } from '../kinds.js';
import type { Environment } from '../own-sky.js';
import { hasLook } from './looks.js';
import { meanIrradianceOf, withLook } from './mean-looks.js';
import type { WithNodes } from './node-names.js';

export type Channel =
  | 'color'
  | 'opacity'
  | 'emission'
  | 'roughness'
  | 'metalness'
  | 'transmission'
  | 'light'
  | FinishInput;

/** What an unlit material shows in the end is its colour for rays. A lit one's output is made of light too. */
const outputOf = (material: WithNodes): Node | null | undefined =>
  takesLight(material) ? undefined : material.outputNode;

function colorOf(material: WithNodes): Node<'vec4'> {
  const plain = 'color' in material ? materialColor : vec3(0);
  const own = vec4((material.fragmentNode ?? material.colorNode ?? plain) as unknown as Node<'vec4'>);
  const color = hasLook(material) ? vec4(withLook(material, own.rgb), own.a) : own;
  const shown = outputOf(material);
  return shown ? vec4(overrideNodes([[output, color]], shown) as unknown as Node<'vec4'>) : color;
}

/** Whether the opacity is 1 or 0 by a test of the graph's own, and no longer to be held against `alphaTest`. */
export const testsItself = ({ maskNode, alphaTestNode }: WithNodes): boolean => Boolean(maskNode ?? alphaTestNode);

/** This follows three's `setupDiffuseColor`. */
function opacityOf(material: WithNodes): Node<'float'> {
  const alpha = colorOf(material).a.mul(float(material.opacityNode ?? materialOpacity));
  if (!testsItself(material)) return alpha;
  const cutoff = material.alphaTestNode ?? (material.alphaTest > 0 ? materialAlphaTest : float(-1));
  const passes = alpha.greaterThan(cutoff).and(bool((material.maskNode ?? true) as boolean));
  return float(passes).mul(material.transparent ? alpha : 1);
}

/**
 * The node for each channel that the graph has a say in. Colour and opacity share a tile of the atlas, so a graph
 * takes both or neither. `discarding` lists the nodes that discard fragments, which the opacity must run too. `environment` is
 * the material's own, if that is not the sky.
 */
export function channelsOf(
  material: WithNodes,
  discarding: readonly Node[],
  environment: Environment | undefined,
): Partial<Record<Channel, Node>> {
  const hasOpacity = material.transparent || hasHoles(material);
  const setsOpacity = hasOpacity && (material.opacityNode || testsItself(material));
  const setsColor =
    material.fragmentNode ??
    material.colorNode ??
    outputOf(material) ??
    (setsOpacity || hasLook(material) || discarding[0]);
  const withDiscards = (opacity: Node<'float'>): Node<'float'> =>
    discarding.reduce<Node<'float'>>(
      (sum, node) =>
        sum.add(
          vec4(node as Node<'vec4'>)
            .x.clamp()
            .mul(0),
        ),
      opacity,
    );
  const isPhysical = 'isMeshStandardMaterial' in material;
  const channels = {
    color: setsColor && colorOf(material).rgb,
    opacity: setsColor && (hasOpacity || discarding[0]) && withDiscards(hasOpacity ? opacityOf(material) : float(1)),
    emission: material.emissiveNode,
    roughness: isPhysical && material.roughnessNode,
    metalness: isPhysical && material.metalnessNode,
    transmission: isPhysical && material.transmissionNode,
    light: environment ? meanIrradianceOf(material, environment) : material.lightMapNode,
  };
  if (!takesLight(material) && material.emissiveNode) {
    // All that an unlit material shows is its colour.
    channels.color = colorOf(material).rgb.add(vec3(material.emissiveNode));
    channels.emission = undefined;
  }
  const finish = 'isMeshPhysicalMaterial' in material && takesLight(material) ? FINISH_INPUTS : [];
  const finishNodes = finish.map((input) => [input, material[`${input}Node`]] as const);
  return Object.fromEntries([...Object.entries(channels), ...finishNodes].filter(([, node]) => node));
}

/** The whole surface, from the graph and from the plain properties alike. */
export function surfaceNodesOf(
  material: WithNodes,
): Record<'color' | 'emission', Node<'vec3'>> & Record<'roughness' | 'metalness', Node<'float'>> {
  const color = colorOf(material).rgb;
  const emission = vec3(
    material.emissiveNode ?? (('emissive' in material ? materialEmissive : float(0)) as Node<'float'>),
  );
  const isPhysical = 'isMeshStandardMaterial' in material;
  return {
    color: takesLight(material) ? color : vec3(0),
    emission: takesLight(material) ? emission : color.add(emission),
    roughness: isPhysical ? float(material.roughnessNode ?? materialRoughness) : float(1),
    metalness: isPhysical ? float(material.metalnessNode ?? materialMetalness) : float(0),
  };
}
