// gi.still(), held against closed forms and the path tracer.
import { float, screenUV, uv, vec3 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { RTGI } from '../../src/index.js';
import { colorAt } from '../support/images.js';
import { average, brightness, colorSeen, expectNear, imageError, meanColor } from '../support/measures.js';
import {
  box,
  cameraAt,
  environmentOf,
  floor,
  glowing,
  matte,
  panel,
  placed,
  room,
  roomCamera,
  sceneOf,
  textureOf,
} from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { start, light, renderer } = await openStudio(32);

/** The path tracer has the fewest shaders to compile, and a still does not depend on the live picture. */
const stillOf = (scene, camera, options) => start(scene, camera, { reference: true }).gi.still(options);
const whiteSky = () => new THREE.AmbientLight(0xffffff, Math.PI);
const alphaOf = ({ width, height, alpha }) => ({ width, height, data: [...alpha].flatMap((a) => [a, a, a]) });
const facing = () => cameraAt([0, 0, 1], [0, 0, 0], 90);

const litRoom = () =>
  sceneOf(
    room({ left: matte([0.7, 0.1, 0.1]) }),
    box([0.5, 0.8, 0.5], [0.3, 0.4, -0.4]),
    placed(new THREE.PointLight(0xffffff, 3), [-0.3, 1.7, 0.2]),
  );

test('a still has the light of the path tracer, and its filter takes out noise and no light', async () => {
  const shot = await light(litRoom(), roomCamera(), { reference: true });
  const truth = await shot.frames(600);
  const [raw, filtered] = [await shot.gi.still({ samples: 64, denoise: false }), await shot.gi.still({ samples: 64 })];
  expectNear(meanColor(raw), meanColor(truth), 0.015);
  expectNear(meanColor(filtered), meanColor(raw), 0.003);
  expect(imageError(filtered, truth, 1)).toBeLessThan(0.7 * imageError(raw, truth, 1));
  expect(imageError(filtered, truth, 4)).toBeLessThan(0.025);
  expect(new Set(filtered.alpha)).toEqual(new Set([1]));
});

test('the path tracer gives the same picture however many samples a frame adds', async () => {
  const pictureOf = async (referenceSamples: number) =>
    (await light(litRoom(), roomCamera(), { reference: true, referenceSamples })).frames(64 / referenceSamples);
  const [singly, together] = [await pictureOf(1), await pictureOf(16)];
  expectNear(meanColor(together), meanColor(singly), 0.01);
  expect(imageError(together, singly, 4)).toBeLessThan(0.03);
});

test('light that few samples find is filtered as well', async () => {
  // Nine tenths of the bright sky's samples go to a light behind the wall.
  const environment = environmentOf(({ z }) => Array(3).fill(z > 0.98 ? 100 : z < -0.98 ? 900 : 0));
  const scene = Object.assign(sceneOf(panel([4, 4], [0, 0, 0], [0, 0, 1])), { environment });
  const spreadOf = ({ data }) => Math.sqrt(average(data.map((value) => value ** 2)) / average(data) ** 2 - 1);
  expect(spreadOf(await stillOf(scene, facing(), { samples: 8, denoise: false }))).toBeGreaterThan(0.5);
  expect(spreadOf(await stillOf(scene, facing(), { samples: 8 }))).toBeLessThan(0.1);
});

test('textures keep every texel, and node materials their graph', async () => {
  // Far more texels than the atlas of rays holds, of which the camera sees 16 x 16.
  const map = new THREE.DataTexture(new Uint8Array(4 * 8192 * 16), 8192, 16);
  map.image.data.forEach((_, i, data) => (data[i] = i % 4 === 3 || (i >> 2) & 1 ? 204 : 51));
  Object.assign(map, { needsUpdate: true }).repeat.set(16 / 8192, 1);
  const graph = new THREE.MeshPhysicalNodeMaterial({ roughness: 1, specularIntensity: 0 });
  graph.colorNode = vec3(uv().x.mul(16).floor().mod(2).mul(0.6).add(float(0.2)));
  for (const material of [matte(1, { map }), graph]) {
    const scene = sceneOf(panel([2, 2], [0, 0, 0], [0, 0, 1], material), whiteSky());
    const still = await stillOf(scene, facing(), { width: 16, samples: 4 });
    const row = Array.from({ length: 16 }, (_, x) => still.data[3 * (8 * 16 + x)]);
    expectNear(
      row,
      [...row.keys()].map((x) => (x & 1 ? 0.8 : 0.2)),
      0.03,
    );
  }
});

test('a normal map and a roughness map show', async () => {
  const tilt = Math.SQRT1_2;
  const normalMap = textureOf(2, 1, (u) => [u < 0.5 ? 0.5 : 0.5 + tilt / 2, 0.5, u < 0.5 ? 1 : 0.5 + tilt / 2]);
  const sun = placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 0, 1]);
  const bumpy = panel([2, 2], [0, 0, 0], [0, 0, 1], matte(0.5, { normalMap }));
  const still = await stillOf(sceneOf(bumpy, sun), facing(), { width: 16, samples: 16 });
  expectNear([colorAt(still, 0.1, 0.5)[0], colorAt(still, 0.9, 0.5)[0]], [0.5, 0.5 * tilt], 0.03);

  // Head on, a white metal has a highlight of 1 / (4 alpha^2) times the sun's irradiance over pi.
  const roughnessMap = textureOf(2, 1, (u) => Array(3).fill(u < 0.5 ? 0.3 : 0.4));
  bumpy.material = new THREE.MeshStandardMaterial({ metalness: 1, roughness: 1, roughnessMap });
  const above = placed(new THREE.OrthographicCamera(-1, 1, 1, -1, 0.1, 5), [0, 0, 1]);
  const shiny = await stillOf(sceneOf(bumpy, sun), above, { width: 16, samples: 16 });
  expectNear(colorAt(shiny, 0.1, 0.5)[0], 0.25 / 0.3 ** 4, 0.08);
  expectNear(colorAt(shiny, 0.9, 0.5)[0], 0.25 / 0.4 ** 4, 0.08);
});

