// Reflections whose paths go on from their first hit.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { average, brightness, expectNear, meanColor } from '../../support/measures.js';
import { cameraAt, glowing, metal, panel, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const SIDE = 64;
const { light } = await openStudio(SIDE);

/** Black and white stripes, which any gloss blurs to a grey of 0.5. */
const stripes = (count: number) =>
  new THREE.MeshBasicMaterial({ map: textureOf(32 * count, 1, (u) => Array(3).fill(Math.floor(2 * count * u) % 2)) });

/** How far the pixels of a part are from its mean, on average. */
function grainOf(image, [left, top, right, bottom]) {
  const mean = brightness(image, [left, top, right, bottom]);
  const errors = [];
  for (let y = top; y < bottom; y += 1 / SIDE)
    for (let x = left; x < right; x += 1 / SIDE)
      errors.push(Math.abs(brightness(image, [x, y, x + 1 / SIDE, y + 1 / SIDE]) - mean));
  return average(errors);
}

async function slide(shot, camera, frames: number) {
  let image;
  for (let i = 0; i < frames; i++) {
    camera.position.y += 0.002;
    image = await shot.frames(1);
  }
  return image;
}

test('a glossy surface in a mirror is smooth in motion, and what lies beside it is sharp', async () => {
  const scene = sceneOf(
    panel([0.5, 0.5], [0, 0, 0], [0, 0, 1], metal()),
    panel([2, 1], [0, -0.5, 2], [1, -0.5, 1], metal(0.25)),
    panel([2, 2], [0, 1, 2.8], [0, 1, 0], glowing([0, 0, 4])),
    panel([16, 16], [6, 0, 2], [0, 0, 2], stripes(16)),
  );
  const camera = cameraAt([0, -0.016, 1], [0, -0.016, 0], 10);
  const image = await slide(await light(scene, camera, { reflectionBudget: 1 }), camera, 8);
  const gloss = [0.125, 0.625, 0.875, 0.875];
  expectNear(meanColor(image, gloss), 0.5, 0.06, 'the gloss');
  expect.soft(grainOf(image, gloss)).toBeLessThan(0.01);
  expectNear(meanColor(image, [0.125, 34 / SIDE, 0.875, 35 / SIDE]), 0.5, 0.12, 'just inside its edge');
  expectNear(meanColor(image, [0.125, 30 / SIDE, 0.875, 31 / SIDE]), [0, 0, 4], 0.02, 'just outside');
});

test('a glossy surface in a mirror keeps its own texture', async () => {
  const map = textureOf(256, 1, (u) => Array(3).fill(u < 0.5 ? 1 : 0.25));
  const scene = sceneOf(
    panel([0.5, 0.5], [0, 0, 0], [0, 0, 1], metal()),
    panel([2, 2], [0, 0, 2], [1, 0, 1], Object.assign(metal(0.3), { map })),
    panel([100, 100], [6, 0, 2], [0, 0, 2], glowing(1)),
  );
  const camera = cameraAt([0, -0.016, 1], [0, -0.016, 0], 10);
  const image = await slide(await light(scene, camera, { reflectionBudget: 1 }), camera, 8);
  const sides = [27, 35].map((x) => brightness(image, [x / SIDE, 0.25, (x + 2) / SIDE, 0.75]));
  expectNear(
    sides.toSorted((a, b) => a - b),
    [0.25, 1],
    0.06,
  );
});

test('a glossy surface blurs what it shows through a mirror by the whole way to it', async () => {
  const scene = sceneOf(
    panel([0.3, 0.3], [0, 0, 0], [1, 0, 1], metal(0.15)),
    panel([0.3, 0.3], [0.25, 0, 0], [-0.75, 0, -1], metal()),
    panel([8, 8], [0, 0, -20], [0, 0, 0], stripes(16)),
  );
  const camera = cameraAt([0, -0.016, 4], [0, -0.016, 0], 2);
  const image = await slide(await light(scene, camera, { reflectionBudget: 1 }), camera, 8);
  const middle = [0.25, 0.25, 0.75, 0.75];
  expectNear(meanColor(image, middle), 0.5, 0.04);
  expect(grainOf(image, middle)).toBeLessThan(0.01);
});

test('a reflection is followed to the end of a narrow gap between two mirrors', async () => {
  const scene = sceneOf(
    panel([0.6, 4], [0.2, 0, 0], [0.2, 0, 1], metal(0, 0.9)),
    panel([0.35, 4], [0.225, 0, 0.07], [0.225, 0, 0], metal(0, 0.9)),
    panel([0.07, 4], [0.395, 0, 0.035], [0, 0, 0.035], glowing([0, 1, 0])),
    panel([4, 4], [0, 0, -2], [0, 0, 0], glowing([1, 0, 0])),
  );
  // At 45 degrees it meets the mirrors six times.
  const shot = await light(scene, cameraAt([-0.49, 0, 0.5], [0.01, 0, 0]));
  expectNear(
    meanColor(
      await shot.frames(8),
      [31, 31, 33, 33].map((pixel) => pixel / SIDE),
    ),
    [0, 0.9 ** 6, 0],
    0.04,
  );
});

test('a glossy speck that comes into view has its light at once', async () => {
  const speck = panel([0.018, 0.018], [0.62, 0.009, 0], [0.62, 0.009, 1], metal(0.12));
  const mirror = panel([0.5, 0.5], [-0.2, 0, 0], [-0.2, 0, 1], metal(0, 0.1));
  const scene = sceneOf(speck, mirror, panel([40, 40], [0, 0, 2], [0, 0, 0], glowing(1)));
  const camera = cameraAt([0, 0, 1], [0, 0, 0]);
  const shot = await light(scene, camera, { reflectionBudget: 1 });
  await shot.frames(4);
  for (let i = 0; i < 4; i++) {
    camera.position.x += 0.06;
    expectNear(Math.max(...(await shot.frames(1)).data), 1, 0.1, `frame ${i}`);
  }
});
