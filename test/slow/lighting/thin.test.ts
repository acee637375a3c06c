// Things that are thinner than a cell of the diffuse light.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { average, expectNear } from '../../support/measures.js';
import { cameraAt, matte, panel, placed, sceneOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const SIDE = 64;
const PIXEL = (2 * Math.tan(Math.PI / 6)) / SIDE;
/** Each lies at another place within its cell. The last is at the picture's edge. */
const COLUMNS = [12, 25, 38, 51, 63];
const { light, plain } = await openStudio(SIDE);

const wires = (material = matte(1), columns = COLUMNS) =>
  columns
    .map((column) => (column + 0.5 - SIDE / 2) * PIXEL)
    .map((x) => panel([0.8 * PIXEL, 0.8], [x, 0, 0], [x, 0, 1], material));

/** The middle 32 pixels of each wire, from top to bottom. */
const alongWires = ({ data }, columns = COLUMNS) =>
  columns.map((column) => Array.from({ length: 32 }, (_, i) => data[3 * ((16 + i) * SIDE + column)]));

test.each([2, 3, 4])('a wire against the sky takes its light, with a diffuseStride of %d', async (diffuseStride) => {
  const scene = sceneOf(...wires(), new THREE.AmbientLight(0xffffff, Math.PI));
  const shot = await light(scene, cameraAt([0, 0, 1]), { diffuseStride });
  const seen = alongWires(await shot.frames(8));
  expectNear(seen.map(average), 1, 0.03);
  expect(Math.min(...seen.flat())).toBeGreaterThan(0.9);
});

test('a fence of wires shares the ray budget, so that none goes without', async () => {
  const columns = Array.from({ length: SIDE / 2 }, (_, i) => 2 * i + 1);
  const scene = sceneOf(...wires(matte(1), columns), new THREE.AmbientLight(0xffffff, Math.PI));
  const shot = await light(scene, cameraAt([0, 0, 1]), { filterLevels: 0 });
  expect(Math.min(...alongWires(await shot.frames(8), columns).flat())).toBeGreaterThan(0.9);
});

test('a see-through wire takes its light', async () => {
  const material = matte(1, { transparent: true, opacity: 0.5 });
  const shot = await light(sceneOf(...wires(material), new THREE.AmbientLight(0xffffff, Math.PI)), cameraAt([0, 0, 1]));
  expectNear(alongWires(await shot.frames(8)).map(average), 0.5, 0.03);
});

test('a wire against the sky is in no shadow of many lamps', async () => {
  const lamps = [-1.5, -0.5, 0.5, 1.5].map((x) => placed(new THREE.PointLight(0xffffff, 4), [x, 0, 2]));
  const [scene, camera] = [sceneOf(...wires(), ...lamps), cameraAt([0, 0, 1])];
  const unshadowed = alongWires(await plain(scene, camera)).map(average);
  const shot = await light(scene, camera);
  expectNear(alongWires(await shot.frames(8)).map(average), unshadowed, 0.05);
});
