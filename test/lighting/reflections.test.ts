// Reflections, and the stages of the ray pipeline that they share.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { brightness, colorSeen, expectNear, imageError, meanColor } from '../support/measures.js';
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
} from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const SIDE = 32;
const { light } = await openStudio(SIDE);
const sky = (radiance = 1) => new THREE.AmbientLight(0xffffff, Math.PI * radiance);
const mirror = (material: THREE.Material = metal()) => panel([6, 6], [0, 0, 0], [0, 0, 1], material);
const intoMirror = () => cameraAt([0, 0, 1], [0, 0, 0], 30);
const behindCamera = (material) => panel([6, 6], [0, 0, 2], [0, 0, 0], material);
const never = (object) => Object.assign(object, { userData: { rtgi: { trace: 'never' } } });

/** A red box on a shiny floor: both it and its reflection are on screen. */
function yard(roughness = 0) {
  const red = box([0.8, 0.8, 0.8], [0, 0.4, 0], matte([0.8, 0.1, 0.1]));
  const sun = placed(new THREE.DirectionalLight(0xffffff, 3), [0.5, 1, 1]);
  return {
    red,
    sun,
    scene: sceneOf(floor(8, metal(roughness)), red, sun, sky(0.3)),
    camera: cameraAt([0, 1, 2.5], [0, 0, 0.3], 50),
  };
}
const RED_FACE = [0, 0.4, 0.4];
const RED_FACE_MIRRORED = [0, -0.4, 0.4];

test('a mirror shows the texture, the holes and the fog of what is behind the camera', async () => {
  const map = textureOf(16, 16, (u, v) => [u < 0.5 ? 1 : 0, 0.5, 0, v < 0.5 ? 1 : 0]);
  const scene = sceneOf(mirror(), behindCamera(new THREE.MeshBasicMaterial({ map, alphaTest: 0.5 })));
  scene.add(panel([20, 20], [0, 0, 3], [0, 0, 0], glowing([0, 0, 1])));
  const shot = await light(scene, intoMirror());
  const image = await shot.frames(8);
  expectNear(meanColor(image, [0.85, 0.85, 1, 1]), [1, 0.5, 0], 0.06, 'one half');
  expectNear(meanColor(image, [0, 0.85, 0.15, 1]), [0, 0.5, 0], 0.06, 'the other');
  expectNear(meanColor(image, [0, 0, 1, 0.15]), [0, 0, 1], 0.06, 'the hole');
  scene.fog = new THREE.Fog(0xff0000, 1.5, 2.5);
  expectNear(meanColor(await shot.frames(12)), [1, 0, 0], 0.03, 'in fog');
});

test('black and white texels blend to their mean light in a mirror', async () => {
  const map = textureOf(64, 64, (u) => Array(3).fill(Math.floor(64 * u) % 2));
  const scene = sceneOf(mirror(), behindCamera(new THREE.MeshBasicMaterial({ map })));
  expectNear(meanColor(await (await light(scene, intoMirror())).frames(8)), 0.5, 0.06);
});

test('an image that slides over the sky in a mirror leaves no trail', async () => {
  const scene = sceneOf(mirror(), panel([0.4, 6], [0, 0, 2], [0, 0, 0], glowing([10, 0, 0])));
  scene.background = colorOf([0, 0, 1]);
  const camera = intoMirror();
  const shot = await light(scene.add(new THREE.AmbientLight(0x0000ff, Math.PI)), camera);
  const middle = [0.45, 0, 0.55, 1];
  expectNear(meanColor(await shot.frames(36), middle), [10, 0, 0], 0.05, 'before');
  let image;
  for (let frame = 0; frame < 8; frame++) {
    camera.position.x += 0.075;
    image = await shot.frames(1);
  }
  expectNear(meanColor(image, middle), [0, 0, 1], 0.03, 'after');
});

test.each([0, 0.2, 0.5])('a floor of roughness %d reflects as the path tracer has it', async (roughness) => {
  const { scene, camera, sun } = yard(roughness);
  // Its light off the floor is a caustic, which the path tracer finds only as noise.
  scene.remove(sun).background = colorOf(0.3);
  const shot = await light(scene, camera);
  const [image, truth] = [await shot.frames(32), await shot.reference(48)];
  expectNear(meanColor(image, [0.2, 0.6, 0.8, 1]), meanColor(truth, [0.2, 0.6, 0.8, 1]), 0.05);
  expect(imageError(image, truth)).toBeLessThan(0.1);
});

