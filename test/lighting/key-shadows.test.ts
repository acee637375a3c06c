// After its first frames, a key light traces a quarter of the pixels, and the others only where that may matter.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { box, floor, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const SIDE = 64;
const { light } = await openStudio(SIDE);

/** Looks down on a floor, a pixel to the unit, from under the `roofs` that a sun shines straight down on. */
async function under(...roofs) {
  const camera = new THREE.OrthographicCamera(0, SIDE, 0, -SIDE, 0.1, 10);
  camera.rotateX(-Math.PI / 2).position.y = 1;
  const scene = sceneOf(floor(400), ...roofs, placed(new THREE.DirectionalLight(), [0, 1, 0]));
  const shot = await light(scene, camera, { debug: 'key-shadows' });
  /** The sun's visibility in the next frame, as rows of 0 and 1. */
  return async () => {
    const { data } = await shot.frames(1);
    return Array.from({ length: SIDE }, (_, y) =>
      Array.from({ length: SIDE }, (__, x) => data[3 * (y * SIDE + x)]).join(''),
    );
  };
}

const roof = (x, z, width, depth) => box([width, 0.1, depth], [x + width / 2, 3, z + depth / 2]);
const truth = (isShaded) =>
  Array.from({ length: SIDE }, (_, z) => Array.from({ length: SIDE }, (__, x) => (isShaded(x, z) ? 0 : 1)).join(''));

test('a shadow and a gap of one pixel are exact in every frame', async () => {
  const next = await under(roof(11, 13, 1, 1), roof(21, 0, 1, 64), roof(32, 0, 13, 64), roof(46, 0, 18, 64));
  const expected = truth((x, z) => (x === 11 && z === 13) || x === 21 || (x >= 32 && x !== 45));
  for (let frame = 0; frame < 12; frame++) expect(await next(), `frame ${frame}`).toEqual(expected);
});

test('a shadow that moves into calm tiles is exact in the frame in which it arrives', async () => {
  const moving = roof(0, 21, 3, 5);
  const next = await under(moving);
  for (let frame = 0; frame < 8; frame++) await next();
  for (let left = 11; left < 60; left += 11) {
    moving.position.x = left + 1.5;
    expect(await next(), `at ${left}`).toEqual(truth((x, z) => x >= left && x < left + 3 && z >= 21 && z < 26));
  }
});

test('a see-through surface has its own shadows, and leaves those of what lies under it', async () => {
  const camera = new THREE.OrthographicCamera(0, SIDE, 0, -SIDE, 0.1, 10);
  camera.rotateX(-Math.PI / 2).position.y = 2.5;
  const veil = placed(floor(400, matte([1, 0, 0], { transparent: true, opacity: 0.5 })), [0, 2, 0]);
  veil.userData.rtgi = { castShadows: false };
  // The sun slants, so the roof's shadow starts at 18 on the veil and at 20 on the floor.
  const sun = placed(new THREE.DirectionalLight(0xffff00, 1), [-1, 1, 0]);
  const shot = await light(sceneOf(floor(400, matte([0, 1, 0])), veil, roof(17, -99, 99, 299), sun), camera);
  const { data } = await shot.frames(8);
  const lastLit = (channel: number) =>
    Array.from({ length: SIDE }, (_, x) => data[3 * (32 * SIDE + x) + channel]).findLastIndex(
      (value) => value > 0.5 * data[3 * 32 * SIDE + channel],
    );
  expect([lastLit(0), lastLit(1)]).toEqual([17, 19]);
});
