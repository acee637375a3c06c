// A picture that has converged is shown again with no work, and only if nothing can change it unseen.
import { time, vec3 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { engines } from '../../src/three/bridge.js';
import { brightness, expectNear } from '../support/measures.js';
import { box, cameraAt, floor, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light, renderer } = await openStudio(8);
const OPTIONS = { probeDensity: 1, probeBudget: 16, antialias: true };

function yard() {
  const [mesh, sun] = [box([1, 1, 1], [0, 0.5, 0]), placed(new THREE.DirectionalLight(), [1, 2, 1])];
  const scene = Object.assign(sceneOf(floor(20), mesh, sun), { background: new THREE.Color(0) });
  return { scene, mesh, sun, camera: cameraAt([0, 2, 3]) };
}

/** Whether the next frame traces no ray. */
async function rests(shot) {
  await shot.frames(1);
  return (await shot.gi.stats()).rays === 0;
}

/** Draws a few frames, and if they count as still skips to the last one before the rest. */
async function settle(shot) {
  await shot.frames(4);
  const { stillness } = engines.get(shot.gi).frames;
  if (stillness.pictureFrames > 1) stillness.pictureFrames = 2 * shot.gi.settings.historyFrames - 1;
  expect(await rests(shot)).toBe(false);
}

test('at rest the scene is not drawn, the picture stays the same, and the first edit shows at once', async () => {
  const { scene, camera, sun } = yard();
  const shot = await light(scene, camera, { ...OPTIONS, antialias: false });
  await settle(shot);
  const last = await shot.frames(0);
  expect(await shot.frames(3)).toEqual(last);
  expect(renderer.info.render.drawCalls, 'the copy to the output').toBe(1);
  expect(await shot.gi.stats()).toMatchObject({ passes: [], lightingMs: 0, rays: 0 });
  sun.intensity = 2;
  expectNear(brightness(await shot.frames(1)) / brightness(last), 2, 0.1);
});

test('every kind of edit ends the rest in its own frame', async () => {
  const { scene, camera, mesh } = yard();
  const shot = await light(scene, camera, OPTIONS);
  const edits = {
    'a mesh moves': () => (mesh.position.x += 0.1),
    'the camera moves': () => (camera.position.x += 0.01),
    'the background changes': () => scene.background.addScalar(0.3),
    'the picture is resized': () => renderer.setSize(9, 8),
    'an option changes': () => shot.gi.set({ intensity: 2 }),
    'it is reset': () => shot.gi.reset(),
  };
  for (const [name, edit] of Object.entries(edits)) {
    await settle(shot);
    expect.soft(await rests(shot), `before: ${name}`).toBe(true);
    edit();
    expect.soft(await rests(shot), name).toBe(false);
  }
});

test.each([
  ['a graph that reads the clock', ({ scene }) => (scene.backgroundNode = vec3(time.sin()))],
  ['a render callback', ({ mesh }) => (mesh.onBeforeRender = () => {})],
  ['a render target', ({ mesh }) => (mesh.material = matte(1, { aoMap: new THREE.RenderTarget().texture }))],
  [
    'a node material of its own',
    ({ mesh }) => (mesh.material = new (class extends THREE.MeshStandardNodeMaterial {})()),
  ],
])('a scene with %s never rests', async (_, dress) => {
  const subject = yard();
  dress(subject);
  const shot = await light(subject.scene, subject.camera, OPTIONS);
  await settle(shot);
  expect(await rests(shot)).toBe(false);
});
