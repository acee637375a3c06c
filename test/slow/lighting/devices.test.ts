// The RTGI class on renderers and devices of other kinds, and on those that fail.
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RTGI, Terrain } from '../../../src/index.js';
import { HeadlessCanvas } from '../../../src/node/canvas.js';
import { Capture } from '../../../src/node/capture.js';
import { throwFault } from '../../../src/node/faults.js';
import { brightness, expectNear } from '../../support/measures.js';
import { environmentOf, matte } from '../../support/scenes.js';
import { expectHalfShaded, fromAbove, halfRoofed, roof, sunlit } from '../../support/sunlit.js';
import { openStudio } from '../../support/studio.js';
import { untilBuilt } from '../../support/traced-views.js';

const studio = await openStudio(16);
const CHEAP = { probeDensity: 1, probeBudget: 16 };
const nextTask = () => new Promise((resolve) => setTimeout(resolve));
const ball = (segments) =>
  new THREE.Mesh(new THREE.SphereGeometry(0.1, segments, segments).translate(0, -1, 0), matte());

function eventsOf(gi, type) {
  const events = [];
  gi.addEventListener(type, (event) => events.push(event));
  return events;
}

async function open(parameters, scene = halfRoofed(), options = {}) {
  const renderer = new THREE.WebGPURenderer({ canvas: new HeadlessCanvas(), ...parameters });
  renderer.frameAutoUpdate = false;
  renderer.setSize(16, 16);
  const gi = new RTGI(renderer, scene, fromAbove(), { ...CHEAP, ...options });
  const capture = new Capture(renderer, gi.outputNode);
  onTestFinished(async () => {
    gi.dispose();
    await renderer.dispose();
  });
  await gi.ready;
  async function frames(count) {
    for (let i = 0; i < count; i++) await capture.frame();
    return capture.read();
  }
  return { gi, frames, device: renderer.backend.device };
}

test.each(['reversedDepthBuffer', 'logarithmicDepthBuffer', 'antialias'])('a renderer with %s is lit', async (name) => {
  const { gi, frames } = await open({ [name]: true, device: studio.renderer.backend.device });
  expectHalfShaded(await frames(4));
  gi.set({ debug: 'depth' });
  const raster = brightness(await frames(1));
  gi.set({ debug: 'traced-depth' });
  expectNear(brightness(await frames(1)), raster, 0.001);
});

test('every pass runs on a device with default limits and no optional feature', async () => {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  onTestFinished(() => device.destroy());
  const errors = [];
  device.addEventListener('uncapturederror', ({ error }) => errors.push(error.message));
  const below = (object) => object.translateY(-2);
  const scene = halfRoofed().add(
    below(new THREE.Mesh(new THREE.BoxGeometry(0.1), matte(1, { transparent: true, opacity: 0.5 }))),
    below(new THREE.Mesh(new THREE.BoxGeometry(0.2), matte(0, { emissive: 0x010101 }))),
    below(new THREE.Sprite()),
    below(new Terrain({ size: 1, height: () => 0, heightRange: [0, 1], segments: 32 }, matte())),
    ...[0, 1, 2].map(() => below(new THREE.PointLight(0xffffff, 0.01, 1))),
  );
  const { gi, frames } = await open({ device }, scene, {
    sunMap: true,
    screenTrace: true,
    timing: true,
    targetMs: 1e6,
  });
  expectHalfShaded(await frames(4));
  const [{ hit }] = await gi.castRays([{ origin: { x: 0.5, y: 2, z: 0.1 }, direction: { x: 0, y: -1, z: 0 } }]);
  expect(hit.distance).toBeCloseTo(2, 4);
  for (const options of [{ debug: 'material-mismatch' }, { debug: 'probes' }, { debug: null, reference: true }]) {
    gi.set(options);
    await frames(1);
  }
  expect(errors).toEqual([]);
});

