// The published package, bundled as for a page: what it downloads, and what it does meanwhile.
import { fileURLToPath } from 'node:url';
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bundle, openPage } from '../../bench/bundle.js';
import { light, plainScene } from '../../bench/size.js';
import * as published from '../../dist/index.js';
import { Capture as PublishedCapture } from '../../dist/node/capture.js';
import * as source from '../../src/index.js';
import { Capture } from '../../src/node/capture.js';
import { deviceOf } from '../../src/node/renderer.js';
import { brightness, imageError } from '../support/measures.js';
import { box, cameraAt, matte, placed } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { expectHalfShaded, fromAbove, halfRoofed, RIGHT, sunlit } from '../support/sunlit.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const { chunks, warnings } = await bundle(root);
const { renderer } = await openStudio(16);
const CHEAP = { antialias: false, probeDensity: 1, probeBudget: 16, intensity: 0, targetMs: null };

async function newPage() {
  const page = await openPage(root, chunks);
  onTestFinished(() => page.close());
  return page;
}

/** A page in which every further download waits for `release` or `fail`. */
async function slowPage(scene, options = {}) {
  const page = await newPage();
  page.requested.length = 0;
  let release, fail;
  const held = new Promise<void>((...settle) => ([release, fail] = settle));
  page.onRequest = () => held;
  const gi = new page.RTGI(renderer, scene, fromAbove(), { ...CHEAP, ...options });
  const errors = [];
  gi.addEventListener('error', ({ kind, error }) => errors.push(`${kind}: ${error.message}`));
  // This Capture is not the bundle's, so it waits for none of its downloads or shaders.
  const capture = new Capture(renderer, gi.outputNode);
  onTestFinished(() => [capture, gi].forEach((owned) => owned.dispose()));
  const frame = async () => (await capture.frame(), capture.read());
  async function settled() {
    while (!gi.converged) await frame();
    return frame();
  }
  return { page, gi, errors, release, fail, frame, settled };
}

/** Each of these shades the left half of the floor only once its code has arrived. */
const slab = () => new THREE.BoxGeometry(2, 0.01, 2).translate(-1, 1, 0);
const ROOFS = {
  'skinned and morphed meshes': () => {
    const geometry = slab().translate(0, 0, 10);
    geometry.morphAttributes.position = [slab().attributes.position];
    return Object.assign(new THREE.Mesh(geometry, matte(0)), { morphTargetInfluences: [1] });
  },
  'vertex programs': () =>
    new THREE.Mesh(
      slab().translate(0, 0, 10),
      new THREE.MeshLambertNodeMaterial({ color: 0, positionNode: T.positionLocal.sub(T.vec3(0, 0, 10)) }),
    ),
  impostors: () => Object.assign(new THREE.Mesh(slab(), matte(0)), { userData: { rtgi: { impostor: true } } }),
  'node materials': () =>
    new THREE.Mesh(
      slab(),
      new THREE.MeshLambertNodeMaterial({
        color: 0,
        opacity: 0,
        alphaTest: 0.5,
        opacityNode: T.float(0).add(1),
        colorNode: T.vec3(0),
        maskNode: T.bool(true),
      }),
    ),
};

test('a plain scene downloads one chunk, with no code for what it lacks', async () => {
  const page = await newPage();
  await light(page, renderer, plainScene());
  expect(warnings).toEqual([]);
  expect(page.requested).toEqual([chunks[0]]);
  // The names of kernels, and a constant of the shaders for shapes.
  const marks = 'reflectParticles refractPixels lightInnerSurfaces traceOnScreen poseMeshes traceQueries 0x55555555u';
  for (const mark of marks.split(' ')) {
    const holders = chunks.filter(({ code }) => code.includes(mark));
    expect(holders.length, mark).toBeGreaterThan(0);
    expect(holders.includes(chunks[0]), mark).toBe(false);
  }
  expect(chunks.filter(({ code }) => code.includes('heightRange'))).toEqual([]);
  // A kernel that is named only in the WGSL is run by another chunk, and is missing from scripts/shaders/tables.ts.
  const kernels = Array.from(chunks[0].code.matchAll(/\)fn (\w+)/g), ([, name]) => name);
  expect(kernels).toContain('traceRays');
  expect(kernels.filter((name) => !chunks[0].code.includes(`\`${name}\``))).toEqual([]);
});

