// Ambient and hemisphere lights, environments and sky domes.
import { SkyMesh } from 'three/addons/objects/SkyMesh.js';
import { vec3 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { parallelFormFactor } from '../support/form-factors.js';
import { average, brightness, colorSeen, expectNear, imageError, meanColor } from '../support/measures.js';
import {
  box,
  cameraAt,
  environmentOf,
  floor,
  matte,
  metal,
  panel,
  placed,
  room,
  roomCamera,
  sceneOf,
  textureOf,
} from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light, renderer } = await openStudio();
const MIDDLE = [0.3, 0.3, 0.7, 0.7];
const fromAbove = () => cameraAt([0, 0.9, 0.01], [0, 0, 0], 20);
const under = (environment, ...objects) => Object.assign(sceneOf(...objects), { environment });
/** A different channel rises along each axis. */
const gradient = (direction) => [...direction].map((value) => 1 + 0.8 * value);

test('in a white furnace, white things of any finish vanish', async () => {
  const materials = [matte(1), metal(0), metal(0.4), new THREE.MeshStandardMaterial({ roughness: 0.3 })];
  const places = materials.map((_, i) => [(i & 1) * 1.1 - 0.55, (i >> 1) * 1.1 - 0.55, 0]);
  const balls = materials.map((material, i) =>
    placed(new THREE.Mesh(new THREE.SphereGeometry(0.5), material), places[i]),
  );
  const camera = cameraAt([0, 0, 3], [0, 0, 0], 42);
  const shot = await light(
    under(
      environmentOf(() => [1, 1, 1]),
      ...balls,
    ),
    camera,
  );
  for (const [name, image] of Object.entries({
    'real time': await shot.frames(24),
    'path traced': await shot.reference(48),
  }))
    for (const [i, place] of places.entries()) expectNear(colorSeen(image, camera, place, 3), 1, 0.04, `${name} ${i}`);
});

test.each([
  ['ambient', () => new THREE.AmbientLight(0xffffff, 2)],
  ['hemisphere', () => new THREE.HemisphereLight(0xffffff, 0x000000, 2)],
])('%s light is blocked by a roof, unless occludeAmbient is off', async (_, makeLight) => {
  const roof = box([2, 0.01, 2], [0, 1, 0], matte(0));
  const shot = await light(sceneOf(floor(), roof, makeLight()), fromAbove());
  const open = (0.5 * 2) / Math.PI;
  const roofShare = 4 * parallelFormFactor(1, 1, 1);
  expectNear(meanColor(await shot.frames(16)), open * (1 - roofShare), 0.04, 'occluded');
  shot.gi.set({ occludeAmbient: false });
  shot.gi.reset();
  expectNear(meanColor(await shot.frames(4)), open, 0.02, 'not occluded');
  expectNear(meanColor(await shot.reference(4)), open, 0.02, 'path traced');
});

function cubeOf(radiance) {
  const target = new THREE.CubeRenderTarget(32, { type: THREE.HalfFloatType });
  return target.fromEquirectangularTexture(renderer, environmentOf(radiance)).texture;
}

/** Six images, as CubeTextureLoader gives them. */
function cubeOfFaces() {
  const axes = [
    [-1, 0, 0],
    [1, 0, 0],
    [0, 1, 0],
    [0, -1, 0],
    [0, 0, 1],
    [0, 0, -1],
  ];
  const faces = axes.map((axis) => textureOf(16, 16, () => gradient(axis)));
  return Object.assign(new THREE.CubeTexture(faces), { type: THREE.HalfFloatType, needsUpdate: true });
}

