// three leaves out a draw whose pipeline is compiling in the background, and all that a renderer draws shares pipelines.
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { deviceOf } from '../../src/node/renderer.js';
import { DrawCache } from '../../src/three/internals/draw-cache.js';
import { compileDraws, listPass } from '../../src/three/internals/precompile.js';
import { expectNear, meanColor } from '../support/measures.js';
import { cameraAt, metal, panel, sceneOf, unlit } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { expectHalfShaded, fromAbove, halfRoofed } from '../support/sunlit.js';

const { light, start, renderer } = await openStudio(16);
const CHEAP = { probeDensity: 1, probeBudget: 16, intensity: 0 };
const PATIENCE = { timeout: 60_000 };

/** Until the test ends, the render pipelines that `isHeld` names never finish compiling in the background. */
function holdPipelines(isHeld: (description: GPURenderPipelineDescriptor) => boolean = () => true) {
  const device = deviceOf(renderer);
  const compile = device.createRenderPipelineAsync.bind(device);
  const held = [];
  const spy = vi
    .spyOn(device, 'createRenderPipelineAsync')
    .mockImplementation((what) =>
      isHeld(what) ? compile(what).then((made) => new Promise((end) => held.push(() => end(made)))) : compile(what),
    );
  onTestFinished(() => {
    spy.mockRestore();
    for (const end of held) end();
  });
  return held;
}

test('frames that start in the middle of a load show every mesh', async () => {
  const held = holdPipelines(({ label }) => label.includes('red'));
  const red = unlit([1, 0, 0], { name: 'red' });
  const halves = [-1, 1].map((x) => panel([2, 4], [x, 0, 0], [x, 0, 1], red));
  const shot = start(sceneOf(...halves), cameraAt([0, 0, 1]), CHEAP);
  await vi.waitUntil(() => held.length > 0, PATIENCE);
  for (let i = 0; i < 5; i++) expectNear(meanColor(await shot.frames(1)), [1, 0, 0], 0.01, `frame ${i}`);
});

test('a lit picture shows and lights a material that another instance is loading', async () => {
  const scene = halfRoofed();
  const shot = await light(scene, fromAbove(), CHEAP);
  await shot.frames(3);
  const held = holdPipelines();
  scene.traverse(
    ({ material }: THREE.Mesh) => material && Object.assign(material, { flatShading: true, needsUpdate: true }),
  );
  start(scene, fromAbove(), CHEAP);
  // One is for the picture, and one for the G-buffer.
  await vi.waitUntil(() => held.length >= 2, PATIENCE);
  for (let i = 0; i < 5; i++) expectHalfShaded(await shot.frames(1));
});

test('steady meshes are drawn after a load has given them other pipelines between two frames', () => {
  const target = new THREE.RenderTarget(4, 4);
  const cache = new DrawCache(renderer, target, { ofObject: () => 0, ofMaterial: () => 0, onFailure: () => {} });
  // Such a material's draws are not encoded ahead, and the mirrored mesh has a pipeline of its own.
  const material = unlit(1, { blending: THREE.CustomBlending });
  const [plain, mirrored] = [0, 1].map(() => panel([1, 1], [0, 0, 0], [0, 0, 1], material));
  mirrored.scale.x = -1;
  const [scene, camera] = [sceneOf(plain, mirrored), cameraAt([0, 0, 1])];
  const render = () => renderer.render(scene, camera);
  function trianglesOfFrame() {
    renderer.updateFrame(1 / 60);
    renderer.info.reset();
    cache.run([], renderer.renderObject.bind(renderer), render);
    return renderer.info.render.triangles;
  }
  renderer.setRenderTarget(target);
  onTestFinished(() => {
    renderer.setRenderTarget(null);
    target.dispose();
  });
  for (let i = 0; i < 4; i++) trianglesOfFrame();
  material.depthFunc = THREE.AlwaysDepth;
  // Every step is taken with no wait, so the pipelines are still compiling.
  void Array.from(compileDraws(renderer, listPass(renderer, render)));
  expect(trianglesOfFrame()).toBe(4);
});

const isHitShader = ({ fragment }) => fragment.targets.map(({ format }) => format).join() === 'rgba32uint';

/** A mirror shows a green spot, which is too small for a baked map to hold. */
function spotInMirror() {
  const green = new THREE.MeshStandardNodeMaterial({ color: 0, userData: { rtgi: { graph: 'exact' } } });
  green.emissiveNode = T.vec3(0, T.positionWorld.xy.length().lessThan(1).toFloat(), 0);
  const scene = sceneOf(panel([8, 8], [0, 0, 0], [0, 0, 1], metal()), panel([2000, 2000], [0, 0, 2], [0, 0, 0], green));
  return [scene, cameraAt([0, 0, 1], [0, 0, 0], 20), { ...CHEAP, intensity: 1 }] as const;
}

test("no frame waits for an exact graph's pipeline", async () => {
  const device = deviceOf(renderer);
  const compile = device.createRenderPipeline.bind(device);
  let waits = 0;
  // three empties a description once it has been used.
  const compileNow = vi.spyOn(device, 'createRenderPipeline').mockImplementation((what) => {
    if (isHitShader(what)) waits++;
    return compile(what);
  });
  onTestFinished(() => compileNow.mockRestore());
  const shot = await light(...spotInMirror());
  expectNear(meanColor(await shot.frames(5)), [0, 1, 0], 0.05);
  expect(waits).toBe(0);
});

test('a mirror shows an exact graph whose shader another instance is loading', async () => {
  const held = holdPipelines(isHitShader);
  const subject = spotInMirror();
  start(...subject);
  await vi.waitUntil(() => held.length > 0, PATIENCE);
  expectNear(meanColor(await (await light(...subject)).frames(5)), [0, 1, 0], 0.05);
});
