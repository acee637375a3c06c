import { Matrix3, Matrix4, Triangle, Vector3 } from 'three';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { testDevice } from '../../test/support/device.js';
import {
  closedCube,
  randomDirection,
  randomPoint,
  randomRays,
  randomTransform,
  seededRandom,
  sourceOf,
  triangleSoup,
  worldVertices,
  type TestRay,
} from '../../test/support/bvh/geometry.js';
import { loadScene, traceRays } from '../../test/support/bvh/trace.js';
import { Accelerator } from './accelerator.js';

const device = await testDevice();
let accelerator: Accelerator;
beforeEach(() => void (accelerator = new Accelerator(device)));
afterEach(() => accelerator.dispose());

test.each([0, 5e6])('a hit gives its triangle, payload and frame, with the origin moved by %d', async (away) => {
  const random = seededRandom(1);
  const source = triangleSoup(random, 200);
  const origin = new Vector3(away, 0.1, -away);
  const local = Array.from({ length: 8 }, () => randomTransform(random, 2));
  const scene = local.map((matrix) => ({ source, matrix: new Matrix4().setPosition(origin).multiply(matrix) }));
  await loadScene(accelerator, scene, { origin });
  const rays = randomRays(random, 400, 3);
  const hits = await traceRays(device, accelerator, rays);
  expect(hits.filter(({ instance }) => instance >= 0).length).toBeGreaterThan(100);

  for (const [i, hit] of hits.entries()) {
    if (hit.instance < 0) continue;
    const matrix = local[hit.instance];
    const [a, b, c] = worldVertices(source, hit.source, matrix);
    const triangle = new Triangle(a, b, c);
    const front = triangle.getNormal(new Vector3()).multiplyScalar(Math.sign(matrix.determinant()));
    const [u, v] = hit.barycentrics;
    const interpolated = a
      .clone()
      .multiplyScalar(1 - u - v)
      .addScaledVector(b, u)
      .addScaledVector(c, v);
    const normal = new Vector3(1, 2, 3).applyNormalMatrix(new Matrix3().getNormalMatrix(matrix));
    expect(hit.payload).toEqual([hit.instance, 0xffffffff, 0x7fc00001, 1]);
    expect([hit.part, hit.color]).toEqual([source.parts[hit.source], source.colors[hit.source]]);
    expect(hit.position.distanceTo(interpolated)).toBeLessThan(1e-4);
    expect(
      hit.position.distanceTo(rays[i].origin.clone().addScaledVector(rays[i].direction, hit.distance)),
    ).toBeLessThan(1e-3);
    expect(hit.faceNormal.distanceTo(front)).toBeLessThan(1e-4);
    expect(hit.normal.distanceTo(normal)).toBeLessThan(1e-5);
    expect(hit.area / triangle.getArea()).toBeCloseTo(1, 3);
  }
});

test.each([
  { size: 1, instanceAway: 0, verticesAway: 0, width: 1 },
  { size: 1e-3, instanceAway: 0, verticesAway: 0, width: 1 },
  { size: 1e4, instanceAway: 0, verticesAway: 0, width: 1 },
  { size: 1, instanceAway: 5000, verticesAway: 0, width: 1 },
  { size: 1, instanceAway: 0, verticesAway: 5000, width: 1 },
  { size: 1, instanceAway: 0, verticesAway: 0, width: 1e-3 },
])('a ray from the offset misses its own triangle, and the offset is small: %o', async (scale) => {
  const { size, instanceAway, verticesAway, width } = scale;
  const random = seededRandom(2);
  const corners = Array.from({ length: 40 }, () => {
    const a = randomPoint(random, 4).addScalar(verticesAway);
    const along = randomDirection(random);
    const across = randomDirection(random).cross(along).setLength(width);
    return [a, a.clone().add(along), across.addScaledVector(along, random()).add(a)];
  });
  const source = sourceOf(corners.flat().flatMap((corner) => corner.multiplyScalar(size).toArray()));
  const matrix = randomTransform(random, instanceAway);
  await loadScene(accelerator, [{ source, matrix }]);
  const rays = Array.from({ length: 4000 }, (_, i): TestRay => {
    const [a, b, c] = worldVertices(source, i % 40, matrix);
    const direction = randomDirection(random);
    return { origin: a.lerp(b, random()).lerp(c, random()).addScaledVector(direction, -size), direction };
  });
  const hits = (await traceRays(device, accelerator, rays, { bounces: 8 })).filter(({ instance }) => instance === 0);
  expect(hits.length).toBeGreaterThan(3000);
  expect(hits.filter(({ selfHits }) => selfHits > 0).length).toBe(0);
  const magnitude = size * (5 + 1 / width) + instanceAway + verticesAway;
  expect(Math.max(...hits.map(({ offset }) => offset))).toBeLessThan(5e-6 * magnitude);
});

test('a hit in a corner of a room leaves from inside the room', async () => {
  const random = seededRandom(3);
  const matrix = randomTransform(random, 0);
  await loadScene(accelerator, [{ source: closedCube(1), matrix }]);
  const rays = Array.from({ length: 3000 }, (_, i): TestRay => {
    const target = randomPoint(random, 0.9)
      .setComponent(i % 3, 1)
      .setComponent((i + 1) % 3, -1)
      .applyMatrix4(matrix);
    const origin = randomPoint(random, 0.3).applyMatrix4(matrix);
    return { origin, direction: target.sub(origin).normalize() };
  });
  const object_from_world = matrix.clone().invert();
  const outside = (await traceRays(device, accelerator, rays)).filter(({ position, faceNormal, offset }, i) => {
    const start = position.addScaledVector(faceNormal, -offset * Math.sign(faceNormal.dot(rays[i].direction)));
    return Math.max(...start.applyMatrix4(object_from_world).toArray().map(Math.abs)) >= 1;
  });
  expect(outside.length).toBe(0);
});