test.each([
  ['an equirectangular map', () => environmentOf(gradient)],
  ['a flipped map', () => Object.assign(environmentOf(gradient), { flipY: true })],
  ['a rendered cube', () => cubeOf(gradient)],
  ['a cube of images', cubeOfFaces],
  ['a prefiltered map', () => new THREE.PMREMGenerator(renderer).fromEquirectangular(environmentOf(gradient)).texture],
])('%s lights a ball as three does, turned and scaled', async (_, makeMap) => {
  const scene = under(makeMap(), new THREE.Mesh(new THREE.SphereGeometry(1), matte(0.8)));
  scene.environmentRotation.set(0.5, 1, 0.2);
  scene.environmentIntensity = 3;
  const camera = cameraAt([1, 1, 3], [0, 0, 0], 24);
  const shot = await light(scene, camera);
  const target = new THREE.RenderTarget(32, 32, { type: THREE.FloatType });
  renderer.setRenderTarget(target);
  renderer.render(scene, camera);
  renderer.setRenderTarget(null);
  const rgba = await renderer.readRenderTargetPixelsAsync(target, 0, 0, 32, 32);
  target.dispose();
  expect(
    imageError(await shot.frames(16), { width: 32, height: 32, data: rgba.filter((_, i) => i % 4 < 3) }),
  ).toBeLessThan(0.04);
});

test('a mirror shows the environment as it is turned, replaced and taken away', async () => {
  const scene = under(environmentOf(gradient), panel([2, 2], [0, 0, 0], [0, 0, 1], metal()));
  const shot = await light(scene, cameraAt([0, 0, 3], [0, 0, 0], 10));
  const mirrored = async () => meanColor(await shot.frames(12), MIDDLE);
  expectNear(await mirrored(), [1, 1, 1.8], 0.03);
  scene.environmentRotation.y = Math.PI / 2;
  expectNear(await mirrored(), [0.2, 1, 1], 0.05, 'turned');
  scene.environmentNode = vec3(0, 2, 1);
  expectNear(await mirrored(), [0, 2, 1], 0.05, 'a node');
  scene.environmentNode = scene.environment = null;
  expect(average(await mirrored())).toBeLessThan(0.03);
});

test('a tiny, very bright sun in the environment casts a shadow and brings its energy', async () => {
  const toSun = new THREE.Vector3(1, 1, 0).normalize();
  let irradiance = 0;
  const environment = environmentOf((direction) => {
    const radiance = direction.angleTo(toSun) < 0.02 ? 5000 : 0;
    irradiance += radiance * direction.y * Math.sqrt(1 - direction.y ** 2) * ((2 * Math.PI) / 512) ** 2;
    return [radiance, radiance, radiance];
  }, 512);
  const camera = cameraAt([0, 0.9, 0.01], [0, 0, 0], 90);
  const shot = await light(under(environment, floor(), box([1, 0.01, 2], [0.5, 1, 0], matte(0))), camera);
  for (const image of [await shot.frames(12), await shot.reference(8)]) {
    expectNear(colorSeen(image, camera, [0.5, 0, 0], 3), (0.5 * irradiance) / Math.PI, 0.05);
    expect(average(colorSeen(image, camera, [-0.5, 0, 0], 3))).toBeLessThan(0.005 * irradiance);
  }
});

test('an unlit shell round the scene is sky, and lets the sun in', async () => {
  const material = new THREE.MeshBasicMaterial({ color: new THREE.Color(0.2, 0.4, 0.8), side: THREE.BackSide });
  const sun = placed(new THREE.DirectionalLight(0xff0000, Math.PI), [0, 1, 0]);
  const shot = await light(sceneOf(floor(), new THREE.Mesh(new THREE.SphereGeometry(40), material), sun), fromAbove());
  expectNear(meanColor(await shot.frames(6)), [0.6, 0.2, 0.4], 0.03);
  material.color.setRGB(0, 1, 0);
  expectNear(meanColor(await shot.frames(30)), [0.5, 0.5, 0], 0.08, 'repainted');
});

const paintedDome = (more = {}) =>
  new THREE.Mesh(new THREE.SphereGeometry(40), new THREE.MeshBasicMaterial({ side: THREE.BackSide, ...more }));

