// `converged` is never true while an edit has yet to show, and does come true when nothing changes.
import { ClusteredLighting } from 'three/addons/lighting/ClusteredLighting.js';
import { SkyMesh } from 'three/addons/objects/SkyMesh.js';
import { Fn, uniform } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { engines } from '../../src/three/bridge.js';
import { box, cameraAt, floor, matte, panel, placed, sceneOf, textureOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light, renderer } = await openStudio(8);
const OPTIONS = { probeDensity: 1, probeBudget: 16, antialias: true };

/** Draws a few frames. If they count as still, it then skips the rest of the frames that settling takes. */
async function settle(shot) {
  await shot.frames(4);
  const { stillness } = engines.get(shot.gi).frames;
  if (stillness.pictureFrames > 1) stillness.pictureFrames = 1000;
  await shot.frames(1);
  return shot.gi.converged;
}

test('every kind of edit ends it, before the next frame and in it', async () => {
  const sheen = uniform(0.5);
  const mesh = box([1, 1, 1], [0, 0, 0], matte(0.5, { normalMap: textureOf(2, 2, () => [0.5, 0.5, 1]) }));
  const shiny = box([1, 1, 1], [1, 0, 0], new THREE.MeshPhysicalNodeMaterial({ clearcoatNode: Fn(() => sheen)() }));
  const untraced = Object.assign(box([1, 1, 1], [-1, 0, 0]), { userData: { rtgi: { trace: 'never' } } });
  const helper = Object.assign(new THREE.BoxHelper(mesh), { visible: false });
  const line = new THREE.Line(
    new THREE.BufferGeometry().setFromPoints([new THREE.Vector3(), new THREE.Vector3(1, 1, 1)]),
  );
  const sun = new THREE.DirectionalLight();
  const scene = Object.assign(sceneOf(mesh, shiny, untraced, helper, line, sun), { background: new THREE.Color(0) });
  const camera = cameraAt([0, 1, 4]);
  const shot = await light(scene, camera, OPTIONS);
  const edits = {
    'a traced mesh moves': () => (mesh.position.y += 0.1),
    'a light dims': () => (sun.intensity *= 0.9),
    'the camera moves': () => (camera.position.x += 0.01),
    'the lens shifts': () => camera.setViewOffset(8, 8, (camera.view?.offsetX ?? 0) + 2, 0, 8, 8),
    'the picture is resized': () => renderer.setSize(17 - renderer.domElement.width, 8),
    'the background changes': () => scene.background.addScalar(0.3),
    'a helper is shown or hidden': () => (helper.visible = !helper.visible),
    'a line takes another colour': () => line.material.color.multiplyScalar(0.5),
    'a line is redrawn': () => line.geometry.translate(0.1, 0, 0),
    'a mesh that is not traced moves': () => (untraced.position.y += 0.1),
    'a normal map is scaled': () => mesh.material.normalScale.multiplyScalar(0.5),
    'a normal map slides': () => (mesh.material.normalMap.offset.x += 0.1),
    'a uniform inside a function changes': () => (sheen.value *= 0.5),
    'a shadow gets another bias': () => (sun.shadow.bias += 0.01),
  };
  for (const [name, edit] of Object.entries(edits)) {
    for (const frames of [0, 1]) {
      expect.soft(await settle(shot), `before: ${name}`).toBe(true);
      edit();
      if (frames > 0) await shot.frames(frames);
      expect.soft(shot.gi.converged, `${name}, after ${frames} frames`).toBe(false);
    }
  }
});

test('an attribute that is updated in every frame ends it only with other values', async () => {
  const line = new THREE.Line(
    new THREE.BufferGeometry().setFromPoints([new THREE.Vector3(), new THREE.Vector3(1, 1, 1)]),
  );
  const copies = new THREE.InstancedMesh(new THREE.BoxGeometry(), matte(), 2);
  const { position } = line.geometry.attributes;
  const shot = await light(sceneOf(line, copies, new THREE.DirectionalLight()), cameraAt([0, 1, 4]), OPTIONS);
  async function frames(count) {
    for (let i = 0; i < count; i++) {
      position.needsUpdate = copies.instanceMatrix.needsUpdate = true;
      await shot.frames(1);
    }
  }
  await frames(3);
  expect(await settle({ gi: shot.gi, frames })).toBe(true);
  position.setX(0, 0.5);
  await frames(1);
  expect(shot.gi.converged).toBe(false);
});

test('a scene at rest converges, whatever three itself updates in every frame', async () => {
  const { lighting } = renderer;
  Object.assign(renderer, { lighting: new ClusteredLighting() }).shadowMap.enabled = true;
  onTestFinished(() => void (Object.assign(renderer, { lighting }).shadowMap.enabled = false));
  const sun = Object.assign(placed(new THREE.DirectionalLight(), [1, 2, 1]), { castShadow: true });
  const sky = new SkyMesh();
  sky.scale.setScalar(50);
  const scene = sceneOf(
    Object.assign(floor(), { receiveShadow: true }),
    Object.assign(box([1, 1, 1], [0, 0.5, 0]), { castShadow: true }),
    panel([1, 1], [0, 1, 1], [0, 1, 2], matte(1, { transmission: 1, side: THREE.DoubleSide })),
    panel(
      [1, 1],
      [1, 1, 1],
      [1, 1, 2],
      matte(1, { transparent: true, opacity: 0.5, depthWrite: false, side: THREE.DoubleSide }),
    ),
    placed(new THREE.PointLight(0xffffff, 1, 3), [0, 2, 0]),
    new THREE.Sprite(),
    new THREE.DirectionalLightHelper(sun),
    sun,
    sky,
  );
  scene.fog = new THREE.Fog(0x808080, 1, 90);
  const shot = await light(scene, cameraAt([0, 1, 4]), OPTIONS);
  await shot.frames(2);
  expect(await settle(shot)).toBe(true);
  // The sky is drawn again in one of these frames.
  await shot.frames(34);
  expect(shot.gi.converged).toBe(true);
});
