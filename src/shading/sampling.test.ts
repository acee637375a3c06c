import { Quaternion, Vector3 } from 'three';
import { expect, test } from 'vitest';
import { chiSquareScore, shaderFunction } from '../../test/support/evaluate.js';

const SAMPLES = 100_000;
const MAX_SCORE = 4;
const [RINGS, SECTORS, STEPS] = [12, 24, 20];
const IMPORTS = `
  import package::shading::brdf::reflectionDensity;
  import package::shading::packing::directionFromEqualArea;
  import package::shading::random::evenRandom2;
  import package::shading::sampling::{sampleCosine, sampleDisc, sampleTriangle, sampleVisibleNormal};`;

const evenly = (count) => Array.from({ length: count }, () => 1 / count);
const turnOf = (x, y) => Math.atan2(y, x) / (2 * Math.PI) + 0.5;
const cellOf = (u, v) => Math.floor(u * RINGS) * SECTORS + Math.floor(v * SECTORS);
const frameOf = (normal) => new Quaternion().setFromUnitVectors(new Vector3(0, 0, 1), normal);

/** Cells of equal solid angle on the hemisphere around `normal`. */
function cellsOf(directions, normal) {
  const toLocal = frameOf(normal).invert();
  return directions.map((direction) => {
    const { x, y, z } = new Vector3().fromArray(direction).applyQuaternion(toLocal);
    return cellOf(z, turnOf(x, y));
  });
}

test.each([
  [0, 0, 1],
  [0, 0, -1],
  [1, 0, 0],
  [-0.3, 0.8, -0.5],
])('cosine samples around (%d, %d, %d) have the density cos / pi', async (...axis) => {
  const normal = new Vector3(...axis).normalize();
  const sample = await shaderFunction(IMPORTS, 'return vec4f(sampleCosine(input[0].xyz, random2()), 0.0);');
  const directions = await sample([[...normal]], SAMPLES);
  const shares = evenly(RINGS * SECTORS).map((share, i) => (share * (2 * Math.floor(i / SECTORS) + 1)) / RINGS);
  expect(chiSquareScore(cellsOf(directions, normal), shares)).toBeLessThan(MAX_SCORE);
  expect(chiSquareScore(cellsOf(directions, normal), evenly(RINGS * SECTORS))).toBeGreaterThan(MAX_SCORE);
  expect(directions.every((direction) => Math.abs(Math.hypot(...direction) - 1) < 1e-3)).toBe(true);
});

test.each([
  { alpha: 1, degrees: 0 },
  { alpha: 0.5, degrees: 45 },
  { alpha: 0.3, degrees: 85 },
  { alpha: 0.1, degrees: 60 },
])('visible normals reflect with the stated density: %o', async ({ alpha, degrees }) => {
  const normal = new Vector3(0.4, -0.7, -0.2).normalize();
  const directionAt = (z, turn) =>
    new Vector3(-Math.cos(2 * Math.PI * turn), -Math.sin(2 * Math.PI * turn), 0)
      .multiplyScalar(Math.sqrt(1 - z * z))
      .setZ(z)
      .applyQuaternion(frameOf(normal));
  const lobe = [...normal, alpha, ...directionAt(Math.cos((degrees * Math.PI) / 180), 0.1), 0];
  const sample = await shaderFunction(
    IMPORTS,
    'return vec4f(reflect(-input[1].xyz, sampleVisibleNormal(input[0].xyz, input[1].xyz, input[0].w, random2())), 0.0);',
  );
  const density = await shaderFunction(
    IMPORTS,
    'return vec4f(reflectionDensity(input[0].xyz, input[1].xyz, input[2].xyz, input[0].w));',
  );

  const [rows, columns] = [RINGS * STEPS, SECTORS * STEPS];
  const grid = evenly(rows * columns).map((_, i) => [
    ((i % rows) + 0.5) / rows,
    (Math.floor(i / rows) + 0.5) / columns,
  ]);
  const densities = await density(grid.map(([z, turn]) => [...lobe, ...directionAt(z, turn)]));
  const shares = evenly(RINGS * SECTORS).fill(0);
  grid.forEach(([z, turn], i) => (shares[cellOf(z, turn)] += (densities[i][0] * 2 * Math.PI) / grid.length));
  expect(chiSquareScore(cellsOf(await sample([lobe], SAMPLES), normal), shares)).toBeLessThan(MAX_SCORE);
});

test.each([
  ['a triangle', 'sampleTriangle(random2()), 0.0', ([a, b]) => cellOf(1 - (1 - a) ** 2, b / (1 - a))],
  ['a disc', 'sampleDisc(random2()), 0.0', ([x, y]) => cellOf(x * x + y * y, turnOf(x, y))],
  ['the sphere', 'directionFromEqualArea(random2())', ([x, y, z]) => cellOf(0.5 + x / 2, turnOf(y, z))],
  ['the square, over frames', 'evenRandom2(vec2u(3u, 5u), index, 0u), 0.0', ([u, v]) => cellOf(u, v)],
  ['the square, over pixels', 'evenRandom2(vec2u(index % 320u, index / 320u), 0u, 0u), 0.0', ([u, v]) => cellOf(u, v)],
])('samples cover %s evenly', async (_, expression, binOf) => {
  const sample = await shaderFunction(IMPORTS, `return vec4f(${expression}, 0.0);`);
  expect(chiSquareScore((await sample([[]], SAMPLES)).map(binOf), evenly(RINGS * SECTORS))).toBeLessThan(MAX_SCORE);
});
