// How the rays are queued changes what a frame costs, and not its light.
import * as THREE from 'three/webgpu';
import { afterEach, expect, test, vi } from 'vitest';
import { Demand } from '../../../src/gpu/demand.js';
import { Graph } from '../../../src/gpu/graph.js';
import { RayQueues } from '../../../src/render/rays/queues.js';
import * as shadowQueue from '../../../src/render/rays/shadow-queue.js';
import { PROBE_COUNT } from '../../../src/render/volume/grid.gen.js';
import { imageError } from '../../support/measures.js';
import { box, cameraAt, glowing, matte, metal, placed, room, roomCamera, sceneOf } from '../../support/scenes.js';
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
  vi.spyOn(shadowQueue, 'shadowQueueSize').mockReturnValue(50);
  const demands = vi.spyOn(RayQueues.prototype, 'countShadowRays');
  const cramped = await shoot();
  expect(await demands.mock.results.at(-1).value).toBeGreaterThan(200);
  expect(imageError(cramped.image, roomy.image)).toBeLessThan(0.01);
});

test('batches that do not fit one buffer go in several waves, and bring the same light', async () => {
  renderer.setSize(92, 92);
  const options = { diffuseBudget: 2000, reflectionBudget: 1 };
  const together = await shoot(options);
  vi.spyOn(RayQueues, 'maxRays').mockReturnValue(9000);
  const apart = await shoot(options);
  const waves = ({ passes }) => passes.filter((name) => name === 'rays in the world').length;
  expect([waves(together), waves(apart)]).toEqual([1, 3]);
  expect(imageError(apart.image, together.image)).toBeLessThan(0.01);
});

test('probes that outgrow their pool of ray caches get a larger one, and bring the same light', async () => {
  const lit = async () => (await light(sceneOf(room({ ceiling: glowing(1) }, matte(0.8))), roomCamera())).frames(64);
  const roomy = await lit();
  // The pool then starts with 32 caches, and the queues keep their first sizes.
  const sizes = vi.spyOn(Demand.prototype, 'size').mockImplementation(function (first, most) {
    return most === PROBE_COUNT ? Math.min(this.asked ?? 32, most) : first;
  });
  vi.spyOn(Demand.prototype, 'note').mockImplementation(function (demand) {
    this.asked = Math.max(this.asked ?? 32, demand);
  });
  expect(imageError(await lit(), roomy)).toBeLessThan(0.03);
  const pools = sizes.mock.results.filter((_, i) => sizes.mock.calls[i][1] === PROBE_COUNT).map(({ value }) => value);
  expect([pools[0], pools.at(-1)]).toSatisfy(([first, last]) => first === 32 && last > 64 && last < PROBE_COUNT / 4);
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
  expect(Math.max(...errors)).toBeLessThan(0.5 * imageError(await shot.frames(1), settled));
});
