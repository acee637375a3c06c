// A material whose `envMap` is the sky, at another intensity, in real time, in the path tracer and in a still.
import * as THREE from 'three/webgpu';
import { test } from 'vitest';
import { expectNear, meanColor } from '../../support/measures.js';
import { box, cameraAt, environmentOf, floor, glowing, matte, panel, placed, sceneOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light } = await openStudio(16);

/** Each gives a level floor an irradiance of pi. The second's is sampled as a light. */
const SKIES = {
  even: environmentOf(({ y }) => Array(3).fill(y > 0 ? 1 : 0), 128),
  sunny: environmentOf(({ y }) => Array(3).fill(y > Math.cos(Math.PI / 16) ? Math.sin(Math.PI / 16) ** -2 : 0), 128),
};

async function expectInEveryMode(scene: THREE.Scene, camera: THREE.Camera, expected: number, tolerance = 0.08) {
  const shot = await light(scene, camera);
  const images = {
    'real time': await shot.frames(32),
    'path traced': await shot.reference(64),
    still: await shot.gi.still({ samples: 64 }),
  };
  for (const [name, image] of Object.entries(images))
    expectNear(
      meanColor(image).map((value) => value / expected),
      1,
      tolerance,
      name,
    );
}

/** The camera sees the underside of a small white card, which only the floor lights. */
const card = (more = {}) => panel([0.1, 0.1], [0, 1, 0], [0, 0, 0], matte(1, more));
const atCard = () => cameraAt([0, 0.5, 0.001], [0, 1, 0], 5);
const speck = () => box([0.01, 0.01, 0.01], [9, 1, 9]);

test.each([
  ['even', 0.25],
  ['even', 1.8],
  ['sunny', 0.25],
  ['sunny', 1],
])('a floor under the %s sky at an intensity of %d is that bright, and bounces that much', async (sky, gain) => {
  const environment = SKIES[sky];
  const ground = floor(40, matte(0.5, { envMap: environment, envMapIntensity: gain }));
  const scene = Object.assign(sceneOf(ground, card()), { environment });
  await expectInEveryMode(scene, cameraAt([3, 1, 0.01], [3, 0, 0], 5), 0.5 * gain);
  await expectInEveryMode(scene, atCard(), 0.5 * gain);
});

test('an intensity that every mesh has scales the whole picture once', async () => {
  const own = { envMap: SKIES.even, envMapIntensity: 0.25 };
  const scene = Object.assign(sceneOf(floor(40, matte(0.5, own)), card(own)), { environment: SKIES.even });
  await expectInEveryMode(scene, atCard(), 0.125);
});

test('the intensity leaves the sun alone', async () => {
  const ground = floor(40, matte(0.5, { envMap: SKIES.even, envMapIntensity: 0.25 }));
  const sun = placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 1, 0]);
  await expectInEveryMode(Object.assign(sceneOf(ground, card(), sun), { environment: SKIES.even }), atCard(), 0.625);
});

test('the intensity scales all that a mirror shows', async () => {
  const mirror = floor(4, matte(1, { metalness: 1, roughness: 0, envMap: SKIES.even, envMapIntensity: 0.25 }));
  const lamp = panel([2, 2], [0, 3, 0], [0, 0, 0], glowing(2));
  const scene = Object.assign(sceneOf(mirror, lamp, speck()), { environment: SKIES.even });
  await expectInEveryMode(scene, cameraAt([0, 1, 0.01], [0, 0, 0], 5), 0.5);
});
