import { DynamicDrawUsage, Vector2, Vector3 } from 'three/webgpu';
import type { BufferAttribute, BufferGeometry, InterleavedBufferAttribute } from 'three/webgpu';
import type { InputFields } from '../../internals/tsl-nodes.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { getOrCreate } from '../../../util/maps.js';
import { addGeometry } from '../geometry/geometry-check.js';
import { versionOf } from '../geometry/keys.js';

type Attribute = BufferAttribute | InterleavedBufferAttribute;

/** A value of each particle: the same for all, or from an attribute. */
export type Input = readonly number[] | Attribute;

/** A parallelogram of two triangles: its middle and two whole edges, in space and in UVs. */
export interface Quad {
  center: Vector3;
  right: Vector3;
  up: Vector3;
  uv: Vector2;
  uv_from_quad: number[];
}

/** How far the fourth corner may be from a parallelogram's, as a share of the diagonal. */
const QUAD_TOLERANCE = 1e-3;

export const isPerInstance = (attribute: Attribute): boolean =>
  'data' in attribute && 'isInstancedInterleavedBuffer' in attribute.data
    ? true
    : Boolean((attribute as { isInstancedBufferAttribute?: boolean }).isInstancedBufferAttribute);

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

function findQuad({ attributes: { position, uv }, index }: BufferGeometry): Quad | undefined {
  const vertices = [0, 1, 2, 3, 4, 5].map((i) => index?.getX(i) ?? i);
  const points = vertices.map((vertex) => new Vector3().fromBufferAttribute(position, vertex));
  const unshared = (own: number[], other: number[]): number[] =>
    own.filter((i) => !other.some((j) => points[i].equals(points[j])));
  const [first, second] = [unshared([0, 1, 2], [3, 4, 5]), unshared([3, 4, 5], [0, 1, 2])];
  if (first.length !== 1 || second.length !== 1) return undefined;
  const corners = [0, 1, 2].map((step) => (first[0] + step) % 3);
  const [corner, a, b] = corners.map((i) => points[i]);
  const opposite = a.clone().add(b).sub(corner);
  if (!(opposite.distanceTo(points[second[0]]) <= QUAD_TOLERANCE * a.distanceTo(b))) return undefined;
  const [uvCorner, uvA, uvB] = corners.map((i) => new Vector2(uv?.getX(vertices[i]), uv?.getY(vertices[i])));
  return {
    center: a.clone().lerp(b, 0.5),
    right: a.clone().sub(corner),
    up: b.clone().sub(corner),
    uv: uvA.clone().lerp(uvB, 0.5),
    uv_from_quad: [...uvA.sub(uvCorner), ...uvB.sub(uvCorner)],
  };
}

const quads = new WeakMap<BufferGeometry, { check: DirtyCheck; quad?: Quad }>();

/** Returns the geometry's quad, if it is one flat quad: the same object for as long as the geometry stays the same. */
export function quadOf(geometry: BufferGeometry): Quad | undefined {
  const { position } = geometry.attributes;
  if (!position || (geometry.index ?? position).count !== 6) return undefined;
  const known = getOrCreate(quads, geometry, (): { check: DirtyCheck; quad?: Quad } => ({ check: new DirtyCheck() }));
  if (addGeometry(known.check, geometry, false).changed()) known.quad = findQuad(geometry);
  return known.quad;
}
