import { isDeepStrictEqual } from 'node:util';
import { Matrix4, Vector3 } from 'three';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { testDevice } from '../../test/support/device.js';
import { readBuffer } from '../gpu/readback.js';
import { disagreements } from '../../test/support/bvh/brute-force.js';
import {
  closedCube,
  randomRays,
  randomTransform,
  seededRandom,
  sourceOf,
  triangleSoup,
} from '../../test/support/bvh/geometry.js';
import { loadScene, traceRays, type TestInstance } from '../../test/support/bvh/trace.js';
import { Accelerator, type AcceleratorOptions, type MeshSource, type TracedMesh } from './accelerator.js';
import { BuildQueue } from './blas/build-queue.js';
import { buildMesh } from './blas/stages.js';
import { startThread, type StartThread } from './blas/threads.js';

const device = await testDevice();
const random = seededRandom(1);
const rays = randomRays(random, 300, 3);
const made: Accelerator[] = [];
afterEach(() => made.splice(0).forEach((accelerator) => accelerator.dispose()));

function create(options?: AcceleratorOptions): Accelerator {
  made.unshift(new Accelerator(device, options));
  return made[0];
}

function scatter(counts: readonly number[]): TestInstance[] {
  return counts.map((count) => ({ source: triangleSoup(random, count), matrix: randomTransform(random, 1.5) }));
}

async function expectTraces(accelerator: Accelerator, scene: readonly TestInstance[]): Promise<void> {
  expect(disagreements(scene, rays, await traceRays(device, accelerator, rays))).toEqual([]);
}

test('an empty world can be traced, and has no bounds', async () => {
  const accelerator = create();
  await expectTraces(accelerator, []);
  await loadScene(
    accelerator,
    [[], Array<number>(9).fill(NaN)].map((p) => ({ source: sourceOf(p), matrix: new Matrix4() })),
  );
  await expectTraces(accelerator, []);
  expect(accelerator.bounds).toBeUndefined();
});

test('bounds are in world space, without singular or broken transforms', async () => {
  const accelerator = create();
  const matrices = [
    new Matrix4().setPosition(1e7, 2, 3),
    new Matrix4().makeScale(1, 0, 1),
    new Matrix4().setPosition(NaN, 0, 0),
  ];
  const source = closedCube(1);
  await loadScene(
    accelerator,
    matrices.map((matrix) => ({ source, matrix })),
    { origin: new Vector3(1e7, 0, 0) },
  );
  const near = (values: number[]): unknown[] => values.map((value): unknown => expect.closeTo(value, 3));
  expect(accelerator.bounds).toEqual({ min: near([1e7 - 1, 1, 2]), max: near([1e7 + 1, 3, 4]) });
});

test('rays follow meshes that come and go, and memory is given back', async () => {
  const accelerator = create();
  const emptyBytes = accelerator.bytes;
  const meshes = new Map<MeshSource, TracedMesh>();
  const scene: TestInstance[] = [];
  for (let round = 0; round < 12; round++) {
    for (const { source } of scene.splice(Math.floor(random() * scene.length), round % 3)) {
      accelerator.removeMesh(meshes.get(source)!);
    }
    scene.push(...scatter([1 + Math.floor(400 * random()), 1 + Math.floor(40 * random())]));
    await loadScene(accelerator, scene, { meshes });
    await expectTraces(accelerator, scene);
  }
  for (const mesh of meshes.values()) accelerator.removeMesh(mesh);
  accelerator.upload();
  await expectTraces(accelerator, []);
  expect(accelerator.bytes).toBe(emptyBytes);
});

test('rays follow instances that move a little or far, or change their mask', async () => {
  const accelerator = create();
  const source = triangleSoup(random, 6);
  const scene = Array.from({ length: 700 }, (): TestInstance => ({ source, matrix: randomTransform(random, 3, 0.3) }));
  const meshes = await loadScene(accelerator, scene);
  const edits: [number, (instance: TestInstance) => unknown][] = [
    [699, ({ matrix }) => matrix.scale(new Vector3(3, 3, 3))],
    [1, ({ matrix }) => (matrix.elements[12] += 0.2)],
    [3, (instance) => (instance.mask = 0)],
    [2, (instance) => (instance.matrix = randomTransform(random, 3, 0.3))],
  ];
  for (const [every, edit] of edits) {
    scene.filter((_, i) => i % every === 0).forEach(edit);
    await loadScene(accelerator, scene, { meshes });
    await expectTraces(accelerator, scene);
  }
});

