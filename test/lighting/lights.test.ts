// Light objects: their energy and their shadows, seen directly, in a mirror and by the path tracer.
import { RectAreaLightTexturesLib } from 'three/addons/lights/RectAreaLightTexturesLib.js';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { average, brightness, colorSeen, expectNear, imageError } from '../support/measures.js';
import { box, cameraAt, floor, glowing, matte, metal, panel, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

THREE.RectAreaLightNode.setLTC(RectAreaLightTexturesLib.init());
const { light, renderer } = await openStudio(48);

const ALBEDO = 0.5;
const UNDER = [0, 0, 0];
const BESIDE = [1.2, 0, 0];
/** Black and thin, so that it only casts a shadow. */
const shade = (side = 0.7) => box([side, 0.01, side], [0, 1, 0], matte(0));
const lowCamera = () => cameraAt([0.5, 0.95, 1.6], [0.5, 0, 0], 70);
const radianceOf = (irradiance) => (ALBEDO * irradiance) / Math.PI;
const seen = (image, camera, point) => average(colorSeen(image, camera, point));
const sun = (intensity = 3) => placed(new THREE.DirectionalLight(0xffffff, intensity), [0, 3, 0]);
const bulb = (intensity = 20) => placed(new THREE.PointLight(0xffffff, intensity), [0, 3, 0]);
/** Of a point of intensity 20, 3 above the origin. */
const falloff = ([x, , z]) => (20 * 3) / Math.hypot(x, 3, z) ** 3;

const LIGHTS = [
  ['directional', sun, 3],
  ['point', bulb, falloff(BESIDE)],
  ['spot', () => placed(new THREE.SpotLight(0xffffff, 20, 0, 0.8, 0.1), [0, 3, 0]), falloff(BESIDE)],
  [
    'rect-area',
    () => placed(new THREE.RectAreaLight(0xffffff, 500, 0.2, 0.2), [0, 3, 0], [0, 0, 0]),
    (falloff(BESIDE) * 3) / Math.hypot(1.2, 3),
  ],
];

test.each(LIGHTS)('a %s light casts a shadow with no flag set', async (_, makeLight, irradiance) => {
  const camera = lowCamera();
  const shot = await light(sceneOf(floor(), shade(), makeLight()), camera);
  const pictures = { 'as a key light': await shot.frames(6), 'path traced': await shot.reference(8) };
  shot.gi.set({ keyLights: 0 });
  for (const [name, image] of Object.entries({ ...pictures, 'as a lamp': await shot.frames(8) })) {
    expectNear(seen(image, camera, BESIDE), radianceOf(irradiance), 0.04, name);
    expect.soft(seen(image, camera, UNDER), name).toBeLessThan(0.03 * radianceOf(irradiance));
  }
});

test.each(LIGHTS)('a mirror shows the shadow of a %s light behind the camera', async (_, makeLight, irradiance) => {
  const camera = cameraAt([0.5, 0.95, 0.9], [0.6, 0, 2.4], 50);
  const mirror = panel([0.4, 0.12], [0.52, 0.76, 1.2], [0.52, 0.76, 0], metal());
  const shot = await light(sceneOf(floor(), shade(), makeLight(), mirror), camera, { reflectionBudget: 1 });
  const image = await shot.frames(12);
  const [under, beside] = [UNDER, BESIDE].map(([x]) => seen(image, camera, [x, 0, 2.4]));
  expectNear(beside, radianceOf(irradiance), 0.05);
  expect(under).toBeLessThan(0.03 * beside);
});

test('a light, a caster and a receiver can each opt out of shadows', async () => {
  const [ground, blocker, lamp, camera] = [floor(), shade(), bulb(), lowCamera()];
  const shot = await light(sceneOf(ground, blocker, lamp), camera);
  const choices = {
    light: [lamp, 'castShadows'],
    caster: [blocker, 'castShadows'],
    receiver: [ground, 'receiveShadows'],
  };
  for (const keyLights of [2, 0]) {
    for (const [name, [object, setting]] of Object.entries(choices)) {
      shot.gi.set({ keyLights });
      object.userData.rtgi = { [setting]: false };
      shot.gi.reset();
      expectNear(seen(await shot.frames(3), camera, UNDER), radianceOf(falloff(UNDER)), 0.04, `${name}, ${keyLights}`);
      delete object.userData.rtgi;
    }
  }
  expect(seen(await shot.frames(30), camera, UNDER)).toBeLessThan(0.1 * radianceOf(falloff(UNDER)));
});

test('a light keeps its own shadow map, and is traced past its range', async () => {
  renderer.shadowMap.enabled = true;
  onTestFinished(() => void (renderer.shadowMap.enabled = false));
  const lamp = Object.assign(sun(), { castShadow: true });
  Object.assign(lamp.shadow.camera, { left: -0.5, right: 0.5, top: 0.5, bottom: -0.5 });
  // Only the map knows the first, and only rays reach the second.
  const mapped = Object.assign(shade(0.5), { castShadow: true, userData: { rtgi: { trace: 'never' } } });
  const distant = Object.assign(shade(0.5).translateX(1.2), { castShadow: true });
  const camera = lowCamera();
  const shot = await light(sceneOf(Object.assign(floor(), { receiveShadow: true }), mapped, distant, lamp), camera);
  const image = await shot.frames(4);
  expectNear(seen(image, camera, [0.6, 0, 0]), radianceOf(3), 0.04);
  expect(Math.max(seen(image, camera, UNDER), seen(image, camera, BESIDE))).toBeLessThan(0.03 * radianceOf(3));
});

test('each of thirty coloured lamps casts its own shadow', async () => {
  const lamps = Array.from({ length: 30 }, (_, i) => {
    const side = i % 2 ? 1 : -1;
    const color = side > 0 ? 0xff2000 : 0x0020ff;
    return placed(new THREE.PointLight(color, 0.3), [side * (0.5 + 0.05 * i), 0.8, 1.5 * Math.sin(i)]);
  });
  const camera = cameraAt([0, 3, 0.01]);
  const shot = await light(sceneOf(floor(), box([0.02, 1, 4], [0, 0.5, 0], matte(0)), ...lamps), camera);
  const image = await shot.frames(24);
  const [red, , blue] = colorSeen(image, camera, [0.7, 0, 0], 2);
  expect(blue).toBeLessThan(0.02 * red);
  expect(imageError(image, await shot.reference(64))).toBeLessThan(0.06);
});

test.each([
  // Each is a disc of radius 0.4 on the plane of the shade's edge, as the floor sees it.
  ['radius', bulb, { radius: 1.2 }, (x) => falloff([x, 0, 0]), 0.6],
  ['angleDegrees', sun, { angleDegrees: 43.6 }, () => 3, 0.4],
])('%s softens a shadow as a disc of that size would', async (_, makeLight, rtgi, irradianceAt, halfPenumbra) => {
  const lamp = Object.assign(makeLight(), { userData: { rtgi } });
  const camera = cameraAt([0, 0.9, 0.01], [0, 0, 0], 90);
  const shot = await light(sceneOf(floor(), box([4, 0.01, 8], [-2, 1, 0], matte(0)), lamp), camera);
  const image = await shot.frames(24);
  for (const t of [-1.2, -0.5, 0, 0.5, 1.2]) {
    const edge = THREE.MathUtils.clamp(t, -1, 1);
    const uncovered = 0.5 + (Math.asin(edge) + edge * Math.sqrt(1 - edge * edge)) / Math.PI;
    const x = t * halfPenumbra;
    const found = seen(image, camera, [x, 0, 0]) / radianceOf(irradianceAt(x));
    expect.soft(Math.abs(found - uncovered), `${found} at ${t}`).toBeLessThan(0.08);
  }
});

test.each([
  ['a glowing mesh', (lamp, geometry) => [lamp, placed(new THREE.Mesh(geometry, glowing(0.01)), [0, 3, 0])]],
  ['a child of the light', (lamp, geometry) => [lamp.add(new THREE.Mesh(geometry, matte()))]],
  [
    'one of many instances',
    (lamp, geometry) => {
      const bulbs = new THREE.InstancedMesh(geometry, new THREE.MeshBasicMaterial(), 3);
      for (let i = 0; i < 3; i++) bulbs.setMatrixAt(i, new THREE.Matrix4().setPosition(i - 2, 3, 0));
      return [lamp, bulbs];
    },
  ],
])('a bulb that is %s does not swallow its light', async (_, withBulb) => {
  const camera = lowCamera();
  const shot = await light(sceneOf(floor(), shade(), ...withBulb(bulb(), new THREE.SphereGeometry(0.1, 8, 6))), camera);
  const image = await shot.frames(4);
  expectNear(seen(image, camera, BESIDE), radianceOf(falloff(BESIDE)), 0.04);
  expect(seen(image, camera, UNDER)).toBeLessThan(0.01);
});

test('range, decay and penumbra are the same for rays as for three', async () => {
  const spot = placed(new THREE.SpotLight(0xffc080, 8, 3, 0.7, 0.8, 1), [0.5, 1.5, 0]);
  const shot = await light(sceneOf(floor(), spot), cameraAt([0, 3, 0.01]));
  expect(imageError(await shot.frames(2), await shot.reference(16))).toBeLessThan(0.02);
});

test.each([
  ['blended', { transparent: true, opacity: 0.5 }, [0.5, 0.3, 0.3]],
  ['transmissive', { transmission: 1, roughness: 0 }, [1, 0.2, 0.2]],
])('%s glass lets tinted sun through, up to the limit of alpha tests', async (_, glass, share) => {
  const camera = lowCamera();
  const pane = panel([0.7, 0.7], [0, 1, 0], [0, 0, 0], matte([1, 0.2, 0.2], glass));
  const shot = await light(sceneOf(floor(), pane, sun()), camera);
  // The pane's own lit side adds a little.
  expectNear(
    colorSeen(await shot.frames(8), camera, UNDER),
    share.map((value) => value * radianceOf(3)),
    0.1,
  );
  shot.gi.set({ alphaTests: 0 });
  shot.gi.reset();
  expect(seen(await shot.frames(4), camera, UNDER)).toBeLessThan(0.1 * radianceOf(3));
});

test('a lamp that flickers stays clear of its bulb, and one that leaves its bulb is shadowed by it', async () => {
  const lamp = placed(new THREE.PointLight(0xffffff, 1), [0, 1, 0]);
  const scene = sceneOf(floor(), box([0.1, 0.1, 0.1], [0, 1, 0], glowing(0.3)), lamp);
  const shot = await light(scene, cameraAt([0, 0.5, 0.001], [0, 0, 0], 2), { debug: 'key-shadows' });
  for (const intensity of [1, 2, 0.5]) {
    lamp.intensity = intensity;
    expect(brightness(await shot.frames(1)), `at ${intensity}`).toBe(1);
  }
  lamp.position.y = 1.5;
  expect(brightness(await shot.frames(1))).toBe(0);
});
