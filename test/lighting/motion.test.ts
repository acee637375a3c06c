// While things move, rays are saved where the light is already known.
import { positionWorld, vec3 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { average, brightness, colorSeen, expectNear, imageError } from '../support/measures.js';
import {
  box,
  cameraAt,
  floor,
  glowing,
  matte,
  metal,
  panel,
  placed,
  room,
  roomCamera,
  sceneOf,
} from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(48);

/** The mean rays of each kind, and the last picture, over `count` frames that each follow `move(frame)`. */
async function raysWhile(shot, count: number, move: (frame: number) => void) {
  const rays = { diffuse: 0, reflection: 0, probe: 0 };
  let image;
  for (let frame = 0; frame < count; frame++) {
    move(frame);
    image = await shot.frames(1);
    const { raysByKind } = await shot.gi.stats();
    for (const kind in rays) rays[kind] += raysByKind[kind] / count;
  }
  return { ...rays, image };
}

test('a picture with more cells than rays takes half its rays in motion, and keeps its light', async () => {
  const ground = floor(40, matte(0.5, { roughness: 0.4, specularIntensity: 1 }));
  const scene = sceneOf(ground, panel([4, 2], [0, 1, -2], [0, 1, 0], glowing(1)), new THREE.AmbientLight(0xffffff, 1));
  const camera = cameraAt([0, 2, 0.5], [0, 0, 0], 40);
  const shot = await light(scene, camera, { debug: 'diffuse', probeDensity: 1, diffuseBudget: 400 });
  await shot.frames(120);
  const still = await raysWhile(shot, 16, () => {});
  const sway = (frame: number) => (camera.position.x = frame % 2 ? 0 : 0.01);
  const moving = await raysWhile(shot, 48, sway);
  expectNear(still.diffuse, 380, 0.2, 'diffuse rays at rest');
  expectNear(moving.diffuse, 200, 0.2, 'diffuse rays in motion');
  expectNear(moving.reflection, still.reflection / 2, 0.2, 'reflection rays');
  expectNear(brightness(moving.image), brightness(still.image), 0.02);
  expect(imageError(moving.image, still.image)).toBeLessThan(0.03);
});

test('noisy light gets more rays than even light', async () => {
  const raysUnder = async (...roof) => {
    const scene = sceneOf(floor(400), new THREE.AmbientLight(0xffffff, Math.PI), ...roof);
    const shot = await light(scene, cameraAt([0, 1, 0.001], [0, 0, 0], 1), { debug: 'diffuse', probeDensity: 1 });
    await shot.frames(40);
    return (await raysWhile(shot, 16, () => {})).diffuse / 24 ** 2;
  };
  expect(await raysUnder()).toSatisfy((rate) => rate > 0.4 && rate < 1.1);
  // The roof leaves a low strip of sky, which few rays find.
  expect(await raysUnder(box([400, 0.1, 200], [0, 3, 90], matte(0)))).toSatisfy((rate) => rate > 1.5 && rate <= 2);
});

/** A floor that sees half of an even sky, under a camera that looks down on it, and a function that pans by a quarter of the picture. */
async function halfCovered(options) {
  const roof = box([400, 0.1, 200], [0, 3, 100], matte(0));
  const camera = cameraAt([0, 1, 0.001], [0, 0, 0], 1);
  const scene = sceneOf(floor(400), roof, new THREE.AmbientLight(0xffffff, Math.PI));
  const shot = await light(scene, camera, { debug: 'diffuse', probeDensity: 1, ...options });
  await shot.frames(40);
  return { shot, pan: () => (camera.position.x += 0.5 * Math.tan(Math.PI / 360)) };
}

test('cells that come into view get several rays at once', async () => {
  const { shot, pan } = await halfCovered({ filterLevels: 0 });
  const { image } = await raysWhile(shot, 1, pan);
  const strip = image.data.filter((_, i) => (i / 3) % 48 >= 40);
  // One ray would find all of the sky or none, and be off by a half.
  expectNear(average(strip), 0.5, 0.1);
  expect(average(strip.map((value) => Math.abs(value - 0.5)))).toBeLessThan(0.2);
});

test('the rays of one cell each pick a light of their own for their hits', async () => {
  const lamps = [0xff0000, 0x0000ff].map((color) => placed(new THREE.PointLight(color, 1), [0, 1, 0]));
  const scene = sceneOf(room({}, matte(0.2)), ...lamps);
  const image = await (await light(scene, roomCamera(), { filterLevels: 0 })).view('diffuse', 1);
  const tints = [];
  for (let i = 0; i < image.data.length; i += 3) tints.push(image.data[i] / (image.data[i] + image.data[i + 2]));
  expectNear(average(tints), 0.5, 0.05);
  // With one pick for all of a cell's rays, this is twice as much.
  expect(average(tints.map((tint) => Math.abs(tint - 0.5)))).toSatisfy((spread) => spread > 0.04 && spread < 0.11);
});

test('a frame keeps to its budget of diffuse rays, and fills in the new cells that get none', async () => {
  const { shot, pan } = await halfCovered({ diffuseBudget: 300 });
  const { diffuse, image } = await raysWhile(shot, 8, pan);
  expect(diffuse).toSatisfy((rays) => rays > 130 && rays <= 300);
  expectNear(brightness(image), 0.5, 0.1);
  // One frame's darkest pixel is between 0.2 and 0.45, by its seed. A cell that was not filled in would be black.
  const darkest = [];
  for (let i = 0; i < 8; i++) darkest.push(Math.min(...(await raysWhile(shot, 1, pan)).image.data));
  expect(average(darkest)).toBeGreaterThan(0.3);
  expect(Math.min(...darkest)).toBeGreaterThan(0.1);
});

test('the edge of a shadow in the diffuse light stays sharp and in place while it slides over the screen', async () => {
  const lamp = panel([0.01, 0.01], [0, 4, 0], [0, 0, 0], glowing(1e5));
  const scene = sceneOf(floor(40), lamp, box([4, 0.01, 4], [2, 2, 0], matte(0)));
  // A pixel is a centimetre wide, and the camera goes 0.7 of one in a frame.
  const camera = placed(new THREE.OrthographicCamera(-0.24, 0.24, 0.24, -0.24, 0.1, 10), [-0.21, 1, 0]);
  camera.rotateX(-Math.PI / 2);
  const shot = await light(scene, camera, { debug: 'diffuse', probeDensity: 1, filterLevels: 0 });
  await shot.frames(60);
  const { image } = await raysWhile(shot, 30, () => (camera.position.x += 0.007));
  const columns = Array.from({ length: 48 }, (_, x) => brightness(image, [x / 48, 0, (x + 1) / 48, 1]));
  const lit = columns.map((value) => value / columns[4]);
  expectNear(48 * average(lit), 24, 0.04, 'the lit width, in pixels');
  // Bilinear history leaves an edge 10 pixels wide.
  expect(lit.filter((share) => share > 0.1 && share < 0.9).length).toSatisfy((width) => width >= 1 && width <= 7);
});

test('a shadow that comes slowly into view is not covered by the light of the picture’s edge', async () => {
  const lamp = panel([0.01, 0.01], [0, 4, 0], [0, 0, 0], glowing(1e5));
  const scene = sceneOf(floor(40), lamp, box([4, 0.01, 4], [2, 2, 0], matte(0)), new THREE.AmbientLight(0xffffff, 3));
  // The shadow begins two pixels past the right edge, and the camera goes half a pixel in a frame.
  const camera = placed(new THREE.OrthographicCamera(-0.24, 0.24, 0.24, -0.24, 0.1, 10), [-0.26, 1, 0]);
  camera.rotateX(-Math.PI / 2);
  const shot = await light(scene, camera, { debug: 'diffuse', probeDensity: 1, filterLevels: 0 });
  await shot.frames(60);
  const { image } = await raysWhile(shot, 28, () => (camera.position.x += 0.005));
  const shadow: [number, number, number, number] = [0.8, 0, 1, 1];
  expectNear(brightness(image, shadow), brightness(await shot.frames(200), shadow), 0.04);
});

test('a rough reflection of a small, bright patch keeps its light in motion', async () => {
  const lamp = placed(new THREE.SpotLight(0xffffff, 400, 0, 0.15), [0, 2, 0]);
  lamp.target.position.set(0, 2, -2);
  const wall = panel([8, 4], [0, 2, -2], [0, 2, 0], matte(0.8));
  const scene = sceneOf(floor(40, metal(0.45)), wall, lamp, lamp.target);
  const camera = cameraAt([0, 2, 2], [0, 0, 0], 10);
  const shot = await light(scene, camera, { debug: 'specular', probeDensity: 1 });
  const still = await shot.frames(128);
  const moving = [];
  for (let i = 0; i < 8; i++)
    moving.push(brightness((await raysWhile(shot, 20, (frame) => (camera.position.x = frame % 2 ? 0 : 0.01))).image));
  // Clipping the history to the rays around leaves a quarter.
  expectNear(average(moving), brightness(still), 0.1);
});

test('a crease is smooth along its length in the first frames', async () => {
  const wall = panel([400, 400], [0, 0, 0], [0, 0, 1], matte(0));
  const camera = cameraAt([0, 1, 1], [0, 0, 0], 30).rotateZ(0.4);
  const scene = sceneOf(floor(400), wall, new THREE.AmbientLight(0xffffff, Math.PI));
  const shot = await light(scene, camera, { debug: 'diffuse', probeDensity: 1 });
  const image = await shot.frames(2);
  const beside = Array.from({ length: 40 }, (_, i) => colorSeen(image, camera, [0.015 * (i - 20), 0, 0.04], 0)[1]);
  // The wall hides half of the sky.
  expectNear(average(beside), 0.5, 0.1);
  // Taps in rows, columns and diagonals alone leave 0.024.
  expect(average(beside.map((value) => Math.abs(value - average(beside))))).toBeLessThan(0.015);
});

test('a pebble that keeps rolling does not keep the probes far from it busy', async () => {
  const pebble = box([0.02, 0.02, 0.02], [0.9, 0.01, 0.9]);
  const shot = await light(sceneOf(room({ ceiling: glowing(1) }), pebble), roomCamera(), { probeBudget: 512 });
  const roll = (frame: number) => (pebble.position.x = 0.9 - 0.01 * (frame % 2));
  await raysWhile(shot, 16, roll);
  const { probe } = await raysWhile(shot, 8, roll);
  // The budget allows a hundred probes of 256 rays.
  expect(probe / 256).toSatisfy((probes) => probes >= 1 && probes < 30);
});

/** Anti-aliased pictures of a floor whose colour is `shade(x)`, with x in pixels, after sliding 20 frames and at rest there. */
async function slidingAndAtRest(shade) {
  const camera = placed(new THREE.OrthographicCamera(-24, 24, 24, -24, 0.1, 9), [0, 1, 0.001], [0, 0, 0]);
  const material = new THREE.MeshBasicNodeMaterial({ colorNode: vec3(shade(positionWorld.x)) });
  const shot = await light(sceneOf(floor(400, material)), camera, { antialias: true, probeBudget: 16 });
  const { image } = await raysWhile(shot, 20, (frame) => (camera.position.x = 0.4 * (frame - 19)));
  return [image, await shot.frames(32)].map(({ data }) =>
    data.filter((_, i) => i % 3 === 0).slice(48 * 24 + 8, 48 * 24 + 40),
  );
}

test('fine stripes keep their place and their contrast while the camera moves', async () => {
  const [sliding, atRest] = await slidingAndAtRest((x) =>
    x
      .mul(Math.PI / 2)
      .sin()
      .mul(0.25)
      .add(0.5),
  );
  // A pixel's box keeps 0.9 of a wave that is four pixels long.
  const truth = atRest.map((_, i) => 0.5 + 0.9 * 0.25 * Math.sin(((i - 15.5) * Math.PI) / 2));
  const gap = (row) => average(row.map((value, i) => Math.abs(value - truth[i])));
  expect(gap(atRest)).toBeLessThan(0.01);
  expect(gap(sliding)).toBeLessThan(0.012);
});

test('a thin, bright line keeps its light at rest, and rings little in motion', async () => {
  const [sliding, atRest] = await slidingAndAtRest((x) => x.sub(0.3).abs().lessThan(0.5).select(100, 0.01));
  expectNear(32 * average(atRest), 100, 0.03, 'at rest');
  expectNear(32 * average(sliding), 100, 0.12, 'sliding');
});
