import type { BatchedMesh, Texture } from 'three/webgpu';

interface BatchInstance {
  active: boolean;
  visible: boolean;
  geometryIndex: number;
}

/** A batch's instances by their ids. The public getters throw on an id that was deleted, and none lists the others. */
export function batchInstancesOf(mesh: BatchedMesh): readonly BatchInstance[] {
  return (mesh as unknown as { _instanceInfo: BatchInstance[] })._instanceInfo;
}

/** A number that rises when an instance's matrix or colour is set. */
export function batchVersionOf(mesh: BatchedMesh): number {
  const own = mesh as unknown as { _matricesTexture: Texture; _colorsTexture: Texture | null };
  return own._matricesTexture.version + 2 ** 26 * (own._colorsTexture?.version ?? 0);
}
