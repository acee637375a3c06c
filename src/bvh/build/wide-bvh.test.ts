import { Box3, CylinderGeometry, Vector3 } from 'three';
import { describe, expect, test } from 'vitest';
import {
  closedCube,
  closedSphere,
  randomTransform,
  seededRandom,
  sourceOf,
  triangleSoup,
} from '../../../test/support/bvh/geometry.js';
import { PACKED_HULL, packHull, transformHull } from '../blas/hull.js';
import { buildMesh, STAGES } from '../blas/stages.js';
import { MESH_LEVELS } from '../layout.gen.js';
import { joinGroups, splitIntoGroups } from './groups.js';
import { buildBvh, isNodeSlot, WIDTH, type WideBvh } from './wide-bvh.js';

function boxAt(boxes: ArrayLike<number>, index: number): Box3 {
  return new Box3(new Vector3().fromArray(boxes, 6 * index), new Vector3().fromArray(boxes, 6 * index + 3));
}

/** The depth and the items under a node, whose boxes must each be exactly that of their contents. */
function walk(bvh: WideBvh, boxes: Float32Array, node: number): { depth: number; items: number[] } {
  const slots = Array.from({ length: WIDTH }, (_, child) => {
    const slot = node * WIDTH + child;
    const target = bvh.targets[slot];
    const leaf = { depth: 0, items: [...bvh.order.subarray(target, target + bvh.leafSizes[slot])] };
    const below = isNodeSlot(bvh, slot) ? walk(bvh, boxes, target) : leaf;
    const contents = below.items.reduce((all, item) => all.union(boxAt(boxes, item)), new Box3());
    if (!boxAt(bvh.boxes, slot).equals(contents)) throw new Error(`slot ${slot} has the wrong box`);
    return below;
  });
  return { depth: 1 + Math.max(...slots.map(({ depth }) => depth)), items: slots.flatMap(({ items }) => items) };
}

const random = seededRandom(1);
const cube = (x: number, y: number, z: number, side: number): number[] => [x, y, z, x + side, y + side, z + side];

describe.each<[string, (index: number) => number[]]>([
  ['scattered', () => cube(random(), random(), random(), random() ** 8)],
  ['coincident', () => cube(1, 2, 3, 1)],
  ['evenly spaced', (i) => cube(i, 0, 0, 1)],
  ['ever larger', (i) => cube(1.01 ** i, 0, 0, 1.01 ** i)],
  ['concentric', (i) => cube(-i, -i, -i, 2 * i + 1)],
  ['tiny beside a huge one', (i) => (i === 0 ? cube(0, 0, 0, 1e5) : cube(random(), random(), random(), 0.01))],
])('over %s boxes', (_, boxOf) => {
  test.each([
    { count: 3000, leafSize: 3, levels: 20 },
    { count: 3000, leafSize: 3, levels: 5 },
    { count: 1024, leafSize: 1, levels: 5 },
    { count: 1, leafSize: 1, levels: 1 },
  ])('a BVH holds each of $count once, within $levels levels', ({ count, ...limits }) => {
    const indices = Array.from({ length: count }, (_, i) => i);
    const boxes = Float32Array.from(indices.flatMap(boxOf));
    const bvh = buildBvh(boxes, limits);
    const { depth, items } = walk(bvh, boxes, 0);
    expect(items.toSorted((a, b) => a - b)).toEqual(indices);
    expect(depth).toBeLessThanOrEqual(limits.levels);
    expect(Math.max(...bvh.leafSizes)).toBeLessThanOrEqual(limits.leafSize);
  });

  test('a BVH that is built in groups holds each once', () => {
    const indices = Array.from({ length: 3000 }, (_, i) => i);
    const boxes = Float32Array.from(indices.flatMap(boxOf));
    const { top, groups } = splitIntoGroups({ boxes, firsts: Int32Array.of(...indices, indices.length) });
    const subtrees = groups.map((group) => STAGES.buildGroup({ ...group, triangleCount: indices.length }));
    const { depth, items } = walk(joinGroups(top, subtrees), boxes, 0);
    expect(items.toSorted((a, b) => a - b)).toEqual(indices);
    expect(depth).toBeLessThanOrEqual(MESH_LEVELS);
  });
});

test('a mesh takes at most 80 bytes a triangle', () => {
  for (const source of [triangleSoup(random, 5000), closedSphere(15), closedCube(20)]) {
    const { nodes, triangles } = buildMesh(source);
    expect((nodes.byteLength + triangles.byteLength) / source.parts.length).toBeLessThanOrEqual(80);
  }
});

test.each([
  { name: 'sphere', source: closedSphere(8), slack: 1.02 },
  { name: 'cube', source: closedCube(1), slack: 1.0001 },
  {
    name: 'pole',
    source: sourceOf(new CylinderGeometry(1, 1, 9, 64).toNonIndexed().attributes.position.array),
    slack: 1.01,
  },
])('the bounds of a turned and stretched $name hold it tightly', ({ source, slack }) => {
  const { hull } = buildMesh(source).blas!;
  const out = new Float64Array(6);
  for (let i = 0; i < 20; i++) {
    const matrix = randomTransform(random, 5);
    const exact = new Box3();
    for (let at = 0; at < source.positions.length; at += 3) {
      exact.expandByPoint(new Vector3().fromArray(source.positions, at).applyMatrix4(matrix));
    }
    const packed = new Float32Array(PACKED_HULL);
    packHull(hull, true, packed, 0);
    transformHull(packed, 0, Float64Array.from(matrix.elements.filter((_, k) => k % 4 < 3)), 0, out, 0);
    const ratios = boxAt(out, 0).getSize(new Vector3()).divide(exact.getSize(new Vector3()));
    expect(boxAt(out, 0).expandByScalar(1e-12).containsBox(exact)).toBe(true);
    expect(Math.max(...ratios)).toBeLessThan(slack);
  }
});
