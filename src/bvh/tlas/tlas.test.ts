import fc from 'fast-check';
import { Matrix4, Vector3 } from 'three';
import { afterEach, expect, test, vi } from 'vitest';
import { disagreements } from '../../../test/support/bvh/brute-force.js';
import {
  closedCube,
  closedSphere,
  randomPoint,
  randomRays,
  randomTransform,
  seededRandom,
  triangleSoup,
  worldVertices,
} from '../../../test/support/bvh/geometry.js';
import { axesOf, loadScene, traceRays } from '../../../test/support/bvh/trace.js';
import { testDevice } from '../../../test/support/device.js';
import { Accelerator } from '../accelerator.js';

const device = await testDevice();
const made = [];
afterEach(() => made.splice(0).forEach((accelerator) => accelerator.dispose()));
const create = (options?) => made[made.push(new Accelerator(device, options)) - 1];

const meanSteps = (hits) => hits.reduce((sum, { steps }) => sum + steps, 0) / hits.length;

/** Each from nearby at the first triangle of an instance, whether that is still there or not. */
function raysAt(scene, random, count) {
  return Array.from({ length: count }, () => {
    const { source, matrix } = scene[Math.floor(random() * scene.length)];
    const target = worldVertices(source, 0, matrix)
      .reduce((sum, corner) => sum.add(corner))
      .divideScalar(3);
    const away = randomPoint(random, 3);
    return { origin: target.add(away), direction: away.negate().normalize() };
  });
}

/** Traces rays given in the world from the origin that the accelerator was last given. */
const traceFrom = (accelerator, rays, origin) =>
  traceRays(
    device,
    accelerator,
    rays.map((ray) => ({ ...ray, origin: ray.origin.clone().sub(origin) })),
  );

test('after any edits to thousands of instances, rays agree with brute force', async () => {
  const kinds = ['add', 'remove', 'nudge', 'throw', 'hide', 'swap', 'rebase', 'frame', 'rest'];
  const edits = fc.array(fc.tuple(fc.constantFrom(...kinds), fc.constantFrom(1, 30, 1500)), {
    minLength: 8,
    maxLength: 20,
  });
  const property = fc.asyncProperty(fc.integer(), edits, async (seed, sequence) => {
    const random = seededRandom(seed);
    const accelerator = create();
    const sources = [1, 2, 3].map((count) => triangleSoup(random, count));
    const meshes = sources.map((source) => accelerator.addMesh(source));
    await accelerator.settle();
    const origin = new Vector3();
    const scene = [];
    const styleOf = (index) => ({ mask: 255, testedParts: 0, payload: [index, 0, 0, 0] });
    const some = (count, edit) => {
      for (let i = 0; i < count; i++) {
        const index = Math.floor(random() * scene.length);
        if (scene[index].slot !== undefined) edit(scene[index], index);
      }
    };
    const frame = () => accelerator.commit(origin.toArray());
    const actions = {
      add(count) {
        const centre = randomPoint(random, 4);
        for (let i = 0; i < count; i++) {
          const matrix = randomTransform(random, 6, 0.4).premultiply(new Matrix4().setPosition(centre));
          const slot = accelerator.addInstance(meshes[i % 3], axesOf(matrix), styleOf(scene.length));
          scene.push({ source: sources[i % 3], matrix, slot, mask: 255 });
        }
      },
      remove: (count) =>
        some(count, (one) => (accelerator.removeInstance(one.slot), Object.assign(one, { slot: undefined, mask: 0 }))),
      nudge: (count) =>
        some(
          count,
          ({ slot, matrix }) => ((matrix.elements[13] += 0.3), accelerator.moveInstance(slot, axesOf(matrix))),
        ),
      throw: (count) =>
        some(count, ({ slot, matrix }) =>
          accelerator.moveInstance(slot, axesOf(matrix.copy(randomTransform(random, 8, 0.4)))),
        ),
      hide: (count) => some(count, (one) => accelerator.showInstance(one.slot, (one.mask ^= 255) !== 0)),
      swap: (count) =>
        some(
          count,
          (one, index) => ((one.source = sources[0]), accelerator.restyleInstance(one.slot, meshes[0], styleOf(index))),
        ),
      rebase: () => (origin.copy(randomPoint(random, 20)), frame()),
      frame,
      rest: () => Array.from({ length: 700 }, frame),
    };
    actions.add(3000);
    frame();
    await accelerator.settle();
    for (const [kind, count] of sequence) actions[kind](count);
    frame();
    await accelerator.settle();
    const rays = raysAt(scene, random, 80);
    const hits = await traceFrom(accelerator, rays, origin);
    expect(disagreements(scene, rays, hits)).toEqual([]);
    expect(hits.filter(({ instance }) => instance >= 0).length).toBeGreaterThan(20);
  });
  await fc.assert(property, { numRuns: 8, seed: 1, endOnFailure: true });
});

