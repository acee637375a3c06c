import { Matrix4, type BufferAttribute, type BufferGeometry, type Mesh, type SkinnedMesh } from 'three/webgpu';
import { BONE, type Pose, type Rig, type VertexVectors } from '../../../engine/index.js';
import type { PartReader } from './part-reader.js';

const matrix = new Matrix4();
/** Each posed mesh has a BLAS of its own, but those whose parts have the same key share a rig. */
const rigs = new WeakMap<BufferGeometry, { key: string; rig: Rig }>();

export const isSkinned = (mesh: Mesh): mesh is SkinnedMesh =>
  'isSkinnedMesh' in mesh &&
  (mesh as SkinnedMesh).skeleton?.bones.length > 0 &&
  'skinIndex' in mesh.geometry.attributes &&
  'skinWeight' in mesh.geometry.attributes;

export const morphTargetsOf = ({ geometry, morphTargetInfluences }: Mesh): BufferAttribute[] =>
  (morphTargetInfluences && (geometry.morphAttributes.position as BufferAttribute[] | undefined)) ?? [];

/** Whether bones or morph targets move its vertices. */
export const isPosed = (mesh: Mesh): boolean => isSkinned(mesh) || morphTargetsOf(mesh).length > 0;

/** An attribute as `size` plain floats for each of `count` vertices, however it is stored. */
export function floatsOf(attribute: BufferAttribute, size: number, count = attribute.count): Float32Array {
  const floats = new Float32Array(size * count);
  const { array, itemSize } = attribute;
  if (array instanceof Float32Array && itemSize === size && !('data' in attribute)) {
    floats.set(array.subarray(0, floats.length));
    return floats;
  }
  for (let i = 0; i < Math.min(count, attribute.count); i++) {
    for (let k = 0; k < Math.min(size, itemSize); k++) floats[size * i + k] = attribute.getComponent(i, k);
  }
  return floats;
}

/** Reads what moves a mesh's vertices, pausing after each attribute. The attributes are those of this moment. */
export function readRig(mesh: Mesh, key: string, readers: readonly PartReader[]): Generator<void, Rig> {
  const { geometry } = mesh;
  const { morphAttributes, morphTargetsRelative } = geometry;
  const { position, normal, skinIndex, skinWeight } = geometry.attributes as Record<string, BufferAttribute>;
  const normalTargets = (morphAttributes.normal ?? []) as BufferAttribute[];
  const [positionTargets, hasSkin, { count }] = [morphTargetsOf(mesh), isSkinned(mesh), position];
  const stepsOf = (target: BufferAttribute, rest: Float32Array): Float32Array =>
    morphTargetsRelative ? floatsOf(target, 3, count) : floatsOf(target, 3, count).map((value, i) => value - rest[i]);
  return (function* () {
    if (rigs.get(geometry)?.key === key) return rigs.get(geometry)!.rig;
    const corners = new Uint32Array(3 * readers.reduce((sum, { triangleCount }) => sum + triangleCount, 0));
    let next = 0;
    for (const reader of readers)
      for (let i = 0; i < 3 * reader.triangleCount; i++) corners[next++] = Math.min(count - 1, reader.vertex(0, i));
    const positions = floatsOf(position, 3);
    yield;
    const normals = normal && floatsOf(normal, 3, count);
    yield;
    const joints = hasSkin && new Uint16Array(floatsOf(skinIndex, 4, count));
    yield;
    const skin = joints ? { joints, weights: floatsOf(skinWeight, 4, count) } : undefined;
    const targets: VertexVectors[] = [];
    for (const [i, target] of positionTargets.entries()) {
      yield;
      const turned = normals && normalTargets[i] && stepsOf(normalTargets[i], normals);
      targets.push({ positions: stepsOf(target, positions), normals: turned });
    }
    const rig = { corners, positions, normals, skin, targets };
    rigs.set(geometry, { key, rig });
    return rig;
  })();
}

/** Reads the bones and the morph weights of one of three's meshes. */
export class PoseReader {
  readonly pose: Pose;
  readonly #mesh: Mesh;

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
    this.pose = {
      bones: new Float32Array(isSkinned(mesh) ? BONE * mesh.skeleton.bones.length : 0),
      influences: new Float32Array(morphTargetsOf(mesh).length),
    };
    this.update();
  }

  /** Reads the pose again, and returns whether it differs. World matrices must be up to date. */
  update(): boolean {
    const { bones, influences } = this.pose;
    const { skeleton, bindMatrix, bindMatrixInverse, morphTargetInfluences } = this.#mesh as SkinnedMesh;
    let hasChanged = false;
    for (let i = 0; i < influences.length; i++) {
      const influence = Math.fround(morphTargetInfluences?.[i] ?? 0) || 0;
      hasChanged ||= influence !== influences[i];
      influences[i] = influence;
    }
    for (let i = 0; i < Math.min(bones.length / BONE, skeleton?.bones.length ?? 0); i++) {
      // This works in 64 bits and in the mesh's own space, so that a character far from the origin keeps its shape.
      matrix.multiplyMatrices(bindMatrixInverse, skeleton.bones[i]?.matrixWorld ?? new Matrix4());
      const { elements } = matrix.multiply(skeleton.boneInverses[i]).multiply(bindMatrix);
      for (let k = 0; k < BONE; k++) {
        const value = Math.fround(elements[4 * (k & 3) + (k >> 2)]) || 0;
        hasChanged ||= value !== bones[i * BONE + k];
        bones[i * BONE + k] = value;
      }
    }
    return hasChanged;
  }
}
