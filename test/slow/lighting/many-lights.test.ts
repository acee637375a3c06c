// Lamps by the hundred, spots with maps, and three's own ways of shading and shadowing them.
import { ClusteredLighting } from 'three/addons/lighting/ClusteredLighting.js';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { average, brightness, colorSeen, expectNear, imageError } from '../../support/measures.js';
import { box, cameraAt, floor, matte, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light, renderer, start } = await openStudio(32);

const fromAbove = () => cameraAt([0, 3, 0.01]);

function useClusters() {
  const { lighting } = renderer;
  renderer.lighting = new ClusteredLighting(1024, 4, 24, 256);
  onTestFinished(() => void (renderer.lighting = lighting));
}

test('1,000 lamps under ClusteredLighting are shadowed as the path tracer has it, with the grid as with the loop', async () => {
  useClusters();
  const lamps = Array.from({ length: 1000 }, (_, i) => {
    const [x, z] = [0.25 * (i % 40) - 4.875, 0.25 * Math.floor(i / 40) - 3];
    return placed(new THREE.PointLight(x > 0 ? 0xff0000 : 0x0000ff, 0.03, 0.6), [x, 0.3, z]);
  });
  const camera = fromAbove();
  const shot = await light(sceneOf(floor(), box([0.02, 0.7, 4], [0, 0.35, 0], matte(0)), ...lamps), camera);
  const image = await shot.frames(16);
  const [red, , blue] = colorSeen(image, camera, [0.17, 0, 0], 0);
  expect(blue).toBeLessThan(0.1 * red);
  const truth = await shot.reference(8);
  for (const x of [-1.4, -0.8, 0.8, 1.4])
    expectNear(colorSeen(image, camera, [x, 0, 0]), colorSeen(truth, camera, [x, 0, 0]), 0.03);
  shot.gi.set({ lightLookup: 'loop' });
  expect(imageError(await shot.reference(8), truth, 1)).toBeLessThan(1e-5);
});

test('a lone lamp under ClusteredLighting is shadowed too, and after a resize', async () => {
  useClusters();
  const camera = cameraAt([0.5, 0.95, 1.6], [0.5, 0, 0], 70);
  const lamp = placed(new THREE.PointLight(0xffffff, 20, 100), [0, 3, 0]);
  const shot = await light(sceneOf(floor(), box([0.7, 0.01, 0.7], [0, 1, 0], matte(0)), lamp), camera);
  for (const side of [32, 56]) {
    renderer.setSize(side, side);
    const image = await shot.frames(4);
    expectNear(average(colorSeen(image, camera, [1.2, 0, 0])), (0.5 * 60) / Math.hypot(1.2, 3) ** 3 / Math.PI, 0.05);
    expect(average(colorSeen(image, camera, [0, 0, 0]))).toBeLessThan(0.01);
  }
});

test('too many lights are reported once, and the scene is still lit', async () => {
  useClusters();
  const lamps = Array.from({ length: 4100 }, (_, i) => placed(new THREE.PointLight(0xffffff, 1, 1), [i, 0.5, 0]));
  const camera = fromAbove();
  const shot = start(sceneOf(floor(), ...lamps), camera);
  const faults = [];
  shot.gi.addEventListener('error', ({ kind, error }) => faults.push(`${kind}: ${error.message}`));
  await shot.gi.ready;
  // Only the first lamp reaches the origin: inverse square, times three's window for its range.
  const irradiance = (1 - 0.5 ** 4) ** 2 / 0.5 ** 2;
  expectNear(colorSeen(await shot.frames(12), camera, [0, 0, 0], 0), (0.5 * irradiance) / Math.PI, 0.08);
  expect(faults).toEqual([expect.stringMatching(/^limit: The scene has 4100 lights, and the limit is 4096/)]);
});

const picture = () => textureOf(16, 8, (u, v) => [u, v, 0.2]);
const profile = () => textureOf(180, 8, (u, v) => [Math.max(0, 1 - 4 * u) * (1.1 + Math.sin(2 * Math.PI * v)), 0, 0]);

test.each([
  ['a spot with a map', () => Object.assign(new THREE.SpotLight(0xffffff, 8, 0, 0.6, 0.3), { map: picture() })],
  ['a projector', () => Object.assign(new THREE.ProjectorLight(0xffffff, 8, 0, 0.4, 0.2), { map: picture() })],
  [
    'an IES spot',
    () =>
      Object.assign(new THREE.IESSpotLight(0xffffff, 8, 0, 0.2), {
        iesMap: Object.assign(profile(), { wrapT: THREE.RepeatWrapping }),
      }),
  ],
])('%s is the same for rays as for three', async (_, makeLight) => {
  const shot = await light(sceneOf(floor(), placed(makeLight(), [0.5, 2, 0.4])), fromAbove());
  const image = await shot.frames(2);
  expect(brightness(image)).toBeGreaterThan(0.02);
  expect(imageError(image, await shot.reference(16))).toBeLessThan(0.03);
});
