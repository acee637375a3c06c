// A few point and spot lights come and go with no new shader, and light as if they had been there from the start.
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { SPARE_LIGHTS } from '../../src/three/internals/spare-lights.js';
import { brightness, imageError } from '../support/measures.js';
import { box, cameraAt, floor, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light, renderer } = await openStudio(24);
const DIRECT_ONLY = { probeDensity: 1, probeBudget: 16, intensity: 0 };
const camera = () => cameraAt([0, 3, 1.5], [0, 0, 0], 50);

const point = (x = 0) => placed(new THREE.PointLight(0xffddaa, 4, 3, 1.5), [x, 1.2, 0]);
const spot = () => placed(new THREE.SpotLight(0x88aaff, 9, 0, 0.5, 0.6), [-0.8, 1.5, -0.5]);

/** Counts the shaders that are built for `mesh` from now on. */
function countBuilds(mesh) {
  const builds = { count: 0 };
  renderer.debug.onNodeBuilderCreated = ({ object }) => (builds.count += Number(object === mesh));
  onTestFinished(() => void (renderer.debug.onNodeBuilderCreated = null));
  return builds;
}

test.each([
  ['standard', () => new THREE.MeshStandardMaterial({ roughness: 0.5, metalness: 0.4 })],
  [
    'physical',
    () =>
      new THREE.MeshPhysicalMaterial({
        color: 0x802020,
        clearcoat: 1,
        clearcoatRoughness: 0.4,
        sheen: 1,
        sheenColor: 0xffffff,
        iridescence: 1,
        anisotropy: 0.5,
      }),
  ],
  ['Phong', () => new THREE.MeshPhongMaterial({ specular: 0x808080 })],
  ['toon', () => new THREE.MeshToonMaterial()],
])('on a %s material', async (_, material) => {
  const [ground, lights] = [floor(4, material()), [point(0.6), spot()]];
  const scene = sceneOf(ground, box([0.3, 0.05, 0.3], [0.3, 0.7, 0]));
  const shot = await light(scene, camera(), DIRECT_ONLY);
  await shot.frames(2);
  const builds = countBuilds(ground);
  scene.add(...lights);
  const added = await shot.frames(2);
  scene.remove(...lights);
  expect(brightness(await shot.frames(2))).toBeLessThan(0.001);
  expect(builds.count).toBe(0);

  scene.add(...lights);
  const fromTheStart = await (await light(scene, camera(), DIRECT_ONLY)).frames(2);
  expect(brightness(fromTheStart)).toBeGreaterThan(0.02);
  expect(imageError(added, fromTheStart, 1)).toBeLessThan(0.005);
});

test('with more than there is room for, all of them shine, and the room is free again', async () => {
  const scene = sceneOf(floor(4, matte()));
  const shot = await light(scene, camera(), DIRECT_ONLY);
  scene.add(point());
  const ofOne = brightness(await shot.frames(2));
  const builds = countBuilds(scene.children[0]);
  for (let count = 2; count <= SPARE_LIGHTS + 2; count++) {
    scene.add(point());
    expect(brightness(await shot.frames(1)) / ofOne).toBeCloseTo(count, 1);
    expect(builds.count).toBe(Number(count > SPARE_LIGHTS));
  }
});

test('a lighting model of the application gets the light itself', async () => {
  const seen = new Set();
  class Model extends THREE.PhysicalLightingModel {
    direct(data, builder) {
      seen.add(data.lightNode.light);
      super.direct(data, builder);
    }
  }
  const material = Object.assign(new THREE.MeshStandardNodeMaterial(), { setupLightingModel: () => new Model() });
  const scene = sceneOf(floor(4, material));
  const shot = await light(scene, camera(), DIRECT_ONLY);
  const added = point();
  scene.add(added);
  expect(brightness(await shot.frames(1))).toBeGreaterThan(0.02);
  expect([...seen]).toEqual([added]);
});
