// Once `ready` has resolved, no frame waits for a compute shader, and few for any other.
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { awaitRequestedPipelines, Engine } from '../../src/engine/index.js';
import { Terrain } from '../../src/index.js';
import { deviceOf } from '../../src/node/renderer.js';
import { crown } from '../support/foliage.js';
import { brightness, expectNear, imageError, meanColor } from '../support/measures.js';
import { box, environmentOf, matte, placed, textureOf } from '../support/scenes.js';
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

test('a load gives the TLAS few instances at first, and twice as many in each further task', async () => {
  const [geometry, material] = [new THREE.BoxGeometry(0.001, 0.001, 0.001), matte()];
  const scene = new THREE.Scene();
  for (let i = 0; i < 1600; i++) scene.add(placed(new THREE.Mesh(geometry, material), [0, 0, i / 2000]));
  const [added, updated] = [vi.spyOn(Engine.prototype, 'addInstance'), vi.spyOn(Engine.prototype, 'beginFrame')];
  onTestFinished(() => {
    for (const spy of [added, updated]) spy.mockRestore();
  });
  await start(scene, fromAbove(), CHEAP).gi.ready;
  const updates = updated.mock.invocationCallOrder;
  const shares = updates.map(
    (update, i) =>
      added.mock.invocationCallOrder.filter((call) => call > (updates[i - 1] ?? 0) && call < update).length,
  );
  expect(shares.filter((count) => count > 0)).toEqual([32, 64, 128, 256, 512, 512, 96]);
});

function byteMap(...texels: number[][]) {
  const map = new THREE.DataTexture(new Uint8Array(texels.flatMap((rgb) => [...rgb, 255])), texels.length, 1);
  return Object.assign(map, { magFilter: THREE.LinearFilter, minFilter: THREE.LinearFilter, needsUpdate: true });
}

test('a stock material of a new kind builds no shader in its first frame, and looks as it will with its own', async () => {
  const ball = new THREE.Mesh<THREE.BufferGeometry, THREE.Material>(new THREE.SphereGeometry(0.2), matte());
  const twin = Object.assign(ball.clone().translateX(5), { frustumCulled: false });
  const scene = halfRoofed().add(placed(ball, [0, 0.2, 0]), twin, new THREE.AmbientLight(0xffffff, 1));
  const shot = await light(scene, fromAbove(), CHEAP);
  const compile = device.createRenderPipelineAsync.bind(device);
  const held = [];
  const compiles = vi
    .spyOn(device, 'createRenderPipelineAsync')
    .mockImplementation((what) => compile(what).then((made) => new Promise((end) => held.push(() => end(made)))));
  const [built, drawn] = [vi.fn(), vi.spyOn(renderer, 'renderObject')];
  renderer.debug.onNodeBuilderCreated = ({ object }) => object.parent === scene && built();
  onTestFinished(() => {
    renderer.debug.onNodeBuilderCreated = null;
    for (const spy of [compiles, drawn]) spy.mockRestore();
  });
  async function endCompiles() {
    for (const end of held.splice(0)) end();
    // A frame that is longer than the last few takes no step of the builds.
    await shot.frames(30);
  }
  /** A first frame, whose noise is always the same, and whether the ball's own material drew it. */
  async function look() {
    ball.rotateY(1e-9);
    shot.gi.reset();
    drawn.mockClear();
    const image = await shot.frames(1);
    return { image, isOwn: drawn.mock.calls.findLast(([object]) => object === ball)[4] === ball.material };
  }
  onHardware();
  renderer.frameAutoUpdate = true;
  await shot.frames(60);
  renderer.frameAutoUpdate = false;
  for (let i = 0; i < 200 && held.length < 6; i++) await shot.frames(1);
  await endCompiles();

  const finishes = byteMap([90, 60, 0], [255, 200, 255], [30, 255, 90]);
  const materials = {
    maps: new THREE.MeshStandardMaterial({
      map: Object.assign(byteMap([255, 30, 30], [30, 255, 200]), { colorSpace: THREE.SRGBColorSpace }),
      normalMap: byteMap([200, 128, 230], [60, 100, 230]),
      roughnessMap: finishes,
      metalnessMap: finishes,
      aoMap: finishes,
      emissiveMap: finishes,
      metalness: 0.7,
      emissive: 0x404040,
      side: THREE.DoubleSide,
    }),
    finishes: new THREE.MeshPhysicalMaterial({
      color: 0x8060a0,
      roughness: 0.4,
      ior: 1.8,
      sheen: 1,
      sheenColor: 0xff8000,
      iridescence: 0.8,
    }),
    glass: new THREE.MeshPhysicalMaterial({ transmission: 1, color: 0x40ff40, roughness: 0.2, clearcoat: 0.7 }),
  };
  for (const [name, material] of Object.entries(materials)) {
    const before = await look();
    built.mockClear();
    ball.material = twin.material = material;
    await frameAtOnce(shot.gi);
    expect(built, name).not.toHaveBeenCalled();
    for (let i = 0; i < 200 && held.length < 2; i++) await shot.frames(1);
    await shot.frames(3);
    const first = await look();
    await endCompiles();
    const last = await look();
    expect([first.isOwn, last.isOwn, built.mock.calls.length], name).toEqual([false, true, 2]);
    expect.soft(imageError(first.image, last.image, 1), name).toBeLessThan(0.002);
    expect.soft(imageError(before.image, last.image, 1), name).toBeGreaterThan(0.1);
  }

  ball.material = new THREE.MeshStandardMaterial({ flatShading: true });
  expect((await look()).isOwn, 'what no ubershader can draw').toBe(true);
  scene.fog = new THREE.Fog(0xff0000, 0, 0.01);
  ball.material = new THREE.MeshPhysicalMaterial({ sheen: 1 });
  expectNear(meanColor(await frameAtOnce(shot.gi)), [1, 0, 0], 0.01, 'in a fog that the ubershaders lack');
});