test('a clear coat and brushed metal are as the path tracer has them', async () => {
  const finishes = [
    { color: 0xff2000, roughness: 0.6, clearcoat: 1 },
    { metalness: 1, roughness: 0.3, anisotropy: 1 },
  ];
  const panels = finishes.map((finish, i) =>
    panel([1, 2], [i - 0.5, 0, 0], [i - 0.5, 0, 1], new THREE.MeshPhysicalMaterial(finish)),
  );
  const lamp = placed(new THREE.PointLight(0xffffff, 2), [0.2, 0, 1]);
  const shot = await light(sceneOf(...panels, lamp, whiteSky()), facing(), { reference: true });
  const truth = await shot.frames(64);
  const still = await shot.gi.still({ width: 32, height: 32, samples: 32 });
  for (const half of [0, 0.5])
    expectNear(meanColor(still, [half, 0, half + 0.5, 1]), meanColor(truth, [half, 0, half + 0.5, 1]), 0.05);
  expect(imageError(still, truth)).toBeLessThan(0.05);
});

test('a wide still joins its tiles, keeps the height of the view, and has smooth edges', async () => {
  const ramp = new THREE.MeshBasicNodeMaterial();
  ramp.colorNode = vec3(uv().x);
  // The still shows 320 units across and 2 down. The panel ends a quarter into its last row.
  const scene = sceneOf(panel([320, 1.625], [0, 0.1875, 0], [0, 0.1875, 1], ramp));
  scene.background = new THREE.Color(0, 0, 0);
  const { width, data } = await stillOf(scene, facing(), { width: 640, height: 4, samples: 64 });
  const row = (y) => Array.from({ length: width }, (_, x) => data[3 * (y * width + x)]);
  expect(Math.max(...row(1).map((value, x) => Math.abs(value - (x + 0.5) / width)))).toBeLessThan(0.004);
  expectNear(average(row(3)), 0.25 * 0.5, 0.1);
});

test('a mesh that rays do not meet is lit and fogged, alike in every tile', async () => {
  const wall = panel([300, 4], [0, 0, 0], [0, 0, 1], matte(0.5));
  wall.userData.rtgi = { trace: 'never' };
  const scene = Object.assign(sceneOf(wall, whiteSky()), { fog: new THREE.Fog(new THREE.Color(1, 0, 0), 0, 2) });
  const camera = cameraAt([0, 0, 1], [0, 0, 0], 0.4);
  const still = await stillOf(scene, camera, { width: 640, height: 2, samples: 4 });
  for (const u of [0.01, 0.49, 0.51, 0.99]) expectNear(colorAt(still, u, 0), [0.75, 0.25, 0.25], 0.02);
});

