// Whatever a material looks like, it looks so in a mirror.
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { expectNear, meanColor } from '../../support/measures.js';
import {
  box,
  cameraAt,
  environmentOf,
  floor,
  matte,
  metal,
  panel,
  placed,
  sceneOf,
  textureOf,
} from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light, renderer } = await openStudio(24);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const flat = (...rgba) => textureOf(2, 2, () => rgba);
const ORANGE = new THREE.Color(0.8, 0.4, 0.1);
const rim = (facing) => facing.clamp().oneMinus().pow(12);

/** The mean colour of a ball that is behind the camera, seen straight on and in a mirror. */
async function looksOf(material, environment: THREE.Texture | null = null) {
  const ball = placed(new THREE.Mesh(new THREE.SphereGeometry(1), material), [0, 0, 10]);
  ball.geometry.setAttribute('uv1', ball.geometry.attributes.uv.clone());
  const sun = placed(new THREE.DirectionalLight(0xffffff, 2), [1, 0, -0.3]);
  const mirror = panel([0.5, 0.5], [0, 0, -1], [0, 0, 0], metal());
  const camera = cameraAt([0, 0, -2], [0, 0, 10], 9);
  const shot = await light(
    Object.assign(sceneOf(ball, mirror, sun), { environment, background: environment }),
    camera,
    FEW_PROBES,
  );
  const straight = meanColor(await shot.frames(4));
  placed(camera, [0, 0, 0], [0, 0, -1]);
  return [straight, meanColor(await shot.frames(8))];
}

test.each(
  Object.entries({
    Lambert: () => new THREE.MeshLambertMaterial({ color: ORANGE }),
    Toon: () => new THREE.MeshToonMaterial({ color: ORANGE }),
    Normal: () => new THREE.MeshNormalMaterial(),
    Matcap: () => new THREE.MeshMatcapMaterial({ matcap: textureOf(16, 16, (u, v) => [u, 0.2 * v, 0.6]) }),
    'Matcap with no map': () => new THREE.MeshMatcapMaterial({ color: ORANGE }),
    'Basic with an envMap': () => new THREE.MeshBasicMaterial({ envMap: environmentOf(() => [0.1, 0.5, 0.2]) }),
    'Basic with a lightMap': () => new THREE.MeshBasicMaterial({ color: ORANGE, lightMap: flat(1, 2, 3) }),
    'Phong with an envMap': () =>
      new THREE.MeshPhongMaterial({ specular: 0, envMap: environmentOf(() => [0.1, 0.5, 0.2]) }),
    'a lightMap on second UVs': () =>
      matte(1, {
        map: flat(0.8, 0.4, 0.1),
        lightMap: Object.assign(
          textureOf(8, 8, (u) => [6 * u, 2, 2]),
          { channel: 1 },
        ),
      }),
    'a lightMapNode': () => new THREE.MeshLambertNodeMaterial({ lightMapNode: T.vec3(0, 2, 1) }),
    'an envMap of its own': () => matte(0.8, { envMap: environmentOf(() => [0, 1, 0]) }),
    'a colorNode': () => Object.assign(new THREE.NodeMaterial(), { colorNode: T.color(ORANGE) }),
    'a colorNode of the place': () => new THREE.MeshBasicNodeMaterial({ colorNode: T.positionLocal.mul(0.5).add(0.5) }),
    'a colorNode of the side': () =>
      new THREE.MeshBasicNodeMaterial({ colorNode: T.frontFacing.select(T.color(ORANGE), T.vec3(0, 0, 1)) }),
    'a colorNode of flat normals': () =>
      new THREE.MeshLambertNodeMaterial({
        flatShading: true,
        color: 0,
        emissiveNode: T.normalWorld.mul(0.5).add(0.5),
      }),
    'a rim that glows, by the view': () =>
      new THREE.MeshBasicNodeMaterial({ colorNode: T.color(ORANGE).add(rim(T.normalView.z)) }),
    "a rim that glows, by the camera's place": () => {
      const facing = T.cameraPosition.sub(T.positionWorld).normalize().dot(T.normalWorld);
      return new THREE.MeshBasicNodeMaterial({ colorNode: T.color(ORANGE).add(rim(facing)) });
    },
    'an outputNode': () => new THREE.MeshBasicNodeMaterial({ color: ORANGE, outputNode: T.vec4(T.output.bgr, 1) }),
    'no lights': () => Object.assign(new THREE.MeshStandardNodeMaterial({ color: ORANGE }), { lights: false }),
  }),
)('%s', async (_, material) => {
  const [straight, mirrored] = await looksOf(material());
  expect(Math.max(...straight)).toBeGreaterThan(0.05);
  expectNear(mirrored, straight, 0.08);
});

