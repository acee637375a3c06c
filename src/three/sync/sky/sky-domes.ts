// The sky is what surrounds most of what is lit: one shell, or several pieces together, and the unlit
// things high in it. One that reflects light must also be a dome or stand far from everything, since a room does neither.
import { BackSide, Box3, Vector3 } from 'three/webgpu';
import type { Camera, DirectionalLight, Light, Mesh, PerspectiveCamera } from 'three/webgpu';
import { glows, materialsOf, onlyGlows } from '../../materials/kinds.js';
import type { SyncContext } from '../context.js';
import type { MeshProxy } from '../meshes/mesh-proxy.js';
import { shellOf } from './shell.js';

/** A shell is less open than this, and a sheet more. */
const SHEET_OPENNESS = 0.7;
/** Half a sphere is more open than this, and the walls and ceiling of a room are less. */
const CLOSED_OPENNESS = 0.4;
/** A part of the sky is at least this share of the whole sky's diagonal away, as the ground is not. */
const MIN_DISTANCE = 0.1;
/** A piece of a sky spans at least this share of it along two axes, and the pieces cover this share of its box. */
const MIN_PIECE_SPAN = 0.2;
const MIN_COVERAGE = 0.5;
/** A piece that spans this share along all three is curved, so its box may hold the camera. */
const MIN_CURVED_SPAN = 0.4;
/** A sky that reflects light is at least this many of the camera's near planes across, and this share as high. */
const MIN_LIT_NEAR_PLANES = 300;
const MIN_LIT_HEIGHT = 0.4;
/** The ground may reach out to such a sky. It is no higher than this share of its diagonal. */
const MAX_GROUND_HEIGHT = 0.1;
/** Most of the lit meshes are this many times as many as the rest. */
const MAJORITY = 3;
/** Only about this many of the lit meshes are compared with a sky, and they stand for all. */
const MAX_COMPARED_MESHES = 256;
/** A mesh that stands for a sun is no wider than this share of its distance from that light's target. */
const MAX_SUN_WIDTH = 0.6;

const point = new Vector3();

export const boxOfAll = (meshes: readonly MeshProxy[]): Box3 =>
  meshes.reduce((all, { box }) => all.union(box), new Box3());

const diagonalOf = ({ min, max }: Box3): number => min.distanceTo(max);

/** Half of a box's surface. */
function areaOf(box: Box3): number {
  const { x, y, z } = box.getSize(point);
  return x * y + y * z + z * x;
}

const isTall = (box: Box3): boolean => box.getSize(point).y > MIN_LIT_HEIGHT * Math.max(point.x, point.z);

const reflectsLight = (mesh: Mesh): boolean => !materialsOf(mesh).every(onlyGlows);

/** A first test, which spares most meshes the others. */
export function mayBeSky({ object: mesh, isRound }: MeshProxy, camera: Camera): boolean {
  if ('isInstancedMesh' in mesh || 'isTerrain' in mesh) return false;
  if (!reflectsLight(mesh) || isRound) return true;
  if (!mesh.geometry.boundingSphere) mesh.geometry.computeBoundingSphere();
  const size = 2 * mesh.geometry.boundingSphere!.radius * mesh.matrixWorld.getMaxScaleOnAxis();
  return size > MIN_LIT_NEAR_PLANES * (camera as PerspectiveCamera).near;
}

/** The boxes of the lit meshes that are not in `sky`. */
function* litBoxes(sky: readonly MeshProxy[], { contents: { lit } }: SyncContext): Generator<Box3> {
  const stride = Math.ceil(lit.size / MAX_COMPARED_MESHES);
  let index = 0;
  for (const proxy of lit) if (index++ % stride === 0 && !sky.includes(proxy)) yield proxy.box;
}

/** Whether some meshes, whose box is `box`, surround the other lit ones as a sky does. */
function surrounds(sky: readonly MeshProxy[], box: Box3, isClosed: boolean, context: SyncContext): boolean {
  const size = box.getSize(new Vector3());
  // A floor may lie right on the bottom of a sky that is flattened or open there.
  const whole = box.clone().expandByScalar(0.01 * size.length());
  const middle = box.clone().expandByVector(size.clone().multiplyScalar(-0.25));
  if (!isClosed) middle.min.y = whole.min.y;
  let [within, beyond, inMiddle, offMiddle] = [0, 0, 0, 0];
  for (const other of litBoxes(sky, context)) {
    if (whole.containsPoint(other.getCenter(point))) within++;
    else beyond++;
    if (middle.containsBox(other)) inMiddle++;
    else if (other.max.y - other.min.y > MAX_GROUND_HEIGHT * diagonalOf(other)) offMiddle++;
  }
  if (within < MAJORITY * beyond) return false;
  const standsFar = inMiddle > MAJORITY * offMiddle;
  // Seen from outside, a shell that fits closely is an outline or a planet's air.
  const isAround = standsFar || box.containsPoint(context.eye);
  if (!sky.some(({ object }) => reflectsLight(object))) return isAround;
  // A shell that is lit only from within is a room, at any size.
  const { suns, contents, materials } = context;
  const hasOuterLight = suns.length + contents.ambientLights.length > 0 || materials.setting.sky !== undefined;
  if (sky.every(({ isRound }) => isRound)) return hasOuterLight && isAround;
  return hasOuterLight && standsFar && isTall(box);
}

