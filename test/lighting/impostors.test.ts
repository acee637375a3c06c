import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { Sectors, Terrain } from '../../src/index.js';
import { colorSeen, expectNear, meanColor } from '../support/measures.js';
import { cameraAt, floor, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(48);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const asImpostor = (object) => Object.assign(object, { userData: { rtgi: { impostor: true } } });
const down = (x, z) => ({ origin: new THREE.Vector3(x, 10, z), direction: new THREE.Vector3(0, -1, 0) });

/** Rays from all round a ball of radius 3, toward points within `spread` of its middle. */
function inward(count, spread) {
  let seed = 1;
  const random = () => THREE.MathUtils.seededRandom(seed++ * 7919);
  const onBall = (radius) =>
    new THREE.Vector3().setFromSphericalCoords(radius, Math.acos(2 * random() - 1), 2 * Math.PI * random());
  return Array.from({ length: count }, () => {
    const origin = onBall(3);
    return { origin, direction: onBall(spread * random()).sub(origin) };
  });
}

test("an impostor of a closed mesh stops every ray within a voxel's diagonal of it, and has its colour", async () => {
  const ball = asImpostor(new THREE.Mesh(new THREE.SphereGeometry(1, 48, 24), matte([0.8, 0.4, 0.1])));
  const camera = cameraAt([0, 0, 4]);
  const shot = await light(sceneOf(ball), camera, FEW_PROBES);
  const errors = (await shot.gi.castRays(inward(2000, 0.9))).map(({ hit }) => Math.abs(hit.point.length() - 1));
  expect(Math.max(...errors)).toBeLessThan((Math.sqrt(3) * 2) / 32);
  expect(Math.max(...errors), 'it is no triangles').toBeGreaterThan(0.01);
  expectNear(colorSeen(await shot.view('traced-albedo'), camera, [0, 0, 1]), [0.8, 0.4, 0.1], 0.02);
});

test('an impostor of small leaves blocks within 15% of the rays that they do', async () => {
  const corners = inward(3000, 0).flatMap(({ origin }, i, all) => {
    const centre = origin.clone().multiplyScalar(Math.cbrt((i % 97) / 97) / 3);
    return [1, 2, 3].map((k) => centre.clone().addScaledVector(all[(i + k) % all.length].origin, 0.015));
  });
  const leaves = new THREE.BufferGeometry().setFromPoints(corners);
  const blocked = async (dress) => {
    const { gi } = await light(sceneOf(dress(new THREE.Mesh(leaves, matte()))), cameraAt([0, 0, 4]), FEW_PROBES);
    return (await gi.castRays(inward(4000, 1))).filter(({ hit }) => hit).length;
  };
  expectNear(await blocked(asImpostor), await blocked((mesh) => mesh), 0.15);
});

test('sectors come and go with the camera, and are impostors past their radius', async () => {
  const mesh = new THREE.Mesh(new THREE.SphereGeometry(1, 96, 48), matte());
  const matrices = Float32Array.from(new THREE.Matrix4().makeTranslation(5, 0, 5).elements);
  const sectors = new Sectors({
    size: 10,
    radius: 45,
    impostorRadius: 10,
    load: (_, z) => (z === 0 ? [{ mesh, matrices }] : []),
  });
  const camera = cameraAt([5, 3, 5], [6, 3, 5]);
  await sectors.fill(camera);
  const shot = await light(sceneOf(sectors), camera, FEW_PROBES);
  const kindsAt = async (...xs) =>
    (await shot.gi.castRays(xs.map((x) => down(x + 0.6, 5)))).map(({ hit }) =>
      hit ? (Math.abs(hit.point.y - 0.8) < 0.003 ? 'triangles' : 'impostor') : 'nothing',
    );
  expect(await kindsAt(5, -35, 35, 75)).toEqual(['triangles', 'impostor', 'impostor', 'nothing']);
  camera.position.x = 35;
  await sectors.fill(camera);
  await shot.frames(1);
  expect(await kindsAt(5, -35, 35, 75)).toEqual(['impostor', 'nothing', 'triangles', 'impostor']);
});

test.each([
  [
    'a hill',
    () => new Terrain({ size: 1000, height: (x, z) => 400 - Math.hypot(x, z), heightRange: [-400, 400] }, matte()),
  ],
  ['an impostor', () => asImpostor(new THREE.Mesh(new THREE.ConeGeometry(300, 800), matte()))],
])('%s 2 km away shades the ground within a shadow map and past it', async (_, make) => {
  const sun = placed(new THREE.DirectionalLight(0xffffff, 30), [20, 2, 0]);
  sun.castShadow = true;
  const [ground, far] = [Object.assign(floor(60), { receiveShadow: true }), placed(make(), [2000, 0, 0])];
  const shot = await light(sceneOf(ground, far, sun), cameraAt([0, 25, 1]), FEW_PROBES);
  expect(Math.max(...(await shot.frames(4)).data)).toBeLessThan(0.02);
  far.position.z = 900;
  const sunlit = (0.5 * 30 * sun.position.clone().normalize().y) / Math.PI;
  expectNear(meanColor(await shot.frames(1)), sunlit, 0.05, 'in the frame that moves it away');
});

test('a sector joins over eight frames, and rays meet each mesh in the frame that draws it', async () => {
  const mesh = new THREE.Mesh(new THREE.BoxGeometry(0.5, 0.5, 0.5), matte());
  const xs = [1, 2, 3, 4, 5, 6, 7, 8];
  const scatters = xs.map((x) => ({
    mesh,
    matrices: Float32Array.from(new THREE.Matrix4().setPosition(x, 0, 5).elements),
  }));
  const sectors = new Sectors({ size: 10, radius: 1, load: () => scatters });
  const camera = cameraAt([5, 3, 5], [6, 3, 5]);
  await sectors.fill(camera);
  const shot = await light(sceneOf(sectors), camera, FEW_PROBES);
  camera.position.x = 15;
  await shot.frames(1);
  for (const count of xs) {
    await shot.frames(1);
    const answers = await shot.gi.castRays(xs.map((x) => down(10 + x, 5)));
    expect(answers.map(({ hit }) => hit !== null)).toEqual(xs.map((x) => x <= count));
  }
});
