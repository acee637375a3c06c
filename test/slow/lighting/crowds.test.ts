// Meshes that share a material and a geometry are drawn as they were in the last frame, until one of them is edited.
import { fog, uniform, vec3 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Capture } from '../../../src/node/capture.js';
import { brightness, imageError } from '../../support/measures.js';
import { floor, matte, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { fromAbove, roof } from '../../support/sunlit.js';

const { light, plain, renderer } = await openStudio(32);
const DIRECT = { probeDensity: 1, probeBudget: 16, intensity: 0 };

/** Nine tiles of one geometry and one material under a sun. three draws `last` after all the others. */
function tiles() {
  const { geometry, material } = floor(0.1, matte());
  const meshes = Array.from({ length: 9 }, (_, i) =>
    placed(new THREE.Mesh(geometry, material), [0.15 * ((i % 3) - 1), 0, 0.15 * (Math.floor(i / 3) - 1)]),
  );
  for (const mesh of meshes) mesh.quaternion.copy(floor().quaternion);
  const [sun, last] = [placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 1, 0]), meshes[8]];
  last.renderOrder = 1;
  return { scene: sceneOf(...meshes, sun), camera: fromAbove(), geometry, material, meshes, last, sun };
}

test('three checks one mesh of a crowd, and the others are drawn all the same', async () => {
  const { scene, camera, last } = tiles();
  last.material = matte(0.2);
  const shot = await light(scene, camera, DIRECT);
  await shot.frames(5);
  const renderObject = vi.spyOn(renderer, 'renderObject');
  onTestFinished(() => renderObject.mockRestore());
  const image = await shot.frames(1);
  expect(renderObject.mock.calls.filter(([, drawn]) => drawn === scene)).toHaveLength(2);
  expect(renderer.info.render.drawCalls, 'two passes, and the copy to the output').toBe(2 * 9 + 1);
  expect(imageError(image, await plain(scene, camera), 1)).toBeLessThan(0.01);
});

test('a crowd that loads over many tasks is all there at ready, but for the meshes that left meanwhile', async () => {
  const { geometry, material } = floor(0.5, matte());
  const meshes = Array.from({ length: 1200 }, (_, i) => {
    const mesh = placed(new THREE.Mesh(geometry, material), [i % 40, 0, Math.floor(i / 40)]);
    mesh.quaternion.copy(floor().quaternion);
    return mesh;
  });
  let count = meshes.length;
  const leaving = setInterval(() => count > 600 && meshes[--count].removeFromParent());
  const { gi } = await light(sceneOf(...meshes), fromAbove(), DIRECT).finally(() => clearInterval(leaving));
  gi.enabled = false;
  const down = new THREE.Vector3(0, -1, 0);
  const hits = await gi.castRays(
    meshes.map(({ position }) => ({ origin: position.clone().sub(down), direction: down })),
  );
  expect(count).toBeLessThan(meshes.length);
  expect(hits.map(({ hit }) => hit !== null)).toEqual(meshes.map((_, i) => i < count));
});

// Behind another material with the same shader, the crowd's own is checked with no draw by three.
test.each(['alone', 'behind another material'])(
  'every kind of edit to a crowd shows in the next frame, %s',
  async (place) => {
    const { scene, camera, geometry, material, meshes, last, sun } = tiles();
    if (place !== 'alone') Object.assign(meshes[0], { material: material.clone(), renderOrder: -1 });
    const shot = await light(scene, camera, DIRECT);
    const clipping = Object.assign(new THREE.ClippingGroup(), {
      clippingPlanes: [new THREE.Plane(new THREE.Vector3(-1, 0, 0), 0.14)],
    });
    const edits = {
      'one moves': () => (last.position.z -= 0.04),
      'one is hidden': () => (last.visible = false),
      'it is shown, and its material has changed meanwhile': async () => {
        material.color.setRGB(0.8, 0.2, 0.2);
        await shot.frames(4);
        last.visible = true;
      },
      'the colour changes': () => material.color.setRGB(0.2, 0.8, 0.2),
      'the colour changes while they are static': async () => {
        for (const mesh of meshes) mesh.static = true;
        await shot.frames(4);
        material.color.setRGB(0.5, 0.5, 0.5);
      },
      'the material gets a map': () =>
        Object.assign(material, { map: textureOf(2, 2, () => [1, 0, 1]), needsUpdate: true }),
      'the map is replaced': () => (material.map = textureOf(2, 2, () => [1, 1, 0])),
      'it writes no colour': () => (material.colorWrite = false),
      'it does again': () => (material.colorWrite = true),
      'the vertices move': () => geometry.scale(0.7, 1, 1),
      'the draw range shrinks': () => geometry.setDrawRange(0, 3),
      'the geometry is disposed, and whole': () => (geometry.setDrawRange(0, Infinity), geometry.dispose()),
      'one gets another geometry': () => (last.geometry = geometry.clone().scale(1.5, 1.5, 1.5)),
      'one is clipped': () => scene.add(clipping.add(last)),
      'the plane moves': () => (clipping.clippingPlanes[0].constant = 0.19),
      'one gets another material': () => (last.material = matte([0, 0, 1])),
      'the material is disposed, and darker': () => (material.color.setScalar(0.2), material.dispose()),
      'the sun is brighter': () => (sun.intensity *= 2),
      'the camera moves': () => (camera.position.x += 0.03),
      'the picture is resized': () => (renderer.setSize(24, 24), (sun.intensity /= 2)),
    };
    for (const [name, edit] of Object.entries(edits)) {
      const before = await shot.frames(4);
      await edit();
      const [image, truth] = [await shot.frames(1), await plain(scene, camera)];
      expect(truth.data, `${name}: the edit is visible`).not.toEqual(before.data);
      const largestGap = Math.max(...image.data.map((value, i) => Math.abs(value - truth.data[i])));
      expect.soft(largestGap, name).toBeLessThan(0.02);
    }
  },
);

test("one mesh's settings reach the G-buffer in the next frame", async () => {
  const { scene, camera, last } = tiles();
  const shot = await light(scene.add(roof()), camera, DIRECT);
  expect(brightness(await shot.frames(5))).toBeLessThan(0.001);
  last.userData.rtgi = { receiveShadows: false };
  const share = (0.1 / (2 * 0.9 * Math.tan(Math.PI / 12))) ** 2;
  expect(brightness(await shot.frames(1)) / (0.5 * share)).toBeCloseTo(1, 0.4);
});

test('a mesh has motion in the frame in which it moves, and none in the next', async () => {
  const { scene, camera, last } = tiles();
  const shot = await light(scene, camera, DIRECT);
  const capture = new Capture(renderer, shot.gi.gbuffer.velocity.abs());
  onTestFinished(() => capture.dispose());
  const fastest = async () => (await capture.frame(), Math.max(...(await capture.read()).data));
  for (let i = 0; i < 5; i++) await fastest();
  last.position.x -= 0.02;
  expect(await fastest()).toBeCloseTo(0.02 / (0.9 * Math.tan(Math.PI / 12)), 2);
  for (let i = 0; i < 3; i++) expect(await fastest()).toBeCloseTo(0, 5);
});

test("a uniform in the scene's fog reaches every mesh in the next frame", async () => {
  const { scene, camera } = tiles();
  const density = uniform(0);
  scene.fogNode = fog(vec3(0), density);
  const shot = await light(scene, camera, DIRECT);
  const clear = brightness(await shot.frames(5));
  density.value = 0.75;
  expect(brightness(await shot.frames(1)) / clear).toBeCloseTo(0.25, 2);
});