function isSkyShell(proxy: MeshProxy, context: SyncContext): boolean {
  const materials = materialsOf(proxy.object);
  const { openness, fill } = shellOf(proxy.object.geometry);
  // A small sky that follows the camera hides nothing, since all else is drawn over it.
  const isBackdrop = materials.every((m) => onlyGlows(m) && !m.transparent && !(m.depthWrite && m.depthTest));
  if (proxy.enclosesCamera && isBackdrop) return true;
  const showsOutside = reflectsLight(proxy.object) || materials.some(({ side }) => (side === BackSide) === fill < 0);
  if (!proxy.enclosesCamera && !proxy.isRound && showsOutside) return false;
  return surrounds([proxy], proxy.box, openness < CLOSED_OPENNESS, context);
}

/** Those of some open, glowing meshes that are a sky together, as six planes or the two halves of a sphere are. */
function skyOfPieces(open: readonly MeshProxy[], context: SyncContext): MeshProxy[] {
  const size = boxOfAll(open).getSize(new Vector3());
  const pieces = open.filter(({ box }) => {
    const { x, y, z } = box.getSize(point).divide(size);
    const spans = [x, y, z].sort((a, b) => a - b);
    const isFar = box.distanceToPoint(context.eye) > MIN_DISTANCE * size.length();
    return spans[0] > MIN_CURVED_SPAN || (spans[1] > MIN_PIECE_SPAN && isFar);
  });
  const box = boxOfAll(pieces);
  const coverage = pieces.reduce((sum, piece) => sum + areaOf(piece.box), 0) / (2 * areaOf(box));
  const isAround = pieces.length > 1 && coverage > MIN_COVERAGE && box.containsPoint(context.eye);
  return isAround && surrounds(pieces, box, coverage > 0.9, context) ? pieces : [];
}

/** The unlit meshes that are high over all that is lit, as a moon, a cloud or the lid of a sky is. */
function highIn(sky: readonly MeshProxy[], others: readonly MeshProxy[], context: SyncContext): MeshProxy[] {
  if (sky.length === 0 || others.length === 0) return [];
  const top = Math.max(...Array.from(litBoxes(sky, context), ({ max }) => max.y));
  const least = top + MIN_DISTANCE * diagonalOf(boxOfAll(sky));
  return top > -Infinity ? others.filter(({ box, object }) => box.min.y > least && !reflectsLight(object)) : [];
}

/** Whether a mesh stands for a directional light: it is unlit, small, and where that light is. */
function showsSun({ box, object }: MeshProxy, suns: readonly Light[]): boolean {
  const isAt = ({ matrixWorld, target }: Light & Partial<Pick<DirectionalLight, 'target'>>): boolean =>
    box.distanceToPoint(point.setFromMatrixPosition(matrixWorld)) < 0.01 * diagonalOf(box) &&
    diagonalOf(box) < MAX_SUN_WIDTH * (target ? point.distanceTo(target.position) : point.length());
  return suns.some(isAt) && !reflectsLight(object);
}

/** Returns the meshes that give the sky's light, and invalidates each mesh that has become sky or has ceased to be. */
export function findSkyDomes(context: SyncContext): MeshProxy[] {
  const { enclosures } = context.contents;
  if (enclosures.size === 0) return [];
  const { suns } = context;
  const [sky, open, others, sunMeshes]: MeshProxy[][] = [[], [], [], []];
  for (const proxy of enclosures) {
    const { object: mesh, box } = proxy;
    if (!proxy.mayBeSky) continue;
    const isGlowing = materialsOf(mesh).every(glows);
    // Most of a building's large meshes are spared the look at their triangles.
    const mayBeAround = isGlowing || (proxy.enclosesCamera && isTall(box)) || proxy.isRound;
    const isNear = mayBeAround && box.distanceToPoint(context.eye) < diagonalOf(box);
    const openness = isNear ? shellOf(mesh.geometry).openness : 0;
    if ('isSkyMesh' in mesh || (isNear && openness < SHEET_OPENNESS && isSkyShell(proxy, context))) sky.push(proxy);
    else (showsSun(proxy, suns) ? sunMeshes : others).push(proxy);
    if (openness >= CLOSED_OPENNESS && isGlowing) open.push(proxy);
  }
  if (open.length > 1) sky.push(...skyOfPieces(open, context));
  const domes = new Set([...sky, ...highIn(sky, others, context)]);
  for (const proxy of enclosures) {
    const isSky = domes.has(proxy) || sunMeshes.includes(proxy);
    if (isSky !== proxy.isSkyDome) proxy.invalidate();
    proxy.isSkyDome = isSky;
  }
  return [...domes];
}
