// How the rays are queued changes what a frame costs, and not its light.
import * as THREE from 'three/webgpu';
import { afterEach, expect, test, vi } from 'vitest';
import { Graph } from '../../../src/gpu/graph.js';
import { RayQueues } from '../../../src/render/rays/queues.js';
import { ShadowQueueSize } from '../../../src/render/rays/shadow-queue.js';
import { imageError } from '../../support/measures.js';
import { box, cameraAt, matte, metal, placed, room, sceneOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light, renderer } = await openStudio(32);
afterEach(() => void vi.restoreAllMocks());

/** An open room with a sun, a lamp and a mirror, after a few frames, with the names of a frame's passes. */
async function shoot(options = {}) {
  const scene = sceneOf(
    room({ ceiling: null }, matte(0.7)),
    box([0.8, 0.8, 0.1], [0, 0.5, -0.7], metal()),
    placed(new THREE.DirectionalLight(0xffffff, 3), [1, 3, 1]),
    placed(new THREE.PointLight(0xff8000, 1), [-0.5, 1, 0.3]),
  );
  const shot = await light(scene, cameraAt([0, 0.9, 0.9], [0, 0.5, -1], 70), options);
  await shot.frames(7);
  const passes = vi.spyOn(Graph.prototype, 'pass');
  passes.mockClear();
  return { image: await shot.frames(1), passes: passes.mock.calls.map(([name]) => name) };
}

test('shadow rays that find their queue full bring the same light', async () => {
  const roomy = await shoot();
  vi.spyOn(ShadowQueueSize.prototype, 'capacity').mockReturnValue(50);
  const demands = vi.spyOn(ShadowQueueSize.prototype, 'note');
  const cramped = await shoot();
  expect(demands.mock.lastCall[0]).toBeGreaterThan(200);
  expect(imageError(cramped.image, roomy.image)).toBeLessThan(0.01);
});

test('batches that do not fit one buffer go in several waves, and bring the same light', async () => {
  renderer.setSize(92, 92);
  const options = { diffuseStride: 1, reflectionBudget: 1 };
  const together = await shoot(options);
  vi.spyOn(RayQueues, 'maxRays').mockReturnValue(9000);
  const apart = await shoot(options);
  const waves = ({ passes }) => passes.filter((name) => name === 'rays in the world').length;
  expect([waves(together), waves(apart)]).toEqual([1, 3]);
  expect(imageError(apart.image, together.image)).toBeLessThan(0.01);
});

test('the shadow queue grows at once, and shrinks only when the demand has stayed low', () => {
  const size = new ShadowQueueSize();
  const SLOTS = 1e6;
  expect(size.capacity(SLOTS)).toBe(SLOTS);
  size.note(2e6);
  expect(size.capacity(SLOTS)).toBe(2.6e6);
  for (const demand of [...Array(7).fill(1e5), 2e6, ...Array(7).fill(1e5)]) size.note(demand);
  expect(size.capacity(SLOTS)).toBe(2.6e6);
  size.note(2e5);
  expect(size.capacity(SLOTS)).toBe(2.6e5);
});

test('a change of the lit size, the stride or a budget keeps the history and compiles nothing', async () => {
  const scene = sceneOf(room({ ceiling: null }, matte(0.7)), new THREE.AmbientLight());
  const shot = await light(scene, cameraAt([0, 0.9, 0.9], [0, 0.2, -0.2], 40), { filterLevels: 0 });
  const settled = await shot.frames(48);
  const compiles = vi.spyOn(renderer.backend.device, 'createComputePipeline');
  const errors = [];
  for (const options of [
    { diffuseStride: 3, probeBudget: 64 },
    { maxPixels: 600, reflectionBounces: 1 },
    { maxPixels: 1024, diffuseStride: 2 },
  ]) {
    shot.gi.set(options);
    errors.push(imageError(await shot.frames(1), settled));
  }
  expect(compiles).not.toHaveBeenCalled();
  shot.gi.reset();
  expect(Math.max(...errors)).toBeLessThan(0.2 * imageError(await shot.frames(1), settled));
});
