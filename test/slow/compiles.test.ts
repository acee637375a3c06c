// Once `ready` has resolved, no frame waits for a compute shader.
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { awaitRequestedPipelines } from '../../src/engine/index.js';
import { Terrain } from '../../src/index.js';
import { deviceOf } from '../../src/node/renderer.js';
import { crown } from '../support/foliage.js';
import { brightness, expectNear } from '../support/measures.js';
import { box, environmentOf, floor, matte, placed, textureOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { expectHalfShaded, fromAbove, halfRoofed, LEFT, RIGHT, roof, sunlit } from '../support/sunlit.js';

const { light, start, renderer } = await openStudio(16);
const device = deviceOf(renderer);
const CHEAP = { probeDensity: 1, probeBudget: 16, intensity: 0 };

/** A frame as a browser draws it, with no wait for what it lacks. */
async function frameAtOnce(gi) {
  const target = new THREE.RenderTarget(16, 16, { type: THREE.FloatType });
  renderer.updateFrame(1 / 60);
  renderer.setRenderTarget(target);
  gi.render();
  renderer.setRenderTarget(null);
  const rgba = await renderer.readRenderTargetPixelsAsync(target, 0, 0, 16, 16);
  target.dispose();
  return { width: 16, height: 16, data: rgba.filter((_, i) => i % 4 < 3) };
}

/** Has the compiles of all kernels, or of the named ones, last until the returned function is called for them. */
function holdCompiles(...names: string[]) {
  const compile = device.createComputePipelineAsync.bind(device);
  const held = new Map(names.map((name) => [name, []]));
  const spy = vi.spyOn(device, 'createComputePipelineAsync').mockImplementation(async (what) => {
    if (names.length === 0 && !held.has(what.label)) held.set(what.label, []);
    if (held.has(what.label)) await new Promise((resume) => held.get(what.label).push(resume));
    return compile(what);
  });
  return (only?: string) => {
    if (!only) spy.mockRestore();
    for (const name of only ? [only] : held.keys()) {
      for (const resume of held.get(name)) resume();
      held.delete(name);
    }
  };
}

/** Has the device pass for a GPU until the test ends. */
function onHardware() {
  Object.defineProperty(device, 'adapterInfo', { value: { isFallbackAdapter: false }, configurable: true });
  onTestFinished(() => void Reflect.deleteProperty(device, 'adapterInfo'));
}

test('a page that draws during the load gets each kind of light as soon as it can, and one that waits gets all at once', async () => {
  onHardware();
  const release = holdCompiles('shadeHits', 'finishPaths');
  const underSky = () => halfRoofed().add(new THREE.AmbientLight(0xffffff, Math.PI));
  const [drawing, waiting] = [0, 1].map(() => start(underSky(), fromAbove(), { ...CHEAP, intensity: 1 }));
  let hasWaited = false;
  void waiting.gi.ready.then(() => (hasWaited = true));
  while (!drawing.gi.active) await frameAtOnce(drawing.gi);
  const first = await frameAtOnce(drawing.gi);
  expectNear([brightness(first, LEFT), brightness(first, RIGHT)], [0.5, 1], 0.02, "the sun's shadow, and all the sky");

  release('shadeHits');
  while ((await drawing.gi.stats()).rays === 0) await frameAtOnce(drawing.gi);
  for (let i = 0; i < 100; i++) await frameAtOnce(drawing.gi);
  const second = brightness(await frameAtOnce(drawing.gi), LEFT);
  expect([drawing.gi.converged, hasWaited]).toEqual([false, false]);

  release();
  await waiting.gi.ready;
  const last = brightness(await drawing.frames(100), LEFT);
  expect(drawing.gi.converged).toBe(true);
  expect(last, 'the roof hides some of the sky').toSatisfy((light) => light > 0.2 && light < 0.42);
  expectNear(second, last, 0.1);
});

test('whatever is added or set, the old shaders go on lighting the scene until the new ones are there', async () => {
  const scene = halfRoofed();
  const shot = await light(scene, fromAbove(), CHEAP);
  const { gi } = shot;
  const compileNow = vi.spyOn(device, 'createComputePipeline');
  onTestFinished(() => compileNow.mockRestore());
  const add = (object) => scene.add(placed(object, [10, 0, 0]));
  const cube = (material) => box([1, 1, 1], [0, 0, 0], material);
  const withSettings = (owner, rtgi) => Object.assign(owner, { userData: { rtgi } });
  const lamps = (count) => Array.from({ length: count }, () => add(new THREE.PointLight(0xffffff, 1, 2)));
  const white = () => textureOf(2, 2, () => [1, 1, 1]);
  const edits = {
    'what needs kernels of its own': () => {
      add(cube(matte(1, { map: white() })));
      add(cube(matte(1, { transparent: true, opacity: 0.5 })));
      add(new THREE.Sprite());
      add(crown());
      lamps(2);
      scene.environment = environmentOf(() => [0.001, 0.001, 0.001]);
    },
    'what needs other variants of the same kernels': () => {
      add(withSettings(cube(matte()), { trace: 'never' }));
      add(cube(new THREE.MeshStandardNodeMaterial({ colorNode: T.positionWorld.fract() })));
      add(Object.assign(new THREE.SpotLight(0xffffff, 1, 2), { map: white() }));
      add(new Terrain({ size: 4, segments: 32, height: () => 0, heightRange: [-1, 1] }, matte()));
      lamps(10);
      gi.set({ diffuseRayLength: 1, sunMap: true });
    },
    'horizon occlusion': () => gi.set({ screenTrace: false }),
  };
  for (const [name, edit] of Object.entries(edits)) {
    const release = holdCompiles();
    edit();
    for (let i = 0; i < 3; i++) {
      const image = await frameAtOnce(gi);
      expect.soft(brightness(image, LEFT), name).toBeLessThan(0.01);
      expect.soft(brightness(image, RIGHT), name).toBeCloseTo(0.5, 1);
    }
    release();
    expectHalfShaded(await shot.frames(3));
  }
  await Promise.all([
    shot.view('albedo'),
    gi.castRays([{ origin: { x: 0, y: 1, z: 0 }, direction: { x: 0, y: -1, z: 0 } }]),
  ]);
  await shot.reference(1);
  expect(compileNow.mock.calls.map(([{ label }]) => label)).toEqual([]);
});

test('the picture has not converged while it lacks a shader, and a shader that fails is an error event', async () => {
  const shot = await light(halfRoofed(), fromAbove(), CHEAP);
  const { gi } = shot;
  let reject;
  const promise = new Promise((_, fail) => (reject = fail));
  const compile = vi.spyOn(device, 'createComputePipelineAsync').mockReturnValue(promise);
  onTestFinished(() => compile.mockRestore());
  const errors = [];
  gi.addEventListener('error', ({ kind, error }) => errors.push([kind, error.message]));
  gi.set({ debug: 'probes' });
  for (let i = 0; i < 100; i++) await frameAtOnce(gi);
  expect(gi.converged).toBe(false);
  reject(Object.assign(new Error('refused'), { name: 'GPUPipelineError' }));
  await awaitRequestedPipelines(device);
  expect(brightness(await frameAtOnce(gi), LEFT), 'as three draws it').toBeCloseTo(0.5, 1);
  expect(errors).toEqual([['unsupported', 'refused']]);
});

test('a crowd that is drawn while it loads is read and rehearsed in slices, and its first lit frame replays it', async () => {
  const [geometry, material] = [new THREE.BoxGeometry(0.001, 0.001, 0.001), matte()];
  const crowd = Object.assign(new THREE.Group(), { userData: { rtgi: { static: true } } });
  for (let i = 0; i < 600; i++) crowd.add(placed(new THREE.Mesh(geometry, material), [0, 0.01, (i - 300) / 2000]));
  const scene = sunlit(crowd.add(roof().translateX(-1)));
  const camera = fromAbove();
  await frameAtOnce({ render: () => renderer.render(scene, camera) });
  const { gi } = start(scene, camera, CHEAP);
  while (!gi.active) await frameAtOnce(gi);
  const handled = vi.spyOn(renderer, 'renderObject');
  onTestFinished(() => handled.mockRestore());
  expectHalfShaded(await frameAtOnce(gi));
  expect(handled.mock.calls.length, 'of 1,200 draws').toSatisfy((count) => count > 0 && count < 30);
});

test('a material of a new kind builds one shader a frame, and has its shadows in the first', async () => {
  const scene = halfRoofed();
  const shot = await light(scene, fromAbove(), CHEAP);
  const compiles = vi.spyOn(renderer, 'compileAsync');
  await shot.frames(60);
  await vi.waitUntil(
    () => compiles.mock.settledResults.filter(({ type }) => type === 'fulfilled').length === 2,
    60_000,
  );
  compiles.mockRestore();
  // With no floor behind it, it cannot pass by taking that one's light.
  scene.children[0].visible = false;
  const material = new THREE.MeshPhysicalMaterial({ specularIntensity: 0, sheen: 0.1 });
  material.color.setScalar(0.5);
  scene.add(floor(4, material));
  const built = vi.fn();
  renderer.debug.onNodeBuilderCreated = ({ object }) => object === scene.children.at(-1) && built();
  onTestFinished(() => void (renderer.debug.onNodeBuilderCreated = null));
  for (const count of [1, 2]) {
    expectHalfShaded(await shot.frames(1));
    expect(built).toHaveBeenCalledTimes(count);
  }
});
