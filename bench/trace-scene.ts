// A three.js scene as the tracer's meshes and instances.
import { InstancedMesh, Matrix4, Mesh, Vector3, type BufferGeometry, type Scene } from 'three/webgpu';
import type { MeshSource } from '../src/bvh/accelerator.js';
import { getOrCreate } from '../src/gpu/maps.js';

export interface SceneMesh {
  source: MeshSource;
  transforms: ArrayLike<number>[];
}

export function visibleMeshes(scene: Scene): Mesh[] {
  const meshes: Mesh[] = [];
  scene.updateMatrixWorld(true);
  scene.traverseVisible((object) => {
    if (object instanceof Mesh) meshes.push(object as Mesh);
  });
  return meshes;
}

function mergedSource(geometries: readonly BufferGeometry[]): MeshSource {
  const counts = geometries.map(({ index, attributes }) => (index ?? attributes.position).count);
  const triangles = counts.reduce((total, count) => total + count) / 3;
  const positions = new Float32Array(9 * triangles);
  const parts = new Uint16Array(triangles);
  const point = new Vector3();
  let vertex = 0;
  geometries.forEach(({ index, attributes }, part) => {
    parts.fill(part, vertex / 3);
    for (let i = 0; i < counts[part]; i++) {
      point.fromBufferAttribute(attributes.position, index ? index.getX(i) : i).toArray(positions, 3 * vertex++);
    }
  });
  return { positions, parts, colors: new Uint32Array(triangles) };
}

function worldMatrices(mesh: Mesh): number[][] {
  if (!(mesh instanceof InstancedMesh)) return [mesh.matrixWorld.elements];
  return Array.from(
    { length: mesh.count },
    (_, i) => mesh.getMatrixAt(i, new Matrix4()).premultiply(mesh.matrixWorld).elements,
  );
}

/** Siblings with one transform become one mesh, which equal groups of siblings share. */
export function sceneMeshes(meshes: readonly Mesh[]): SceneMesh[] {
  const groups = new Map<string, Mesh[]>();
  for (const mesh of meshes) {
    const key = mesh instanceof InstancedMesh ? mesh.uuid : `${mesh.parent?.uuid} ${mesh.matrix.elements.join()}`;
    getOrCreate(groups, key, (): Mesh[] => []).push(mesh);
  }
  const merged = new Map<string, SceneMesh>();
  for (const group of groups.values()) {
    const geometries = group.map(({ geometry }) => geometry);
    const create = (): SceneMesh => ({ source: mergedSource(geometries), transforms: [] });
    const { transforms } = getOrCreate(merged, geometries.map(({ uuid }) => uuid).join(), create);
    for (const matrix of worldMatrices(group[0])) transforms.push(matrix);
  }
  return [...merged.values()];
}
