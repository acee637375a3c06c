// Marched terrain against the mesh that three draws of it.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { Terrain } from '../../src/index.js';
import { brightness, expectNear, imageError } from '../support/measures.js';
import { cameraAt, matte, placed, sceneOf, textureOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { expectAgreement } from '../support/traced-views.js';

const { light } = await openStudio(48);

const rolling = (x, z) => 1.5 * Math.sin(0.21 * x) * Math.cos(0.17 * z) + 0.3 * Math.sin(0.9 * x + 1.3 * z);
const terrainOf = (height = rolling, material = matte(), more = {}) =>
  new Terrain({ size: 64, segments: 512, detail: 1, height, heightRange: [-2, 2], ...more }, material);
const sunFrom = (position) => placed(new THREE.DirectionalLight(0xffffff, Math.PI), position);

async function largestDepthGap(shot) {
  const { data } = await shot.view('material-mismatch');
  return Math.max(...data.filter((_, i) => i % 3 === 1));
}

test('rays find the drawn surface, normals and map, as patches come and go and as it is moved and edited', async () => {
  let lift = 0;
  const map = textureOf(32, 32, (u, v) => [u, v, 0.5]);
  const terrain = terrainOf((x, z) => (Math.hypot(x - 3, z) < 2 ? NaN : rolling(x, z) * (1 - lift)), matte(1, { map }));
  const camera = cameraAt([0, 4, 8], [2, 0, 0]);
  const shot = await light(sceneOf(terrain), camera);
  await expectAgreement(shot);
  const drawnBefore = terrain.geometry.attributes.position.array.slice();

  placed(camera, [-20, 5, -18], [-10, 0, -10]);
  await expectAgreement(shot, 'from elsewhere');
  expect(terrain.geometry.attributes.position.array).not.toEqual(drawnBefore);

  placed(camera, [-20, 9, -18], [-17, 0, -15]);
  expect(await largestDepthGap(shot)).toBeLessThan(0.001);

  lift = 0.6;
  terrain.refresh();
  terrain.rotation.set(0.05, 1, 0);
  terrain.scale.set(-1.2, 2, 1);
  await expectAgreement(shot, 'edited and turned');
});

test.each([
  ['metres', 1, 0],
  ['millimetres', 1000, 0],
  ['kilometres', 0.001, 0],
  ['metres, 5 km away', 1, 5000],
])('it does not shadow itself, in %s', async (_, unit, away) => {
  const height = (x, z) => unit * 0.25 * rolling(x / unit, z / unit);
  const terrain = terrainOf(height, matte(), { size: 64 * unit, heightRange: [-unit, unit] }).translateX(away);
  const camera = cameraAt([away, 2 * unit, 20 * unit], [away, 0, 14 * unit]);
  Object.assign(camera, { near: 0.05 * unit, far: 100 * unit }).updateProjectionMatrix();
  const sun = sunFrom([1, 0.6, 0.3]);
  const shot = await light(sceneOf(terrain, sun), camera, { intensity: 0 });
  const shadowed = await shot.frames(1);
  sun.userData.rtgi = { castShadows: false };
  expect(brightness(shadowed)).toBeGreaterThan(0.1);
  expect(imageError(shadowed, await shot.frames(1), 1)).toBeLessThan(0.001);
});

test('it shadows and bounces as the same triangles do', async () => {
  const terrain = terrainOf(rolling, matte([0.9, 0.6, 0.3]));
  const [scene, camera] = [sceneOf(terrain, sunFrom([1, 0.2, 0.3])), cameraAt([0, 6, 20], [0, 0, 10])];
  const marched = await (await light(scene, camera)).reference(16);
  scene.remove(terrain).add(new THREE.Mesh(terrain.geometry, terrain.material));
  const triangles = await (await light(scene, camera)).reference(16);
  expectNear(brightness(marched), brightness(triangles), 0.005);
  expect(imageError(marched, triangles)).toBeLessThan(0.01);
});

test('its mesh has no cracks, and heightAt lies on it', () => {
  const terrain = terrainOf();
  terrain.update(cameraAt([5, 1, -7]));
  const { index, attributes, drawRange } = terrain.geometry;
  const pointOf = (i) => new THREE.Vector3().fromBufferAttribute(attributes.position, index.getX(i));
  const open = new Map();
  for (let first = 0; first < drawRange.count; first += 3) {
    const corners = [0, 1, 2].map((i) =>
      pointOf(first + i)
        .toArray()
        .join(),
    );
    if (new Set(corners).size < 3) continue;
    corners.forEach((from, i) => {
      const to = corners[(i + 1) % 3];
      if (!open.delete(`${to} ${from}`)) open.set(`${from} ${to}`, pointOf(first + i));
    });
  }
  expect([...open.values()].filter(({ x, z }) => Math.max(Math.abs(x), Math.abs(z)) < 32)).toEqual([]);
  expect(drawRange.count / 3).toBeLessThan((2 * 512 ** 2) / 3);

  const [hit] = new THREE.Raycaster(new THREE.Vector3(5.03, 9, -7.08), new THREE.Vector3(0, -1, 0)).intersectObject(
    terrain,
  );
  expect(terrain.heightAt(5.03, -7.08)).toBeCloseTo(hit.point.y, 5);
  expect(terrain.heightAt(33, 0)).toBeNaN();
});

test.each([
  [{ size: 0 }, 'size must be a number over 0, not 0'],
  [{ segments: 100 }, 'segments must be a power of two from 32 to 16384, not 100'],
  [{ heightRange: [2, 1] }, 'heightRange must be the least height, then the greatest'],
  [{ height: [1, 2] }, 'height must be a function'],
  [{ detail: 0.5 }, 'detail must be a number from 1 to 8'],
])('%j is refused by name', (wrong, message) => {
  expect(() => terrainOf(rolling, matte(), wrong)).toThrow(message);
});
