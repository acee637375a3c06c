// What reaches rays from afar: distant casters, clouds, a changing sky and fog.
import { CSMShadowNode } from 'three/addons/csm/CSMShadowNode.js';
import { SunLight } from 'three/addons/lights/SunLight.js';
import { SunLightNode } from 'three/addons/lights/SunLightNode.js';
import { Fn, time, uniform, vec3 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { CloudShadow } from '../../../src/index.js';
import { average, brightness, colorSeen, expectNear, meanColor } from '../../support/measures.js';
import {
  box,
  cameraAt,
  floor,
  glowing,
  matte,
  metal,
  panel,
  placed,
  sceneOf,
  textureOf,
} from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light, renderer } = await openStudio(48);
SunLight.registerNode(SunLightNode);

const seen = (image, camera, point) => average(colorSeen(image, camera, point, 0));

function mappedSun(kind) {
  const sun =
    kind === 'SunLight' ? new SunLight(0xffffff, 2 * Math.PI) : new THREE.DirectionalLight(0xffffff, 2 * Math.PI);
  sun.castShadow = true;
  sun.shadow.mapSize.set(256, 256);
  if (kind === 'SunLight') sun.shadow.camera.far = 8;
  if (kind === 'CSM') sun.shadow.shadowNode = new CSMShadowNode(sun, { cascades: 2, maxFar: 8, lightMargin: 20 });
  return placed(sun, [0, 20, 0]);
}

test.each(['DirectionalLight', 'CSM', 'SunLight'])(
  "a %s keeps its map, and a caster 2 km away shadows across the map's end",
  async (kind) => {
    renderer.shadowMap.enabled = true;
    onTestFinished(() => void (renderer.shadowMap.enabled = false));
    const camera = cameraAt([0, 4, 3], [0, 0, -3], 70);
    const caster = (position, castShadow, trace = 'auto') =>
      Object.assign(box([1.5, 0.01, 1.5], position, matte(0)), { castShadow, userData: { rtgi: { trace } } });
    const scene = sceneOf(
      Object.assign(floor(80), { receiveShadow: true }),
      mappedSun(kind),
      Object.assign(box([50, 1, 100], [-26, 2000, 0], matte(0)), { castShadow: true }),
      caster([0.3, 6, -1], true, 'never'),
      caster([2.2, 6, -1], false),
      Object.assign(box([3, 0.01, 8], [3, 6, -12], matte(0)), { castShadow: true }),
    );
    const image = await (await light(scene, camera, { intensity: 0 })).frames(3);
    for (let z = -1; z > -14; z--)
      expect.soft(seen(image, camera, [-2.2, 0, z]), `far caster at ${z}`).toBeLessThan(0.02);
    for (let z = -3; z > -14; z--) expectNear(seen(image, camera, [0.3, 0, z]), 1, 0.02, `open ground at ${z}`);
    expect.soft(seen(image, camera, [0.3, 0, -1]), 'only in the map').toBeLessThan(0.02);
    expectNear(seen(image, camera, [2.2, 0, -1]), 1, 0.02, 'left out of the map');
    expect.soft(seen(image, camera, [3, 0, -12]), 'past the map').toBeLessThan(0.02);
  },
);

test('clouds shadow the picture, mirrors and the path tracer alike, and move with the wind', async () => {
  const map = textureOf(64, 1, (u) => [u < 0.5 ? 0.25 : 1, 0, 0]);
  const clouds = placed(new CloudShadow(map, 4), [0, 1001, 0]);
  const camera = cameraAt([0, 2, 3], [0, 0.5, -2], 70);
  const mirror = panel([6, 2], [0, 1, -2], [0, 1, 0], metal());
  mirror.userData.rtgi = { castShadows: false };
  const sun = placed(new THREE.DirectionalLight(0xffffff, 10 * Math.SQRT2 * Math.PI), [1, 1, 0]);
  // To diffuse rays a mirror is matte, and would light a paler floor.
  const shot = await light(sceneOf(floor(8, matte(0.1)), mirror, sun, clouds), camera, { reflectionBudget: 1 });
  // A ray from x meets the layer at x + 1001, so the dark half is over x from -1 to 1.
  for (const image of [await shot.frames(8), await shot.reference(32)]) {
    for (const z of [-0.5, -3.5]) {
      expectNear(seen(image, camera, [0, 0, z]), 0.25, 0.1, `under a cloud at ${z}`);
      expectNear(seen(image, camera, [1.8, 0, z]), 1, 0.1, `in the open at ${z}`);
    }
  }
  clouds.position.x = 2;
  expectNear(seen(await shot.frames(1), camera, [0, 0, -0.5]), 1, 0.1, 'after the wind');
});

test('a sky whose shader follows a uniform or the clock lights the scene as it is drawn', async () => {
  const red = uniform(1);
  const dome = new THREE.Mesh(new THREE.SphereGeometry(40), new THREE.MeshBasicNodeMaterial({ side: THREE.BackSide }));
  const startTime = uniform(Infinity);
  dome.material.colorNode = Fn(() => vec3(red, time.greaterThan(startTime).select(1, 0), 0))();
  const shot = await light(sceneOf(floor(4, metal()), dome), cameraAt([0, 1, 0.5]), { probeBudget: 16 });
  expectNear(meanColor(await shot.frames(2)), [1, 0, 0], 0.03);
  red.value = 0.4;
  startTime.value = renderer._nodes.nodeFrame.time + 0.2;
  shot.gi.reset();
  expectNear(meanColor(await shot.frames(2)), [0.4, 0, 0], 0.03);
  await shot.frames(32);
  shot.gi.reset();
  expectNear(meanColor(await shot.frames(2)), [0.4, 1, 0], 0.03);
});

test('fog in a mirror is as thick as along the whole way', async () => {
  const mirror = panel([4, 4], [0, 0, -2], [0, 0, 0], metal());
  const scene = sceneOf(mirror, panel([40, 40], [0, 0, 6], [0, 0, 0], glowing(1)));
  scene.fog = new THREE.FogExp2(0x000000, 0.1);
  const shot = await light(scene, cameraAt([0, 0, 0], [0, 0, -1], 10), { reflectionBudget: 1 });
  expectNear(brightness(await shot.frames(4)), Math.exp(-1), 0.03);
});
