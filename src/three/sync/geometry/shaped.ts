import type { InstancedMesh, Mesh, NodeMaterial } from 'three/webgpu';
import type { Part } from './read-geometry.js';

/** Whether it has instances, and the CPU no matrices for them. */
export const hasNoMatrices = (mesh: Mesh): boolean =>
  'isInstancedMesh' in mesh
    ? 'isStorageInstancedBufferAttribute' in (mesh as InstancedMesh).instanceMatrix
    : 'isInstancedBufferGeometry' in mesh.geometry || mesh.count !== 1;

/** Whether only the GPU knows where a part's vertices are: its material moves them, or a compute pass may. */
export const isShaped = ({ mesh, material }: Part): boolean =>
  Boolean((material as Partial<NodeMaterial>).positionNode ?? material.displacementMap) ||
  'isStorageBufferAttribute' in mesh.geometry.attributes.position ||
  ('isInstancedMesh' in mesh && hasNoMatrices(mesh));