test('glass and blended surfaces let the background, or no background, through', async () => {
  const glass = new THREE.MeshPhysicalMaterial({ transmission: 1, roughness: 0, specularIntensity: 0 });
  const veil = matte(0.8, { transparent: true, opacity: 0.25 });
  const panes = [glass, veil].map((material, i) => panel([1, 2], [i - 0.5, 0, 0], [i - 0.5, 0, 1], material));
  const scene = Object.assign(sceneOf(...panes, whiteSky()), { background: new THREE.Color(0, 0, 1) });
  const halves = (image) => [meanColor(image, [0.1, 0.1, 0.4, 0.9]), meanColor(image, [0.6, 0.1, 0.9, 0.9])];
  const cutOut = await stillOf(scene, facing(), { width: 16, samples: 64, transparent: true });
  expectNear([...halves(alphaOf(cutOut)).map(([alpha]) => alpha), 1], [0, 0.25, 1], 0.06);
  expectNear([...halves(cutOut).flat(), 1], [0, 0, 0, 0.2, 0.2, 0.2, 1], 0.03);
  expectNear(halves(await stillOf(scene, facing(), { width: 16, samples: 64 }))[1], [0.2, 0.2, 0.95], 0.06);
});

test('the background and sprites are as three draws them, and a transparent still has no background', async () => {
  const wall = panel([1, 2], [-0.5, 0, 0], [-0.5, 0, 1], matte(0.5));
  const sprite = (color, position) => {
    const made = placed(new THREE.Sprite(new THREE.SpriteMaterial({ color, opacity: 0.5 })), position);
    made.scale.set(1, 0.25, 1);
    return made;
  };
  const scene = sceneOf(wall, whiteSky(), sprite(0xff0000, [0, 0.3, 0.4]), sprite(0x00ff00, [0, -0.55, -0.1]));
  scene.background = new THREE.Color(0, 0, 2);
  const seen = (image) =>
    [
      [0.25, 0.5],
      [0.75, 0.5],
      [0.3, 0.25],
      [0.7, 0.25],
      [0.35, 0.73],
      [0.6, 0.73],
    ].map(([x, y]) => colorAt(image, x, y));
  const opaque = await stillOf(scene, facing(), { samples: 4 });
  expectNear(
    seen(opaque).flat(),
    [0.5, 0.5, 0.5, 0, 0, 2, 0.75, 0.25, 0.25, 0.5, 0, 1, 0.5, 0.5, 0.5, 0, 0.5, 1],
    0.02,
  );
  expect(Math.min(...opaque.alpha)).toBe(1);

  const cutOut = await stillOf(scene, facing(), { samples: 4, transparent: true });
  expectNear(
    seen(cutOut).flat(),
    [0.5, 0.5, 0.5, 0, 0, 0, 0.75, 0.25, 0.25, 0.5, 0, 0, 0.5, 0.5, 0.5, 0, 0.5, 0],
    0.03,
  );
  expectNear(
    seen(alphaOf(cutOut)).map(([alpha]) => alpha),
    [1, 0, 1, 0.5, 1, 0.5],
    0.01,
  );
  const pixels = await cutOut.toPixels();
  const bytesAt = (x, y) => [...pixels.subarray(4 * (32 * y + x), 4 * (32 * y + x + 1))];
  expectNear(
    [bytesAt(8, 16), bytesAt(22, 8), bytesAt(24, 16)].flat(),
    [188, 188, 188, 255, 255, 0, 0, 128, 0, 0, 0, 0],
    0.01,
  );
  await expect(cutOut.toBlob()).rejects.toThrow('needs a browser');
});

test('a shadow catcher shows the share of its light that is blocked', async () => {
  // The sky gives an irradiance of 1, and the sun of 3. The blocker is too far off to hide much of the sky.
  const sun = placed(new THREE.DirectionalLight(0xffffff, 3), [0, 1, 0]);
  const catcher = floor(20, new THREE.ShadowMaterial());
  const scene = sceneOf(catcher, box([1, 0.1, 1], [-1, 20, 0]), sun, new THREE.AmbientLight(0xffffff, 1));
  scene.background = new THREE.Color(1, 1, 1);
  const camera = cameraAt([0, 3, 0.01]);
  const [shade, open] = [
    [-1, 0, 0],
    [1, 0, 0],
  ];
  const alpha = alphaOf(await stillOf(scene, camera, { samples: 8, transparent: true }));
  expectNear([colorSeen(alpha, camera, shade)[0], colorSeen(alpha, camera, open)[0]], [0.75, 0], 0.02);
  const onWhite = await stillOf(scene, camera, { samples: 8 });
  expectNear([colorSeen(onWhite, camera, shade)[0], colorSeen(onWhite, camera, open)[0]], [0.25, 1], 0.02);
});

