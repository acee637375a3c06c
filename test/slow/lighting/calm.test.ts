// The light is right soon after a cut or a switch, stays calm near small changes, and reaches into tight places.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { brightness, colorSeen, expectNear, imageError } from '../../support/measures.js';
import {
  box,
  cameraAt,
  environmentOf,
  floor,
  glowing,
  matte,
  metal,
  panel,
  placed,
  room,
  roomCamera,
  sceneOf,
} from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light } = await openStudio(48);

test('a room is as bright in the first frame after a cut as it will be', async () => {
  // Walls that glow by 1 and reflect 3/4 shine by 4, nearly half of it from the third bounce on.
  const rooms = [0, 30].map((x) => room({}, glowing(1, 0.75)).translateX(x));
  const camera = roomCamera();
  const shot = await light(sceneOf(...rooms), camera, { probeBudget: 512 });
  expectNear(brightness(await shot.frames(1)), 4, 0.08, 'the first room');
  await shot.frames(2);
  camera.position.x += 30;
  expectNear(brightness(await shot.frames(1)), 4, 0.08, 'the second room');
});

test('a light that is switched off has faded ten thousand times within a third of a second', async () => {
  const lamp = placed(new THREE.PointLight(0xffffff, 1e4), [0, 1.5, 0]);
  const shot = await light(sceneOf(room({}, matte(0.7)), lamp), roomCamera(), { probeBudget: 512 });
  const bright = brightness(await shot.frames(12));
  lamp.intensity = 0.1;
  const dim = brightness(await shot.frames(20));
  expect(dim / bright).toSatisfy((share) => share > 0.9e-5 && share < 1e-4);
});

test('a pebble that rolls out of sight leaves the picture as calm as it was', async () => {
  const pebble = box([0.01, 0.01, 0.01], [0.9, 0.01, 0.9]);
  const scene = sceneOf(room({}, matte(0.5)), panel([0.7, 0.7], [0, 1.95, 0], [0, 0, 0], glowing(10)), pebble);
  const shot = await light(scene, cameraAt([0, 1, 0.5], [0, 1, -1]), { debug: 'diffuse', filterLevels: 0 });
  const flickerWhile = async (move: (frame: number) => void) => {
    let [last, flicker] = [await shot.frames(0), 0];
    for (let frame = 0; frame < 4; frame++) {
      move(frame);
      const image = await shot.frames(1);
      [last, flicker] = [image, flicker + imageError(image, last, 1)];
    }
    return flicker;
  };
  await shot.frames(72);
  const atRest = await flickerWhile(() => {});
  expectNear(await flickerWhile((frame) => (pebble.position.x = 0.9 - 0.005 * (frame + 1))), atRest, 0.25);
});

test('a slot that is far narrower than the probes are apart glows by all its bounces', async () => {
  // A white furnace: whatever its shape, it vanishes under an even sky.
  const walls = [-0.06, 0.06].map((x) => box([0.02, 0.3, 2], [x, 0.15, 0], matte(1)));
  const scene = sceneOf(floor(4, matte(1)), ...walls, new THREE.AmbientLight(0xffffff, Math.PI));
  const shot = await light(scene, cameraAt([0, 1.5, 0.01], [0, 0, 0], 10), { probeDensity: 1, historyFrames: 16 });
  expectNear(brightness(await shot.frames(64), [0.4, 0, 0.6, 1]), 1, 0.08);
});

test('the gap between a dark wall and a cupboard is as dark as the path tracer has it', async () => {
  const cupboard = box([0.6, 1.4, 1.2], [-0.55, 0.7, -0.4], matte(0.3));
  const scene = sceneOf(room({ left: matte(0.3), ceiling: glowing(1) }, matte(0.8)), cupboard);
  const shot = await light(scene, cameraAt([-0.92, 0.5, 0.9], [-0.92, 0.4, -1], 8));
  const gap = [0.3, 0, 0.7, 1];
  expectNear(brightness(await shot.frames(96), gap), brightness(await shot.reference(128), gap), 0.15);
});

test.each([0.2, 0.5])(
  'metal of roughness %d takes all the light of a small sun and a small lamp',
  async (roughness) => {
    const toSun = new THREE.Vector3(0, 0.5, -1).normalize();
    const sunny = Object.assign(sceneOf(floor(40, metal(roughness))), {
      environment: environmentOf((way) => Array(3).fill(way.dot(toSun) > 0.999 ? 500 : 0), 256),
    });
    const lamplit = sceneOf(floor(40, metal(roughness)), panel([0.05, 0.05], [0, 1, -2], [0, 0, 0], glowing(2000)));
    for (const scene of [sunny, lamplit]) {
      const shot = await light(scene, cameraAt([0, 1, 2], [0, 0, 0], 20), { probeBudget: 16 });
      const [image, truth] = [await shot.frames(64), await shot.reference(64)];
      expectNear(brightness(image), brightness(truth), 0.08);
      expect(imageError(image, truth)).toBeLessThan(0.2);
    }
  },
);

test('a mirror keeps an edge as sharp while the camera moves as it is at rest', async () => {
  const scene = sceneOf(panel([8, 8], [0, 0, -1], [0, 0, 0], metal()), panel([4, 8], [2, 0, 2], [2, 0, 0], glowing(1)));
  const camera = cameraAt([0, 0, 0], [0, 0, -1], 30);
  const shot = await light(scene, camera, { probeBudget: 16 });
  const softPixels = ({ data, height }) => data.filter((value) => value > 0.1 && value < 0.9).length / 3 / height;
  expect(softPixels(await shot.frames(16)), 'at rest').toBeLessThan(0.5);
  for (let frame = 0; frame < 16; frame++) {
    camera.position.x += 0.013;
    await shot.frames(1);
  }
  const moving = await shot.frames(0);
  expect(softPixels(moving), 'moving').toBeLessThan(2);
  expectNear(brightness(moving), 0.5 + camera.position.x / (8 * Math.tan(Math.PI / 12)), 0.04, 'the place of the edge');
});

test.each([
  ['on screen', -0.6],
  ['behind the camera', 2.4],
])('the floor round a box that is %s keeps its contact shadow in a mirror', async (_, z) => {
  const mirror = panel([3, 3], [0, 1.5, -2], [0, 1.5, 0], metal());
  const scene = sceneOf(floor(12), mirror, box([0.8, 0.3, 0.8], [0, 0.21, z], matte(0.1)), new THREE.AmbientLight());
  const camera = cameraAt([1.2, 1.6, 1], [0.5, 0, z > 0 ? -4 - z : -2], z > 0 ? 10 : 50);
  const shot = await light(scene, camera);
  const [image, truth] = [await shot.frames(48), await shot.reference(256)];
  const shade = (picture) =>
    colorSeen(picture, camera, [0.46, 0, -4 - z], 0)[0] / colorSeen(picture, camera, [0.95, 0, -4 - z], 0)[0];
  expect(shade(truth)).toBeLessThan(0.85);
  expectNear(shade(image), shade(truth), 0.12);
});
