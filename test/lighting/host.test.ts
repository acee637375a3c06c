// The RTGI class, as an application may use and misuse it.
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { DEBUG_VIEWS, RTGI } from '../../src/index.js';
import { brightness, expectNear, meanColor } from '../support/measures.js';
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
import { fromAbove, roof, sunlit } from '../support/sunlit.js';

const { light, start, renderer } = await openStudio(16);
const isSound = ({ data }) => data.every((value) => value >= 0 && value < Infinity);

test('a wrong renderer or option throws, and changes nothing', async () => {
  expect(() => new RTGI({}, sunlit(), fromAbove())).toThrow('needs a WebGPURenderer');
  expect(() => new RTGI(renderer, sunlit(), fromAbove(), { quality: 'best' })).toThrow('"quality" must be one of');
  const { gi } = await light(sunlit(), fromAbove(), { seed: 3 });
  const before = { ...gi.settings };
  expect(() => gi.set({ seed: 4, intensity: -1 })).toThrow('"intensity" must be a number');
  gi.set({});
  expect(gi.settings).toEqual(before);
  gi.set({ seed: undefined });
  expect(gi.settings.seed).toBe(0);
});

test('an empty scene shows its background, and is lit when things arrive', async () => {
  const scene = Object.assign(sceneOf(), { background: new THREE.Color(0.1, 0.2, 0.3) });
  const shot = await light(scene, fromAbove());
  expectNear(meanColor(await shot.frames(2)), [0.1, 0.2, 0.3], 0.01);
  expect(isSound(await shot.reference(1))).toBe(true);
  scene.add(floor());
  expect(brightness(await shot.frames(4))).toBe(0);
  scene.add(new THREE.AmbientLight(0xffffff, Math.PI));
  expectNear(brightness(await shot.frames(24)), 0.5, 0.05);
  scene.clear();
  expectNear(meanColor(await shot.frames(2)), [0.1, 0.2, 0.3], 0.01);
});

test('broken geometry, transforms and materials do not spoil the rest', async () => {
  const aside = (material = glowing(1)) => box([0.1, 0.1, 0.1], [1, -1, 0], material);
  const [holed, flattened, lost, bare] = [aside(), aside(), aside(), aside()];
  holed.geometry.attributes.position.array.set([NaN, 0, Infinity]);
  holed.geometry.boundingBox = new THREE.Box3();
  holed.geometry.boundingSphere = new THREE.Sphere();
  flattened.scale.setScalar(0);
  lost.position.x = NaN;
  bare.geometry = new THREE.BufferGeometry().setAttribute('position', new THREE.Float32BufferAttribute([], 3));
  const odd = [aside(glowing(NaN)), aside(matte(NaN, { roughness: NaN }))];
  const shot = await light(sunlit(holed, flattened, lost, bare, ...odd), fromAbove());
  expectNear(meanColor(await shot.frames(6)), 0.5, 0.01, 'real time');
  expectNear(meanColor(await shot.reference(2)), 0.5, 0.01, 'path traced');
});

test.each([
  ['intensity', (lamp) => (lamp.intensity = NaN)],
  ['position', (lamp) => (lamp.position.x = NaN)],
  ['range', (lamp) => (lamp.distance = NaN)],
  ['decay', (lamp) => (lamp.decay = NaN)],
])('a light whose %s is NaN for a while leaves no mark', async (_, spoil) => {
  const lamp = placed(new THREE.PointLight(), [0, 1, 0]);
  const shot = await light(sceneOf(room({}, glowing(1, 0.5)), lamp), roomCamera());
  spoil(lamp);
  expect(isSound(await shot.view('diffuse', 4))).toBe(true);
  lamp.removeFromParent();
  expectNear(meanColor(await shot.frames(24)), 2, 0.06);
});

test('the picture may be resized to any size while it runs', async () => {
  const shot = await light(sceneOf(room({ back: metal(0.2) }, glowing(1, 0))), roomCamera());
  for (const size of [
    [1, 1],
    [37, 3],
    [2, 19],
    [65, 33],
    [16, 16],
  ]) {
    renderer.setSize(...size);
    const image = await shot.frames(6);
    expect([image.width, image.height]).toEqual(size);
    expectNear(meanColor(image), 1, 0.05, size.join('x'));
  }
});

test('presets and anti-aliasing may change while it runs', async () => {
  const shot = await light(sceneOf(room({}, glowing(1, 0.3))), roomCamera());
  await shot.frames(12);
  for (const options of [
    { quality: 'low' },
    { quality: 'high' },
    { antialias: true },
    { probeBudget: 300, probeDensity: 2 },
  ]) {
    shot.gi.set(options);
    expectNear(meanColor(await shot.frames(8)), 1 / 0.7, 0.04, JSON.stringify(options));
  }
});

