import fc from 'fast-check';
import { Matrix4, TorusKnotGeometry, Vector3 } from 'three';
import { afterEach, expect, test, vi } from 'vitest';
import { disagreements } from '../../../test/support/bvh/brute-force.js';
import {
  closedCube,
  closedSphere,
  randomPoint,
  randomRays,
  randomRotation,
  randomTransform,
  seededRandom,
  sourceOf,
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
          (one, index) => ((one.source = sources[0]), accelerator.setInstanceData(one.slot, meshes[0], styleOf(index))),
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

const DATA = { mask: 255, testedParts: 0, payload: [0, 0, 0, 0] };

/** Adds instances to `scene` and the accelerator, without a commit. */
function addTo(accelerator, scene, mesh, added) {
  for (const one of added)
    accelerator.addInstance(mesh, axesOf(one.matrix), { ...DATA, payload: [scene.push(one) - 1, 0, 0, 0] });
  return added;
}

/** Small instances on flat ground, from `x` to `x + side`. */
const sector = (random, source, count, x, side = 100) =>
  Array.from({ length: count }, () => ({
    source,
    matrix: randomTransform(random, 0, 0.5).setPosition(x + side * random(), 0, side * random()),
  }));

/** The sizes of the buffer writes that `act` makes. */
function writesOf(act) {
  const writes = vi.spyOn(device.queue, 'writeBuffer');
  act();
  const sizes = writes.mock.calls.map((call) => call[4] ?? call[2].byteLength);
  writes.mockRestore();
  return sizes;
}
const sum = (values) => values.reduce((a, b) => a + b, 0);

async function expectHits(accelerator, scene, targets, random, origin = new Vector3()) {
  const rays = raysAt(targets, random, 30);
  expect(disagreements(scene, rays, await traceFrom(accelerator, rays, origin))).toEqual([]);
}

test('a few instances that come, show or move show in their own frame, however many cells they are in', async () => {
  const random = seededRandom(6);
  const accelerator = create();
  const scene = country(random, 8000);
  const [{ source }] = scene;
  const mesh = (await loadScene(accelerator, scene)).get(source);
  const hidden = scene.slice(0, 40);
  hidden.forEach((_, i) => accelerator.showInstance(i, false));
  accelerator.commit([0, 0, 0]);
  await accelerator.settle();
  const origin = new Vector3();
  for (let frame = 0; frame < 3; frame++) {
    const fresh = country(random, 40).map(({ matrix }) => ({ source, matrix }));
    addTo(accelerator, scene, mesh, fresh);
    hidden.forEach((_, i) => accelerator.showInstance(i, true));
    const movers = scene.slice(100, 700);
    movers.forEach(({ matrix }, i) =>
      accelerator.moveInstance(100 + i, axesOf(matrix.copy(randomTransform(random, 12, 0.5)))),
    );
    // A new origin takes all of a frame's budget.
    accelerator.commit(origin.setX(frame).toArray());
    expect(accelerator.hasBacklog).toBe(true);
    for (const targets of [fresh, hidden, movers]) await expectHits(accelerator, scene, targets, random, origin);
  }
  await accelerator.settle();
  await expectHits(accelerator, scene, scene.slice(8000), random, origin);
});

test('a lone new instance is traced with no large cell built for it, and many are built into their cells', async () => {
  const random = seededRandom(9);
  const accelerator = create();
  const source = closedCube(1);
  const scene = sector(random, source, 2000, 0);
  const mesh = (await loadScene(accelerator, scene)).get(source);
  const bytesToAdd = async (count) => {
    const added = addTo(accelerator, scene, mesh, sector(random, source, count, 0, 10));
    const writes = writesOf(() => accelerator.commit([0, 0, 0]));
    await expectHits(accelerator, scene, added, random);
    return Math.max(...writes);
  };
  expect(await bytesToAdd(1)).toBeLessThan(2000);
  expect(accelerator.hasBacklog).toBe(false);
  expect(await bytesToAdd(8)).toBeGreaterThan(20_000);
});

test('a small scene is traced whole in the frame that adds it', async () => {
  const random = seededRandom(7);
  const accelerator = create();
  const source = triangleSoup(random, 2);
  const [mesh, scene] = [accelerator.addMesh(source), []];
  await accelerator.settle();
  addTo(accelerator, scene, mesh, sector(random, source, 1000, 0));
  accelerator.commit([0, 0, 0]);
  expect(accelerator.hasBacklog).toBe(false);
  await expectHits(accelerator, scene, scene, random);
});

test('sectors come and go a little in each frame, even if edits use up every budget', async () => {
  const random = seededRandom(8);
  const accelerator = create();
  const source = triangleSoup(random, 2);
  const scene = [0, 100].flatMap((x) => sector(random, source, 2000, x));
  const mesh = (await loadScene(accelerator, scene)).get(source);
  for (let i = 0; i < 2000; i++) accelerator.removeInstance(i);
  for (const one of scene.slice(0, 2000)) one.mask = 0;
  // This holds the records of 1,500 instances.
  const MOST_BYTES = 300_000;
  expect(sum(writesOf(() => accelerator.commit([0, 0, 0])))).toBeLessThan(MOST_BYTES);
  await expectHits(accelerator, scene, scene.slice(0, 4000), random);

  const arrived = addTo(accelerator, scene, mesh, sector(random, source, 2000, 200));
  let frames = 0;
  for (; accelerator.hasBacklog && frames < 200; frames++) {
    for (let i = 0; i < 2000; i++)
      accelerator.removeInstance(accelerator.addInstance(mesh, axesOf(new Matrix4()), DATA, { isShown: false }));
    expect(sum(writesOf(() => accelerator.commit([0, 0, 0])))).toBeLessThan(MOST_BYTES);
  }
  expect(frames).toSatisfy((count) => count > 2000 / 1000 && count < 200);
  await expectHits(accelerator, scene, arrived, random);
});

test('no cell is built during a short burst of edits, and all are after it', async () => {
  const random = seededRandom(10);
  const accelerator = create();
  const source = triangleSoup(random, 2);
  const scene = sector(random, source, 2000, -40, 40);
  const mesh = (await loadScene(accelerator, scene)).get(source);
  for (let frame = 0; frame < 8; frame++) {
    addTo(accelerator, scene, mesh, sector(random, source, 300, 0, 40));
    expect(writesOf(() => accelerator.commit([0, 0, 0]))).toEqual([]);
  }
  let frames = 0;
  for (; accelerator.hasBacklog && frames < 40; frames++) accelerator.commit([0, 0, 0]);
  expect(frames).toSatisfy((count) => count > 2 && count < 40);
  await expectHits(accelerator, scene, scene.slice(2000), random);
});

test('in a burst that goes on, cells are built, but not in a frame that is much busier than the last', async () => {
  const random = seededRandom(14);
  const accelerator = create();
  const source = triangleSoup(random, 2);
  const scene = sector(random, source, 2000, -40, 40);
  const mesh = (await loadScene(accelerator, scene)).get(source);
  const buildsAfter = (count) => {
    addTo(accelerator, scene, mesh, sector(random, source, count, 0, 40));
    return writesOf(() => accelerator.commit([0, 0, 0])).length > 0;
  };
  const builds = Array.from({ length: 100 }, () => buildsAfter(260));
  expect(builds.slice(0, 64)).not.toContain(true);
  expect(builds.slice(64)).toContain(true);
  expect([buildsAfter(800), buildsAfter(260)]).toEqual([false, true]);
});

test('instances are exact in the frame that brings the origin to them, and far ones are not written again', async () => {
  const random = seededRandom(9);
  const accelerator = create();
  const source = triangleSoup(random, 2);
  // From the first origin, a float resolves only 1/16 of a unit at these two.
  const [near, next] = [sector(random, source, 400, 1e6, 20), sector(random, source, 3000, 1e6 + 40, 20)];
  const scene = [...near, ...next, ...sector(random, source, 6000, -3e6)];
  await loadScene(accelerator, scene);
  const origin = new Vector3(1e6, 0, 0);
  const commit = () => accelerator.commit(origin.toArray());
  const first = sum(writesOf(commit));
  await expectHits(accelerator, scene, near, random, origin);
  const later = sum(writesOf(() => Array.from({ length: 20 }, commit)));
  await expectHits(accelerator, scene, next, random, origin);
  // An instance takes about 200 bytes.
  expect((first + later) / 200).toSatisfy((count) => count > 3000 && count < 4500);
  expect(writesOf(commit)).toEqual([]);
});

test('an instance of a removed mesh stays out of the world when it moves', async () => {
  const random = seededRandom(10);
  const accelerator = create();
  const scene = country(random, 3);
  accelerator.removeMesh((await loadScene(accelerator, scene)).get(scene[0].source));
  accelerator.moveInstance(0, axesOf(scene[0].matrix));
  accelerator.commit([0, 0, 0]);
  expect(accelerator.bounds).toBeUndefined();
});

test('a large instance does not make rays all over the world walk through its cell', async () => {
  const random = seededRandom(11);
  const field = sector(random, triangleSoup(random, 2), 4000, -200, 400);
  const ground = { source: closedCube(1), matrix: new Matrix4().makeScale(500, 1, 500).setPosition(0, -5, 200) };
  const rays = raysAt(field, random, 400);
  const stepsIn = async (scene) => {
    const accelerator = create();
    await loadScene(accelerator, scene);
    return meanSteps(await traceRays(device, accelerator, rays));
  };
  const [bare, withGround] = [await stepsIn(field), await stepsIn([...field, ground])];
  expect(withGround - bare).toSatisfy((added) => added > 0 && added < 2);
});

test('large instances among thousands of small ones are re-braided across cells', async () => {
  const random = seededRandom(12);
  const knot = sourceOf(new TorusKnotGeometry(7, 0.2, 200, 6).toNonIndexed().attributes.position.array);
  const speck = triangleSoup(random, 2);
  const knots = Array.from({ length: 12 }, () => ({
    source: knot,
    matrix: new Matrix4().makeRotationFromQuaternion(randomRotation(random)).setPosition(randomPoint(random, 3)),
  }));
  const specks = Array.from({ length: 3000 }, () => ({ source: speck, matrix: randomTransform(random, 12, 0.3) }));
  const rays = randomRays(random, 400, 10);
  const steps = [];
  for (const options of [{}, { rebraids: false }]) {
    const accelerator = create(options);
    await loadScene(accelerator, [...knots, ...specks]);
    steps.push(meanSteps(await traceRays(device, accelerator, rays)));
  }
  // Re-braiding within each cell alone saves a fifth of the steps.
  expect(steps[0]).toBeLessThan(0.75 * steps[1]);
});

test('a large instance with only a speck beside it is not re-braided', async () => {
  const random = seededRandom(13);
  const large = { source: triangleSoup(random, 1500, 0.06), matrix: new Matrix4().makeScale(6, 6, 6) };
  const speck = { source: triangleSoup(random, 2), matrix: new Matrix4().makeScale(0.1, 0.1, 0.1) };
  const rays = randomRays(random, 400, 5);
  const steps = [];
  for (const [scene, options] of [[[large, speck]], [[large, speck], { rebraids: false }]]) {
    const accelerator = create(options);
    await loadScene(accelerator, scene);
    steps.push(meanSteps(await traceRays(device, accelerator, rays)));
  }
  expect(steps[0]).toBe(steps[1]);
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
