import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { ProbeHelper, TreeHelper } from '../../src/index.js';
import { brightness, expectNear, meanColor } from '../support/measures.js';
import { box, cameraAt, floor, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(32);

test('probes are drawn where they are, each in the light that it holds', async () => {
  const sky = new THREE.AmbientLight(0x0000ff, 1000 * Math.PI);
  // Red takes none of a blue sky's light. Probes are used only where rays meet something.
  const red = matte([1, 0, 0]);
  const scene = sceneOf(placed(floor(4, red), [100, 0, 0]), box([1, 0.5, 0.5], [100, 0.25, -0.5], red), sky);
  const shot = await light(scene, cameraAt([100, 1.5, 1], [100, 0, 0]));
  const helper = new ProbeHelper(shot.gi);
  scene.add(helper);
  await helper.update();
  expect(brightness(await shot.frames(8))).toBeLessThan(1);
  await helper.update();
  const { center } = (helper.computeBoundingSphere(), helper.boundingSphere.clone()).translate(helper.position);
  expect(center.distanceTo(new THREE.Vector3(100, 0, 0))).toBeLessThan(4);
  // The top of a ball sees all of the sky.
  const { data } = await shot.frames(1);
  expectNear(Math.max(...data), 1000, 0.15);
  expect(meanColor({ width: 32, height: 32, data })[0]).toBeLessThan(1);
  helper.dispose();
});

test('the boxes of a BVH hold the mesh, and close in on it level by level', async () => {
  const ball = placed(new THREE.Mesh(new THREE.SphereGeometry(1, 32, 16), matte()), [50, 0, 0]);
  ball.rotation.set(0.3, 0.5, 0.7);
  ball.scale.setScalar(2);
  const scene = sceneOf(ball);
  const shot = await light(scene, cameraAt([50, 0, 6], [50, 0, 0]), { probeBudget: 16 });
  const helper = new TreeHelper(shot.gi, 1);
  scene.add(helper);
  async function cornerDistances() {
    await helper.update();
    const { position } = helper.geometry.attributes;
    const corners = Array.from({ length: position.count }, (_, i) =>
      new THREE.Vector3().fromBufferAttribute(position, i),
    );
    return corners.map((corner) => corner.add(helper.position).distanceTo(ball.position));
  }
  const coarse = await cornerDistances();
  expect(coarse.length).toBeLessThanOrEqual(4 * 24);
  expectNear(Math.max(...coarse), 2 * Math.sqrt(3), 0.05);
  helper.depth = 99;
  const fine = await cornerDistances();
  expect(fine.length / 24).toBeGreaterThan(960 / 4);
  expect(Math.min(...fine)).toBeGreaterThan(1.2);
  expect(Math.max(...fine)).toBeLessThan(2.8);
  expect(meanColor(await shot.frames(1))[1]).toBeGreaterThan(0.05);
  helper.dispose();
});
