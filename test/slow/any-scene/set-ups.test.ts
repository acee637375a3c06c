// Shadow catchers, unusual cameras, coarse meshes, and scenes that have shadow maps for WebGL's sake.
import { RectAreaLightTexturesLib } from 'three/addons/lights/RectAreaLightTexturesLib.js';
import { vec4 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Capture } from '../../../src/node/capture.js';
import { parallelFormFactor } from '../../support/form-factors.js';
import { brightness, colorSeen, expectNear, imageError, meanColor } from '../../support/measures.js';
import { box, cameraAt, environmentOf, floor, matte, placed, sceneOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { expectHalfShaded, fromAbove, LEFT, RIGHT, roof, sunlit } from '../../support/sunlit.js';

const { light, plain, renderer, start } = await openStudio(32);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const sun = (intensity = Math.PI) => placed(new THREE.DirectionalLight(0xffffff, intensity), [0, 1, 0]);

describe('a ShadowMaterial on a transparent canvas', () => {
  /** A picture of the canvas's alpha. */
  async function alphaOf(scene, camera = fromAbove(), frames = 24) {
    scene.add(floor(4, new THREE.ShadowMaterial({ opacity: 0.8 })));
    const { gi } = await light(scene, camera, { ...FEW_PROBES, antialias: true });
    const capture = new Capture(renderer, vec4(gi.outputNode.aaa, 1));
    onTestFinished(() => capture.dispose());
    for (let i = 0; i < frames; i++) await capture.frame();
    return capture.read();
  }
  const halfRoof = () => roof().translateX(-1);

  test.each([
    ['the sun', sun],
    ['a point light', () => placed(new THREE.PointLight(), [0, 3, 0])],
    ['a rect-area light', () => placed(new THREE.RectAreaLight(0xffffff, 9, 0.05, 0.05), [0, 3, 0], [0, 0, 0])],
  ])('catches the shadow of %s', async (_, makeLight) => {
    THREE.RectAreaLightNode.setLTC(RectAreaLightTexturesLib.init());
    const alpha = await alphaOf(sceneOf(makeLight(), halfRoof()));
    expectNear(brightness(alpha, LEFT), 0.8, 0.02);
    expect(brightness(alpha, RIGHT)).toBeLessThan(0.01);
  });

  test('shows the share of an environment that is hidden from it', async () => {
    const scene = Object.assign(sceneOf(roof()), { environment: environmentOf(() => [2, 2, 2]) });
    const alpha = await alphaOf(scene, cameraAt([0, 0.9, 0.01], [0, 0, 0], 10));
    expectNear(brightness(alpha), 0.8 * 4 * parallelFormFactor(1, 1, 1), 0.05);
  });

  test('catches the shadow of a sun in the environment', async () => {
    const environment = environmentOf(({ y }) => Array(3).fill(y > 0.998 ? 3000 : 0.01), 256);
    const alpha = await alphaOf(Object.assign(sceneOf(halfRoof()), { environment }));
    expectNear(brightness(alpha, [0, 0, 0.2, 1]), 0.8, 0.06);
    expect(brightness(alpha, [0.8, 0, 1, 1])).toBeLessThan(0.04);
  });

  test("has a smooth edge on the shadow of an environment's sun, once it has converged", async () => {
    const environment = environmentOf(({ y }) => Array(3).fill(y > 0.9999 ? 30000 : 0), 512);
    const low = box([2, 0.001, 2], [-1, 0.02, 0]);
    const roofs = new THREE.Group().add(
      Object.assign(low, { visible: false, userData: { rtgi: { trace: 'always' } } }),
    );
    const alpha = await alphaOf(Object.assign(sceneOf(roofs.rotateY(0.1)), { environment }), fromAbove(), 96);
    // The shadow in each row grows evenly along a straight edge, and in jumps along steps.
    const rows = Array.from(
      { length: 28 },
      (_, y) => (32 / 0.8) * brightness(alpha, [0, (y + 2) / 32, 1, (y + 3) / 32]),
    );
    const slope = (rows[27] - rows[0]) / 27;
    expectNear(Math.abs(slope), Math.tan(0.1), 0.15);
    expect(Math.max(...rows.slice(1).map((row, y) => Math.abs(row - rows[y] - slope)))).toBeLessThan(0.2);
  });

  test('keeps its shadow behind blended glass', async () => {
    const pane = box([2, 0.001, 2], [0, 0.5, 0], matte(1, { transparent: true, opacity: 0.25 }));
    pane.userData.rtgi = { castShadows: false };
    const alpha = await alphaOf(sceneOf(sun(), halfRoof(), pane));
    expectNear(brightness(alpha, LEFT), 0.25 + 0.75 * 0.8, 0.02);
    expectNear(brightness(alpha, RIGHT), 0.25, 0.02);
  });

  test('catches a shadow over an opaque floor, which keeps its own light', async () => {
    const catcher = floor(4, new THREE.ShadowMaterial({ opacity: 0.8 })).translateY(0.01);
    const unshadowed = Object.assign(floor(), { userData: { rtgi: { receiveShadows: false } } });
    const image = await (
      await light(sceneOf(unshadowed, catcher, sun(), halfRoof()), fromAbove(), FEW_PROBES)
    ).frames(4);
    expectNear(brightness(image, LEFT), 0.5 * 0.2, 0.05);
    expectNear(brightness(image, RIGHT), 0.5, 0.02);
  });

  test.each([
    ['the sun', () => [sun(), halfRoof()], 0.8, 0],
    [
      'an ambient light',
      () => [new THREE.AmbientLight(0xffffff, 1), roof()],
      0.8 * 4 * parallelFormFactor(1, 1, 1),
      undefined,
    ],
  ])('keeps the shadow of %s between blended glass and an opaque floor', async (_, makeThings, left, right) => {
    const catcher = floor(4, new THREE.ShadowMaterial({ opacity: 0.8 }));
    const ground = floor(4, new THREE.MeshBasicMaterial()).translateY(-0.1);
    const pane = floor(0.06, matte(0, { transparent: true, opacity: 0.25 })).translateY(0.7);
    pane.userData.rtgi = { castShadows: false };
    const scene = sceneOf(ground, catcher, pane, ...makeThings());
    const shot = await light(scene, cameraAt([0, 0.9, 0.001], [0, 0, 0], 10), FEW_PROBES);
    for (const image of [await shot.frames(16), await shot.gi.still({ samples: 64 })]) {
      expectNear(brightness(image, LEFT), 0.75 * (1 - left), 0.06);
      expectNear(brightness(image, RIGHT), 0.75 * (1 - (right ?? left)), 0.06);
    }
  });

  test('is wholly clear where nothing is over it', async () => {
    const scene = Object.assign(sceneOf(sun()), { environment: environmentOf(({ x }) => [1 + x, 1, 1]) });
    expect(Math.max(...(await alphaOf(scene)).data)).toBe(0);
  });
});

test('a room of single-sided walls is as bright from outside as from inside', async () => {
  const walls = box([4, 2, 4], [0, 1, 0], matte(0.6, { side: THREE.BackSide }));
  const scene = sceneOf(walls, placed(new THREE.PointLight(0xffffff, 3), [0, 1.6, 0]));
  const [inside, outside] = [cameraAt([1.5, 1.5, 1.5]), cameraAt([4, 5, 6], [0, 0, 0], 30)];
  const truth = colorSeen(await (await light(scene, inside)).reference(64), inside, [0, 0, 0], 2);
  const shot = await light(scene, outside);
  expectNear(colorSeen(await shot.frames(24), outside, [0, 0, 0]), truth, 0.08, 'in real time');
  expectNear(colorSeen(await shot.reference(64), outside, [0, 0, 0]), truth, 0.08, 'path traced');
});

test.each([-10, -100_000, 0])('an orthographic camera with its near plane at %d shows shadows', async (near) => {
  const camera = placed(new THREE.OrthographicCamera(-0.5, 0.5, 0.5, -0.5, near, 10), [0, near < 0 ? -1 : 0.5, 0]);
  camera.rotateX(-Math.PI / 2);
  // It is under the floor, or else just over it. The roof is beside the view.
  const scene = sceneOf(
    floor(),
    box([2, 0.01, 4], [-3, 2, 0], matte(0)),
    placed(sun(Math.PI * Math.SQRT2), [-1, 1, 0]),
  );
  const shot = await light(scene, camera, FEW_PROBES);
  expectHalfShaded(await shot.frames(4));
  expectHalfShaded(await shot.reference(4));
});

test.each([
  ['the sun', () => placed(sun(), [1, 0, 0.1])],
  ['a point light', () => placed(new THREE.PointLight(0xffffff, 100), [6, 0, 1])],
])('a coarse cylinder with smooth normals does not shade itself from %s', async (_, makeLight) => {
  const scene = sceneOf(new THREE.Mesh(new THREE.CylinderGeometry(1, 1, 4, 8), matte()).rotateY(0.3), makeLight());
  const camera = cameraAt([0, 0, 6], [0, 0, 0], 20);
  const truth = await plain(scene, camera);
  expect(imageError(await (await light(scene, camera, FEW_PROBES)).frames(3), truth, 1)).toBeLessThan(0.01);
});

test('`shadowMaps: false` draws no map, and traces the tinted shadow', async () => {
  renderer.shadowMap.enabled = true;
  onTestFinished(() => void (renderer.shadowMap.enabled = false));
  const pane = box([2, 0.01, 2], [0, 0.95, 0], matte([1, 0.5, 0], { transmission: 1 }));
  const scene = sunlit(pane);
  scene.traverse((object) =>
    Object.assign(object, { castShadow: !object.geometry || object === pane, receiveShadow: true }),
  );
  const lamp = scene.getObjectByProperty('isLight', true).translateY(2);
  const shot = await light(scene, fromAbove(), { ...FEW_PROBES, intensity: 0, shadowMaps: false });
  expectNear(meanColor(await shot.frames(3)), [0.5, 0.125, 0], 0.03);
  expect([lamp.shadow.map, renderer.shadowMap.enabled]).toEqual([null, true]);
  shot.gi.set({ shadowMaps: true });
  expect(brightness(await shot.frames(3))).toBeLessThan(0.01);
  expect(lamp.shadow.map).not.toBe(null);
});

test('`active` says whether frames are lit', async () => {
  const { gi, frames } = start(sunlit(), fromAbove(), FEW_PROBES);
  const states = [gi.active];
  await gi.ready;
  await frames(1);
  states.push(gi.active, Object.assign(gi, { enabled: false }).active, Object.assign(gi, { enabled: true }).active);
  gi.dispose();
  expect([...states, gi.active]).toEqual([false, true, false, true, false]);
});
