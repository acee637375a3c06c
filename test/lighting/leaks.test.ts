// What lies outside a closed room must not show in it, not even where two surfaces meet.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { colorSeen, expectNear, meanColor } from '../support/measures.js';
import { cameraAt, matte, metal, placed, room, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(48);
const BALL = [-0.3, 0.3, -0.3];

/** A room with a red lamp and a ball on its floor, under a cyan sky. */
function den(skyLight: number, ballMaterial: THREE.Material = matte(0.8)) {
  const ball = placed(new THREE.Mesh(new THREE.SphereGeometry(BALL[1], 32, 16), ballMaterial), BALL);
  const lamp = placed(new THREE.PointLight(0xff0000, 1), [0.2, 1.4, 0.3]);
  return sceneOf(room({}, matte(0.8), 0.02), ball, lamp, new THREE.AmbientLight(0x00ffff, skyLight));
}

const channel = ({ data }, c: number) => data.filter((_, i) => i % 3 === c);

async function diffuseIn(skyLight: number, options = {}) {
  const camera = cameraAt([0.4, 0.35, 0.7], [-0.5, 0.4, -0.6], 70);
  return (await light(den(skyLight), camera, { probeDensity: 6, ...options })).view('diffuse', 40);
}

test.each([0.5, 3])('a sky of %d tints no corner of a lit room, nor the floor under a ball', async (skyLight) => {
  const image = await diffuseIn(skyLight);
  const red = channel(image, 0);
  expect(Math.max(...channel(image, 1).map((green, i) => green / red[i]))).toBeLessThan(0.05);
});

test('the dark outside does not blacken the underside of a mirror ball', async () => {
  const camera = cameraAt([-0.3, 0.04, 0.5], [-0.3, 0.05, -0.3], 20);
  const shot = await light(den(0, metal()), camera);
  const [image, truth] = [await shot.frames(32), await shot.reference(128)];
  for (const height of [0.02, 0.03, 0.05]) {
    const point = [-0.3, height, -0.2];
    expectNear(colorSeen(image, camera, point, 2), colorSeen(truth, camera, point, 2), 0.25, `at ${height}`);
  }
});

test('the intensity option does not feed on itself in a corner', async () => {
  const [plain, strong] = [await diffuseIn(30), await diffuseIn(30, { intensity: 8 })];
  for (let i = 0; i < 64; i++) {
    const block = [i % 8, i >> 3, (i % 8) + 1, (i >> 3) + 1].map((edge) => edge / 8);
    expectNear(meanColor(strong, block)[0], 8 * meanColor(plain, block)[0], 0.05, `block ${i}`);
  }
});
