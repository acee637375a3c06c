import { readdirSync, readFileSync } from 'node:fs';
import { NodeIO } from '@gltf-transform/core';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { useBake } from '../src/index.js';
import { bakeModel } from '../src/node/bake.js';
import { RecordingEngine } from '../src/node/recording-engine.js';
import { deviceOf } from '../src/node/renderer.js';
import { startCli } from './support/cli.js';
import { largestDifference, readPfm } from './support/images.js';
import { addMesh, emptyModel, scratchFolder } from './support/models.js';
import { cameraAt, matte, panel, placed, sceneOf } from './support/scenes.js';
import { openStudio } from './support/studio.js';
import { expectAgreement } from './support/traced-views.js';

const { folder, at, save } = scratchFolder();
const rtgi = (line: string) => startCli(line.split(' '), { cwd: folder }).done;
const { light, renderer } = await openStudio(48);

/** Long thin triangles at a slant, which a bake cuts. */
const rod = (length = 2) => new THREE.CylinderGeometry(0.3, 0.3, length, 64).rotateZ(0.7).rotateX(0.5);
const bakeOf = async (model) => (await bakeModel(model.clone(), renderer)).buffer;

function saveRod(length) {
  const model = emptyModel();
  addMesh(model, rod(length), model.createMaterial());
  return new NodeIO().writeBinary(model).then((bytes) => save('rod.glb', bytes));
}

test('rtgi bake writes beside the model; render uses that, and warns once it is stale or damaged', async () => {
  const depth = 'render rod.glb --size 32x32 --frames 1 --debug traced-depth -o';
  await saveRod(2);
  await rtgi(`${depth} fast.pfm`);
  expect(await rtgi('bake rod.glb')).toMatchObject({ code: 0, stderr: '' });
  expect(readdirSync(folder).sort()).toEqual(['fast.pfm', 'rod.glb', 'rod.glb.rtgi']);
  expect(await rtgi(`${depth} baked.pfm`)).toMatchObject({ code: 0, stderr: '' });
  expect(largestDifference(readPfm(at('baked.pfm')).data, readPfm(at('fast.pfm')).data)).toBeLessThan(1e-4);

  await saveRod(3);
  expect(await rtgi(`${depth} stale.pfm`)).toMatchObject({
    code: 0,
    stderr: 'rtgi: warning: rod.glb.rtgi: the bake is not used: it is of another model, or of an older one\n',
  });
  save('rod.glb.rtgi', readFileSync(at('rod.glb.rtgi')).subarray(0, 100));
  expect(await rtgi(`${depth} cut.pfm`)).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/^rtgi: warning: rod.glb.rtgi: .*truncated at 100 of \d+ bytes\n$/),
  });
  expect(readPfm(at('cut.pfm')).data).toEqual(readPfm(at('stale.pfm')).data);
  expect(await rtgi('bake none.glb')).toMatchObject({ code: 1, stderr: 'rtgi: none.glb: no such file or directory\n' });
});

test('the trees reach clones and merged meshes, and not a geometry that was edited since', async () => {
  const model = new THREE.Group().add(new THREE.Mesh(rod(), matte()), new THREE.Mesh(rod().rotateY(2), matte(0.2)));
  expect(useBake(model, await bakeOf(model))).toBe(true);
  const treesOf = async (object) => {
    const engine = new RecordingEngine(deviceOf(renderer));
    await engine.load({ scene: sceneOf(object), camera: cameraAt([0, 0, 3]) }, renderer);
    engine.dispose();
    return [...engine.sources.values()].map(({ bvh, parts }) => bvh && bvh.order.length > parts.length);
  };
  expect(await treesOf(placed(model.clone(), [5, 0, 0]))).toEqual([true]);
  await expectAgreement(await light(sceneOf(model), cameraAt([0, 0, 3])));
  model.children[0].geometry.translate(0, 0.01, 0);
  expect(await treesOf(model)).toEqual([undefined]);
});

test('a wrong model throws, and is not blamed on the bake', async () => {
  const scene = new THREE.Mesh(rod(), matte());
  const bake = await bakeOf(scene);
  expect(() => useBake({ scene }, bake)).toThrow('useBake needs the model as an Object3D');
});

test('a triangle that was cut tints light once, after its material has turned to glass', async () => {
  const pane = new THREE.Mesh(new THREE.PlaneGeometry(3, 3, 1, 40).rotateZ(0.7).rotateX(0.6), matte(1));
  useBake(pane, await bakeOf(pane));
  pane.material = matte(1, { transparent: true, opacity: 0.5, side: THREE.DoubleSide });
  const camera = cameraAt([0, 0, -1.5], [0, 0, -2]);
  const sun = placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 0, 1]);
  const shot = await light(sceneOf(pane, panel([1, 1], [0, 0, -2], [0, 0, 0], matte(1)), sun), camera);
  const { data } = await shot.view('key-shadows');
  const reds = data.filter((_, i) => i % 3 === 0);
  expect(Math.min(...reds)).toBeCloseTo(0.5, 1);
  expect(Math.max(...reds)).toBeCloseTo(0.5, 1);
});