test.each([false, true])(
  '`ready` waits for all the code that the scene needs (frames meanwhile: %s)',
  async (draws) => {
    const scene = sunlit(ROOFS['skinned and morphed meshes']());
    const far = (object) => placed(object, [0, -5, 20]);
    const solid = new THREE.MeshPhysicalMaterial({ transmission: 1, thickness: 1 });
    scene.add(
      ...Object.values(ROOFS).map((make) => far(make())),
      far(new THREE.Sprite()),
      far(box([1, 1, 1], [0, 0, 0], solid)),
    );
    scene.add(far(box([1, 1, 1], [0, 0, 0], matte(1, { transparent: true, opacity: 0.5 }))));
    const { page, gi, errors, release, frame } = await slowPage(scene, { screenTrace: true });
    await vi.waitUntil(() => page.requested.length >= 5, 60_000);
    for (let i = 0; draws && i < 20; i++) await frame();
    expect(gi.active).toBe(false);
    release();
    await gi.ready;
    const device = deviceOf(renderer);
    const compiles = [vi.spyOn(device, 'createComputePipeline')];
    // A page that draws during the load is lit in steps, so only another has every kernel by now.
    if (!draws) compiles.push(vi.spyOn(device, 'createComputePipelineAsync'));
    onTestFinished(() => compiles.forEach((spy) => spy.mockRestore()));
    const names = page.requested.map(({ name }) => name);
    expect(names).toEqual(
      expect.arrayContaining(
        'deformable-meshes vertex-programs impostor-source node-compiler particles refraction inner-light screen-passes'.split(
          ' ',
        ),
      ),
    );
    expectHalfShaded(await frame());
    expect(page.requested).toHaveLength(names.length);
    expect(compiles.flatMap(({ mock }) => mock.calls.map(([{ label }]) => label))).toEqual([]);
    expect(errors).toEqual([]);
  },
);

test.each(Object.keys(ROOFS))(
  '%s that come later are lit when their code arrives, and the rest is lit meanwhile',
  async (name) => {
    const scene = sunlit();
    const { page, gi, errors, release, frame, settled } = await slowPage(scene);
    await gi.ready;
    const compileNow = vi.spyOn(deviceOf(renderer), 'createComputePipeline');
    onTestFinished(() => compileNow.mockRestore());
    scene.add(ROOFS[name]());
    for (let i = 0; i < 110; i++) await frame();
    expect(page.requested.length).toBeGreaterThan(0);
    expect([gi.active, gi.converged]).toEqual([true, false]);
    expect(brightness(await frame())).toBeCloseTo(0.5, 1);
    release();
    expectHalfShaded(await settled());
    expect(compileNow).not.toHaveBeenCalled();
    expect(errors).toEqual([]);
  },
);

test('a download that fails is an error event that names it, and the rest of the scene is lit', async () => {
  const scene = halfRoofed().add(
    ...Object.values(ROOFS).map((make) => placed(make(), [0, -5, 20])),
    placed(new THREE.Sprite(), [0, -5, 20]),
  );
  const { page, gi, errors, fail, settled } = await slowPage(scene);
  await vi.waitUntil(() => page.requested.length > 0, 60_000);
  // Vite tells the window of a chunk that failed.
  vi.stubGlobal('window', new EventTarget());
  onTestFinished(() => void vi.unstubAllGlobals());
  fail(new Error('offline'));
  await gi.ready;
  expectHalfShaded(await settled());
  const names = [...Object.keys(ROOFS), 'particles in reflections'];
  const reported = errors.map(
    (text) => /^limit: .*The code for (.*) could not be downloaded: Error: offline$/.exec(text)?.[1],
  );
  expect(reported).toHaveLength(names.length);
  expect(new Set(reported)).toEqual(new Set(names));
});

test('the minified shaders give the picture that their source does', async () => {
  const pictures = [];
  for (const [{ RTGI, Terrain }, Kind] of [
    [source, Capture],
    [published, PublishedCapture],
  ] as const) {
    const scene = plainScene().add(
      new Terrain({ size: 8, segments: 32, height: (x) => 0.2 * x, heightRange: [-1, 1] }, matte()),
      box([1, 1, 1], [-1, 1, 2], new THREE.MeshPhysicalMaterial({ transmission: 1, thickness: 1, roughness: 0.2 })),
      placed(new THREE.Sprite(), [0, 2, 3]),
      ...Object.values(ROOFS).map((make) => make()),
    );
    const gi = new RTGI(renderer, scene, cameraAt([0, 2, 5]), { probeDensity: 2, probeBudget: 64, targetMs: null });
    const capture = new Kind(renderer, gi.outputNode);
    await gi.ready;
    const shots = [];
    for (const reference of [false, true]) {
      gi.set({ reference });
      for (let i = 0; i < 4; i++) await capture.frame();
      shots.push(await capture.read());
    }
    pictures.push(shots);
    for (const owned of [capture, gi]) owned.dispose();
  }
  for (const shot of pictures[0]) expect(brightness(shot, RIGHT)).toBeGreaterThan(0.1);
  // Two real-time runs of the same code differ by a thousandth. Path-traced ones do not differ.
  expect(imageError(pictures[1][0], pictures[0][0])).toBeLessThan(0.003);
  expect(imageError(pictures[1][1], pictures[0][1], 1)).toBe(0);
});
