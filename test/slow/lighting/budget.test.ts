import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { engines } from '../../../src/three/bridge.js';
import { expectNear, meanColor } from '../../support/measures.js';
import { box, cameraAt, matte, sceneOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light, start } = await openStudio(8);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const SIDE = 40;

/** Boxes a unit apart, from the origin along x and z. */
function field(width, rtgi = {}) {
  const mesh = new THREE.InstancedMesh(new THREE.BoxGeometry(width, 0.1, width), matte(), SIDE * SIDE);
  for (let i = 0; i < mesh.count; i++)
    mesh.setMatrixAt(i, new THREE.Matrix4().makeTranslation(i % SIDE, 0, Math.floor(i / SIDE)));
  return Object.assign(mesh, { userData: { rtgi } });
}

const PLACES = Array.from({ length: SIDE * SIDE }, (_, i) => new THREE.Vector3(i % SIDE, 1, Math.floor(i / SIDE)));
const BUDGET = { ...FEW_PROBES, instanceBudget: 400 };

/** What a ray straight down meets at each of `places`, once all background work is done. */
async function hitsOf({ gi, frames }, places = PLACES) {
  const { scheduler } = engines.get(gi);
  for (let round = 0; round < 4; round++) {
    await frames(2);
    await scheduler.settle();
  }
  const results = await gi.castRays(places.map((origin) => ({ origin, direction: { x: 0, y: -1, z: 0 } })));
  return results.map(({ hit }) => hit);
}

/** The places at which rays meet a copy's own triangles, and not a voxel. */
const exactOf = (hits) => PLACES.filter((_, i) => Math.abs(hits[i]?.point.y - 0.05) < 1e-4);
const usesBudget = (count) => count > 400 / 2 && count <= 400;
const within = (places, camera, radius) => places.filter((place) => place.distanceTo(camera.position) < radius).length;

function errorsOf({ gi }) {
  const errors = [];
  gi.addEventListener('error', ({ kind, error }) => errors.push(`${kind}: ${error.message}`));
  return errors;
}

test('a floor of tiles over the budget has no hole, and is exact near the camera, which may move', async () => {
  const camera = cameraAt([10, 1, 10], [11, 0, 10]);
  const speck = box([0.01, 0.01, 0.01], [-20, 0, -20]);
  const shot = await light(sceneOf(field(1), speck), camera, FEW_PROBES);
  const errors = errorsOf(shot);
  expect(exactOf(await hitsOf(shot))).toHaveLength(SIDE * SIDE);
  shot.gi.set({ instanceBudget: 400 });
  for (const x of [10, 30]) {
    camera.position.x = x;
    const hits = await hitsOf(shot);
    expect(hits.filter((hit) => Math.abs(hit?.point.y) < 0.1)).toHaveLength(SIDE * SIDE);
    expect((await hitsOf(shot, [new THREE.Vector3(-20, 1, -20)]))[0], 'a lone mesh stays').toBeTruthy();
    expect(exactOf(hits).length).toSatisfy(usesBudget);
    expect(within(exactOf(hits), camera, 6)).toBe(within(PLACES, camera, 6));
  }
  shot.gi.set({ instanceBudget: undefined, traceRadius: 5 });
  const hits = await hitsOf(shot);
  const near = PLACES.filter((_, i) => hits[i]);
  expect([within(near, camera, 5), within(near, camera, 6.5)]).toEqual([within(PLACES, camera, 5), near.length]);
  shot.gi.set({ traceRadius: undefined });
  expect(exactOf(await hitsOf(shot))).toHaveLength(SIDE * SIDE);
  expect(errors).toEqual([]);
});

test('the impostors are there when it is ready, have the tints, and follow an edit and a removal', async () => {
  const tiles = field(1);
  for (let i = 0; i < tiles.count; i++) tiles.setColorAt(i, new THREE.Color(1, 0.25, 0));
  const camera = cameraAt([0, 20, 0], [30, 0, 30], 5);
  const shot = await light(sceneOf(tiles), camera, BUDGET);
  expectNear(meanColor(await shot.view('traced-albedo')), [0.5, 0.125, 0], 0.02);
  tiles.setMatrixAt(tiles.count - 1, new THREE.Matrix4().makeTranslation(SIDE - 1, 0.5, SIDE - 1));
  tiles.instanceMatrix.needsUpdate = true;
  expectNear((await hitsOf(shot)).at(-1).point.y, 0.55, 0.1);
  tiles.removeFromParent();
  expect((await hitsOf(shot)).filter(Boolean)).toEqual([]);
});

test.each([
  ['a roof of tiles', new THREE.BoxGeometry(1, 0.1, 1).translate(0, 1.5, 0), 0, 0.002],
  ['cubes on the ground', new THREE.BoxGeometry(0.4, 0.4, 0.4).translate(0, 0.2, 0), 0.5, 0.2],
  ['balls', new THREE.SphereGeometry(0.35, 12, 8).translate(0, 1, 0), 0.5, 0.2],
])(
  '%s, in clusters of a voxel a copy, shade the ground as they do within the budget',
  async (_, geometry, jitter, share) => {
    const side = 224;
    const evenly = (i: number) => [(i * 0.7548777) % 1, (i * 0.5698403) % 1];
    const mesh = new THREE.InstancedMesh(geometry, matte(), side * side);
    for (let i = 0; i < mesh.count; i++) {
      const [x, z] = evenly(i).map((u) => jitter * u);
      mesh.setMatrixAt(i, new THREE.Matrix4().makeTranslation((i % side) + x, 0, Math.floor(i / side) + z));
    }
    const rays = Array.from({ length: 3000 }, (__, i) => {
      const [x, z] = evenly(i).map((u) => 150 + 60 * u);
      return { origin: { x, y: 0.01, z }, direction: { x: 1, y: 1, z: -0.4 } };
    });
    const shaded = async (instanceBudget: number) => {
      const { gi } = await light(sceneOf(mesh), cameraAt([0, 9, 0], [9, 0, 9]), { ...FEW_PROBES, instanceBudget });
      return (await gi.castRays(rays)).filter(({ hit }) => hit).length;
    };
    expectNear(await shaded(16_400), await shaded(mesh.count), share);
  },
);

test('what can have no impostor thins out with distance if it is scattered, and is reported', async () => {
  const camera = cameraAt([0, 1, 0], [1, 0, 1]);
  const all = field(0.3);
  const groups = Array.from({ length: all.count / 8 }, (_, i) => {
    const group = new THREE.InstancedMesh(all.geometry, all.material, 8);
    group.instanceMatrix.set(all.instanceMatrix.array.subarray(16 * 8 * i, 16 * 8 * (i + 1)));
    return Object.assign(group, { userData: { rtgi: { scattered: true } } });
  });
  const shot = start(sceneOf(...groups), camera, BUDGET);
  const errors = errorsOf(shot);
  await shot.gi.ready;
  const some = exactOf(await hitsOf(shot));
  expect(some.length).toSatisfy(usesBudget);
  expect(within(some, camera, 4), 'all that are near').toBe(15);
  expect(some.length - within(some, camera, 35), 'some that are far').toBeGreaterThan(10);
  expect(exactOf(await hitsOf(shot))).toEqual(some);
  expect(errors).toEqual([
    expect.stringMatching(/^limit: 1[23]\d\d of the scene's 1600 instances are drawn but not traced/),
  ]);
});
