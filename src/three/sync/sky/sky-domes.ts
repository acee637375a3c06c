import { Vector3, type Box3, type Mesh } from 'three/webgpu';
import { isSeeThrough, materialsOf } from '../../materials/kinds.js';
import type { SceneContents } from '../context.js';
import type { MeshProxy } from '../meshes/mesh-proxy.js';
import { isShell } from './shell.js';

export function worldBox({ geometry, matrixWorld }: Mesh): Box3 {
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  return geometry.boundingBox!.clone().applyMatrix4(matrixWorld);
}

/** Only this many of the lit meshes are compared with a shell, and they stand for all. */
const MAX_COMPARED_MESHES = 256;

const center = new Vector3();

/** A sky dome is an unlit shell round the camera and everything lit. */
function isSkyDome({ object: shell, mayBeSky, enclosesCamera }: MeshProxy, lit: Iterable<MeshProxy>): boolean {
  if (!mayBeSky) return false;
  if ('isSkyMesh' in shell) return true;
  if (!enclosesCamera || materialsOf(shell).some(isSeeThrough) || !isShell(shell.geometry)) return false;
  const box = worldBox(shell);
  // A floor may lie right on the bottom of a sky that is flattened there.
  box.expandByScalar(0.01 * box.min.distanceTo(box.max));
  let left = MAX_COMPARED_MESHES;
  for (const { object } of lit) {
    if (!box.containsPoint(worldBox(object).getCenter(center))) return false;
    if (--left === 0) break;
  }
  return true;
}

/** Returns the scene's sky domes, and invalidates each mesh that has become one or has ceased to be one. */
export function findSkyDomes({ enclosures, lit }: SceneContents): Mesh[] {
  const domes: Mesh[] = [];
  for (const proxy of enclosures) {
    const isDome = isSkyDome(proxy, lit);
    if (isDome !== proxy.isSkyDome) proxy.invalidate();
    proxy.isSkyDome = isDome;
    if (isDome) domes.push(proxy.object);
  }
  return domes;
}