function country(random, count) {
  const source = triangleSoup(random, 2);
  return Array.from({ length: count }, () => ({ source, matrix: randomTransform(random, 12, 0.5) }));
}

test('a move or a removal shows in its own frame, and uploads a small part of the world', async () => {
  const random = seededRandom(2);
  const accelerator = create();
  const scene = country(random, 20_000);
  await loadScene(accelerator, scene);
  const rays = raysAt(scene, random, 40);
  const [moved, removed] = (await traceRays(device, accelerator, rays))
    .map(({ instance }) => instance)
    .filter((i) => i >= 0);
  const writes = vi.spyOn(device.queue, 'writeBuffer');
  accelerator.commit([0, 0, 0]);
  expect(writes).not.toHaveBeenCalled();
  accelerator.moveInstance(
    moved,
    axesOf(scene[moved].matrix.setPosition(rays[9].origin.clone().add(rays[9].direction))),
  );
  accelerator.removeInstance(removed);
  scene[removed].mask = 0;
  accelerator.commit([0, 0, 0]);
  expect(writes.mock.calls.reduce((bytes, call) => bytes + call[4], 0)).toBeLessThan(2000);
  writes.mockRestore();
  expect(disagreements(scene, rays, await traceRays(device, accelerator, rays))).toEqual([]);
});

test('a new origin holds at once for every cell, though few are written again', async () => {
  const random = seededRandom(3);
  const accelerator = create();
  const scene = country(random, 20_000);
  await loadScene(accelerator, scene);
  const rays = raysAt(scene, random, 40);
  const writes = vi.spyOn(device.queue, 'writeBuffer');
  for (const origin of [new Vector3(40, -7, 3), new Vector3(-25, 0, 9)]) {
    writes.mockClear();
    accelerator.commit(origin.toArray());
    expect(writes.mock.calls.reduce((bytes, call) => bytes + (call[4] ?? 0), 0)).toBeLessThan(accelerator.bytes / 4);
    expect(disagreements(scene, rays, await traceFrom(accelerator, rays, origin))).toEqual([]);
  }
  writes.mockRestore();
});

test('instances past the limit are named, and the rest are traced', async () => {
  const random = seededRandom(4);
  const accelerator = create({ bindingBytes: 80 * 6000 });
  const scene = country(random, 4000);
  await loadScene(accelerator, scene);
  expect(accelerator.error.message).toMatch(/instances does not fit.*6000 nodes/);
  const rays = raysAt(scene, random, 100);
  const hits = await traceRays(device, accelerator, rays);
  expect(hits.filter(({ instance }) => instance >= 0).length).toBeGreaterThan(10);
  expect(disagreements(scene, rays, hits).filter((line) => !line.includes('passed through'))).toEqual([]);
});

test.each([
  [
    're-braiding large instances',
    { rebraids: false },
    closedCube(24),
    30,
    (random) => new Matrix4().makeScale(5 + 3 * random(), 5 + 3 * random(), 5 + 3 * random()),
  ],
  ['tight bounds', { tightBounds: false }, closedSphere(3), 400, (random) => randomTransform(random, 5, 0.3)],
])('%s saves steps, and finds the same hits', async (_, without, source, count, place) => {
  const random = seededRandom(5);
  const scene = Array.from({ length: count }, () => ({ source, matrix: place(random) }));
  const rays = randomRays(random, 400, 5);
  const [ours, plain] = await Promise.all(
    [create(), create(without)].map(async (accelerator) => {
      await loadScene(accelerator, scene);
      return traceRays(device, accelerator, rays);
    }),
  );
  expect(ours.map(({ distance }) => distance)).toEqual(plain.map(({ distance }) => distance));
  expect(meanSteps(ours)).toBeLessThan(0.95 * meanSteps(plain));
});
