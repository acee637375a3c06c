// Diffuse light from emitters and from bounces.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { parallelFormFactor } from '../support/form-factors.js';
import { average, brightness, colorSeen, expectNear, imageError, meanColor } from '../support/measures.js';
import {
  box,
  cameraAt,
  colorOf,
  floor,
  glowing,
  matte,
  metal,
  panel,
  placed,
  room,
  roomCamera,
  sceneOf,
  textureOf,
  unlit,
} from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio();
const lamp = (intensity = 1) => placed(new THREE.PointLight(0xffffff, intensity), [0, 1.4, 0]);
const sunOf = (intensity, position = [1, 2, 0.5]) => placed(new THREE.DirectionalLight(0xffffff, intensity), position);
const overhead = (side, material) => panel([side, side], [0, 1, 0], [0, 0, 0], material);
const fromAbove = () => cameraAt([0, 0.9, 0.01], [0, 0, 0], 10);

/** The share of the light at the origin that comes from `overhead`. */
const formFactor = (side) => 4 * parallelFormFactor(side / 2, side / 2, 1);

function cornellBox() {
  const walls = room({ left: matte([0.7, 0.1, 0.1]), right: matte([0.1, 0.7, 0.1]) }, matte(0.7));
  return walls.add(
    box([0.5, 0.7, 0.5], [-0.3, 0.35, -0.4], matte(0.7)),
    panel([0.6, 0.6], [0, 1.999, 0.4], [0, 0, 0.4], glowing(10)),
  );
}

test('a room that glows all over sums every bounce', async () => {
  const albedo = [0.25, 0.5, 0.75];
  const shot = await light(sceneOf(room({}, glowing(1, albedo))), roomCamera());
  const truth = albedo.map((value) => 1 / (1 - value));
  expectNear(meanColor(await shot.frames(40)), truth, 0.03, 'real time');
  expectNear(meanColor(await shot.reference(16)), truth, 0.015, 'path traced');
});

test.each([0.05, 0.7, 3])('the light under a square emitter %d wide is the closed form', async (side) => {
  const radiance = 1 / formFactor(side);
  const shot = await light(sceneOf(floor(), overhead(side, glowing(radiance))), fromAbove());
  expectNear(meanColor(await shot.frames(16)), 0.5, 0.03, 'real time');
  expectNear(meanColor(await shot.reference(8)), 0.5, 0.02, 'path traced');
});

test.each([
  [
    'an emissive map',
    () => overhead(0.2, matte(0, { emissive: colorOf(20), emissiveMap: textureOf(8, 8, (u) => [u, 0.25, 0]) })),
  ],
  ['an unlit colour', () => overhead(0.2, unlit([10, 5, 0]))],
  [
    'an unlit instance colour',
    () => {
      const mesh = new THREE.InstancedMesh(new THREE.PlaneGeometry(0.2, 0.2), unlit(10), 1);
      mesh.setColorAt(0, colorOf([1, 0.5, 0]));
      return placed(mesh, [0, 1, 0], [0, 0, 0]);
    },
  ],
  [
    'unlit vertex colours',
    () => {
      const mesh = overhead(0.2, unlit(10, { vertexColors: true }));
      mesh.geometry.setAttribute(
        'color',
        new THREE.Float32BufferAttribute(
          [0, 1, 2, 3].flatMap(() => [1, 0.5, 0]),
          3,
        ),
      );
      return mesh;
    },
  ],
])('a small emitter shines with %s', async (_, makeEmitter) => {
  const shot = await light(sceneOf(floor(), makeEmitter()), fromAbove());
  expectNear(
    meanColor(await shot.frames(8)),
    [10, 5, 0].map((value) => 0.5 * value * formFactor(0.2)),
    0.03,
  );
});

test('a mesh that starts to glow keeps its shape when the mesh that it shared that with has changed', async () => {
  const second = overhead(0.2, matte(0));
  const first = placed(new THREE.Mesh(second.geometry, matte(0)), [0, -1, 0]);
  const shot = await light(sceneOf(floor(), first, second), fromAbove());
  first.geometry = new THREE.PlaneGeometry(0.5, 0.5);
  second.material.emissive.setScalar(10);
  expectNear(meanColor(await shot.frames(8)), 5 * formFactor(0.2), 0.1);
});

