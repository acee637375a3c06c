import * as THREE from 'three/webgpu';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { RectAreaLightTexturesLib } from 'three/addons/lights/RectAreaLightTexturesLib.js';
import { expect, test } from 'vitest';
import { gltfDiffuseTransmission } from '../../../src/index.js';
import { brightness, colorSeen, expectNear, meanColor } from '../../support/measures.js';
import { box, cameraAt, matte, metal, panel, placed, room, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { expectAgreement } from '../../support/traced-views.js';

const { light } = await openStudio(32);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const THROUGH = [0.9, 0.6, 0.2];
const paper = (translucency = 0.5, albedo: number | number[] = 0.4) =>
  matte(albedo, { side: THREE.DoubleSide, userData: { rtgi: { translucency, translucencyColor: THROUGH } } });
const sheet = (material) => panel([2, 2], [0, 0, 0], [0, 0, 1], material);
/** A white surface that faces it has a radiance of 1. */
const sunAt = (z) => placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 0, z]);
const passed = (share) => THROUGH.map((value) => share * value);

test('a sheet shows the light on both of its faces, and a shadow from behind', async () => {
  const [sun, material, camera] = [sunAt(-1), paper(), cameraAt([0, 0, 1.5])];
  const scene = sceneOf(sheet(material), sun, box([0.6, 3, 0.01], [0.6, 0, -0.3], matte(0)));
  const shot = await light(scene, camera, FEW_PROBES);
  await expectAgreement(shot);
  const image = await shot.frames(2);
  expectNear(colorSeen(image, camera, [-0.4, 0, 0]), passed(0.5), 0.02, 'lit from behind');
  expect(colorSeen(image, camera, [0.6, 0, 0])[0]).toBeLessThan(0.01);
  expectNear(colorSeen(await shot.reference(32), camera, [-0.4, 0, 0], 4), passed(0.5), 0.05, 'path-traced');

  shot.gi.set({ keyLights: 0 });
  const asLamp = await shot.frames(4);
  expectNear(colorSeen(asLamp, camera, [-0.5, 0, 0]), passed(0.5), 0.05, 'as a lamp');
  expect(colorSeen(asLamp, camera, [0.7, 0, 0])[0]).toBeLessThan(0.1);
  shot.gi.set({ keyLights: 1 });
  sun.position.z = 1;
  material.userData.rtgi.translucency = 0.25;
  expectNear(colorSeen(await shot.frames(2), camera, [-0.4, 0, 0]), 0.75 * 0.4, 0.03, 'lit from the front');
  delete material.userData.rtgi;
  expectNear(colorSeen(await shot.frames(2), camera, [-0.4, 0, 0]), 0.4, 0.03, 'plain again');
});

test('a sheet passes on the sky and a rectangle behind it, and glows in a mirror', async () => {
  const sky = new THREE.HemisphereLight(0x000000, 0xffffff, Math.PI);
  sky.position.set(0, 0, 1);
  const [scene, camera] = [sceneOf(sheet(paper()), sky), cameraAt([0, 0, 1.5])];
  const shot = await light(scene, camera, FEW_PROBES);
  expectNear(meanColor(await shot.frames(12)), passed(0.5), 0.06, 'the sky');

  THREE.RectAreaLightNode.setLTC(RectAreaLightTexturesLib.init());
  scene.remove(sky).add(placed(new THREE.RectAreaLight(0xffffff, 1, 40, 40), [0, 0, -0.1], [0, 0, 1]));
  shot.gi.reset();
  expectNear(meanColor(await shot.frames(4)), passed(0.5), 0.06, 'a rectangle');

  const mirrored = sceneOf(sheet(paper()), sunAt(-1), panel([1, 1], [0, 0, 1], [0, 0, 0], metal()));
  const inMirror = await light(mirrored, cameraAt([0, 0, 0.5], [0, 0, 1], 30), FEW_PROBES);
  expectNear(meanColor(await inMirror.frames(4)), passed(0.5), 0.08, 'in a mirror');
});

test('a paper screen that is lit from behind lights a room as in the path tracer', async () => {
  const screen = panel([2.1, 2.1], [0, 1, -1], [0, 1, 0], paper(0.6, 0.7));
  const sun = placed(new THREE.DirectionalLight(0xffffff, 6), [0.3, 0.5, -1]);
  const scene = sceneOf(room({ back: null }, matte(0.7)), screen, sun);
  const shot = await light(scene, cameraAt([0, 1, -0.8], [0, 1, 1], 80));
  const [image, truth] = [await shot.frames(48), await shot.reference(32)];
  expect(brightness(truth)).toBeGreaterThan(0.1);
  expectNear(meanColor(image), meanColor(truth), 0.15);
});

test("the loader's plugin reads diffuse transmission, beside other extensions and through a clone", async () => {
  const extension = { diffuseTransmissionFactor: 0.8, diffuseTransmissionColorFactor: [1, 1, 0.5] };
  const textures = { diffuseTransmissionTexture: { index: 0 }, diffuseTransmissionColorTexture: { index: 1 } };
  const json = {
    asset: { version: '2.0' },
    extensionsUsed: ['KHR_materials_diffuse_transmission', 'KHR_materials_specular'],
    textures: [{}, {}],
    materials: [
      {
        pbrMetallicRoughness: { metallicFactor: 0 },
        extensions: {
          KHR_materials_specular: { specularFactor: 0 },
          KHR_materials_diffuse_transmission: { ...extension, ...textures },
        },
      },
    ],
  };
  const maps = [textureOf(2, 2, () => [0, 0, 0, 0.5]), textureOf(2, 2, () => [1, 0.5, 1])];
  const { parser } = await new GLTFLoader()
    .register(gltfDiffuseTransmission)
    .register(() => ({ name: 'maps', loadTexture: (index) => Promise.resolve(maps[index]) }))
    .parseAsync(JSON.stringify(json), '');
  const material = (await parser.getDependency('material', 0)).clone();
  // Half floats cannot be sRGB.
  maps[1].colorSpace = THREE.LinearSRGBColorSpace;
  const shot = await light(sceneOf(sheet(material), sunAt(-1)), cameraAt([0, 0, 1.5]), FEW_PROBES);
  await expectAgreement(shot);
  expectNear(meanColor(await shot.frames(2)), [0.4, 0.2, 0.2], 0.03);
});
