import { positionLocal, sin, time, vec3 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { cameraAt, matte, placed, sceneOf, textureOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(24);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const ground = (material) => new THREE.Mesh(new THREE.PlaneGeometry(4, 4, 32, 32).rotateX(-Math.PI / 2), material);
const moved = (positionNode) => Object.assign(new THREE.MeshStandardNodeMaterial(), { positionNode });
const heightAt = async ({ gi }, x) =>
  (await gi.castRays([{ origin: { x, y: 9, z: 0.01 }, direction: { x: 0, y: -1, z: 0 } }]))[0].hit.point.y;
const underSun = (mesh) =>
  light(
    sceneOf(mesh, placed(new THREE.DirectionalLight(), [0, 1, 0])),
    cameraAt([0, 3, 0.01], [0, 0, 0], 20),
    FEW_PROBES,
  );

test.each([
  ['a positionNode', () => moved(positionLocal.add(vec3(0, positionLocal.x.mul(0.25).add(0.5), 0)))],
  ['a displacement map', () => matte(0.5, { displacementMap: textureOf(256, 1, (u) => [u, u, u]) })],
])('rays meet a mesh where %s puts it', async (_, material) => {
  const shot = await underSun(ground(material()));
  await shot.frames(1);
  expect([await heightAt(shot, -1), await heightAt(shot, 1)]).toEqual([
    expect.closeTo(0.25, 2),
    expect.closeTo(0.75, 2),
  ]);
});

test.each([
  ['wind', () => ground(moved(positionLocal.add(vec3(0, sin(time.mul(9).add(positionLocal.x.mul(3))).mul(0.05), 0))))],
  [
    'a displacement map',
    () =>
      ground(
        matte(0.5, { displacementScale: -0.2, displacementMap: textureOf(64, 1, (u) => [Math.sin(9 * u) ** 2, 0, 0]) }),
      ),
  ],
  [
    'a coarser copy',
    () => {
      const bowl = ground(matte());
      const { position } = bowl.geometry.attributes;
      for (let i = 0; i < position.count; i++) position.setY(i, 0.2 * position.getX(i) ** 2);
      return Object.assign(bowl, { userData: { rtgi: { simplify: 0.2 } } });
    },
  ],
])('%s causes no self-shadowing', async (_, mesh) => {
  const shot = await underSun(mesh());
  // How far a mesh sways is known once it has swung to and fro.
  await shot.frames(45);
  for (let round = 0; round < 8; round++) {
    const { data } = await shot.view('key-shadows', 6);
    expect(Math.min(...data.filter((_value, i) => i % 3 === 0))).toBeGreaterThan(0.95);
  }
});
