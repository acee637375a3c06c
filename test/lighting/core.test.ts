import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { CUBE, makeRaster } from '../../examples/core-raster.js';
import { RTGICore } from '../../src/core/index.js';
import { readTexture } from '../../src/gpu/readback.js';
import { testDevice } from '../support/device.js';
import { average, colorSeen, expectNear, meanColor } from '../support/measures.js';
import { cameraAt, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const SIZE = 48;
const { light } = await openStudio(SIZE);
// It has no optional feature.
const device = await testDevice();
const matrixOf = (size, position) => new THREE.Matrix4().makeScale(...size).setPosition(...position).elements;

async function imageOf(texture) {
  const halves = new Uint16Array(await readTexture(device, texture));
  const data = Float32Array.from(
    halves.filter((_, i) => i % 4 < 3),
    (half) => THREE.DataUtils.fromHalfFloat(half),
  );
  return { width: SIZE, height: SIZE, data };
}

async function yard(seed = 0) {
  const core = new RTGICore(device, { probeBudget: 256, probeDensity: 4, seed });
  const mesh = await core.addMesh({ positions: CUBE });
  const instances = [
    { mesh, material: { color: [0.7, 0.7, 0.7] }, world_from_object: matrixOf([8, 0.2, 8], [0, -0.1, 0]) },
    { mesh, material: { color: [0.8, 0.1, 0.1] }, world_from_object: matrixOf([0.2, 2, 3], [-1.5, 1, 0]) },
    {
      mesh,
      material: { color: [0.6, 0.6, 0.6], emission: [0, 0.3, 0] },
      world_from_object: matrixOf([1, 1, 1], [0.5, 0.5, 0]),
    },
  ];
  const lights = [
    { kind: 'directional', color: [3, 3, 3], direction: [-1, -1, 0] },
    ...[-0.5, 0.5, 1.5].map((x) => ({ kind: 'point', color: [0, 0, 1], position: [x, 1.5, 1.5] })),
  ];
  const scene = { instances, lights, sky: [0.2, 0.2, 0.2] };
  const camera = cameraAt([0.5, 3, 3.5], [-0.3, 0.3, 0]);
  camera.coordinateSystem = THREE.WebGPUCoordinateSystem;
  camera.updateProjectionMatrix();
  const eye = {
    world_from_view: camera.matrixWorld.elements,
    clip_from_view: camera.projectionMatrix.elements,
    near: camera.near,
  };
  const draw = makeRaster(device, [SIZE, SIZE], instances);
  const frames = (count) =>
    Array.from({ length: count }, () => (camera.updateMatrixWorld(), core.render(scene, eye, draw(eye)))).at(-1);
  return { core, scene, camera, eye, draw, frames };
}

/** The same scene, for three and the path tracer. */
function twinOf({ instances, lights }) {
  const meshes = instances.map(({ material: { color, emission = [0, 0, 0] }, world_from_object }) => {
    const material = new THREE.MeshStandardMaterial({
      color: new THREE.Color(...color),
      emissive: new THREE.Color(...emission),
    });
    const mesh = new THREE.Mesh(new THREE.BoxGeometry(), material);
    mesh.applyMatrix4(new THREE.Matrix4().fromArray(world_from_object));
    return mesh;
  });
  const lamps = lights.slice(1).map(({ position }) => placed(new THREE.PointLight(0x0000ff), position));
  return sceneOf(
    ...meshes,
    ...lamps,
    placed(new THREE.DirectionalLight(0xffffff, 3), [1, 1, 0]),
    new THREE.AmbientLight(0xffffff, 0.2 * Math.PI),
  );
}

const [SHADE, OPEN, WALL, FRONT] = [
  [-0.6, 0, 0],
  [1, 0, 1.5],
  [-1.4, 1.3, 0],
  [0.5, 0.5, 0.5],
];

test("an engine's own G-buffer is lit as the path tracer lights the scene, and edits show", async () => {
  const { core, scene, camera, frames } = await yard();
  const truth = await (await light(twinOf(scene), camera)).reference(128);
  const lit = frames(96);
  const picture = await imageOf(lit.picture);
  for (const point of [SHADE, OPEN, WALL, FRONT])
    expectNear(colorSeen(picture, camera, point), colorSeen(truth, camera, point), 0.1, `at ${point.join()}`);
  expect(lit.keyLights[0]).toBe(scene.lights[0]);
  const shadows = await imageOf(lit.keyShadows);
  expect([SHADE, OPEN].map((point) => Math.round(colorSeen(shadows, camera, point)[0]))).toEqual([0, 1]);

  scene.instances[1].material.color = [0.1, 0.1, 0.8];
  scene.instances[2].world_from_object[14] = -2;
  camera.position.x -= 0.2;
  const edited = frames(24);
  const [editedPicture, editedShadows] = [await imageOf(edited.picture), await imageOf(edited.keyShadows)];
  const editedTruth = await (await light(twinOf(scene), camera)).reference(128);
  for (const point of [SHADE, OPEN, WALL])
    expectNear(
      colorSeen(editedPicture, camera, point),
      colorSeen(editedTruth, camera, point),
      0.1,
      `${point.join()} after`,
    );
  expectNear(colorSeen(editedShadows, camera, SHADE)[0], 1, 0.1);
  core.dispose();
});

test('32 frames are enough to light it, in the mean of three seeds', async () => {
  const yards = await Promise.all([0, 1, 2].map((seed) => yard(seed)));
  const pictures = await Promise.all(yards.map(({ frames }) => imageOf(frames(32).picture)));
  for (const { core } of yards) core.dispose();
  const mean = { ...pictures[0], data: pictures[0].data.map((_, i) => average(pictures.map(({ data }) => data[i]))) };
  const { scene, camera } = yards[0];
  const truth = await (await light(twinOf(scene), camera)).reference(128);
  for (const point of [SHADE, OPEN, WALL, FRONT])
    expectNear(colorSeen(mean, camera, point), colorSeen(truth, camera, point), 0.1, `at ${point.join()}`);
});

test('wrong input is named, and the next right frame is lit', async () => {
  const { core, scene, eye, draw, frames } = await yard();
  const surfaces = draw(eye);
  await expect(core.addMesh({ positions: CUBE, indices: [0, 1, 36] })).rejects.toThrow('Index 2 of a mesh is 36');
  expect(() => core.set({ antialias: true })).toThrow('no option "antialias"');
  expect(() => core.render({ ...scene, sky: [NaN, 0, 0] }, eye, surfaces)).toThrow('The sky must be 3 finite numbers');
  expect(() => core.render(scene, eye, { ...surfaces, color: undefined })).toThrow('The color texture must be 48 x 48');
  const undisturbed = await yard();
  const [picture, expected] = [await imageOf(frames(2).picture), await imageOf(undisturbed.frames(2).picture)];
  undisturbed.core.dispose();
  expect(Math.min(...picture.data)).toBeGreaterThan(0);
  expectNear(meanColor(picture), meanColor(expected), 0.02);
  core.removeMesh(scene.instances[0].mesh);
  expect(() => frames(1)).toThrow('not have been removed');
  const adding = core.addMesh({ positions: CUBE });
  core.dispose();
  await expect(adding).rejects.toThrow('disposed');
});
