import { Vector3, type Box3, type Camera, type Mesh } from 'three/webgpu';
import { materialsOf } from '../geometry/read-geometry.js';
import { isSeeThrough, takesLight } from '../../materials/kinds.js';
import { isShell } from './shell.js';

export function worldBox({ geometry, matrixWorld }: Mesh): Box3 {
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  return geometry.boundingBox!.clone().applyMatrix4(matrixWorld);
}

/** Of many lit meshes, the first of this many stand for all. */
const MAX_COMPARED_MESHES = 256;

/** Unlit shells around the camera and everything lit. */
export function findSkyDomes(unlit: Iterable<Mesh>, traced: ReadonlyMap<Mesh, unknown>, camera: Camera): Mesh[] {
  const eye = new Vector3().setFromMatrixPosition(camera.matrixWorld);
  const center = new Vector3();
  return [...unlit].filter((shell) => {
    if ('isSkyMesh' in shell) return true;
    const box = worldBox(shell);
    if (!box.containsPoint(eye) || materialsOf(shell).some(isSeeThrough) || !isShell(shell.geometry)) return false;
    // A floor may lie right on the bottom of a sky that is flattened there.
    box.expandByScalar(0.01 * box.min.distanceTo(box.max));
    let left = MAX_COMPARED_MESHES;
    for (const mesh of traced.keys()) {
      if (!materialsOf(mesh).some(takesLight)) continue;
      if (!box.containsPoint(worldBox(mesh).getCenter(center))) return false;
      if (--left === 0) break;
    }
    return true;
  });
}
