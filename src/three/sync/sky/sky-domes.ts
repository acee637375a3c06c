// The sky is what surrounds the camera and all that is lit: one shell, or some sheets together. One that reflects light
// must also stand far from everything, since a room does not.
import { Box3, Vector3, type Camera, type Mesh, type PerspectiveCamera } from 'three/webgpu';
import { glows, materialsOf, onlyGlows } from '../../materials/kinds.js';
import type { SyncContext } from '../context.js';
import type { MeshProxy } from '../meshes/mesh-proxy.js';
import { opennessOf } from './shell.js';

/** A shell is less open than this, and a sheet more. A shell is closed under the second. */
const SHEET_OPENNESS = 0.7;
const CLOSED_OPENNESS = 0.3;
/** A sheet of the sky is at least this share of the whole sky's diagonal from the camera, as the ground is not. */
const MIN_SHEET_DISTANCE = 0.1;
/** The sheets of a sky cover at least this share of their box. */
const MIN_SHEET_COVERAGE = 0.5;
/** A sky that reflects light is at least this many of the camera's near planes across, and this share as high. */
const MIN_LIT_NEAR_PLANES = 300;
const MIN_LIT_HEIGHT = 0.4;
/** The ground may reach out to such a sky. It is no higher than this share of its diagonal. */
const MAX_GROUND_HEIGHT = 0.1;
/** Only this many of the lit meshes are compared with a sky, and they stand for all. */
const MAX_COMPARED_MESHES = 256;

const point = new Vector3();

export function worldBox({ geometry, matrixWorld }: Mesh): Box3 {
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  return geometry.boundingBox!.clone().applyMatrix4(matrixWorld);
}

export const boxOfAll = (meshes: readonly Mesh[]): Box3 =>
  meshes.reduce((box, mesh) => box.union(worldBox(mesh)), new Box3());

const diagonalOf = ({ min, max }: Box3): number => min.distanceTo(max);

/** The areas of a box's three faces. */
function facesOf(box: Box3): number[] {
  const { x, y, z } = box.getSize(point);
  return [x * y, y * z, z * x];
}

const reflectsLight = (mesh: Mesh): boolean => !materialsOf(mesh).every(onlyGlows);

/** A first test, which spares most meshes the others. */
export function mayBeSky(mesh: Mesh, camera: Camera): boolean {
  if ('isInstancedMesh' in mesh || 'isTerrain' in mesh) return false;
  if (!reflectsLight(mesh)) return true;
  if (!mesh.geometry.boundingSphere) mesh.geometry.computeBoundingSphere();
  const size = 2 * mesh.geometry.boundingSphere!.radius * mesh.matrixWorld.getMaxScaleOnAxis();
  return size > MIN_LIT_NEAR_PLANES * (camera as PerspectiveCamera).near;
}

/** Whether some meshes, whose box is `box`, surround all the other lit ones as a sky does. */
function surrounds(sky: readonly MeshProxy[], box: Box3, isClosed: boolean, lit: Iterable<MeshProxy>): boolean {
  const size = box.getSize(new Vector3());
  // A floor may lie right on the bottom of a sky that is flattened or open there.
  const whole = box.clone().expandByScalar(0.01 * size.length());
  const middle = box.clone().expandByVector(size.clone().multiplyScalar(-0.25));
  if (!isClosed) middle.min.y = whole.min.y;
  let [count, inMiddle, outside] = [0, 0, 0];
  for (const proxy of lit) {
    if (sky.includes(proxy)) continue;
    const other = worldBox(proxy.object);
    if (!whole.containsPoint(other.getCenter(point))) return false;
    if (middle.containsBox(other)) inMiddle++;
    else if (other.max.y - other.min.y > MAX_GROUND_HEIGHT * diagonalOf(other)) outside++;
    if (++count === MAX_COMPARED_MESHES) break;
  }
  if (!sky.some(({ object }) => reflectsLight(object))) return true;
  return inMiddle > 3 * outside && size.y > MIN_LIT_HEIGHT * Math.max(size.x, size.z);
}

/** Those of `sheets` that are a sky together. */
function skyOfSheets(sheets: readonly MeshProxy[], { eye, contents }: SyncContext): MeshProxy[] {
  const reach = MIN_SHEET_DISTANCE * diagonalOf(boxOfAll(sheets.map(({ object }) => object)));
  const far = sheets.filter(({ box }) => box!.distanceToPoint(eye) > reach);
  const box = boxOfAll(far.map(({ object }) => object));
  const covered = far.reduce((sum, sheet) => sum + Math.max(...facesOf(sheet.box!)), 0);
  const coverage = covered / (2 * facesOf(box).reduce((sum, area) => sum + area));
  return box.containsPoint(eye) && coverage > MIN_SHEET_COVERAGE && surrounds(far, box, coverage > 0.9, contents.lit)
    ? far
    : [];
}

/** Returns the scene's sky meshes, and invalidates each mesh that has become one or has ceased to be one. */
export function findSkyDomes(context: SyncContext): Mesh[] {
  const { enclosures, lit } = context.contents;
  const [sky, sheets] = [new Set<MeshProxy>(), [] as MeshProxy[]];
  for (const proxy of enclosures) {
    const { object: mesh, box } = proxy;
    if (!proxy.mayBeSky) continue;
    if ('isSkyMesh' in mesh) sky.add(proxy);
    else if (box!.distanceToPoint(context.eye) > diagonalOf(box!)) continue;
    else if (opennessOf(mesh.geometry) >= SHEET_OPENNESS) {
      if (materialsOf(mesh).every(glows)) sheets.push(proxy);
    } else if (proxy.enclosesCamera && surrounds([proxy], box!, opennessOf(mesh.geometry) < CLOSED_OPENNESS, lit)) {
      sky.add(proxy);
    }
  }
  if (sheets.length > 0) for (const sheet of skyOfSheets(sheets, context)) sky.add(sheet);
  for (const proxy of enclosures) {
    if (sky.has(proxy) !== proxy.isSkyDome) proxy.invalidate();
    proxy.isSkyDome = sky.has(proxy);
  }
  return Array.from(sky, ({ object }) => object);
}
