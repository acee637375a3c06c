import { DynamicDrawUsage } from 'three/webgpu';
import type { BufferAttribute, BufferGeometry, InterleavedBufferAttribute } from 'three/webgpu';
import type { InputFields } from '../../internals/tsl-nodes.js';
import type { DirtyCheck } from '../../../util/dirty-check.js';
import { versionOf } from '../geometry/keys.js';

type Attribute = BufferAttribute | InterleavedBufferAttribute;

/** A value of each particle: the same for all, or from an attribute. */
export type Input = readonly number[] | Attribute;

export const isPerInstance = (attribute: Attribute): boolean =>
  ('data' in attribute && 'isInstancedInterleavedBuffer' in attribute.data) ||
  Boolean((attribute as { isInstancedBufferAttribute?: boolean }).isInstancedBufferAttribute);

/** A compute shader may have written it, and then its array says nothing. */
export const livesOnGpu = (attribute: Attribute): boolean =>
  'isStorageBufferAttribute' in attribute || 'isStorageInstancedBufferAttribute' in attribute;

function constantOf(value: unknown): Input | undefined {
  if (typeof value === 'number') return [value];
  return (value as { toArray?: () => number[] } | null)?.toArray?.();
}

/**
 * What a material's node gives each particle, or `fallback` if there is no node. Nothing if only a shader can tell:
 * constants, uniforms and plain attributes can be read.
 */
export function inputOf(
  given: unknown,
  fallback: Input,
  geometry: BufferGeometry,
  perVertex: boolean,
): Input | undefined {
  if (given === null || given === undefined) return fallback;
  const node = given as InputFields;
  if (node.isVarNode) return inputOf(node.node, fallback, geometry, perVertex);
  if (node.isConstNode || (node.isUniformNode && !node.isTextureNode && !node.isBufferNode))
    return constantOf(node.value);
  // A node that was given a bare array has its attribute once three has drawn it.
  const attribute = node.type === 'AttributeNode' ? geometry.getAttribute(node.getAttributeName!()) : node.attribute;
  if (!attribute || livesOnGpu(attribute)) return undefined;
  return isPerInstance(attribute) !== perVertex ? attribute : undefined;
}

const sizeOf = (input: Input): number => ('itemSize' in input ? input.itemSize : input.length);

export const countOf = (input: Input): number => ('itemSize' in input ? input.count : Infinity);

/** One number fills a whole vector, as in a shader. Other components that the input lacks are `missing`. */
export function read(input: Input, index: number, component: number, missing = 0): number {
  const size = sizeOf(input);
  if (size > 1 && component >= size) return missing;
  const at = size > 1 ? component : 0;
  return 'itemSize' in input ? input.getComponent(index, at) : input[at];
}

/** Adds an input to a dirty check. Returns true if it may have changed all the same: three uploads a dynamic attribute in every frame. */
export function addInput(check: DirtyCheck, input: Input): boolean {
  if ('itemSize' in input) check.add(input).add(versionOf(input));
  else check.addAll(input);
  return 'itemSize' in input && ('data' in input ? input.data : input).usage === DynamicDrawUsage;
}
