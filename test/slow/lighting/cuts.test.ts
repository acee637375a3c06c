// Reflections in the first frames after a cut.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { average } from '../../support/measures.js';
import { cameraAt, floor, matte, metal, panel, sceneOf, unlit } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const SIDE = 96;
const { light } = await openStudio(SIDE);

/** How far each pixel of a part is from the mean of its left and right neighbours. */
function ripplesOf({ data }, [left, top, right, bottom]) {
  const ripples = [];
  for (let y = Math.round(top * SIDE); y < bottom * SIDE; y++)
    for (let x = Math.round(left * SIDE); x < right * SIDE; x++) {
      const [before, own, after] = [-1, 0, 1].map((step) => data[3 * (y * SIDE + x + step)]);
      ripples.push(Math.abs(own - (before + after) / 2));
    }
  return ripples;
}

test('a glossy floor has no sparkles or streaks where it meets a wall with a bright band high up', async () => {
  const wall = panel([20, 4], [0, 2, -4], [0, 2, 0], unlit(1));
  const band = panel([20, 0.1], [0, 0.7, -3.99], [0, 0.7, 0], unlit(20));
  const camera = cameraAt([0, 1.5, 2], [0, 0, -3.5], 8);
  const shot = await light(sceneOf(floor(20, metal(0.15)), wall, band), camera, { reflectionBudget: 1 });
  const ripples = ripplesOf(await shot.frames(4), [0.1, 0.4, 0.9, 0.7]);
  expect(average(ripples)).toBeLessThan(0.006);
  expect(Math.max(...ripples)).toBeLessThan(0.35);
});

test('a mirror is not speckled by the frame that had no pixels to take light from', async () => {
  const wall = panel([20, 4], [0, 2, -1], [0, 2, 0], matte(0.8));
  const scene = sceneOf(floor(20, metal(0, 0.3)), wall, new THREE.AmbientLight(0xffffff, Math.PI));
  const shot = await light(scene, cameraAt([0, 1, 2], [0, 0, -1], 20), { reflectionBudget: 0.25 });
  expect(average(ripplesOf(await shot.frames(4), [0.1, 0.55, 0.9, 0.9]))).toBeLessThan(0.0007);
});
