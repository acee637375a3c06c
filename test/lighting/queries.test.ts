import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { Terrain } from '../../src/index.js';
import { box, cameraAt, matte, panel, placed, sceneOf, textureOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(8);
const ray = (origin, direction, far?) => ({
  origin: new THREE.Vector3(...origin),
  direction: new THREE.Vector3(...direction),
  far,
});
const near = (values) => values.map((value) => expect.closeTo(value, 2));

test('rays find walls, glass, holes and terrain, far from the origin too', async () => {
  const X = 5000;
  const [brick, grass] = [matte(), matte()];
  const glass = matte(1, { transparent: true, opacity: 0.25 });
  const leaves = matte(1, { alphaTest: 0.5, map: textureOf(64, 1, (u) => [1, 1, 1, Number(u < 0.5)]) });
  const scene = sceneOf(
    box([1, 1, 1], [X, 0, 0], brick),
    panel([1, 1], [X + 2, 0, 0], [X + 2, 0, 1], glass),
    panel([1, 1], [X + 4, 0, 0], [X + 4, 0, 1], leaves),
    placed(new Terrain({ size: 64, height: (x) => x / 8, heightRange: [-4, 4], segments: 32 }, grass), [X, -10, 0]),
  );
  const shot = await light(scene, cameraAt([X, 0, 5], [X, 0, 0]));
  await shot.frames(2);
  const [wall, short, pane, leaf, hole, ground] = await shot.gi.castRays([
    ray([X, 0.1, -3], [0, 0, 7]),
    ray([X, 0, 3], [0, 0, -1], 2.4),
    ray([X + 2.1, 0, 3], [0, 0, -1]),
    ray([X + 3.75, 0, -3], [0, 0, 1]),
    ray([X + 4.25, 0, 3], [0, 0, -1]),
    ray([X + 8, 0, 0.3], [0, -1, 0]),
  ]);
  expect([wall, pane, leaf, ground].map(({ hit }) => [brick, glass, leaves, grass].indexOf(hit.material))).toEqual([
    0, 1, 2, 3,
  ]);
  expect([wall, pane, leaf, ground].map(({ hit }) => hit.distance)).toEqual(near([2.5, 3, 3, 9]));
  expect([...wall.hit.point, ...wall.hit.normal, ...leaf.hit.normal]).toEqual(near([X, 0.1, -0.5, 0, 0, -1, 0, 0, -1]));
  expect([short.hit, hole.hit]).toEqual([null, null]);
  expect([wall, short, pane, leaf, hole].map(({ transmittance }) => transmittance.g)).toEqual(near([0, 1, 0.75, 0, 1]));
});

test('batches of any size keep their order, also when they overlap; a wrong ray is named', async () => {
  const { gi } = await light(sceneOf(box([1, 1, 1], [0, 0, 0], matte())), cameraAt([0, 0, 5]));
  const rays = Array.from({ length: 70_000 }, (_, i) => ray([0, 0, 1.5 + (i % 100)], [0, 0, -1]));
  const [many, one, none] = await Promise.all([gi.castRays(rays), gi.castRays([rays[5]]), gi.castRays([])]);
  expect(many.filter(({ hit }, i) => Math.abs(hit.distance - 1 - (i % 100)) < 1e-3)).toHaveLength(rays.length);
  expect([one[0].hit.distance, none.length]).toEqual(near([6, 0]));
  await expect(gi.castRays([rays[0], ray([0, 0, 0], [0, 0, 0])])).rejects.toThrow('Ray 1 needs a finite direction');
  await expect(gi.castRays([ray([NaN, 0, 0], [0, 0, 1])])).rejects.toThrow('Ray 0 needs an origin');
  gi.dispose();
  await expect(gi.castRays([rays[0]])).rejects.toThrow('not lit');
});
