// Where the probes stand, and how they are kept up.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { Terrain } from '../../../src/index.js';
import { engines } from '../../../src/three/bridge.js';
import { average, brightness, expectNear } from '../../support/measures.js';
import { box, cameraAt, floor, glowing, matte, placed, room, roomCamera, sceneOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light, start } = await openStudio(24);
const sky = () => new THREE.AmbientLight(0xffffff, Math.PI);
const terrainOf = (height, material = matte()) =>
  new Terrain({ size: 256, segments: 512, height, heightRange: [-1, 1] }, material);

function volume(rtgi, position, halfSize) {
  const object = placed(new THREE.Object3D(), position);
  object.scale.setScalar(halfSize);
  return Object.assign(object, { userData: { rtgi } });
}

/** Those that hold light. `color` is the mean over their six sides. */
async function probesOf({ gi }) {
  const { probes, origin: gpuOrigin } = await engines.get(gi).readProbes();
  const origin = new THREE.Vector3(...gpuOrigin);
  return probes.map((probe) => {
    const position = new THREE.Vector3().fromArray(probe).add(origin);
    const cells = new THREE.Vector3().fromArray(probe).divideScalar(probe[3]);
    return {
      position,
      spacing: probe[3],
      // The grid starts at the first origin.
      offset: cells.clone().sub(cells.round()),
      color: [0, 1, 2].map((c) => average([1, 2, 3, 4, 5, 6].map((side) => probe[4 * side + c]))),
    };
  });
}

async function probeRaysOver(shot, frames, beforeFrame = () => {}) {
  const rays = [];
  for (let i = 0; i < frames; i++) {
    beforeFrame();
    await shot.frames(1);
    rays.push((await shot.gi.stats()).raysByKind.probe);
  }
  return rays;
}

test('probes go along with the camera, and only those that come into reach are traced', async () => {
  const corridor = room({}, glowing(1, 0.5));
  corridor.scale.z = 200;
  const camera = cameraAt([0, 1, 0], [1, 1, -1], 80);
  const shot = await light(sceneOf(corridor), camera);
  const known = new Set();
  /** The rays of these frames, for each probe that is new in them. */
  async function raysForEachNewProbe(frames, beforeFrame?) {
    const before = known.size;
    let rays = 0;
    for (let i = 0; i < frames; i++) {
      rays += (await probeRaysOver(shot, 1, beforeFrame))[0];
      for (const { position, spacing, offset } of await probesOf(shot))
        known.add([spacing, ...position.divideScalar(spacing).sub(offset).round()].join());
    }
    return rays / (known.size - before);
  }
  const atFirst = await raysForEachNewProbe(30);
  const nearest = async () => {
    const probes = await probesOf(shot);
    const finest = Math.min(...probes.map(({ spacing }) => spacing));
    const near = probes.filter(({ spacing }) => spacing === finest);
    return { spacing: finest, z: average(near.map(({ position }) => position.z)) };
  };
  const before = await nearest();
  const step = () => void (camera.position.z -= before.spacing / 2);
  const onTheWay = await raysForEachNewProbe(40, step);
  expectNear(before.z - (await nearest()).z, 20 * before.spacing, 0.2, 'their way');
  expectNear(brightness(await shot.frames(1)), 2, 0.05);
  expectNear(onTheWay, atFirst, 0.3, 'the rays for each new probe');
});

test('the budget caps their rays, a still scene needs none, and a moved box does again', async () => {
  const crate = box([0.3, 0.3, 0.3], [0, 0.5, 0]);
  const shot = await light(sceneOf(room({}, glowing(1, 0.5)), crate), roomCamera(), { probeBudget: 16 });
  expect(Math.max(...(await probeRaysOver(shot, 10)))).toBe(16 * 64);
  shot.gi.set({ probeBudget: 48 });
  const rays = await probeRaysOver(shot, 50);
  expect(rays.slice(-10).filter((count) => count === 0).length).toBeGreaterThan(5);
  crate.position.x = 0.4;
  for (const count of await probeRaysOver(shot, 3)) expect(count).toSatisfy((rays) => rays > 1000 && rays <= 48 * 64);
});