test('metal in a mirror takes the light of the probes, or of a second ray', async () => {
  const walls = room({ back: metal(), front: metal(0, 0.5) }, glowing(1));
  // The path is mirror, metal, wall: it leaves the camera sideways, so that it meets a wall after two bounces.
  const camera = cameraAt([-0.99, 1, -0.5], [-0.68, 1, -1], 4);
  const shot = await light(sceneOf(walls), camera, { reflectionBounces: 1 });
  expectNear(brightness(await shot.frames(16)), 0.5, 0.15, 'from the probes');
  shot.gi.set({ reflectionBounces: 2 });
  shot.gi.reset();
  expectNear(brightness(await shot.frames(8)), 0.5, 0.05, 'from a second ray');
});

test.each([
  ['glass', { transmission: 1, roughness: 0 }],
  ['a clear coat', { color: 0, roughness: 1, specularIntensity: 0, clearcoat: 1 }],
])('%s reflects the room, and not the sky outside', async (_, parameters) => {
  const wall = panel([20, 20], [0, 0, -0.5], [0, 0, 1], matte(0));
  const scene = sceneOf(
    mirror(new THREE.MeshPhysicalMaterial(parameters)),
    wall,
    behindCamera(glowing([0, 10, 0])),
    sky(),
  );
  expectNear(meanColor(await (await light(scene, intoMirror())).frames(8)), [0, 0.4, 0], 0.1);
});

test('the rays keep to the budget, and a variable rate spends them on the mirror', async () => {
  const dull = panel([3, 6], [1.5, 0, 0.01], [1.5, 0, 1], new THREE.MeshStandardMaterial({ roughness: 0.4 }));
  const shot = await light(sceneOf(mirror(), dull, behindCamera(glowing(1))), intoMirror());
  for (const reflectionBudget of [0.05, 0.25, 1]) {
    shot.gi.set({ reflectionBudget });
    for (let frame = 0; frame < 4; frame++) {
      await shot.frames(1);
      const spent = (await shot.gi.stats()).raysByKind.reflection / (reflectionBudget * SIDE * SIDE);
      expect.soft(spent, `of ${reflectionBudget}`).toBeLessThanOrEqual(1.05);
      // The mirror, which is half of the picture, can use a ray for each pixel. Rates are rounded down to powers of two.
      expect.soft(spent, `of ${reflectionBudget}`).toBeGreaterThan(0.45 * Math.min(1, 0.5 / reflectionBudget));
    }
  }
  async function raysOnMirrorOverDull(variableRate) {
    shot.gi.set({ reflectionBudget: 0.25, variableRate });
    const sums = [0, 0];
    for (let frame = 0; frame < 8; frame++) {
      const fates = await shot.view('reflection-fate');
      for (const side of [0, 1]) sums[side] += brightness(fates, [side / 2, 0, (side + 1) / 2, 1]);
    }
    return sums[0] / sums[1];
  }
  expect(await raysOnMirrorOverDull(true)).toBeGreaterThan(3);
  expectNear(await raysOnMirrorOverDull(false), 1, 0.3);
});

test('a surface that is too rough for rays takes the same reflection from the diffuse light', async () => {
  async function withLimit(reflectionMaxRoughness) {
    const shot = await light(sceneOf(mirror(metal(0.7)), sky()), intoMirror(), { reflectionMaxRoughness });
    return { seen: brightness(await shot.frames(8)), rays: (await shot.gi.stats()).raysByKind.reflection };
  }
  const [traced, untraced] = [await withLimit(1), await withLimit(0.3)];
  expect(traced.rays).toBeGreaterThan(0.1 * SIDE * SIDE);
  expect(untraced.rays).toBe(0);
  expectNear([traced.seen, untraced.seen], 1, 0.03, 'white metal under a white sky');
});

test('the screen trace changes what rays cost and not what they find', async () => {
  const { scene, camera } = yard(0.1);
  const shot = await light(scene, camera);
  const screenHits = async () => meanColor(await shot.view('reflection-fate'))[1];
  const plain = await shot.frames(12);
  expect(await screenHits()).toBe(0);
  shot.gi.set({ screenTrace: true });
  shot.gi.reset();
  expect(imageError(await shot.frames(12), plain)).toBeLessThan(0.03);
  expect(await screenHits()).toBeGreaterThan(0.01);
});

