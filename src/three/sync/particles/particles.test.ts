import { instancedBufferAttribute, instancedArray, pass, uniform, uv } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test, vi } from 'vitest';
import { brightness, imageError } from '../../../../test/support/measures.js';
import { cameraAt, colorOf, floor, metal, panel, placed, sceneOf, textureOf } from '../../../../test/support/scenes.js';
import { openStudio } from '../../../../test/support/studio.js';
import { Graph } from '../../../gpu/graph.js';
import { Capture } from '../../../node/capture.js';
import { campfire, puffAlpha, relativeError, sortedBlend } from '../../../../test/support/campfire.js';
import { Engine, resolveSettings } from '../../../engine/index.js';
import { deviceOf } from '../../internals/backend.js';
import { SceneSync } from '../scene-sync.js';

const SIDE = 48;
const { renderer, light } = await openStudio(SIDE);
const SHARP = { reflectionBudget: 1, probeDensity: 2 };
const soft = textureOf(64, 64, (u, v) => [1, 1, 1, puffAlpha(u, v)]);
const painted = textureOf(16, 16, (u, v) => [u, v, 1 - u, 0.4 + 0.6 * v]);
const each = (values: number[], size: number) => new THREE.InstancedBufferAttribute(Float32Array.from(values), size);
const pixelsOf = ({ data }) => Array.from({ length: data.length / 3 }, (_, i) => [...data.subarray(3 * i, 3 * i + 3)]);

function campfireSprites(puffs) {
  return [false, true].map((additive) => {
    const own = puffs.filter((puff) => puff.additive === additive);
    const nodeOf = (values, size) => instancedBufferAttribute(each(own.flatMap(values), size));
    const material = new THREE.SpriteNodeMaterial({
      map: soft,
      blending: additive ? THREE.AdditiveBlending : THREE.NormalBlending,
      depthWrite: false,
      vertexColors: true,
      positionNode: nodeOf(({ position }) => [...position], 3),
      scaleNode: nodeOf(({ size }) => size, 1),
      rotationNode: nodeOf(({ rotation }) => rotation, 1),
    });
    const sprite = Object.assign(new THREE.Sprite(material), { count: own.length, frustumCulled: false });
    sprite.geometry = sprite.geometry.clone().setAttribute(
      'color',
      each(
        own.flatMap(({ color, opacity }) => [...color, opacity]),
        4,
      ),
    );
    return sprite;
  });
}

test('2,000 smoke and fire particles show in a puddle as sorted blending has them, and leave no trail', async ({
  annotate,
}) => {
  const puffs = campfire();
  const sprites = campfireSprites(puffs);
  const camera = cameraAt([0, 0.9, 5], [0, -1.15, 0], 21);
  const sky = [0.1, 0.15, 0.25];
  const scene = sceneOf(floor(40, metal()), new THREE.AmbientLight(colorOf(sky), Math.PI), ...sprites);
  const errorOf = (image, shift: number) => {
    const truth = pixelsOf(image).map((_, i) => {
      const [x, y] = [(i % SIDE) + 0.5, Math.floor(i / SIDE) + 0.5].map((place) => (2 * place) / SIDE - 1);
      const direction = new THREE.Vector3(x, -y, 0.5).unproject(camera).sub(camera.position).normalize();
      return sortedBlend(puffs, new THREE.Vector3(-shift, -0.9, 5), direction.setY(-direction.y), sky);
    });
    return relativeError(pixelsOf(image), truth, sky);
  };
  const { gi, frames } = await light(scene, camera, { probeDensity: 2 });
  const still = errorOf(await frames(24), 0);
  for (let step = 1; step <= 12; step++) {
    for (const sprite of sprites) sprite.position.x = 0.02 * step;
    await frames(1);
  }
  const moving = errorOf(await frames(0), 0.24);
  await annotate(`error ${still.toFixed(3)} at rest and ${moving.toFixed(3)} in motion`);
  expect(still).toBeLessThan(0.1);
  expect(moving).toBeLessThan(0.15);
  expect(gi.converged).toBe(false);
});

/** A mirror at z = 0 fills the view of a camera at z = 2. What is to show in it lies about z = 4. */
const mirror = () => panel([20, 20], [0, 0, 0], [0, 0, 1], metal());
const mirrorCamera = () => cameraAt([0, 0, 2], [0, 0, 0], 20);

/** three's own picture from the camera's image in the mirror, with left and right changed over. */
async function drawnFromBehind(object: THREE.Object3D) {
  const capture = new Capture(renderer, pass(sceneOf(object), cameraAt([0, 0, -2], [0, 0, 0], 20)));
  await capture.frame();
  const image = await capture.read();
  capture.dispose();
  const pixels = pixelsOf(image);
  return { ...image, data: pixels.flatMap((_, i) => pixels[i + SIDE - 1 - 2 * (i % SIDE)]) };
}

