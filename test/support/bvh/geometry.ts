// Seeded geometry and rays for the tracer's tests.
import { IcosahedronGeometry, Matrix4, Quaternion, Vector3 } from 'three';
import type { MeshSource } from '../../../src/bvh/accelerator.js';

export type Random = () => number;

export interface TestRay {
  origin: Vector3;
  direction: Vector3;
  maxDistance?: number;
  mask?: number;
}

/** Uniform in [0, 1), from a Weyl sequence and an integer hash. */
export function seededRandom(seed: number): Random {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
}

export function randomPoint(random: Random, reach: number): Vector3 {
  return new Vector3(random(), random(), random()).subScalar(0.5).multiplyScalar(2 * reach);
}

export function randomDirection(random: Random): Vector3 {
  return new Vector3().setFromCylindricalCoords(1, 2 * Math.PI * random(), 0).applyQuaternion(randomRotation(random));
}

export function randomRotation(random: Random): Quaternion {
  return new Quaternion(random() - 0.5, random() - 0.5, random() - 0.5, random() - 0.5).normalize();
}

/** Rotated, stretched, and mirrored half of the time. */
export function randomTransform(random: Random, reach: number, size = 1): Matrix4 {
  const scale = (): number => size * (0.3 + 1.7 * random()) * (random() < 0.5 ? -1 : 1);
  return new Matrix4().compose(
    randomPoint(random, reach),
    randomRotation(random),
    new Vector3(scale(), scale(), scale()),
  );
}

export function sourceOf(coordinates: ArrayLike<number>): MeshSource {
  const length = coordinates.length / 9;
  return {
    positions: Float32Array.from(coordinates),
    parts: Uint16Array.from({ length }, (_, i) => i % 41),
    colors: Uint32Array.from({ length }, (_, i) => Math.imul(i + 1, 0x9e3779b9)),
  };
}

/** Loose triangles round the origin. One in ten is broken, and one in ten lies in a plane of the axes. */
export function triangleSoup(random: Random, count: number, size = 0.4): MeshSource {
  const triangles = Array.from({ length: count }, (_, i) => {
    const centre = randomPoint(random, 1);
    const [a, b, c] = [0, 1, 2].map(() => randomPoint(random, size).add(centre));
    if (i % 10 === 3) a.y = b.y = c.y;
    if (i % 30 === 7) b.x = NaN;
    if (i % 30 === 17) c.z = Infinity;
    if (i % 30 === 27) c.copy(a);
    return [...a, ...b, ...c];
  });
  return sourceOf(triangles.flat());
}

/** A closed unit sphere whose triangles share their vertices to the bit. */
export function closedSphere(detail: number): MeshSource {
  const { array } = new IcosahedronGeometry(1, detail).attributes.position;
  return sourceOf(Array.from(array, (value) => Math.round(value * 4096) / 4096 + 0));
}

/** A closed cube from -1 to 1, each face a grid. */
export function closedCube(cells: number): MeshSource {
  const coordinates: number[] = [];
  for (let face = 0; face < 6; face++) {
    for (let cell = 0; cell < cells * cells; cell++) {
      for (const corner of [0, 1, 2, 1, 3, 2]) {
        const u = (2 * ((cell % cells) + (corner & 1))) / cells - 1;
        const v = (2 * (Math.floor(cell / cells) + (corner >> 1))) / cells - 1;
        const point = [face < 3 ? -1 : 1, u, v];
        coordinates.push(point[face % 3], point[(face + 1) % 3], point[(face + 2) % 3]);
      }
    }
  }
  return sourceOf(coordinates);
}

export function worldVertices({ positions }: MeshSource, triangle: number, world_from_object: Matrix4): Vector3[] {
  return [0, 3, 6].map((at) => new Vector3().fromArray(positions, triangle * 9 + at).applyMatrix4(world_from_object));
}

/** Rays through a cube round the origin. One in four runs along an axis, and one in four in a plane of two. */
export function randomRays(random: Random, count: number, reach: number): TestRay[] {
  return Array.from({ length: count }, (_, i) => {
    const origin = randomPoint(random, reach);
    const direction = randomPoint(random, reach / 2).sub(origin);
    if (i % 4 < 2) direction.setComponent(i % 3, i % 8 < 4 ? 0 : -0);
    if (i % 4 === 0) direction.setComponent((i + 1) % 3, 0);
    return { origin, direction: direction.normalize() };
  });
}
