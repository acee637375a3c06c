import { Matrix4, Vector3 } from 'three';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { testDevice } from '../../test/support/device.js';
import { Accelerator } from './accelerator.js';
import { disagreements } from '../../test/support/bvh/brute-force.js';
import {
  closedCube,
  closedSphere,
  randomPoint,
  randomRays,
  randomTransform,
  seededRandom,
  sourceOf,
  triangleSoup,
  worldVertices,
  type Random,
  type TestRay,
} from '../../test/support/bvh/geometry.js';
import { loadScene, traceRays, type TestHit, type TestInstance } from '../../test/support/bvh/trace.js';
import { MAX_TRACE_STEPS } from './traverse.gen.js';

const device = await testDevice();
let accelerator: Accelerator;
beforeEach(() => void (accelerator = new Accelerator(device)));
afterEach(() => accelerator.dispose());

/** Small instances inside a large one, which the TLAS re-braids. */
function randomScene(random: Random): TestInstance[] {
  const sources = [1, 2, 5, 60, 300].map((count) => triangleSoup(random, count));
  return [
    { source: triangleSoup(random, 1500, 0.06), matrix: randomTransform(random, 1, 6) },
    ...Array.from({ length: 25 }, (_, i) => ({ source: sources[i % 5], matrix: randomTransform(random, 4) })),
    { source: sources[4], matrix: new Matrix4() },
  ];
}

function hitShare(hits: readonly TestHit[]): number {
  return hits.filter(({ instance }) => instance >= 0).length / hits.length;
}

describe('against brute force', () => {
  test.each([1, 2, 3])('the closest hit in scene %i', async (seed) => {
    const random = seededRandom(seed);
    const scene = randomScene(random);
    const rays = randomRays(random, 1500, 5);
    await loadScene(accelerator, scene);
    const hits = await traceRays(device, accelerator, rays);
    expect(disagreements(scene, rays, hits)).toEqual([]);
    expect(hitShare(hits)).toBeGreaterThan(0.4);
  });

  test.each([false, true])('masks, candidates and short rays, with anyHit %s', async (anyHit) => {
    const random = seededRandom(4);
    const scene = randomScene(random);
    for (const instance of scene) {
      instance.mask = Math.floor(256 * random());
      instance.testedParts = Math.floor(2 ** 32 * random());
    }
    const rays = randomRays(random, 1500, 5);
    for (const ray of rays) {
      ray.mask = 1 << Math.floor(8 * random());
      ray.maxDistance = 12 * random();
    }
    await loadScene(accelerator, scene);
    const hits = await traceRays(device, accelerator, rays, { anyHit });
    expect(disagreements(scene, rays, hits, { anyHit })).toEqual([]);
    expect(hitShare(hits)).toBeGreaterThan(0.1);
  });

  test.each([1, 2, 3, 9])('a lone mesh of %i triangles', async (count) => {
    const random = seededRandom(count);
    const scene = [{ source: triangleSoup(random, count, 2), matrix: randomTransform(random, 0.2) }];
    const rays = randomRays(random, 1000, 2);
    await loadScene(accelerator, scene);
    const hits = await traceRays(device, accelerator, rays);
    expect(disagreements(scene, rays, hits)).toEqual([]);
    expect(hitShare(hits)).toBeGreaterThan(0);
  });
});

describe.each([
  { size: 1, away: 0 },
  { size: 1e-3, away: 0 },
  { size: 1e4, away: 0 },
  { size: 1, away: 5000 },
])('no ray escapes a closed mesh of size $size at $away', ({ size, away }) => {
  test.each([
    { name: 'sphere', source: closedSphere(7), rotated: true },
    { name: 'cube', source: closedCube(8), rotated: true },
    { name: 'upright cube', source: closedCube(8), rotated: false },
  ])('aimed at the vertices and edges of a $name', async ({ source, rotated }) => {
    const random = seededRandom(5);
    const matrix = rotated ? randomTransform(random, 0, size) : new Matrix4().makeScale(size, size, size);
    matrix.setPosition(away, -away, away);
    // A second one that no ray sees makes the TLAS re-braid the mesh.
    await loadScene(accelerator, [
      { source, matrix },
      { source, matrix, mask: 0 },
    ]);
    const rays = Array.from({ length: 12000 }, (_, i): TestRay => {
      const [a, b] = worldVertices(source, i % source.parts.length, matrix);
      const target = a.lerp(b, [0, 0.5, random()][Math.floor(3 * random())]);
      const inside = i % 5 === 0 ? randomPoint(random, 2).round().divideScalar(4) : randomPoint(random, 0.5);
      const origin = new Vector3(...Float32Array.from(inside.applyMatrix4(matrix)));
      return { origin, direction: target.sub(origin).normalize() };
    });
    expect(hitShare(await traceRays(device, accelerator, rays))).toBe(1);
  });
});

test('an any-hit query stops sooner', async () => {
  const random = seededRandom(6);
  await loadScene(accelerator, randomScene(random));
  const rays = randomRays(random, 500, 5);
  const steps = async (anyHit: boolean): Promise<number> =>
    (await traceRays(device, accelerator, rays, { anyHit })).reduce((total, hit) => total + hit.steps, 0);
  expect(await steps(true)).toBeLessThan(await steps(false));
});

test('a ray that is not finite, or has no direction, misses at once', async () => {
  await loadScene(accelerator, [{ source: closedSphere(2), matrix: new Matrix4() }]);
  const hits = await traceRays(device, accelerator, [
    { origin: new Vector3(NaN, 0, 0), direction: new Vector3(0, 1, 0) },
    { origin: new Vector3(), direction: new Vector3(0, Infinity, NaN) },
    { origin: new Vector3(), direction: new Vector3() },
  ]);
  for (const hit of hits) expect(hit).toMatchObject({ instance: -1, dropped: false, steps: 0 });
});

test('a ray is dropped at the step cap, and is not called a miss', async () => {
  const layers = Array.from({ length: 2 * MAX_TRACE_STEPS }, (_, z) => [0, 0, z, 1, 0, z, 0, 1, z]);
  await loadScene(accelerator, [{ source: sourceOf(layers.flat()), matrix: new Matrix4() }]);
  const ray = { origin: new Vector3(0.9, 0.9, -1), direction: new Vector3(0, 0, 1) };
  expect(await traceRays(device, accelerator, [ray])).toMatchObject([{ dropped: true, steps: MAX_TRACE_STEPS }]);
});
