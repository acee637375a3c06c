import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hittableTriangles } from '../blas/triangles.js';
import { WIDTH } from '../build/wide-bvh.js';
import { Fingerprint, keyOf } from './fingerprint.js';
import { decodeBake, encodeBake } from './format.js';
import { buildQualityBlas } from './quality-bvh.js';

const seeded = { seed: 4, numRuns: 60 };
const coordinate = fc.oneof(fc.integer({ min: -4, max: 4 }), fc.float({ min: -100, max: 100, noNaN: true }));
const soups = fc
  .tuple(
    fc.array(fc.array(coordinate, { minLength: 9, maxLength: 9 }), { minLength: 20, maxLength: 200, size: 'max' }),
    fc.constantFrom(1e-3, 1, 1e5),
    fc.constantFrom(0, 5000),
  )
  .map(([triangles, scale, offset]) => Float32Array.from(triangles.flat(), (value) => (value + offset) * scale));

/** The triangles of the leaves that a walk to `point` reaches. */
function trianglesAt(bvh, point, node = 0) {
  return Array.from({ length: WIDTH }, (_, child) => node * WIDTH + child).flatMap((slot) => {
    const box = bvh.boxes.subarray(6 * slot, 6 * slot + 6);
    if (!point.every((value, axis) => box[axis] <= value && value <= box[axis + 3])) return [];
    const [target, size] = [bvh.targets[slot], bvh.leafSizes[slot]];
    return size > 0 ? [...bvh.order.subarray(target, target + size)] : trianglesAt(bvh, point, target);
  });
}

/** Thin diagonal slats, whose boxes are nearly all empty. */
const slats = (count) =>
  Float32Array.from({ length: 9 * count }, (_, at) => {
    const [i, corner, axis] = [Math.floor(at / 9), Math.floor(at / 3) % 3, at % 3];
    return [
      [i, 0, 0],
      [i + 0.5, 0, 0],
      [i + 30, 30, 30],
    ][corner][axis];
  });

describe('a quality BVH', () => {
  test('leads to every point of every triangle', () => {
    const share = fc.double({ min: 0, max: 1, noNaN: true });
    fc.assert(
      fc.property(soups, share, share, (positions, u, v) => {
        const bvh = buildQualityBlas(positions, () => true);
        for (const triangle of new Set(bvh.order)) {
          const [a, b, c] = [0, 3, 6].map((corner) => positions.subarray(9 * triangle + corner));
          const point = [0, 1, 2].map((k) => Math.fround(u * b[k] + (1 - u) * (v * c[k] + (1 - v) * a[k])));
          expect(trianglesAt(bvh, point)).toContain(triangle);
        }
        expect(new Set(bvh.order)).toEqual(new Set(hittableTriangles(positions)));
      }),
      seeded,
    );
  });

  test('cuts thin triangles within its budget, and none that it must not', () => {
    const { order } = buildQualityBlas(slats(100), (triangle) => triangle < 10);
    expect(order.length).toBeGreaterThan(105);
    expect(order.length).toBeLessThanOrEqual(120);
    expect(order.filter((triangle) => triangle >= 10)).toHaveLength(90);
  });

  test('is missing where nothing can be hit', () => {
    expect(buildQualityBlas(new Float32Array(18).fill(NaN, 9), () => true)).toBeUndefined();
  });
});

describe('a bake', () => {
  const positions = slats(40);
  const bvh = buildQualityBlas(positions, () => true);
  const bake = { model: 7n, meshes: new Map([[keyOf(positions).next().value, { triangleCount: 40, bvh }]]) };
  const bytes = encodeBake(bake);
  const place = fc.nat(bytes.length - 1);

  test('reads back as it was written', () => {
    expect(decodeBake(bytes.buffer)).toEqual(bake);
  });

  test('of format 1 opens, under the same key', () => {
    const stored = decodeBake(new Uint8Array(readFileSync(new URL('slats-1.rtgi', import.meta.url))).buffer);
    expect(stored.model).toBe(7n);
    const mesh = stored.meshes.get(keyOf(positions).next().value);
    expect(trianglesAt(mesh.bvh, [12.25, 0, 0])).toContain(12);
  });

  test('is refused with any byte changed, or cut short anywhere', () => {
    fc.assert(
      fc.property(place, fc.integer({ min: 1, max: 255 }), (at, flip) => {
        const changed = bytes.with(at, bytes[at] ^ flip);
        expect(() => decodeBake(changed.buffer)).toThrow(/not a bake|version|truncated|corrupt/);
        expect(() => decodeBake(bytes.buffer.slice(0, at))).toThrow(/truncated/);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('with a right checksum over wrong words is refused, or safe to walk', () => {
    fc.assert(
      fc.property(fc.integer({ min: 8, max: bytes.length / 4 - 1 }), fc.oneof(fc.nat(60), fc.nat()), (at, word) => {
        const words = new Uint32Array(bytes.buffer).with(at, word);
        new DataView(words.buffer).setBigUint64(16, new Fingerprint().add(words.subarray(6)).value, true);
        let outcome;
        try {
          outcome = [...decodeBake(words.buffer).meshes.values()].flatMap((mesh) => trianglesAt(mesh.bvh, [20, 5, 5]));
        } catch (error) {
          outcome = error.message;
        }
        expect(outcome === 'it is corrupt' || outcome.every((triangle) => triangle < 40)).toBe(true);
      }),
      { seed: 2, numRuns: 1000 },
    );
  });
});