test.each([
  ['a painted dome', paintedDome],
  ['a SkyMesh', () => Object.assign(new SkyMesh(), { geometry: new THREE.BoxGeometry(80, 80, 80) })],
])('a still scene under %s converges', async (_, makeSky) => {
  const shot = await light(sceneOf(floor(), makeSky()), fromAbove(), { probeDensity: 1, probeBudget: 16 });
  await shot.frames(1);
  expect(shot.gi.converged).toBe(false);
  await shot.frames(99);
  expect(shot.gi.converged).toBe(true);
});

test("a dome's light follows a bright colour, its vertex colours and its map's offset", async () => {
  const map = textureOf(4, 1, (u) => (u < 0.5 ? [1, 1, 1] : [1, 1, 0]));
  map.repeat.x = 0.1;
  const dome = paintedDome({ map, vertexColors: true, color: new THREE.Color(2, 2, 2) });
  const colors = new THREE.BufferAttribute(
    dome.geometry.attributes.position.array.map(() => 1),
    3,
  );
  dome.geometry.setAttribute('color', colors);
  const shot = await light(sceneOf(floor(4, metal()), dome), fromAbove());
  expectNear(meanColor(await shot.frames(4)), 2, 0.05);
  dome.material.color.r = 4;
  expectNear(meanColor(await shot.frames(4)), [4, 2, 2], 0.05, 'brighter');
  for (let i = 0; i < colors.count; i++) colors.setY(i, 0);
  colors.needsUpdate = true;
  expectNear(meanColor(await shot.frames(4)), [4, 0, 2], 0.05, 'repainted');
  map.offset.x = 0.8;
  expectNear(meanColor(await shot.frames(4)), [4, 0, 0], 0.05, 'shifted');
});

test('an unlit landscape that rises above the camera is not sky', async () => {
  const slope = panel([20, 20], [0, 2, 0], [1, 0, 1], new THREE.MeshBasicMaterial({ color: 0 }));
  const sun = placed(new THREE.DirectionalLight(0xffffff, 3), [0, 1, 0]);
  const shot = await light(sceneOf(floor(1), slope, sun), fromAbove());
  expect(brightness(await shot.frames(2))).toBeLessThan(0.01);
});

test('a SkyMesh is what a mirror shows, and follows its sun', async () => {
  const sky = new SkyMesh();
  sky.scale.setScalar(80);
  sky.sunPosition.value.set(0, 1, -1);
  sky.cloudCoverage.value = 0;
  const camera = cameraAt([0, 1, 0], [1, 0, 0], 10);
  const shot = await light(sceneOf(floor(4, metal()), sky), camera);
  for (const height of [1, 0.1]) {
    sky.sunPosition.value.y = height;
    camera.lookAt(1, 2, 0);
    const direct = meanColor(await shot.frames(1));
    camera.lookAt(1, 0, 0);
    expectNear(meanColor(await shot.frames(8)), direct, 0.05, `sun at ${height}`);
  }
});

test("the map that a scene's materials share is its sky, at their intensity", async () => {
  const own = () => matte(0.5, { envMap, envMapIntensity: 0.5 });
  const envMap = environmentOf(() => [1, 1, 1]);
  const roof = box([100, 0.01, 100], [-50, 1, 0], Object.assign(own(), { color: new THREE.Color(0) }));
  const shot = await light(sceneOf(floor(4, own()), roof), fromAbove());
  expectNear(meanColor(await shot.frames(8)), 0.125, 0.08);
});

test('no sky gets into a closed room, not even onto a clear coat', async () => {
  const coated = new THREE.MeshPhysicalMaterial({ clearcoat: 1, roughness: 0.5 });
  const scene = under(
    environmentOf(() => [10, 10, 10]),
    room({ back: coated, floor: metal(0.2) }),
    new THREE.AmbientLight(),
  );
  const shot = await light(scene, roomCamera());
  expect(Math.max(...(await shot.frames(8)).data)).toBeLessThan(0.01);
});