test('depth of field keeps the plane of focus sharp, and blurs another by its circle of confusion', async () => {
  const scene = sceneOf(panel([20, 40], [-10, 0, -1], [-10, 0, 1], glowing(1)));
  scene.background = new THREE.Color(0, 0, 0);
  /** The light that has crossed the edge, in pixels. A disc of radius r sends 2r / 3pi across. */
  const spill = async (focusDistance) =>
    16 *
    brightness(
      await stillOf(scene, facing(), { samples: 64, depthOfField: { focusDistance, aperture: 0.5 } }),
      [0.5, 0, 1, 1],
    );
  expect(await spill(2)).toBeLessThan(0.02);
  // At 2 units, with the focus at 1, the circle is 0.25 units in radius, and a unit is 8 pixels.
  expectNear(await spill(1), (2 * 2) / (3 * Math.PI), 0.1);
});

test('a panorama shows every direction, level, with the heading in its middle', async () => {
  const radiance = ({ x, y, z }) => [1 + x, 1 + y, 1 + z];
  const scene = Object.assign(sceneOf(), { background: environmentOf(radiance, 256) });
  const still = await stillOf(scene, cameraAt([0, 0, 0], [1, 0.5, 0]), { width: 48, samples: 4, panorama: true });
  const expected = Array.from({ length: 48 * 24 }, (_, i) => {
    const [right, up] = [
      2 * Math.PI * (((i % 48) + 0.5) / 48 - 0.5),
      Math.PI * (0.5 - (Math.floor(i / 48) + 0.5) / 24),
    ];
    return radiance({ x: Math.cos(up) * Math.cos(right), y: Math.sin(up), z: Math.cos(up) * Math.sin(right) });
  });
  expect([still.width, still.height]).toEqual([48, 24]);
  expectNear([...still.data], expected.flat(), 0.02);
});

test('it reports its progress, shows the camera as it stood, stops when told, and frees what it took', async () => {
  const camera = roomCamera();
  const { gi, frames } = await light(litRoom(), camera, { reference: true });
  await frames(1);
  const first = await gi.still({ samples: 8 });
  const held = { ...renderer.info.memory };
  const reports = [];
  const second = gi.still({ samples: 8, onProgress: (share) => reports.push(share) });
  camera.position.x += 0.5;
  expect((await second).data).toEqual(first.data);
  expect(reports).toEqual([0, 0.5, 1]);

  const stop = new AbortController();
  const onProgress = (share) => share > 0 && stop.abort(new Error('Enough'));
  await expect(gi.still({ samples: 4096, signal: stop.signal, onProgress })).rejects.toThrow('Enough');
  expect(renderer.info.memory).toMatchObject({ textures: held.textures, renderTargets: held.renderTargets });
  await expect(gi.still({ samples: 4096, onProgress: (share) => share > 0 && gi.dispose() })).rejects.toThrow(
    'disposed',
  );
  await expect(gi.still()).rejects.toThrow('disposed');
});

test.each([
  [{ width: 8193 }, /"width" of a still must be a whole number from 1 to 8192, not 8193/],
  [{ height: 8192, panorama: true }, /16384 x 8192: the limit is 1 to 8192/],
  [{ sample: 4 }, /no option "sample": did you mean "samples"/],
  [{ depthOfField: { aperture: 1 } }, /"depthOfField".*focusDistance and an aperture/],
  [{ depthOfField: { aperture: 1, focusDistance: 0 } }, /"depthOfField.focusDistance".*over 0/],
  [{ panorama: true, depthOfField: { aperture: 1, focusDistance: 1 } }, /panorama cannot have depth of field/],
  [null, /must be an object/],
])('%j is refused', async (options, message) => {
  const gi = new RTGI(renderer, sceneOf(), facing());
  const still = gi.still(options);
  gi.dispose();
  await expect(still).rejects.toThrow(message);
});

test.each([
  ['a texture', { background: textureOf(64, 64, (u, v) => [u, v, 0]) }],
  ['a node', { backgroundNode: vec3(screenUV.x, screenUV.y.oneMinus(), 0) }],
])('a flat background that is %s spans all tiles of a still, through glass too', async (_, background) => {
  const clear = new THREE.MeshPhysicalMaterial({ transmission: 1, roughness: 0, ior: 1 });
  const scene = Object.assign(sceneOf(panel([2, 1], [0, -0.5, 0], [0, -0.5, 1], clear)), background);
  const still = await stillOf(scene, cameraAt([0, 0, 1], [0, 0, 0], 0.5), {
    width: 640,
    height: 8,
    samples: 1,
    denoise: false,
  });
  for (const x of [0.2, 0.45, 0.55, 0.8]) {
    for (const y of [0.19, 0.81]) expectNear(colorAt(still, x, y).slice(0, 2), [x, 1 - y], 0.06, `at ${x}, ${y}`);
  }
});
