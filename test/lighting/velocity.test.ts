// The motion that the filters and the anti-aliasing follow.
import { vec4 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { Capture } from '../../src/node/index.js';
import { expectNear, meanColor } from '../support/measures.js';
import { box, cameraAt, environmentOf, matte, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { renderer, light } = await openStudio(16);

/** Returns a function that draws `count` frames, and gives the size of the last one's velocity. */
async function velocityOf(scene, camera) {
  const { gi } = await light(scene, camera, { antialias: true, probeBudget: 16 });
  const capture = new Capture(renderer, vec4(gi.gbuffer.velocity.xy.abs(), 0, 1));
  onTestFinished(() => capture.dispose());
  return async (count: number) => {
    for (let i = 0; i < count; i++) await capture.frame();
    return capture.read();
  };
}

test('what stands still far from the origin has no motion', async () => {
  // three then rounds this frame's matrices unlike the last one's, as a GPU's compiler may.
  renderer.highPrecision = true;
  onTestFinished(() => void (renderer.highPrecision = false));
  const wall = box([4, 4, 1], [5000.1, 0.1, 3000.1]).rotateY(0.3);
  const frames = await velocityOf(sceneOf(wall), cameraAt([5000.4, 0.3, 3002], [5000, 0, 3000], 30));
  expect(Math.max(...(await frames(3)).data)).toBe(0);
});

test('the background moves as the camera turns, and not as it walks', async () => {
  const scene = Object.assign(sceneOf(box([1, 1, 1], [0, 0, 9])), { background: environmentOf(() => [1, 1, 1]) });
  const camera = cameraAt([0.2, 0, 0.5], [0.2, 0, -1], 10);
  const frames = await velocityOf(scene, camera);
  await frames(2);
  camera.position.x += 0.1;
  expect(Math.max(...(await frames(1)).data)).toBeLessThan(1e-4);
  camera.rotateY(0.01);
  expectNear(meanColor(await frames(1))[0], 0.01 / Math.tan(Math.PI / 36), 0.02);
});

test('a mesh that moves as it takes another material has motion for one frame', async () => {
  const wall = box([4, 4, 1], [0, 0, 0]);
  const [first, second] = [wall.material, matte(0.2)];
  const beside = box([0.1, 0.1, 0.1], [0, 0, -1], second);
  const frames = await velocityOf(sceneOf(wall, beside), cameraAt([0, 0, 1.5], [0, 0, 0], 90));
  for (const material of [second, first, new THREE.MeshBasicMaterial()]) {
    await frames(4);
    Object.assign(wall, { material }).position.x += 0.1;
    expect(Math.max(...(await frames(6)).data)).toBe(0);
  }
});
