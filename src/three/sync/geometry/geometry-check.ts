// Tells whether a geometry has been edited.
import type { BufferGeometry, InstancedBufferGeometry, Mesh, Skeleton } from 'three/webgpu';
import { idOf, versionOf, type Attribute } from './keys.js';

/** One step of a hash. Any other `value` gives another result. */
function mix(hash: number, value: number): number {
  const product = Math.imul(hash ^ (value < Infinity ? value : -1), 0x9e3779b1);
  return product ^ (product >>> 15);
}

const mixAttribute = (hash: number, attribute: Attribute, revisionOf: typeof versionOf): number =>
  attribute ? mix(mix(hash, 'id' in attribute ? attribute.id : ~idOf(attribute)), revisionOf(attribute)) : hash;

/** A hash of which geometry it is, of its draw range, and of each attribute with the number that `revisionOf` gives it. */
export function geometryStampOf(geometry: BufferGeometry, revisionOf = versionOf): number {
  const { id, attributes, morphAttributes, index, drawRange } = geometry;
  const { instanceCount = 0 } = geometry as Partial<InstancedBufferGeometry>;
  let hash = mix(mix(mix(mix(0, id), drawRange.start), drawRange.count), instanceCount);
  hash = mixAttribute(hash, index, revisionOf);
  for (const name in attributes) hash = mixAttribute(hash, attributes[name], revisionOf);
  if (!morphAttributes.position) return hash;
  for (const target of morphAttributes.position.concat(morphAttributes.normal ?? []))
    hash = mixAttribute(hash, target, revisionOf);
  return hash;
}

/** That of its geometry, and of how many bones and morph targets move that. */
export const meshStampOf = ({ geometry, skeleton, morphTargetInfluences }: Mesh & { skeleton?: Skeleton }): number =>
  mix(mix(geometryStampOf(geometry), skeleton?.bones.length ?? -1), morphTargetInfluences?.length ?? -1);
