import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { colorSeen, expectNear } from '../support/measures.js';
import { cameraAt, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(16);
const ball = (radius, material) => new THREE.Mesh(new THREE.SphereGeometry(radius), material);
const sun = () => placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 0, 1]);

async function brightnessIn(shell) {
  const camera = cameraAt([0, 0, 3]);
  const shot = await light(sceneOf(ball(1, matte(0.5)), shell, sun()), camera, { probeDensity: 1, probeBudget: 16 });
  return colorSeen(await shot.frames(2), camera, [0, 0, 1])[0];
}

test.each([
  [
    'back faces of an unlit colour',
    () => ball(1.05, new THREE.MeshBasicMaterial({ color: 0x400000, side: THREE.BackSide })),
  ],
  [
    'dark triangles that face inward',
    () => new THREE.Mesh(new THREE.SphereGeometry(1.05).scale(-1, 1, 1), matte(0.01, { side: THREE.FrontSide })),
  ],
])('an outline of %s does not shade its mesh', async (_, outline) => {
  expectNear(await brightnessIn(outline()), 0.5, 0.05);
});

test('a black dome round the camera is no outline', async () => {
  expect(await brightnessIn(ball(5, matte(0, { side: THREE.BackSide })))).toBeLessThan(0.01);
});
