// What breaks other tracers. Each scene must look as its plain twin does.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { brightness, expectNear, imageError, meanColor } from '../../support/measures.js';
import {
  box,
  cameraAt,
  colorOf,
  environmentOf,
  floor,
  glowing,
  matte,
  metal,
  placed,
  room,
  roomCamera,
  sceneOf,
  textureOf,
} from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light } = await openStudio();
const FRAMES = 24;

/** A sunlit shed with no front, seen from inside, so that nearly all of its light has bounced. */
function shed(...more: THREE.Object3D[]) {
  const sun = placed(new THREE.DirectionalLight(0xffffff, 3), [0.3, 0.7, 1]);
  const walls = room({ front: null, floor: null, left: matte([0.7, 0.1, 0.1]) }, matte(0.7));
  return sceneOf(walls, sun, new THREE.AmbientLight(0xffffff, 1), ...more);
}

const pictureOf = async (scene) => (await light(scene, roomCamera())).frames(FRAMES);
let plain;
const plainShed = () => (plain ??= pictureOf(shed(floor(200))));

function doubled(mesh: THREE.Mesh) {
  mesh.geometry.setIndex([...mesh.geometry.index.array, ...mesh.geometry.index.array, 0, 0, 1, 2, 2, 2]);
  return mesh;
}

const scribble = () =>
  new THREE.BufferGeometry().setFromPoints([0, 1, 2, 3].map((i) => new THREE.Vector3(i - 1.5, 1, 1.1)));

test.each([
  ['a ground plane 100 km wide', () => [floor(1e5)]],
  ['a stray object 10,000 km away', () => [floor(200), box([1, 1, 1], [1e7, 0, -3e6])]],
  ['duplicate and degenerate triangles, and a mesh that lies in another', () => [doubled(floor(200)), floor(200)]],
  [
    'points and lines',
    () => [floor(200), new THREE.Points(scribble()), new THREE.Line(scribble()), new THREE.LineSegments(scribble())],
  ],
  [
    'a ground that is mirrored',
    () => [Object.assign(floor(200), { matrixAutoUpdate: false, matrix: new THREE.Matrix4().makeScale(-1, 1, 1) })],
  ],
])('the light is the same with %s', async (_, makeObjects) => {
  const truth = await plainShed();
  const image = await pictureOf(shed(...makeObjects()));
  expectNear(meanColor(image), meanColor(truth), 0.04);
  expect(imageError(image, truth)).toBeLessThan(0.04);
});

test('a camera inside a wall draws no fault, and leaves no mark when it comes out', async () => {
  const truth = await plainShed();
  const camera = placed(roomCamera(), [2.5, 1, 0]);
  const inward = matte(0.7, { side: THREE.DoubleSide });
  const shot = await light(shed(floor(200), box([0.5, 2, 2], [2.5, 1, 0], inward)), camera);
  expect(Math.max(...(await shot.frames(8)).data)).toBeLessThan(0.01);
  camera.position.copy(roomCamera().position);
  expect(imageError(await shot.frames(FRAMES + 8), truth)).toBeLessThan(0.06);
});

test('with no light at all the picture is black', async () => {
  expect(Math.max(...(await (await light(sceneOf(room()), roomCamera())).frames(4)).data)).toBe(0);
});

test.each([Infinity, NaN])(
  'an environment with a texel of %d lights the scene, and leaves no mark when it goes',
  async (bad) => {
    const scene = sceneOf(floor(), box([1, 1, 1], [0, 0.5, -3]));
    const spoilt = environmentOf(() => [1, 1, 1]);
    const HALF_BITS = { Infinity: 0x7c00, NaN: 0x7e00 };
    spoilt.image.data.fill(HALF_BITS[String(bad)], 4 * 64 * 24, 4 * 64 * 24 + 3);
    scene.environment = spoilt;
    const shot = await light(scene, cameraAt([0, 1, 0.01], [0, 0, 0], 30));
    const image = await shot.frames(8);
    expect(image.data.every(Number.isFinite)).toBe(true);
    // An infinite texel may count as the largest half float.
    const mostFromTexel = bad === Infinity ? (0.5 * 65504 * ((2 * Math.PI) / 64) ** 2) / Math.PI : 0;
    expect(brightness(image)).toSatisfy((value) => value > 0.45 && value < 0.55 + mostFromTexel);
    scene.environment = environmentOf(() => [1, 1, 1]);
    expectNear(brightness(await shot.frames(40)), 0.5, 0.05);
  },
);

test.each([Infinity, NaN])('a surface that emits %d for a while leaves no mark', async (bad) => {
  const spot = box([0.2, 0.2, 0.2], [0, 1, -0.5], glowing(1, 0.5));
  const shot = await light(sceneOf(room({}, glowing(1, 0.5)), spot), roomCamera());
  await shot.frames(8);
  spot.material.emissive = colorOf(bad);
  expect((await shot.view('diffuse', 4)).data.every(Number.isFinite)).toBe(true);
  spot.material.emissive = colorOf(1);
  expectNear(brightness(await shot.view('diffuse', 100)), 2, 0.06);
});

test.each([
  ['matte', () => matte(1)],
  ['metal', () => metal(0.3)],
])('a steep normal map on two %s triangles takes no light from under them, and leaves no black', async (_, make) => {
  // About 80 degrees, toward the camera and away from it.
  const normalMap = textureOf(1, 32, (_u, v) => [0.5, v < 0.5 ? 0.01 : 0.99, 0.59]);
  const ground = floor(4, Object.assign(make(), { normalMap }));
  const cellar = floor(3, glowing([10, 0, 0])).translateY(-0.05);
  const scene = sceneOf(ground, cellar, new THREE.AmbientLight(0x00ff00, Math.PI));
  const { data } = await (await light(scene, cameraAt([0, 1, 1], [0, 0, 0], 20))).frames(FRAMES);
  expect(Math.max(...data.filter((_value, i) => i % 3 === 0))).toBeLessThan(0.01);
  const green = data.filter((_value, i) => i % 3 === 1);
  expect(Math.min(...green)).toBeGreaterThan(0.3);
  expect(Math.max(...green), 'no more than the sky').toBeLessThan(1.1);
});