test('the same seed gives the same noise after a reset, and another seed does not', async () => {
  const shot = await light(sceneOf(floor(), roof(), new THREE.AmbientLight()), fromAbove());
  const first = await shot.frames(3);
  shot.gi.reset();
  expect((await shot.frames(3)).data).toEqual(first.data);
  shot.gi.set({ seed: 1 });
  shot.gi.reset();
  expect((await shot.frames(3)).data).not.toEqual(first.data);
});

test.each([false, true])('it converges while all is still, with antialias %s', async (antialias) => {
  const [scene, camera] = [sunlit(), fromAbove()];
  const shot = start(scene, camera, { antialias, probeDensity: 1 });
  expect(shot.gi.converged).toBe(false);
  await shot.gi.ready;
  await shot.frames(10);
  expect(shot.gi.converged).toBe(false);
  await shot.frames(90);
  expect(shot.gi.converged).toBe(true);
  if (antialias) camera.position.x += 0.01;
  else scene.children[0].material.color.r = 1;
  await shot.frames(1);
  expect(shot.gi.converged).toBe(false);
});

test('before it is ready, frames are as three draws them', async () => {
  const shot = start(sunlit(roof()), fromAbove());
  expect((await shot.gi.stats()).rays).toBe(0);
  shot.gi.reset();
  shot.gi.render();
  expectNear(brightness(await shot.frames(1)), 0.5, 0.01);
  await shot.gi.ready;
  expect(brightness(await shot.frames(1))).toBeLessThan(0.01);
});

test.each([0, 1, 3])('it may be disposed %d tasks into loading', async (tasks) => {
  const { gi } = start(sunlit(new THREE.Mesh(new THREE.SphereGeometry(0.1, 256, 128), matte())), fromAbove());
  for (let i = 0; i < tasks; i++) await new Promise((resolve) => setTimeout(resolve));
  gi.dispose();
  await gi.ready;
  expect(() => gi.render()).toThrow('disposed');
  expect(await gi.stats()).toMatchObject({ rays: 0, memoryBytes: 0 });
  expectNear(brightness(await (await light(sunlit(), fromAbove())).frames(1)), 0.5, 0.01);
});

test('two instances light one scene from two cameras', async () => {
  const scene = sunlit(roof().translateX(-1));
  const [shaded, open] = await Promise.all(
    [-0.7, 0.7].map((x) => light(scene, cameraAt([x, 0.9, 0.01], [x, 0, 0], 30))),
  );
  for (let round = 0; round < 2; round++) {
    expect(brightness(await shaded.frames(1))).toBeLessThan(0.01);
    expectNear(brightness(await open.frames(1)), 0.5, 0.01);
  }
  shaded.gi.dispose();
  expectNear(brightness(await open.frames(1)), 0.5, 0.01);
});

test('the scene, the camera and the renderer are left as they were', async () => {
  const glass = panel([1, 1], [0, 0.5, 0], [0, 1, 0], matte(1, { transparent: true, opacity: 0.3, depthWrite: false }));
  const [scene, camera] = [sunlit(roof(), glass), fromAbove()];
  renderer.toneMapping = THREE.AgXToneMapping;
  onTestFinished(() => void (renderer.toneMapping = THREE.NoToneMapping));
  const names = ['toneMapping', 'outputColorSpace', 'opaque', 'transparent', 'autoClear', 'lighting'];
  const state = () => ({
    scene: scene.toJSON(),
    projection: camera.projectionMatrix.toArray(),
    renderer: [...names.map((name) => renderer[name]), renderer.getMRT(), renderer.shadowMap.enabled],
  });
  // three itself measures each geometry when it first draws it.
  renderer.render(scene, camera);
  const before = state();
  const shot = await light(scene, camera, { antialias: true });
  await shot.frames(2);
  shot.gi.render();
  expect(state()).toEqual(before);
  shot.gi.dispose();
  expect(state()).toEqual(before);
});

test('every debug view shows something, and no NaN', async () => {
  const lamps = [-0.5, 0, 0.5].map((x) => placed(new THREE.PointLight(), [x, 1.5, 0]));
  const scene = sceneOf(
    room({ floor: metal(0.3), back: glowing(1, 0.5), ceiling: null }),
    new THREE.DirectionalLight(),
    ...lamps,
  );
  const shot = await light(scene, roomCamera());
  await shot.frames(4);
  for (const name of DEBUG_VIEWS) {
    const image = await shot.view(name);
    expect.soft(isSound(image), name).toBe(true);
    if (name !== 'material-mismatch') expect.soft(brightness(image), name).toBeGreaterThan(0);
  }
});