test('colour bleeds as the path tracer has it, at any scale and far from the origin', async () => {
  async function picture(scale, away, take) {
    const camera = Object.assign(roomCamera(), { near: 0.05 * scale, far: 100 * scale });
    const all = placed(cornellBox(), [away, 0, -away]);
    all.scale.setScalar(scale);
    camera.position.multiplyScalar(scale).add(all.position);
    camera.updateProjectionMatrix();
    return take(await light(sceneOf(all), camera));
  }
  const truth = await picture(1, 0, (shot) => shot.reference(96));
  for (const [scale, away] of [
    [1, 0],
    [0.01, 0],
    [1000, 0],
    [1, 5000],
  ]) {
    const image = await picture(scale, away, (shot) => shot.frames(40));
    expectNear(meanColor(image), meanColor(truth), 0.04, `scale ${scale} at ${away}`);
    expect.soft(imageError(image, truth), `scale ${scale} at ${away}`).toBeLessThan(0.08);
  }
});

test.each([0.1, 0.6])('metal of roughness %d carries light on to a diffuse wall', async (roughness) => {
  const shiny = metal(roughness, 0.8);
  const shot = await light(
    sceneOf(room({ back: matte(0.5), ceiling: glowing(1) }, shiny)),
    cameraAt([0, 1, 0], [0, 1, -1]),
  );
  expectNear(brightness(await shot.frames(32)), brightness(await shot.reference(32)), 0.1);
});

test('Lambert, Phong and Toon materials give and take bounce light', async () => {
  const color = colorOf(0.5);
  const kinds = ['Lambert', 'Phong', 'Toon'].map(
    (kind) => new THREE[`Mesh${kind}Material`]({ color, emissive: 0xffffff }),
  );
  const camera = roomCamera();
  const image = await (await light(sceneOf(room({ left: kinds[0], right: kinds[1] }, kinds[2])), camera)).frames(24);
  for (const x of [-1, 0, 1]) expectNear(colorSeen(image, camera, [x, 1, x ? -0.6 : -1]), 2, 0.03, `at ${x}`);
});

test('a sealed room with thin walls shows no daylight', async () => {
  const walls = room({}, matte(0.6), 0.02).rotateY(0.3);
  const scene = sceneOf(
    walls,
    floor(8).translateY(-0.02),
    sunOf(1000),
    new THREE.HemisphereLight(0xffffff, 0xffffff, 300),
  );
  const image = await (await light(scene, cameraAt([0, 1, 0.7], [0, 1, 0], 80))).frames(24);
  expect(Math.max(...image.data)).toBeLessThan(0.01);
});

test('a sun of 100,000 lux lights a yard as a weak one does, and a dim lamp still shows after it has set', async () => {
  const sun = sunOf(1);
  const scene = sceneOf(room({ ceiling: null }), sun);
  const shot = await light(scene, roomCamera());
  const weak = await shot.frames(12);
  sun.intensity = 1e5;
  const strong = await shot.frames(12);
  expect(imageError({ ...strong, data: strong.data.map((value) => value / 1e5) }, weak)).toBeLessThan(0.03);
  sun.intensity = 0;
  scene.add(lamp(1e-3));
  const night = brightness(await shot.frames(24));
  expectNear(night, brightness(await (await light(scene, roomCamera())).frames(24)), 0.03);
});

test('30 frames after a lamp is switched or a roof closes, 90% of the change is made', async () => {
  const [bulb, walls] = [lamp(), room({}, matte(0.6))];
  const roof = walls.getObjectByName('ceiling');
  const shot = await light(sceneOf(walls, bulb, new THREE.AmbientLight(0xffffff, 5)), roomCamera());
  const diffuse = async (count) => brightness(await shot.view('diffuse', count));
  const lit = await diffuse(40);
  bulb.visible = false;
  expect(await diffuse(30), 'switched off').toBeLessThan(0.1 * lit);
  bulb.visible = true;
  expectNear(await diffuse(30), lit, 0.1, 'switched on');
  bulb.visible = false;
  roof.position.x = 2.2;
  const open = await diffuse(30);
  expectNear(open, await diffuse(30), 0.1, 'opened');
  roof.position.x = 0;
  expect(await diffuse(30), 'closed').toBeLessThan(0.1 * open);
});

test('a normal map turns a surface toward and away from the light that it gathers', async () => {
  const normalMap = textureOf(32, 1, (u) => [u < 0.5 ? 0.25 : 0.75, 0.5, 0.933]);
  const camera = cameraAt([0, 2, 0.01], [0, 0, 0], 30);
  const sky = placed(new THREE.HemisphereLight(0xffffff, 0, Math.PI), [1, 0, 0]);
  const image = await (await light(sceneOf(floor(2, matte(1, { normalMap })), sky), camera)).frames(16);
  for (const side of [-1, 1])
    expectNear(average(colorSeen(image, camera, [0.3 * side, 0, 0], 3)), 0.5 + 0.25 * side, 0.12);
});
