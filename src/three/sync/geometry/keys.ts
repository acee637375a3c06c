// Tells whether two meshes have the same triangles.
import type { BufferAttribute, InterleavedBufferAttribute } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { attributesOf } from './part-reader.js';
import { isSkinned, morphTargetsOf } from './pose-reader.js';
import type { Part } from './read-geometry.js';

export type Attribute = BufferAttribute | InterleavedBufferAttribute | null | undefined;

const ids = new WeakMap<object, number>();
let lastId = 0;

export const idOf = (object: object | null | undefined): number =>
  object ? getOrCreate(ids, object, () => ++lastId) : 0;

export const versionOf = (attribute: Attribute): number =>
  attribute ? ('data' in attribute ? attribute.data : attribute).version : 0;

/** A string that is the same for parts whose triangles at rest are. */
export function keyOf(parts: readonly Part[]): string {
  const values: number[] = [];
  for (const part of parts) {
    const { mesh, start, triangleCount, positions } = part;
    const { attributes, morphAttributes, morphTargetsRelative } = mesh.geometry;
    const read: Attribute[] = Object.values(attributesOf(part));
    if (isSkinned(mesh)) read.push(attributes.skinIndex, attributes.skinWeight);
    morphTargetsOf(mesh).forEach((target, i) => read.push(target, morphAttributes.normal?.[i]));
    const boneCount = isSkinned(mesh) ? mesh.skeleton.bones.length : 0;
    values.push(start, triangleCount, idOf(positions), boneCount, Number(morphTargetsRelative), read.length);
    for (const attribute of read) values.push(idOf(attribute), versionOf(attribute));
  }
  return values.join();
}
