import * as THREE from 'three/webgpu';
import { afterAll, afterEach, expect, test } from 'vitest';
import { WorldStage } from '../bench/world-stage.js';
import { Sectors } from '../src/index.js';
import { createRenderer } from '../src/node/renderer.js';

const { renderer, dispose } = await createRenderer({ width: 1, height: 1 });
const stages = [];
afterEach(() => stages.splice(0).forEach((stage) => stage.dispose()));
afterAll(dispose);

const cube = () => new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshStandardMaterial());

async function load(...objects) {
  const stage = stages[stages.push(new WorldStage(renderer, objects)) - 1];
  await stage.load();
  return stage;
}

test('the origin waits for a frame in which no instance comes, but only so far', async () => {
  const mesh = cube();
  const stage = await load(mesh, mesh.clone());
  const originAt = async (nearPlanes, isBusy) => {
    stage.camera.position.x = nearPlanes * stage.camera.near;
    if (isBusy) stage.scene.add(mesh.clone());
    await stage.frame();
    return Math.round(stage.world.origin[0] / stage.camera.near);
  };
  expect(await originAt(4000, false)).toBe(0);
  expect(await originAt(5000, true)).toBe(0);
  expect(await originAt(5001, false)).toBe(5001);
  expect(await originAt(11_000, true)).toBe(5001);
  expect(await originAt(11_200, true)).toBe(11_200);
});

test('a mesh follows its own and its parents’ visibility and layers in the frame that changes them', async () => {
  const [mesh, shown, hidden] = [cube(), new THREE.Group(), new THREE.Group()];
  hidden.visible = false;
  const stage = await load(shown.add(mesh), hidden);
  const edits = [
    [() => (mesh.visible = false), () => (mesh.visible = true)],
    [() => (shown.visible = false), () => (shown.visible = true)],
    [() => mesh.layers.set(31), () => mesh.layers.enableAll()],
    [() => stage.camera.layers.disableAll(), () => stage.camera.layers.set(0)],
    [() => hidden.add(mesh), () => shown.add(mesh)],
    [() => (mesh.userData.rtgi = { trace: 'never' }), () => delete mesh.userData.rtgi],
  ];
  for (const pair of edits) {
    for (const [count, edit] of pair.entries()) {
      await stage.frame();
      edit();
      await stage.frame();
      expect(stage.world.instances.count, String(edit)).toBe(count);
    }
  }
});

test('the signal of a sector aborts only if it is left before it has arrived', async () => {
  const signals = [];
  const sectors = new Sectors({
    size: 10,
    radius: 0,
    load: (x, _, signal) => (signals.push(signal), x === 0 ? [] : new Promise(() => {})),
  });
  const camera = new THREE.PerspectiveCamera().translateX(5).translateZ(5);
  await sectors.fill(camera);
  camera.translateX(100).updateMatrixWorld();
  sectors.update(camera);
  sectors.dispose();
  expect(signals.map(({ aborted }) => aborted)).toEqual([false, true]);
});
