import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { RTGI } from '../../src/index.js';
import { Capture } from '../../src/node/capture.js';
import { environmentOf, matte, panel, textureOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { fromAbove, halfRoofed } from '../support/sunlit.js';

const { renderer } = await openStudio(8);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Everything that the device has made since, and that is not destroyed. */
function trackResources(device) {
  const alive = new Set();
  for (const name of ['createBuffer', 'createTexture', 'createQuerySet']) {
    const create = device[name].bind(device);
    device[name] = (descriptor) => {
      const resource = create(descriptor);
      const destroy = resource.destroy.bind(resource);
      resource.destroy = () => void (alive.delete(resource), destroy());
      alive.add(resource);
      return resource;
    };
  }
  return alive;
}

test('100 instances, disposed at any moment, leave no buffer, texture or worker', async () => {
  const workers = { started: 0, alive: new Set<Worker>() };
  process.on('worker', (worker) => {
    workers.started++;
    workers.alive.add(worker.once('exit', () => workers.alive.delete(worker)));
  });
  const alive = trackResources(renderer.backend.device);
  const scene = halfRoofed().add(
    new THREE.Mesh(new THREE.SphereGeometry(0.1, 48, 24), matte(1, { map: textureOf(4, 4, (u, v) => [u, v, 0]) })),
    panel([1, 1], [0, 0.5, 0], [0, 1, 0], matte(1, { transparent: true, opacity: 0.3 })),
    new THREE.Sprite(new THREE.SpriteMaterial()),
  );
  scene.environment = environmentOf(() => [1, 1, 1]);
  const camera = fromAbove();

  async function round(index) {
    const options = { probeBudget: 16, probeDensity: 1, timing: true, antialias: [true, 'fxaa'][(index / 10) & 1] };
    const gi = new RTGI(renderer, scene, camera, options);
    const capture = new Capture(renderer, gi.outputNode);
    const moment = index % 10;
    if (moment === 0) {
      await gi.ready;
      await capture.frame();
      await capture.frame();
    } else if (moment === 1) {
      await sleep(0);
      await capture.frame();
    } else if (moment === 9) {
      await once(process, 'worker');
    } else if (moment > 2) {
      await sleep(2 ** (moment - 3));
    }
    gi.dispose();
    capture.dispose();
    await gi.ready;
  }

  // three keeps what it uploaded of the scene itself.
  for (const index of [0, 1, 10]) await round(index);
  await sleep(200);
  const before = new Set(alive);
  for (let index = 0; index < 100; index++) await round(index);
  await expect.poll(() => workers.alive.size, { timeout: 20_000 }).toBe(0);
  await expect.poll(() => [...alive].filter((resource) => !before.has(resource)).map(({ label }) => label)).toEqual([]);
  expect(workers.started).toBeGreaterThan(20);
});