test('a sun that changes colour reaches every probe at once, though the budget relights few', async () => {
  const sun = placed(new THREE.DirectionalLight(0xff0000, 3), [0.2, 1, 0.1]);
  const shot = await light(sceneOf(room({ ceiling: null }), sun), roomCamera(), { probeDensity: 8 });
  await shot.frames(20);
  shot.gi.set({ probeBudget: 16 });
  const lit = (await probesOf(shot)).filter(({ color }) => color[0] > 0.1);
  expect(lit.length).toBeGreaterThan(32);
  sun.color.set(0x0000ff);
  /** For each probe that was lit: its red and its blue, as shares of the red that it had. */
  async function sharesAfter(frames) {
    await shot.frames(frames);
    const now = await probesOf(shot);
    return lit.map(({ position, spacing, color }) => {
      const same = now.find((probe) => probe.spacing === spacing && probe.position.equals(position));
      return { red: same.color[0] / color[0], blue: same.color[2] / color[0] };
    });
  }
  // The walls are grey, so no light is lost or gained. The first bounce is blue at once, and with an albedo of 0.5 it
  // is at least half of all the light. Each further frame turns one more bounce.
  const first = await sharesAfter(1);
  expectNear(
    first.map(({ red, blue }) => red + blue),
    1,
    0.05,
    'red and blue',
  );
  expect(Math.min(...first.map(({ blue }) => blue))).toBeGreaterThan(0.2);
  expect(average(first.map(({ blue }) => blue))).toBeGreaterThan(0.5);
  const later = await sharesAfter(5);
  expectNear(
    later.map(({ blue }) => blue),
    1,
    0.08,
    'blue, after six bounces',
  );
  expect(Math.max(...later.map(({ red }) => red))).toBeLessThan(0.05);
});

test('probes step out of a wall', async () => {
  const block = box([1.5, 1.5, 0.25], [0, 0.8, -0.2]).rotateY(0.4);
  const shot = await light(sceneOf(floor(6), block, room({ floor: null, ceiling: null }), sky()), roomCamera());
  await shot.frames(20);
  const probes = await probesOf(shot);
  const inside = new THREE.Box3().setFromBufferAttribute(block.geometry.attributes.position);
  const isInside = (point) => inside.containsPoint(block.worldToLocal(point.clone()));
  expect(probes.filter(({ position }) => isInside(position))).toEqual([]);
  const fromInside = probes.filter(({ position, offset, spacing }) =>
    isInside(position.clone().addScaledVector(offset, -spacing)),
  );
  expect(fromInside.length).toBeGreaterThan(0);
});

test.each([1, -1])('probes under a terrain of scale %d are lifted through it, or turned off', async (mirror) => {
  const height = (x, z) => 0.5 * Math.sin(x) * Math.cos(z);
  const terrain = terrainOf((x, z) => height(mirror * x, z));
  terrain.scale.x = mirror;
  const posts = [-1.5, 0, 1.5].map((x) => box([0.3, 3, 0.3], [x, 1, -0.5]));
  const shot = await light(sceneOf(terrain, ...posts, sky()), cameraAt([0, 2, 2]));
  await shot.frames(16);
  const probes = (await probesOf(shot)).filter(({ position: { x, z } }) => Math.max(Math.abs(x), Math.abs(z)) < 12);
  const clearance = ({ x, y, z }) => y - terrain.heightAt(mirror * x, z);
  expect(probes.filter(({ position }) => clearance(position) < 0)).toEqual([]);
  const lifted = probes.filter(
    ({ position, offset, spacing }) => clearance(position.clone().addScaledVector(offset, -spacing)) < 0,
  );
  expect(lifted.length).toBeGreaterThan(2);
});

test('an underground volume keeps the probes of a cellar whose roof is the terrain', async () => {
  const material = Object.assign(glowing(1, 0.75), { side: THREE.DoubleSide });
  const cellar = room({ ceiling: null }, material).translateY(-2);
  cellar.scale.set(3, 1, 3);
  const scene = sceneOf(
    cellar,
    terrainOf(() => 0, material),
  );
  const shot = await light(scene, cameraAt([0, -1, 1], [0, -1.5, 0], 80));
  const without = brightness(await shot.frames(6));
  scene.add(volume({ underground: true }, [0, -1, 0], 4));
  const within = brightness(await shot.frames(40));
  expectNear(within, 4, 0.04);
  expect(4 - without).toBeGreaterThan(2 * Math.abs(4 - within));
});

test('volumes past the limit are reported once, a flat one does not count, and the scene is lit', async () => {
  const volumes = Array.from({ length: 18 }, (_, i) => volume({ indoor: true }, [10 + i, 0, 0], i && 0.1));
  const shot = start(sceneOf(floor(), sky(), ...volumes), cameraAt([0, 1, 0.01]), { probeBudget: 16 });
  const errors = [];
  shot.gi.addEventListener('error', ({ kind, error }) => errors.push([kind, error.message]));
  await shot.gi.ready;
  expectNear(brightness(await shot.frames(3)), 0.5, 0.02);
  expect(errors).toEqual([['limit', 'The scene has 17 volumes, and only the first 16 count']]);
});
