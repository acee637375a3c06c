import { float, materialIOR, screenUV, uniform, uv, vec3 } from 'three/tsl';
import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { brightness, colorSeen, expectNear, meanColor } from '../../support/measures.js';
import {
  box,
  cameraAt,
  colorOf,
  environmentOf,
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

const { light } = await openStudio(24);

const glass = (more = {}) => new THREE.MeshPhysicalMaterial({ transmission: 1, roughness: 0, thickness: 1, ...more });
const tinted = (color: number[], more = {}) =>
  glass({ attenuationColor: colorOf(color), attenuationDistance: 1, ...more });
const ball = (radius: number, position: [number, number, number], material: THREE.Material) =>
  placed(new THREE.Mesh(new THREE.SphereGeometry(radius, 32, 16), material), position);
const sun = (intensity = 0) => placed(new THREE.DirectionalLight(0xffffff, intensity), [0, 1, 0]);
const wall = (radiance: number | number[] = 1) => panel([9, 9], [0, 0, -2], [0, 0, 0], glowing(radiance));
const alongZ = () => cameraAt([0, 0, 4], [0, 0, 0], 2);

/** What two parallel faces of glass let through, with all the reflections between them. */
const SLAB = 0.96 / 1.04;

/** A speck far away that has every feature, so that all scenes share their shaders. */
function speck() {
  const material = glass({ anisotropy: 1, normalMap: textureOf(1, 1, () => [0.5, 0.5, 1]) });
  const mesh = ball(0.01, [30, -30, 0], material);
  mesh.geometry.computeTangents();
  return mesh;
}

/** The real-time picture and the path tracer's. */
async function bothOf(scene: THREE.Scene, camera: THREE.Camera, frames = 24, samples = 32) {
  const shot = await light(scene.add(speck()), camera, { screenTrace: false });
  return Object.entries({ 'real time': await shot.frames(frames), 'path traced': await shot.reference(samples) });
}

test("a solid absorbs by Beer's law, over the way that a ray takes and not over its `thickness`", async () => {
  const slab = box([2, 2, 0.5], [0, 0, 0], tinted([1, 0.25, 0.01], { thickness: 7 }));
  for (const [name, image] of await bothOf(sceneOf(slab, wall(), sun()), alongZ()))
    expectNear(meanColor(image), [SLAB, 0.5 * SLAB, 0.1 * SLAB], 0.03, name);
});

test('a drink that overlaps its glass absorbs over its own width', async () => {
  const walls = [-0.55, 0.55].map((z) => box([2, 2, 0.2], [0, 0, z], glass()));
  const drink = box([1.5, 1.5, 1], [0, 0, 0], tinted([1, 0.5, 0.25], { ior: 1.33 }));
  // The far wall was entered last, so it takes the place of 0.05 of the drink.
  const expected = [1, 0.5, 0.25].map((kept) => 0.915 * kept ** 0.95);
  for (const [name, image] of await bothOf(sceneOf(...walls, drink, wall(), sun()), alongZ()))
    expectNear(meanColor(image), expected, 0.03, name);
});

test('a prism shows what is off screen, by total internal reflection', async () => {
  const corners = [new THREE.Vector2(-1, -1), new THREE.Vector2(1, -1), new THREE.Vector2(1, 1)];
  const shape = new THREE.ExtrudeGeometry(new THREE.Shape(corners), { depth: 2, bevelEnabled: false });
  const prism = new THREE.Mesh(shape.translate(0, 0, -1).rotateX(-Math.PI / 2), glass());
  const aside = panel([9, 9], [6, 0, 0], [0, 0, 0], glowing([0, 1, 0]));
  for (const [name, image] of await bothOf(sceneOf(prism, aside, wall([1, 0, 0]), sun()), alongZ()))
    expectNear(meanColor(image), [0, SLAB, 0], 0.04, name);
});

test('a ball turns the picture behind it over, in a mirror too', async () => {
  const halves = [-1, 1].map((side) =>
    panel([9, 9], [4.5 * side, 0, -9], [4.5 * side, 0, 0], glowing([1 - side, 1 + side, 0])),
  );
  const scene = sceneOf(ball(1, [0, 0, -3], glass()), ...halves, sun());
  const [left, right] = [0, 0.6].map((x) => [x, 0.3, x + 0.4, 0.7]);
  for (const [name, image] of await bothOf(scene, cameraAt([0, 0, 3], [0, 0, -3], 8))) {
    expectNear(meanColor(image, left), [0, 2 * 0.92, 0], 0.06, name);
    expectNear(meanColor(image, right), [2 * 0.92, 0, 0], 0.06, name);
  }
  scene.add(panel([2, 2], [0, 0, 2], [0, 0, 0], metal()));
  for (const [name, image] of await bothOf(scene, cameraAt([0, 0, 1], [0, 0, 2], 8)))
    expectNear(meanColor(image, left), [2 * 0.92, 0, 0], 0.08, `${name}, mirrored`);
});

test('with a path from only one pixel in four, stripes behind glass at rest have no blur', async () => {
  const stripes = [-3, -1, 1, 3].map((x) => panel([0.15, 9], [0.15 * x, 0, -2], [0.15 * x, 0, 0], glowing(1)));
  const scene = sceneOf(box([4, 4, 0.5], [0, 0, 0], glass()), ...stripes, sun(), speck());
  const shot = await light(scene, cameraAt([0, 0, 4], [0, 0, 0], 12), { screenTrace: false, diffuseBudget: 0 });
  const image = await shot.frames(96);
  expect(Math.max(...image.data.map((value) => Math.min(value, Math.abs(value - SLAB))))).toBeLessThan(0.05);
  expectNear(brightness(image), 0.5 * SLAB, 0.03);
});

test('glass is clear where its roughness map is smooth, though it is rough elsewhere', async () => {
  const roughnessMap = textureOf(8, 1, (u) => [0, u > 0.25 && u < 0.75 ? 0 : 1, 0]);
  const slab = box([4, 4, 0.5], [0, 0, 0], glass({ roughness: 1, roughnessMap }));
  const scene = sceneOf(slab, panel([0.6, 9], [-0.3, 0, -2], [-0.3, 0, 0], glowing(1)), sun());
  for (const [name, image] of await bothOf(scene, cameraAt([0, 0, 4], [0, 0, 0], 10), 40)) {
    expectNear(brightness(image, [0.1, 0, 0.4, 1]), SLAB, 0.05, name);
    expect(brightness(image, [0.6, 0, 0.9, 1]), name).toBeLessThan(0.03);
  }
});

test('clear, frosted, dispersive and open glass all vanish under an even sky', async () => {
  const things = [
    ball(0.5, [-0.5, 0.5, 0], glass()),
    ball(0.5, [0.5, 0.5, 0], glass({ roughness: 0.5 })),
    ball(0.5, [-0.5, -0.5, 0], glass({ ior: 2.4, dispersion: 1 })),
    placed(new THREE.Mesh(new THREE.CylinderGeometry(0.4, 0.4, 0.8, 16, 1, true), glass()), [0.5, -0.5, 0]),
  ];
  const scene = Object.assign(sceneOf(...things, new THREE.AmbientLight(0xffffff, Math.PI), sun()), {
    background: colorOf(1),
  });
  for (const [name, image] of await bothOf(scene, cameraAt([0, 1, 4], [0, 0, 0], 28)))
    for (const [x, y] of [0, 0.5].flatMap((left) => [0, 0.5].map((top) => [left, top])))
      expectNear(meanColor(image, [x, y, x + 0.5, y + 0.5]), 1, 0.05, `${name} at ${x}, ${y}`);
});

test('frosted glass that comes into view takes no history from the edge of the picture', async () => {
  const halves = [-1, 1].map((side) =>
    panel([9, 9], [0.4 + 4.5 * side, 0, -0.06], [0.4 + 4.5 * side, 0, 0], glowing([1 - side, 1 + side, 0])),
  );
  const camera = cameraAt([0, 0, 4], [0, 0, 0], 10);
  const scene = sceneOf(box([4, 4, 0.1], [0, 0, 0], glass({ roughness: 0.3 })), ...halves, sun(), speck());
  const shot = await light(scene, camera, { screenTrace: false });
  await shot.frames(16);
  camera.lookAt(0.35, 0, 0);
  expectNear(meanColor(await shot.frames(1), [0.8, 0, 1, 1]), [0, 2 * SLAB, 0], 0.1);
});

test('the background shows through glass, and the sky only in its reflection', async () => {
  const scene = sceneOf(box([2, 2, 0.5], [0, 0, 0], glass()), new THREE.AmbientLight(0x00ff00, Math.PI), sun());
  scene.background = colorOf([1, 0, 0]);
  for (const [name, image] of await bothOf(scene, alongZ())) expectNear(meanColor(image), [0.92, 0.08, 0], 0.03, name);
});

test.each([
  ['a picture', { background: textureOf(2, 8, (_, v) => (v > 0.5 ? [1, 0, 0] : [0, 0, 1])) }],
  [
    'a panorama',
    { background: environmentOf(({ y }) => (y > 0 ? [2, 0, 0] : [0, 0, 2]), 256), backgroundIntensity: 0.5 },
  ],
  ['a node', { backgroundNode: screenUV.y.lessThan(0.5).select(vec3(1, 0, 0), vec3(0, 0, 1)) }],
])('%s shows through glass as the background, though it lights nothing', async (_, background) => {
  const scene = Object.assign(sceneOf(box([4, 4, 0.1], [0, 0, 0], glass()), sun()), background);
  for (const [name, image] of await bothOf(scene, cameraAt([0, 0, 4], [0, 0, 0], 20), 8)) {
    expectNear(meanColor(image, [0, 0, 1, 0.3]), [0.92, 0, 0], 0.03, name);
    expectNear(meanColor(image, [0, 0.7, 1, 1]), [0, 0, 0.92], 0.03, name);
  }
});

test('a mesh that encloses nothing is a sheet, whose `thickness` absorbs', async () => {
  const sheet = panel([2, 2], [0, 0, 0], [0, 0, 1], tinted([1, 0.25, 0.01], { thickness: 0.5 }));
  for (const [name, image] of await bothOf(sceneOf(sheet, wall(), sun()), alongZ()))
    expectNear(meanColor(image), [0.96, 0.48, 0.096], 0.03, name);
});

test("a slab's shadow has the colour of its volume, and the sun counts once", async () => {
  const camera = cameraAt([0, 0.5, 3], [0, 0, 0], 10);
  const slab = box([2, 0.5, 2], [0, 2, 0], tinted([1, 0.25, 0.01]));
  for (const [name, image] of await bothOf(sceneOf(floor(), slab, sun(2 * Math.PI)), camera, 8))
    expectNear(colorSeen(image, camera, [0, 0, 0], 2), [0.92, 0.46, 0.092], 0.05, name);
});

test.each([0, 0.4])(
  'a ball of roughness %d focuses the sun for the path tracer, and shades as much in real time',
  async (roughness) => {
    // The camera sees the floor round the shadow from under the ball.
    const camera = placed(new THREE.OrthographicCamera(-0.7, 0.7, 0.7, -0.7, 0.01, 1), [0, 0.1, 0], [0, 0, -1e-6]);
    const scene = sceneOf(floor(), ball(0.5, [0, 0.7, 0], glass({ roughness })), sun(2 * Math.PI));
    const [[, realTime], [, traced]] = await bothOf(scene, camera, 8, 512);
    expectNear(brightness(realTime), brightness(traced), 0.08);
    expect(brightness(traced, [0.42, 0.42, 0.58, 0.58])).toBeGreaterThan(3);
    for (const image of [realTime, traced]) expect(brightness(image, [0.17, 0.45, 0.25, 0.55])).toBeLessThan(0.8);
  },
);

test('a clear coat and the metal under it each reflect along their own normal', async () => {
  const leaning = textureOf(1, 1, () => [0.5 + 0.5 * Math.sin(0.4), 0.5, 0.5 + 0.5 * Math.cos(0.4)]);
  const paint = new THREE.MeshPhysicalMaterial({ metalness: 1, roughness: 0, normalMap: leaning, clearcoat: 1 });
  const behind = panel([2, 2], [0, 0, 6], [0, 0, 0], glowing([0, 10, 0]));
  const aside = panel([2, 2], [6 * Math.sin(0.8), 0, 6 * Math.cos(0.8)], [0, 0, 0], glowing([1, 0, 0]));
  const scene = sceneOf(panel([2, 2], [0, 0, 0], [0, 0, 1], paint), behind, aside, sun());
  for (const [name, image] of await bothOf(scene, alongZ(), 8, 256))
    expectNear(meanColor(image), [0.96, 0.4, 0], 0.05, name);
});

test.each([
  ['as its UVs run', 0, undefined, true],
  ['turned by its material', Math.PI / 2, undefined, false],
  ['turned back by its own tangents', Math.PI / 4, -Math.PI / 4, true],
])('brushed metal stretches a reflection along its tangent, %s', async (_, turn, tangentTurn, showsLamp) => {
  const brushed = matte(1, { metalness: 1, roughness: 0.15, anisotropy: 0.6, anisotropyRotation: turn });
  const plate = panel([2, 2], [0, 0, 0], [0, 0, 1], brushed);
  if (tangentTurn !== undefined) {
    const tangents = Array.from({ length: 4 }, () => [Math.cos(tangentTurn), Math.sin(tangentTurn), 0, 1]);
    plate.geometry.setAttribute('tangent', new THREE.Float32BufferAttribute(tangents.flat(), 4));
  }
  const lamp = panel([3, 3], [4, 0, 5], [0, 0, 0], glowing(1));
  const found = (await bothOf(sceneOf(plate, lamp, sun()), alongZ(), 96, 64)).map(([, image]) => brightness(image));
  // The lamp is 25.5 to 51.8 degrees aside, and this lobe's slopes have the distribution x / 2 / hypot(x, 0.374).
  if (showsLamp) expectNear(found, 0.137, 0.2);
  else expect(Math.max(...found)).toBeLessThan(0.005);
});

test.each([
  ['along', 0, 0.45],
  ['across', Math.PI / 2, 0],
])('in a mirror, brushed metal shows the lamps %s its tangent as it does to the eye', async (_, turn, expected) => {
  const brushed = matte(1, { metalness: 1, roughness: 0.15, anisotropy: 0.6, anisotropyRotation: turn });
  // They are over 25.5 degrees aside, where 0.42 of the lobe's slopes reflect to, of the 0.94 that reflect at all.
  const lamps = [-2.4, 2.4].map((x) => panel([5, 5], [x, 0, 2.5], [0, 0, 2.5], glowing(1)));
  const mirror = panel([0.5, 0.5], [0, 0, 4], [0, 0, 0], metal());
  const scene = sceneOf(panel([2, 2], [0, 0, 0], [0, 0, 1], brushed), ...lamps, mirror, sun(), speck());
  const shot = await light(scene, cameraAt([0, 0, 3], [0, 0, 4], 2), { screenTrace: false });
  expect(Math.abs(brightness(await shot.frames(48)) - expected)).toBeLessThan(0.05);
});

test('a mirror shows the normal map of what is off screen', async () => {
  const leaning = textureOf(1, 1, () => [0.5 + 0.5 * Math.sin(1), 0.5, 0.5 + 0.5 * Math.cos(1)]);
  const ground = floor(0.3, matte(0.1, { normalMap: leaning }));
  const mirror = Object.assign(panel([1, 1], [0, 1, 0], [0, 0, 1], metal()), {
    userData: { rtgi: { castShadows: false } },
  });
  const scene = sceneOf(ground, mirror, sun(10 * Math.PI));
  for (const [name, image] of await bothOf(scene, cameraAt([0, 1, 4], [0, 1, 0], 2), 8))
    expectNear(meanColor(image), Math.cos(1), 0.1, name);
});

test('a mirror shows the bump map of what is off screen, as steep as three draws it', async () => {
  const ramp = Object.assign(
    textureOf(64, 1, (u) => [u, u, u]),
    { magFilter: THREE.LinearFilter },
  );
  // A pixel covers 0.0058 of the ramp, so this is a slope of 1.
  const bumped = panel([1, 1], [0, 0, 0], [0, 0, 1], matte(0.1, { bumpMap: ramp, bumpScale: 172 }));
  const mirror = Object.assign(panel([1, 1], [0, 0, 2], [0, 0, 0], metal()), {
    userData: { rtgi: { castShadows: false } },
  });
  const aslant = placed(new THREE.DirectionalLight(0xffffff, 10 * Math.PI), [-2, 0, 1]);
  const direct = await bothOf(sceneOf(bumped, aslant), alongZ(), 8);
  const mirrored = await bothOf(sceneOf(bumped, mirror, aslant), cameraAt([0, 0, 0.01], [0, 0, 2], 2), 8);
  // Lit flat it would show 0.45, and with the slope the other way nothing.
  for (const [name, image] of [...direct, ...mirrored]) expectNear(meanColor(image), 3 / Math.sqrt(10), 0.03, name);
});

test('the nodes of a volume take the place of its properties, and follow their uniforms', async () => {
  const distance = uniform(1);
  const material = Object.assign(new THREE.MeshPhysicalNodeMaterial({ transmission: 1, roughness: 0 }), {
    thicknessNode: float(1),
    iorNode: materialIOR.add(0.5),
    attenuationColorNode: vec3(1, 0.25, 0.01),
    attenuationDistanceNode: distance,
  });
  const shot = await light(sceneOf(box([2, 2, 0.5], [0, 0, 0], material), wall(), sun(), speck()), alongZ(), {
    screenTrace: false,
  });
  // A face of index 2 reflects a ninth.
  expectNear(meanColor(await shot.frames(24)), [0.8, 0.396, 0.079], 0.03);
  distance.value = 0.5;
  expectNear(meanColor(await shot.reference(32)), [0.8, 0.198, 0.008], 0.03);
});

test('a clear coat lies where its node puts it', async () => {
  const paint = Object.assign(new THREE.MeshPhysicalNodeMaterial({ color: 0, specularIntensity: 0 }), {
    clearcoatNode: uv().x.step(0.5),
  });
  const behind = panel([9, 9], [0, 0, 6], [0, 0, 0], glowing(10));
  for (const [name, image] of await bothOf(
    sceneOf(panel([1, 1], [0, 0, 0], [0, 0, 1], paint), behind, sun()),
    alongZ(),
    8,
  )) {
    expect(brightness(image, [0, 0, 0.3, 1]), name).toBeLessThan(0.01);
    expectNear(meanColor(image, [0.7, 0, 1, 1]), 0.4, 0.05, name);
  }
});

test('a blended surface behind a pane has its own shadow, and not that of the pane', async () => {
  const water = floor(1, matte(0.5, { transparent: true, opacity: 0.99 })).translateY(1);
  const pane = panel([1, 1], [0, 2, 1], [0, 3, 2], matte(1, { transparent: true, opacity: 0.05 }));
  const roof = box([2, 0.1, 0.8], [0, 5, 1], matte(0));
  const scene = sceneOf(floor(), water, pane, roof, sun(2 * Math.PI));
  for (const [name, image] of await bothOf(scene, cameraAt([0, 3, 2], [0, 1, 0], 5), 8))
    expectNear(meanColor(image), 0.95, 0.06, name);
});

test("the path tracer keeps the scene's background and its fog", async () => {
  const scene = sceneOf(panel([1, 2], [0.5, 0, 0], [0.5, 0, 1], glowing(1)), sun());
  scene.add(new THREE.AmbientLight(0x00ff00));
  Object.assign(scene, { background: textureOf(1, 1, () => [1, 0, 0]), fog: new THREE.Fog(0x0000ff, 2, 6) });
  for (const [name, image] of await bothOf(scene, alongZ(), 2, 2)) {
    expectNear(meanColor(image, [0, 0, 0.4, 1]), [1, 0, 0], 0.01, name);
    expectNear(meanColor(image, [0.6, 0, 1, 1]), [0.5, 0.5, 1], 0.01, name);
  }
});

test('large panes in a fine mesh, whose triangles lie in several leaves of its BVH, each tint a shadow once', async () => {
  const panes = [1, 1.05, 1.1, 1.15].map((y) =>
    new THREE.PlaneGeometry(6, 6).rotateX(-1.5).rotateY(y).translate(0, y, 0),
  );
  const fine = new THREE.SphereGeometry(0.05, 64, 64).translate(2.5, 1, 0);
  const veils = new THREE.Mesh(mergeGeometries([...panes, fine]), matte(1, { transparent: true, opacity: 0.2 }));
  const shot = await light(sceneOf(floor(), veils, sun(1)), cameraAt([0, 0.7, 0.01], [0, 0, 0], 120));
  const { data } = await shot.view('key-shadows');
  expectNear([Math.min(...data), Math.max(...data)], [0.8 ** 4, 0.8 ** 4], 0.02);
});
