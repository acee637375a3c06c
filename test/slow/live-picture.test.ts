// What follows the lighting in a live frame: the requests for frames, the refinement and the exposure.
import * as THREE from 'three/webgpu';
import { expect, test, vi } from 'vitest';
import { engines } from '../../src/three/bridge.js';
import { brightness, expectNear, imageError } from '../support/measures.js';
import { box, cameraAt, floor, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { start, light, renderer } = await openStudio(8);
const CHEAP = { probeDensity: 1, probeBudget: 16 };
const PATIENCE = { timeout: 300_000, interval: 20 };

function yard() {
  const [mesh, sun] = [box([1, 1, 1], [0, 0.5, 0]), placed(new THREE.DirectionalLight(), [1, 2, 1])];
  const scene = Object.assign(sceneOf(floor(40), mesh, sun), { background: new THREE.Color(0) });
  return { scene, mesh, sun, camera: cameraAt([0, 3, 2]) };
}

/** Counts the frames so far as `count` still ones. */
const skipTo = (gi, count) => void (engines.get(gi).frames.stillness.pictureFrames = count);
const animationFrames = async (count) => {
  for (let i = 0; i < count; i++) await new Promise(requestAnimationFrame);
};

test('a page that draws only when asked gets frames until the light has settled, and again after an edit', async () => {
  const { scene, camera, mesh } = yard();
  const { gi } = start(scene, camera, CHEAP);
  const frames = { plain: 0, lit: 0 };
  gi.addEventListener('needsframe', () => {
    renderer.updateFrame();
    gi.render();
    if (++frames[gi.active ? 'lit' : 'plain'] % 6 === 0 && gi.active) skipTo(gi, 95);
  });
  async function comesToRest() {
    const before = frames.lit;
    await vi.waitFor(() => expect(gi.converged && frames.lit > before).toBe(true), PATIENCE);
    await animationFrames(3);
    const settled = frames.lit;
    await animationFrames(5);
    expect(frames.lit).toBe(settled);
  }
  await comesToRest();
  expect(frames.plain, 'one frame shows the scene while it loads').toBe(1);
  gi.set({ intensity: 2 });
  await comesToRest();
  mesh.position.x += 0.2;
  gi.requestFrame();
  await comesToRest();

  const drawn = { ...frames };
  gi.enabled = false;
  gi.requestFrame();
  await animationFrames(5);
  expect(frames, 'two requests are one frame').toEqual({ ...drawn, plain: drawn.plain + 1 });
  gi.enabled = true;
  gi.dispose();
  await animationFrames(3);
  expect(frames).toEqual({ ...drawn, plain: drawn.plain + 1 });
});

test('a still leaves a resting picture at rest', async () => {
  const { scene, camera } = yard();
  const { gi, frames } = await light(scene, camera, { ...CHEAP, antialias: true });
  await frames(4);
  skipTo(gi, 256);
  const before = await frames(1);
  await gi.still({ width: 20, height: 6, samples: 4 });
  expect(gi.converged).toBe(true);
  expect((await frames(1)).data).toEqual(before.data);
  expect((await gi.stats()).rays).toBe(0);
});

test('refine fades the still in, and an edit takes it away in the same frame', async () => {
  const { scene, camera, sun } = yard();
  const { gi, frames } = await light(scene, camera, { ...CHEAP, refine: 16 });
  const still = await gi.still({ samples: 16 });
  await frames(4);
  skipTo(gi, 256);
  const live = await frames(1);
  const errors = [];
  while (!gi.converged) errors.push(imageError(await frames(1), still, 1));
  const start = imageError(live, still, 1);
  expect(start).toBeGreaterThan(0.01);
  expect(errors.at(-1)).toBeLessThan(1e-5);
  expect(Math.max(...errors.map((error, i) => Math.abs((errors[i - 1] ?? start) - error)))).toBeLessThan(start / 20);

  sun.color.setRGB(0, 0, 0);
  expect(gi.converged).toBe(false);
  expect(brightness(await frames(1))).toBeLessThan(0.2 * brightness(live));
});

test('auto-exposure follows the light gradually, within its limits, and is off by default', async () => {
  const scene = Object.assign(sceneOf(), { background: new THREE.Color(8, 8, 8) });
  const { gi, frames } = await light(scene, cameraAt([0, 0, 1]), CHEAP);
  const shown = async (count) => brightness(await frames(count));
  expect([await shown(3), gi.exposure]).toEqual([8, 1]);
  gi.set({ autoExposure: true });
  await shown(1);
  expectNear(await shown(3), 0.24, 0.01);
  expectNear(gi.exposure, 0.03, 0.01);

  // Six stops darker. After a third of a second the exposure has covered about two thirds of them.
  scene.background.setScalar(0.125);
  await shown(1);
  expectNear(Math.log2((await shown(21)) / 0.24), -6 / Math.E, 0.2);
  skipTo(gi, 256);
  expect(gi.converged).toBe(false);
  expectNear(await shown(130), 0.24, 0.02);
  expect(gi.converged).toBe(true);

  gi.set({ autoExposure: [0.5, 1] });
  await shown(1);
  skipTo(gi, 250);
  expectNear(await shown(100), 0.125, 0.02);
  expect(() => gi.set({ autoExposure: [2, 1] })).toThrow('the lesser first');
});
