import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { cameraAt, matte, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(8);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const SIDE = 40;

/** Boxes a unit apart, from the origin along x and z. */
function field(width, rtgi = {}) {
  const mesh = new THREE.InstancedMesh(new THREE.BoxGeometry(width, 0.1, width), matte(), SIDE * SIDE);
  for (let i = 0; i < mesh.count; i++)
    mesh.setMatrixAt(i, new THREE.Matrix4().makeTranslation(i % SIDE, 0, Math.floor(i / SIDE)));
  return Object.assign(mesh, { userData: { rtgi } });
}

/** The places of those that rays meet. */
async function tracedOf({ gi, frames }) {
  await frames(8);
  const places = Array.from({ length: SIDE * SIDE }, (_, i) => new THREE.Vector3(i % SIDE, 1, Math.floor(i / SIDE)));
  const results = await gi.castRays(places.map((origin) => ({ origin, direction: { x: 0, y: -1, z: 0 } })));
  return places.filter((_, i) => results[i].hit);
}
const usesBudget = (count) => count > 400 / 2 && count <= 400;
const within = (places, camera, radius) => places.filter((place) => place.distanceTo(camera.position) < radius).length;

test('a floor of tiles is whole within the budget, and over it has no hole near the camera, which may move', async () => {
  const camera = cameraAt([10, 1, 10], [11, 0, 10]);
  const shot = await light(sceneOf(field(1)), camera, FEW_PROBES);
  const all = await tracedOf(shot);
  expect(all).toHaveLength(SIDE * SIDE);
  shot.gi.set({ instanceBudget: 400 });
  for (const x of [10, 30]) {
    camera.position.x = x;
    const some = await tracedOf(shot);
    expect(some.length).toSatisfy(usesBudget);
    expect(within(some, camera, 7)).toBe(within(all, camera, 7));
  }
  shot.gi.set({ instanceBudget: undefined, traceRadius: 5 });
  const near = await tracedOf(shot);
  expect([within(near, camera, 5), within(near, camera, 6.5)]).toEqual([within(all, camera, 5), near.length]);
  shot.gi.set({ traceRadius: undefined });
  expect(await tracedOf(shot)).toHaveLength(SIDE * SIDE);
});

test('scattered instances thin out with distance, and the same ones stay', async () => {
  const camera = cameraAt([0, 1, 0], [1, 0, 1]);
  const shot = await light(sceneOf(field(0.3, { scattered: true })), camera, { ...FEW_PROBES, instanceBudget: 400 });
  await tracedOf(shot);
  const some = await tracedOf(shot);
  expect(some.length).toSatisfy(usesBudget);
  expect(within(some, camera, 4), 'all that are near').toBe(15);
  expect(some.length - within(some, camera, 35), 'some that are far').toBeGreaterThan(10);
  expect(await tracedOf(shot)).toEqual(some);
});
