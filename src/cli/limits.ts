import type { BufferGeometry, InstancedMesh, Mesh, Object3D } from 'three/webgpu';
import { TRIANGLE_BYTES } from '../bvh/blas/mesh.js';
import { MAX_INSTANCES } from '../engine/settings.js';
import { MAX_LIGHTS } from '../world/lights/lights.js';

/** What two bindings of WebGPU's default size hold. */
const MAX_TRIANGLES = 2 * Math.floor(2 ** 27 / TRIANGLE_BYTES);

/** Throws if a part of the scene would go untraced, before any work is spent on it. */
export function checkLimits(scene: Object3D): void {
  const geometries = new Set<BufferGeometry>();
  let [triangles, instances, lights] = [0, 0, 0];
  scene.traverseVisible((object) => {
    if ('isLight' in object) lights++;
    if (!('isMesh' in object)) return;
    geometries.add((object as Mesh).geometry);
    instances += 'isInstancedMesh' in object ? (object as InstancedMesh).count : 1;
  });
  for (const { index, attributes } of geometries)
    triangles += Math.floor(((index ?? attributes.position)?.count ?? 0) / 3);
  for (const [count, limit, what] of [
    [triangles, MAX_TRIANGLES, 'unique triangles'],
    [instances, MAX_INSTANCES, 'instances'],
    [lights, MAX_LIGHTS, 'lights'],
  ] as const) {
    if (count > limit) throw new RangeError(`it has ${count} ${what}, and the limit is ${limit}`);
  }
}
