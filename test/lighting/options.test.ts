// The finer options of the diffuse light.
import * as THREE from 'three/webgpu';
import { expect, test, vi } from 'vitest';
import { Graph } from '../../src/gpu/graph.js';
import { parallelFormFactor, wallFormFactor } from '../support/form-factors.js';
import { average, brightness, colorSeen, expectNear, imageError } from '../support/measures.js';
import { box, cameraAt, floor, glowing, matte, placed, room, roomCamera, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio();
const sky = (radiance = 1) => new THREE.AmbientLight(0xffffff, Math.PI * radiance);
const sun = (intensity = 3) => placed(new THREE.DirectionalLight(0xffffff, intensity), [0.5, 1, 0.2]);
const evenRoom = () => sceneOf(room({}, glowing(1, 0.5)));

test("intensity scales the gathered light, and the probes' occlusion darkens its further bounces", async () => {
  // The occlusion reaches as far as the probes are apart.
  const diffuseWith = async (options) =>
    (await light(evenRoom(), roomCamera(), { probeDensity: 1.5, ...options })).view('diffuse', 16);
  const plain = brightness(await diffuseWith({}));
  expectNear(plain, 2, 0.1, 'every bounce');
  expectNear(brightness(await diffuseWith({ intensity: 0.5 })), 0.5 * plain, 0.01);
  // Half of the light comes straight from the walls, and the probes' occlusion cannot take that.
  expect(brightness(await diffuseWith({ probeOcclusion: 1 }))).toSatisfy((value) => value > 1 && value < 0.97 * plain);
});

test('occlusion darkens a crease, and leaves open ground as it is', async () => {
  const scene = sceneOf(floor(8), box([1, 0.6, 0.3], [0, 0.3, -0.15], glowing(1)), sky());
  const camera = cameraAt([0, 1.5, 2], [0, 0, 0], 50);
  const image = await (await light(scene, camera, { occlusion: 1, filterLevels: 0 })).view('diffuse', 32);
  // The box glows as the sky does, so the physical light is 1 all over the floor.
  for (const z of [0.12, 1.1]) {
    const taken = 1 - average(colorSeen(image, camera, [0, 0, z], 0));
    expect.soft(taken, `no more than the box covers, at ${z}`).toBeLessThan(wallFormFactor(1, 0.6, z) + 0.08);
    expect.soft(taken, `at ${z}`).toBeGreaterThan(z < 1 ? 0.4 * wallFormFactor(1, 0.6, z) : -0.08);
  }
});

test('more rays and the spatial filter calm a first frame, and history calms later ones', async () => {
  const scene = sceneOf(floor(), box([4, 0.1, 2], [0, 1, 1], matte(0)), sky());
  const camera = cameraAt([0, 0.5, 0.01], [0, 0, 0], 5);
  async function noiseWith(options, frames) {
    const { data } = await (await light(scene, camera, options)).view('diffuse', frames);
    const mean = average(data);
    expectNear(mean, 1 - 2 * parallelFormFactor(2, 2, 0.95), 0.1, `${JSON.stringify(options)} after ${frames}`);
    return average(data.map((value) => Math.abs(value - mean)));
  }
  const raw = await noiseWith({ filterLevels: 0, historyFrames: 1 }, 8);
  const first = await noiseWith({ filterLevels: 0 }, 1);
  expect(first).toBeLessThan(0.6 * raw);
  expect(await noiseWith({}, 1)).toBeLessThan(0.2 * first);
  expect(await noiseWith({ filterLevels: 0 }, 32)).toBeLessThan(0.3 * raw);
});

test('the sun map gives hits the shadows that rays do', async () => {
  const scene = sceneOf(room({ ceiling: null }), box([1, 0.1, 2], [0.5, 2, 0]), sun());
  const passes = vi.spyOn(Graph.prototype, 'pass');
  const byRays = await (await light(scene, roomCamera())).view('diffuse', 24);
  expect(passes.mock.calls.map(([name]) => name)).not.toContain('sun map');
  const byMap = await (await light(scene, roomCamera(), { sunMap: true })).view('diffuse', 24);
  expect(passes.mock.calls.map(([name]) => name)).toContain('sun map');
  passes.mockRestore();
  expect(imageError(byMap, byRays)).toBeLessThan(0.03);
});

test.each([
  ['the screen trace', true, 0.75],
  // Horizons look only a short way, and so miss the far parts of the wall.
  ['horizons', false, 0.35],
])('a mesh that is never traced occludes by %s', async (_, screenTrace, leastFound) => {
  const wall = box([2, 1, 0.5], [0, 0.5, -0.25], matte(0));
  wall.userData.rtgi = { trace: 'never' };
  const camera = cameraAt([0, 1.5, 2], [0, 0, 0], 50);
  const image = await (await light(sceneOf(floor(), wall, sky()), camera, { screenTrace })).view('diffuse', 16);
  const blockedAt = (z) => 1 - average(colorSeen(image, camera, [0, 0, z], 0));
  expect(blockedAt(0.16)).toBeGreaterThan(leastFound * wallFormFactor(2, 1, 0.16));
  for (const z of [0.16, 0.4, 1]) {
    expect.soft(blockedAt(z), `${z} from the wall`).toBeLessThan(wallFormFactor(2, 1, z) + 0.06);
    if (screenTrace) expectNear(1 - blockedAt(z), 1 - wallFormFactor(2, 1, z), 0.15, `${z} from the wall`);
  }
});

test('an indoor volume keeps daylight out where the probes alone would leak', async () => {
  const walls = room({}, matte(0.6), 0.002).rotateY(0.3);
  const scene = sceneOf(walls, floor(8).translateY(-0.02), sun(1000), sky(100));
  const camera = cameraAt([0, 1, 0.7], [0, 1, 0], 80);
  const leak = async () => brightness(await (await light(scene, camera, { probeVisibility: 'moments' })).frames(16));
  const without = await leak();
  expect(without).toBeGreaterThan(0.01);
  const volume = placed(new THREE.Object3D(), [0, 1, 0]);
  volume.scale.setScalar(1.001);
  volume.userData.rtgi = { indoor: true };
  walls.add(volume);
  expect(await leak()).toBeLessThan(0.1 * without);
});

test('a GPU that misses its target time is given fewer rays, until the target is lifted', async () => {
  const measured = vi.spyOn(Graph.prototype, 'submitMeasured').mockImplementation(function () {
    this.submit();
    return Promise.resolve(30);
  });
  const shot = await light(evenRoom(), roomCamera());
  const diffuseRays = async (frames) => (await shot.frames(frames), (await shot.gi.stats()).raysByKind.diffuse);
  const full = await diffuseRays(12);
  shot.gi.set({ targetMs: 8 });
  expect(await diffuseRays(40)).toSatisfy((rays) => rays > 0 && rays < 0.5 * full);
  expect((await shot.gi.stats()).qualityLevel).toSatisfy((level) => level >= 3 && level <= 10);
  expectNear(brightness(await shot.frames(4)), 2, 0.06);
  measured.mockRestore();
  shot.gi.set({ targetMs: null });
  expectNear(await diffuseRays(12), full, 0.1);
  expect((await shot.gi.stats()).qualityLevel).toBe(0);
});
