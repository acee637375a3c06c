// The finer options of the diffuse light.
import * as THREE from 'three/webgpu';
import { expect, test, vi } from 'vitest';
import { Graph } from '../../src/gpu/graph.js';
import { average, brightness, colorSeen, expectNear, imageError } from '../support/measures.js';
import { box, cameraAt, floor, glowing, matte, placed, room, roomCamera, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio();
const sky = (radiance = 1) => new THREE.AmbientLight(0xffffff, Math.PI * radiance);
const sun = (intensity = 3) => placed(new THREE.DirectionalLight(0xffffff, intensity), [0.5, 1, 0.2]);
const evenRoom = () => sceneOf(room({}, glowing(1, 0.5)));

test('intensity scales the gathered light, and the two occlusions darken corners', async () => {
  const diffuseWith = async (options) => (await light(evenRoom(), roomCamera(), options)).view('diffuse', 16);
  const plain = brightness(await diffuseWith({}));
  expectNear(brightness(await diffuseWith({ intensity: 0.5 })), 0.5 * plain, 0.01);
  expect(brightness(await diffuseWith({ occlusion: 1 }))).toBeLessThan(0.9 * plain);
  expect(brightness(await diffuseWith({ probeOcclusion: 1 }))).toBeLessThan(0.97 * plain);
});

test('the spatial filter calms a first frame, and history calms later ones', async () => {
  const scene = sceneOf(floor(), box([4, 0.1, 2], [0, 1, 1], matte(0)), sky());
  const camera = cameraAt([0, 0.5, 0.01], [0, 0, 0], 5);
  async function noiseWith(options, frames) {
    const { data } = await (await light(scene, camera, options)).view('diffuse', frames);
    const mean = average(data);
    return average(data.map((value) => Math.abs(value - mean)));
  }
  const raw = await noiseWith({ filterLevels: 0 }, 1);
  expect(await noiseWith({}, 1)).toBeLessThan(0.2 * raw);
  expect(await noiseWith({ filterLevels: 0 }, 16)).toBeLessThan(0.3 * raw);
  expect(await noiseWith({ filterLevels: 0, historyFrames: 1 }, 16)).toBeGreaterThan(0.5 * raw);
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
  ['the screen trace', true],
  ['horizons', false],
])('a mesh that is never traced occludes by %s', async (_, screenTrace) => {
  const wall = box([2, 1, 0.5], [0, 0.5, -0.25], matte(0));
  wall.userData.rtgi = { trace: 'never' };
  const camera = cameraAt([0, 1.5, 2], [0, 0, 0], 50);
  const image = await (await light(sceneOf(floor(), wall, sky()), camera, { screenTrace })).view('diffuse', 16);
  expect(average(colorSeen(image, camera, [0, 0, 0.16], 0))).toBeLessThan(0.85);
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
  const shot = await light(evenRoom(), roomCamera(), { targetMs: 8 });
  const diffuseRays = async (frames) => (await shot.frames(frames), (await shot.gi.stats()).raysByKind.diffuse);
  const full = await diffuseRays(1);
  expect(await diffuseRays(40)).toBeLessThan(0.5 * full);
  expectNear(brightness(await shot.frames(4)), 2, 0.06);
  measured.mockRestore();
  shot.gi.set({ targetMs: null });
  expect(await diffuseRays(1)).toBe(full);
});