function billboards() {
  const material = new THREE.MeshBasicMaterial({
    map: painted,
    transparent: true,
    opacity: 0.8,
    side: THREE.DoubleSide,
  });
  const mesh = new THREE.InstancedMesh(new THREE.PlaneGeometry(0.8, 0.5).translate(0.1, 0, 0), material, 3);
  for (const i of [0, 1, 2]) {
    mesh.setMatrixAt(
      i,
      new THREE.Matrix4().makeRotationFromEuler(new THREE.Euler(0.3, 0.5, i)).setPosition(i - 0.6, 0.4 - 0.8 * i, 0),
    );
    mesh.setColorAt(i, colorOf([1, 1 - i / 2, 1]));
  }
  return Object.assign(mesh, { count: 2 });
}

const KINDS = {
  'a sprite, turned about its own centre': () => {
    const sprite = new THREE.Sprite(
      new THREE.SpriteMaterial({ map: painted, color: colorOf([1, 0.6, 0.8]), opacity: 0.7, rotation: 0.5 }),
    );
    sprite.center.set(0.3, 0.6);
    sprite.scale.set(1.2, 0.7, 1);
    return sprite;
  },
  'sized points': () => {
    const material = new THREE.PointsNodeMaterial({
      map: painted,
      blending: THREE.AdditiveBlending,
      depthWrite: false,
      positionNode: instancedBufferAttribute(each([-0.3, 0.3, 0, 0.2, -0.2, 0], 3)),
      sizeNode: instancedBufferAttribute(each([4, 6], 1)),
      rotationNode: uniform(0.4),
      opacityNode: uniform(0.6),
    });
    return Object.assign(new THREE.Sprite(material), { count: 2 });
  },
  'instanced billboards': billboards,
};

test('each kind of particle shows in a mirror as three draws it', async () => {
  const scene = sceneOf(mirror());
  const { frames, gi } = await light(scene, mirrorCamera(), SHARP);
  for (const [name, make] of Object.entries(KINDS)) {
    const object = placed(make(), [0, 0, 4]);
    const truth = await drawnFromBehind(object);
    scene.add(object);
    gi.reset();
    expect.soft(imageError(await frames(3), truth), name).toBeLessThan(0.06);
    scene.remove(object);
  }

  // WebGPU draws a point one pixel wide whatever its size, and the mirror shows these from three times as far.
  const places = Array.from({ length: 900 }, (_, i) => [((i * 0.7549) % 1) - 0.5, ((i * 0.5698) % 1) - 0.5, 4]);
  const geometry = new THREE.BufferGeometry().setAttribute(
    'position',
    new THREE.Float32BufferAttribute(places.flat(), 3),
  );
  geometry.setAttribute(
    'color',
    new THREE.Float32BufferAttribute(
      places.flatMap(() => [1, 0.5, 0]),
      3,
    ),
  );
  scene.add(
    new THREE.Points(
      geometry,
      new THREE.PointsMaterial({ size: 30, vertexColors: true, blending: THREE.AdditiveBlending }),
    ),
  );
  gi.reset();
  expect((brightness(await frames(3)) * SIDE * SIDE) / ((0.5 * 900) / 9)).toBeCloseTo(1, 0.6);
});

test('no pass runs for particles that are hidden, never traced, overlaid, or known only to their shaders', async () => {
  const sprite = (parameters = {}) => placed(new THREE.Sprite(new THREE.SpriteNodeMaterial(parameters)), [0, 0, 4]);
  const never = Object.assign(placed(billboards(), [0, 0, 4]), { userData: { rtgi: { trace: 'never' } } });
  const scene = sceneOf(
    mirror(),
    never,
    Object.assign(sprite(), { visible: false }),
    sprite({ depthTest: false }),
    sprite({ positionNode: instancedArray(1, 'vec3').toAttribute() }),
    sprite({ opacityNode: uv().x }),
  );
  const passes = vi.spyOn(Graph.prototype, 'pass');
  const ranPass = () => passes.mock.calls.some(([name]) => name.includes('particles'));
  const { frames } = await light(scene, mirrorCamera(), SHARP);
  expect(brightness(await frames(1))).toBe(0);
  expect(ranPass()).toBe(false);
  never.userData = {};
  expect(brightness(await frames(2))).toBeGreaterThan(0);
  expect(ranPass()).toBe(true);
  passes.mockRestore();
});

test('instanced billboards are not among the triangles, which alone cast shadows, unless they are always traced', () => {
  const [auto, always, lit, solid] = [billboards(), billboards(), billboards(), billboards()];
  always.userData.rtgi = { trace: 'always' };
  lit.material = new THREE.MeshStandardMaterial({ transparent: true });
  solid.geometry = new THREE.BoxGeometry();
  const engine = new Engine(deviceOf(renderer));
  const sync = new SceneSync(renderer, engine);
  sync.update(sceneOf(auto, always, lit, solid), mirrorCamera(), resolveSettings({}));
  expect(sync.contents.particles.map(({ id }) => id)).toEqual([auto.id]);
  expect([auto, always, lit, solid].map((mesh) => sync.proxies.get(mesh).tracing)).toEqual([
    'none',
    'traced',
    'traced',
    'traced',
  ]);
  for (const owned of [sync, engine]) owned.dispose();
});