test('a device in compatibility mode gets one warning and a plain picture', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const device = await (await navigator.gpu.requestAdapter({ featureLevel: 'compatibility' })).requestDevice();
  onTestFinished(() => device.destroy());
  const { gi, frames } = await open({ device });
  expectNear(brightness(await frames(3)), 0.5, 0.01);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('compatibility mode')]]);
  expect(gi.converged).toBe(true);
});

test('a lost device is reported, and a new renderer lights the same scene', async () => {
  const scene = halfRoofed();
  const first = await open({}, scene);
  const errors = eventsOf(first.gi, 'error');
  await first.frames(1);
  first.device.destroy();
  await vi.waitFor(() => expect(errors).toMatchObject([{ kind: 'device-lost' }]));
  expect(await first.gi.stats()).toMatchObject({ memoryBytes: 0 });
  expectHalfShaded(await (await open({ device: studio.renderer.backend.device }, scene)).frames(2));
});

test('when memory runs out it says so, frees its own and draws the scene plain', async () => {
  const shot = await studio.light(halfRoofed(), fromAbove());
  const errors = eventsOf(shot.gi, 'error');
  await shot.frames(1);
  const usage = GPUTextureUsage.TEXTURE_BINDING;
  studio.renderer.backend.device.createTexture({ size: [8192, 8192, 256], format: 'rgba32float', usage });
  await vi.waitFor(() => expect(errors).toMatchObject([{ kind: 'out-of-memory' }]));
  expect(throwFault).toThrow('OutOfMemory');
  expect(await shot.gi.stats()).toMatchObject({ memoryBytes: 0 });
  expectNear(brightness(await shot.frames(1)), 0.5, 0.01);
});

test('a mesh that does not fit is reported, and the rest is lit', async () => {
  const { device } = studio.renderer.backend;
  const { limits } = device;
  const get = (_, name) => (name === 'maxStorageBufferBindingSize' ? 2 ** 20 : limits[name]);
  const setLimits = (value) => Object.defineProperty(device, 'limits', { value, configurable: true });
  setLimits(new Proxy({}, { get }));
  onTestFinished(() => void setLimits(limits));
  const shot = studio.start(
    halfRoofed().add(Object.assign(ball(160), { name: 'boulder', userData: { rtgi: { castShadows: false } } })),
    fromAbove(),
    CHEAP,
  );
  const errors = eventsOf(shot.gi, 'error');
  await shot.gi.ready;
  expectHalfShaded(await shot.frames(2));
  expect(errors).toMatchObject([{ kind: 'limit', error: { message: expect.stringMatching(/"boulder".*not fit/) } }]);
});

test('a wrong scene reaches a listener once, and is lit when it is put right', async () => {
  const scene = sunlit(roof());
  const spoil = (get) => Object.defineProperty(scene, 'environmentIntensity', { get, configurable: true });
  scene.environment = environmentOf(() => [0, 0, 0], 4);
  spoil(() => {
    throw new Error('no intensity');
  });
  const shot = studio.start(scene, fromAbove());
  const errors = eventsOf(shot.gi, 'error');
  await expect(shot.gi.ready).rejects.toThrow('no intensity');
  expect(errors).toMatchObject([{ kind: 'scene' }]);
  spoil(() => 1);
  await untilBuilt(shot);
  expect(brightness(await shot.frames(1))).toBeLessThan(0.01);
});

test('progress rises from 0 to 1 while it loads, and again for a mesh that comes later', async () => {
  const scene = sunlit(...[90, 91, 92, 93].map(ball));
  const shot = studio.start(scene, fromAbove(), CHEAP);
  const events = eventsOf(shot.gi, 'progress');
  const taken = () => events.splice(0).map(({ progress }) => progress);
  await shot.gi.ready;
  const first = taken();
  expect(first).toEqual([...new Set(first)].toSorted((a, b) => a - b));
  expect([first[0], first.at(-1), first.length > 2]).toEqual([0, 1, true]);
  await shot.frames(2);
  expect(taken()).toEqual([]);
  scene.add(ball(40));
  do await shot.frames(1).then(nextTask);
  while (events.at(-1).progress < 1);
  expect(taken()[0]).toBeLessThan(1);
});