test('a mesh that is never traced reflects while it is on screen', async () => {
  const { red, scene, camera } = yard();
  never(red);
  const shot = await light(scene, camera);
  const image = await shot.frames(12);
  expectNear(colorSeen(image, camera, RED_FACE_MIRRORED), colorSeen(image, camera, RED_FACE), 0.15);
  shot.gi.set({ screenTrace: false });
  shot.gi.reset();
  expectNear(colorSeen(await shot.frames(8), camera, RED_FACE_MIRRORED), 0.3, 0.05, 'with no screen trace');
});

test('a decal reflects while it is on screen', async () => {
  const { scene, camera } = yard();
  const paint = matte(0, {
    emissive: colorOf([0, 1, 0]),
    transparent: true,
    depthWrite: false,
    polygonOffset: true,
    polygonOffsetFactor: -4,
  });
  scene.add(never(panel([0.7, 0.7], RED_FACE, [0, 0.4, 1], paint)));
  expectNear(colorSeen(await (await light(scene, camera)).frames(12), camera, RED_FACE_MIRRORED), [0, 1, 0], 0.1);
});

test('cutting the tail of a lobe sharpens it, and filtering at a power dims a bright spot', async () => {
  const lamp = panel([0.3, 0.3], [0, 0, 2], [0, 0, 0], glowing(50));
  const scene = sceneOf(mirror(metal(0.2)), lamp);
  const pictureWith = async (options) =>
    (await light(scene, intoMirror(), { reflectionBudget: 1, ...options })).frames(12);
  const rim = (image) => brightness(image) - 0.25 * brightness(image, [0.25, 0.25, 0.75, 0.75]);
  const plain = await pictureWith({});
  const cut = await pictureWith({ reflectionTailCut: 0.4 });
  expect(rim(cut)).toBeLessThan(0.5 * rim(plain));
  // A mirror would show all of the lamp's light: 0.3 wide and 3 away, in a view of 30 degrees.
  const inMirror = 50 * (0.3 / (2 * 3 * Math.tan(Math.PI / 12))) ** 2;
  expectNear(brightness(cut), inMirror, 0.15, 'the light of the core');
  scene.add(sky(0.1));
  // Any cut turns the light samples off, which would leave the spot too even to lose much.
  const compressed = brightness(await pictureWith({ reflectionCompression: 1 / 16, reflectionTailCut: 0.001 }));
  expect(compressed, 'the sky keeps its light').toBeGreaterThan(0.1);
  expect(compressed - 0.1, 'the spot loses some').toBeLessThan(0.5 * brightness(plain));
});

test('short rays end in the probes, and bring the same light in an even room', async () => {
  const walls = room({ back: metal(0.5) }, glowing(1));
  const camera = roomCamera();
  const shot = await light(sceneOf(walls), camera, { diffuseRayLength: 0.3, reflectionRayLength: 0.1 });
  expectNear(colorSeen(await shot.frames(40), camera, [0, 1, -1], 3), 1, 0.1);
  for (const view of ['diffuse-fate', 'reflection-fate'] as const) {
    const [hits, , misses] = meanColor(await shot.view(view));
    expect(misses, view).toBeGreaterThan(hits);
  }
});

test('the underside of a ball, in the floor that it lies on, shows nothing of the sky under that floor', async () => {
  const ball = placed(new THREE.Mesh(new THREE.SphereGeometry(0.2), matte(0.8)), [0, 0.2, 0]);
  const blueSky = new THREE.AmbientLight(0x0000ff, 4 * Math.PI);
  const scene = sceneOf(room({ floor: metal() }, glowing([1, 0, 0])), ball, blueSky);
  const image = await (await light(scene, cameraAt([0, 0.25, 0.95], [0, -0.05, 0], 20))).frames(16);
  const [red, , blue] = meanColor(image, [0.3, 0.45, 0.7, 0.8]);
  expect(blue).toBeLessThan(0.03 * red);
});

test('where its map leaves a clear coat out, the metal under it reflects as if it had none', async () => {
  async function floorWith(more) {
    const material = new THREE.MeshPhysicalMaterial({ metalness: 1, roughness: 0.4, ...more });
    const scene = sceneOf(floor(4, material), panel([1, 1], [0, 1, -1], [0, 0, 0], glowing(5)));
    return (await light(scene, cameraAt([0, 1, 1], [0, 0, 0], 20))).frames(8);
  }
  const worn = await floorWith({ clearcoat: 1, clearcoatMap: textureOf(1, 1, () => [0, 0, 0]) });
  expect(imageError(worn, await floorWith({}))).toBeLessThan(0.02);
});
