import { Vector3 } from 'three';
import { expect, test } from 'vitest';
import { shaderFunction } from '../../test/support/evaluate.js';
import { largestDifference } from '../../test/support/images.js';
import { randomDirection, seededRandom } from '../../test/support/bvh/geometry.js';

const IMPORTS = `
  import package::shading::math::safeRadiance;
  import package::shading::packing::{
    directionFromEqualArea, equalAreaFromDirection, packColor, packDirection, packRadiance, unpackColor,
    unpackDirection, unpackRadiance, wrappedOctahedralTexel
  };
  import package::shading::surface::{depthOf, packColors, packGeometry, unpackSurface};`;

const random = seededRandom(1);
const axesAndDiagonals = Array.from({ length: 27 }, (_, i) =>
  new Vector3(i % 3, Math.floor(i / 3) % 3, Math.floor(i / 9)).subScalar(1),
).filter((direction) => direction.lengthSq() > 0);
const directions = [...axesAndDiagonals, ...Array.from({ length: 2000 }, () => randomDirection(random))].map(
  (direction) => [...direction.normalize(), 0],
);

const evaluate = async (body, rows) => (await shaderFunction(IMPORTS, body))(rows);

test.each([
  ['32 bits', 'unpackDirection(packDirection(input[0].xyz))', 1e-4],
  ['the equal-area map', 'directionFromEqualArea(equalAreaFromDirection(input[0].xyz))', 1e-3],
])('a direction comes back from %s', async (_, expression, tolerance) => {
  expect(largestDifference(await evaluate(`return vec4f(${expression}, 0.0);`, directions), directions)).toBeLessThan(
    tolerance,
  );
});

test('radiance keeps nine bits of its largest channel, also just under a power of two', async () => {
  const levels = Array.from({ length: 30 }, (_, i) => 2 ** (i - 14));
  const colors = levels.flatMap((level) =>
    [1, 0.9999, 0.9985, 0.9979, 0.7].map((share) => [random() * 0.7 * level, share * level, 0, 0]),
  );
  const back = await evaluate('return vec4f(unpackRadiance(packRadiance(input[0].xyz)), 0.0);', colors);
  expect(Math.max(...colors.map((color, i) => largestDifference(back[i], color) / color[1]))).toBeLessThan(1 / 500);
});

test('radiance that is out of range is clamped, and NaN becomes black', async () => {
  const rows = [
    [0, -1, 0],
    [1e20, Infinity, NaN],
  ];
  const back = await evaluate('return vec4f(unpackRadiance(packRadiance(safeRadiance(input[0].xyz))), 0.0);', rows);
  expect(back[0]).toEqual([0, 0, 0, 0]);
  expect(largestDifference(back[1], [60000, 60000, 0, 0])).toBeLessThan(128);
});

test('a dark colour keeps its precision', async () => {
  const colors = [
    [0, 1, 0.5, 1],
    [0.01, 0.02, 0.005, 0],
  ];
  const back = await evaluate('return unpackColor(packColor(input[0].xyz, input[0].w));', colors);
  expect(largestDifference(back[0], colors[0])).toBeLessThan(0.004);
  expect(largestDifference(back[1], colors[1])).toBeLessThan(0.0006);
});

test('a surface comes back from the G-buffer with every flag', async () => {
  const rows = Array.from({ length: 32 }, (_, flags) => [
    ...[0, 1, 2].flatMap((i) => [...directions[40 * i + flags].slice(0, 3), random()]),
    random(),
    random(),
    random(),
    flags,
  ]);
  const errors = await evaluate(
    `let geometry = packGeometry(input[0].w, input[0].xyz, input[1].xyz, input[2].xyz, input[3]);
    let s = unpackSurface(geometry, packColors(input[3].zyx, input[1].w, input[3].yxz));
    let normals = distance(s.normal, input[0].xyz) + distance(s.smoothNormal, input[1].xyz) + distance(s.faceNormal, input[2].xyz);
    let finish = distance(vec4f(s.roughness, s.specular, s.specularGrazing, f32(s.flags)), input[3]);
    let colors = distance(vec4f(s.baseColor, s.metalness), vec4f(input[3].zyx, input[1].w)) + distance(s.emission, input[3].yxz);
    return vec4f(normals / 3.0, finish, colors, abs(depthOf(geometry) - input[0].w) * 1e9);`,
    rows,
  );
  expect(Math.max(...errors.flat())).toBeLessThan(0.011);
});

test('a texel past the edge of an octahedral map is a neighbour on the sphere', async () => {
  const size = 32;
  const border = Array.from({ length: size + 2 }, (_, i) => i - 1).flatMap((along) =>
    [-1, size].flatMap((edge) => [
      [along, edge],
      [edge, along],
    ]),
  );
  const gaps = await evaluate(
    `let wrapped = vec2f(wrappedOctahedralTexel(vec2i(input[0].xy), ${size}));
    let nearest = clamp(input[0].xy, vec2f(0.0), vec2f(${size - 1}));
    let gap = distance(directionFromEqualArea((wrapped + 0.5) / ${size}), directionFromEqualArea((nearest + 0.5) / ${size}));
    return vec4f(gap);`,
    border,
  );
  expect(Math.min(...gaps.flat())).toBeGreaterThan(0);
  expect(Math.max(...gaps.flat())).toBeLessThan(6 / size);
});
