import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { deviceOf } from '../../src/node/renderer.js';
import { cameraAt, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { expectAgreement } from '../support/traced-views.js';

const { light, renderer } = await openStudio(32);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };

test("five million unique triangles are traced within WebGPU's default limits", async () => {
  expect(deviceOf(renderer).limits.maxStorageBufferBindingSize).toBe(2 ** 27);
  const strips = Array.from({ length: 10 }, (_, i) =>
    placed(new THREE.Mesh(new THREE.PlaneGeometry(0.2, 2, 250, 1000), matte(0.1 * i)), [0.2 * i - 0.9, 0, -0.01 * i]),
  );
  const shot = await light(sceneOf(...strips), cameraAt([0, 0, 2]), FEW_PROBES);
  await expectAgreement(shot);
});

test('a picture of 1023 x 577 is lit to its last row and column', async () => {
  renderer.setSize(1023, 577);
  const wall = new THREE.Mesh(new THREE.PlaneGeometry(20, 20), new THREE.MeshLambertMaterial());
  const { data } = await (
    await light(sceneOf(wall, new THREE.AmbientLight(0xffffff, Math.PI)), cameraAt([0, 0, 2]), FEW_PROBES)
  ).frames(2);
  expect(data).toHaveLength(3 * 1023 * 577);
  expect(data.filter((value) => !(Math.abs(value - 1) < 0.1))).toHaveLength(0);
});