const SKY = environmentOf(({ y }) => [0.5 + 0.3 * y, 0.5, 0.5]);
const cubeOf = (...rgb) =>
  new THREE.CubeRenderTarget(32, { type: THREE.HalfFloatType }).fromEquirectangularTexture(
    renderer,
    environmentOf(() => rgb),
  ).texture;
const chrome = (more) => new THREE.MeshStandardNodeMaterial({ metalness: 1, roughness: 0.1, ...more });

test.each(
  Object.entries({
    'a low envMapIntensity': () => matte(0.8, { envMap: SKY, envMapIntensity: 0.2 }),
    'a high envMapIntensity on a metal': () => chrome({ envMap: SKY, envMapIntensity: 3 }),
    'a cube map of its own on a metal': () =>
      chrome({ roughness: 0.5, envMap: cubeOf(0.1, 0.4, 0.1), envMapIntensity: 2 }),
    'an envNode': () => chrome({ metalness: 0, roughness: 1, envNode: T.vec3(0.1, 0.2, 1) }),
  }),
)('%s, under another sky', async (_, material) => {
  const [straight, mirrored] = await looksOf(material(), SKY);
  expectNear(mirrored, straight, 0.08);
});

test('a room that only its light map lights is as three draws it, and lights what is in it', async () => {
  const walls = new THREE.MeshStandardMaterial({ color: 0xcccccc, lightMap: flat(1, 1, 1), side: THREE.BackSide });
  const scene = sceneOf(box([4, 4, 4], [0, 0, 0], walls), box([0.4, 0.4, 0.4], [0, 0, 0], matte(1)));
  const shot = await light(scene, cameraAt([0, 0, 1.5]));
  const wall = walls.color.r / Math.PI;
  for (const image of [await shot.frames(12), await shot.reference(32)]) {
    expectNear(meanColor(image, [0, 0, 1, 0.2]), wall, 0.05, 'the wall');
    expectNear(meanColor(image, [0.42, 0.42, 0.58, 0.58]), wall, 0.08, 'the white box');
  }
});

test.each([
  ['hidden', { visible: false }],
  ['wholly clear', { transparent: true, opacity: 0 }],
])('a thing keeps its bounce light in a mirror, in a box whose material is %s until it is shown', async (_, hidden) => {
  const material = new THREE.MeshBasicMaterial({ color: 0, ...hidden });
  const camera = cameraAt([0, 0.5, -1.5], [0, 0.5, -2], 12);
  const mirror = panel([3, 2], [0, 1, -2], [0, 1, 0], metal());
  const sun = placed(new THREE.DirectionalLight(0xffffff, Math.PI), [1, 2, 0.3]);
  const scene = sceneOf(floor(8), mirror, box([1, 1, 1], [0, 0.5, 0], matte(1)), sun);
  const alone = meanColor(await (await light(scene, camera)).frames(24));
  const shot = await light(scene.add(box([1.4, 1.2, 1.4], [0, 0.61, 0], material)), camera);
  expect(alone[0]).toBeGreaterThan(0.1);
  expectNear(meanColor(await shot.frames(24)), alone, 0.1);
  Object.assign(material, { visible: true, opacity: 1 });
  expect(meanColor(await shot.frames(8))[0]).toBeLessThan(0.02);
});