test('triangles go on in the second binding, and a mesh past the limit says so', async () => {
  const accelerator = create({ bindingBytes: 96_000 });
  const scene = scatter([1200, 1200]);
  await loadScene(accelerator, scene);
  const tooMany = [2500, 4001].map((count) => accelerator.addMesh(triangleSoup(random, count)));
  await accelerator.settle();
  for (const { ready, error } of tooMany) {
    expect(ready).toBe(false);
    expect(error?.message).toMatch(/4000 triangles.*maxStorageBufferBindingSize/);
  }
  const hits = await traceRays(device, accelerator, rays);
  expect(accelerator.bindings.bvhTriangles1.size).toBeGreaterThan(100 * 48);
  expect(disagreements(scene, rays, hits)).toEqual([]);
});

test('a source whose arrays disagree is an error', () => {
  const accelerator = create();
  expect(accelerator.addMesh({ ...closedCube(1), colors: new Uint32Array(1) }).error).toBeInstanceOf(TypeError);
  expect(accelerator.pending).toBe(0);
});

test('frames bring in many small meshes and a large one, a little at a time', async () => {
  const accelerator = create();
  const small = Array.from({ length: 100 }, () => accelerator.addMesh(closedCube(4)));
  expect(accelerator.upload()).toBe(true);
  expect(small.filter(({ ready }) => ready).length).toBeLessThan(50);
  const source = closedCube(128);
  const large = accelerator.addMesh(source);
  const writes = vi.spyOn(device.queue, 'writeBuffer');
  while (accelerator.pending > 0) {
    writes.mockClear();
    accelerator.upload();
    expect(writes.mock.calls.reduce((bytes, call) => bytes + (call[4] ?? 0), 0)).toBeLessThan(9 * 2 ** 20);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  writes.mockRestore();
  await loadScene(accelerator, [{ source, matrix: new Matrix4() }], { meshes: new Map([[source, large]]) });
  const hits = await traceRays(
    device,
    accelerator,
    rays.map(({ direction }) => ({ origin: new Vector3(), direction })),
  );
  for (const { position } of hits) expect(Math.max(...position.toArray().map(Math.abs))).toBeCloseTo(1, 4);
});

describe('workers', () => {
  const scene = scatter([900, 300, 10, 500]);

  async function nodesBuiltWith(start: StartThread): Promise<Uint32Array> {
    const accelerator = create({ startThread: start });
    await loadScene(accelerator, scene);
    return new Uint32Array(await readBuffer(device, accelerator.bindings.bvhNodes));
  }

  test.each<[string, StartThread]>([
    [
      'are forbidden',
      () => {
        throw new Error('refused');
      },
    ],
    ['cannot load', (events) => startThread(events, 'not a script')],
    [
      'die at work',
      (events) => startThread(events, 'require("node:worker_threads").parentPort.on("message", () => process.exit())'),
    ],
  ])('that %s leave the main thread to build the same BVHs', async (_, broken) => {
    let built = 0;
    const counting: StartThread = (events) =>
      startThread({ ...events, built: (mesh) => (built++, events.built(mesh)) });
    expect(await nodesBuiltWith(broken)).toEqual(await nodesBuiltWith(counting));
    expect(built).toBe(3);
  });

  test('share the build of a large mesh, and give the BLAS that one thread does', async () => {
    const source = closedCube(76);
    let stages = 0;
    const queue = new BuildQueue((events) =>
      startThread({ ...events, built: (output) => (stages++, events.built(output)) }),
    );
    const built = await new Promise((done) => queue.add({ source, done }));
    queue.dispose();
    expect(isDeepStrictEqual(built, buildMesh(source))).toBe(true);
    expect(stages).toBeGreaterThan(5);
  });

  test('keep the process alive only while they build', async () => {
    const ports = (): number => process.getActiveResourcesInfo().filter((kind) => kind === 'MessagePort').length;
    await vi.waitFor(() => expect(ports()).toBe(0), 30_000);
    const accelerator = create();
    accelerator.addMesh(scene[0].source);
    expect(ports()).toBeGreaterThan(0);
    await accelerator.settle();
    expect(ports()).toBe(0);
  });

  test.each(['removeMesh', 'dispose'] as const)('%s in mid-build ends the wait', async (method) => {
    const accelerator = create();
    const mesh = accelerator.addMesh(closedCube(40));
    const settled = accelerator.settle();
    accelerator[method](mesh);
    await settled;
    expect([mesh.ready, accelerator.pending, accelerator.upload()]).toEqual([false, 0, false]);
  });
});
