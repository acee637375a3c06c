// The cheapest preset is coarse, and still has every kind of light.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { brightness, colorSeen, expectNear, imageError, meanColor } from '../support/measures.js';
import { box, cameraAt, glowing, matte, metal, placed, room, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(48);
/** A quarter of the pixels are lit, as on a screen of 1280 x 720. */
const LOWEST = { quality: 'lowest', maxPixels: 24 * 24 } as const;
const sun = (intensity) => placed(new THREE.DirectionalLight(0xffffff, intensity), [1, 3, 0.5]);
const inside = () => cameraAt([0, 1, 0.9], [0, 0.6, -1], 70);

test('every bounce is there: walls that glow by 1 and reflect 3/4 shine by 4', async () => {
  const shot = await light(sceneOf(room({}, matte(0.75, { emissive: 0xffffff }))), inside(), LOWEST);
  expectNear(brightness(await shot.frames(64)), 4, 0.05);
});

test('no daylight enters a closed room with walls of 2 cm', async () => {
  const lamp = placed(new THREE.PointLight(0xff0000, 1), [0.2, 1.4, 0.3]);
  const scene = sceneOf(room({}, matte(0.8), 0.02), lamp, sun(100), new THREE.AmbientLight(0xffffff, 30));
  const [red, green] = meanColor(await (await light(scene, inside(), LOWEST)).frames(40));
  expect(red).toBeGreaterThan(0.1);
  expect(green / red).toBeLessThan(0.005);
});

test('sun shadows, occlusion and a mirror agree with the path tracer', async () => {
  const mirror = box([1, 1, 0.05], [0, 0.8, -0.9], metal());
  const behind = box([1.9, 1.9, 0.02], [0, 1, 0.98], glowing(2));
  const camera = inside();
  const shot = await light(
    sceneOf(room({ ceiling: null }, matte(0.6)), mirror, behind, sun(3), new THREE.AmbientLight()),
    camera,
    LOWEST,
  );
  const [image, truth] = [await shot.frames(64), await shot.reference(128)];
  expect(imageError(image, truth)).toBeLessThan(0.08);
  expectNear(colorSeen(image, camera, [0, 0.9, -0.87], 2), colorSeen(truth, camera, [0, 0.9, -0.87], 2), 0.05);
});
