// Once `ready` has resolved, no frame waits for a compute shader.
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { awaitRequestedPipelines } from '../../src/engine/index.js';
import { Terrain } from '../../src/index.js';
import { deviceOf } from '../../src/node/renderer.js';
import { crown } from '../support/foliage.js';
import { brightness } from '../support/measures.js';
import { box, environmentOf, floor, matte, placed, textureOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { expectHalfShaded, fromAbove, halfRoofed, LEFT, RIGHT } from '../support/sunlit.js';

const { light, renderer } = await openStudio(16);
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

/** Has compiles last until the returned function is called. */
function holdCompiles() {
  const compile = device.createComputePipelineAsync.bind(device);
  let resolve;
  const promise = new Promise((done) => (resolve = done));
  const spy = vi
    .spyOn(device, 'createComputePipelineAsync')
    .mockImplementation((what) => promise.then(() => compile(what)));
  return () => (spy.mockRestore(), resolve(undefined));
}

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
