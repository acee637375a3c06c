import * as THREE from 'three/webgpu';
import { expect, test, vi } from 'vitest';
import { seededRandom } from '../../support/bvh/geometry.js';
import { Accelerator } from '../../../src/bvh/accelerator.js';
import { crown, LEAF, leafMaterial } from '../../support/foliage.js';
import { brightness, expectNear, meanColor } from '../../support/measures.js';
import { cameraAt, floor, matte, panel, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { expectAgreement, shareDiffering } from '../../support/traced-views.js';

const { light } = await openStudio(32);
const sun = () => placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0.1, 1, 0.05]);
const underCrown = () => cameraAt([0, 1.2, 0.01], [0, 0, 0], 70);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };

test('each alpha method lets through as much sun and sky as the path tracer', async () => {
  const [daylight, sky] = [sun(), new THREE.AmbientLight(0xffffff, 0)];
  const ground = floor(3, matte(0.5));
  const shot = await light(
    sceneOf(ground, crown().translateY(-0.4), daylight, sky),
    cameraAt([0, 1, 0.01], [0, 0, 0], 80),
  );
  for (const source of [daylight, sky]) {
    daylight.intensity = sky.intensity = 0;
    source.intensity = Math.PI;
    const truth = brightness(await shot.reference(24));
    expect(truth, 'the crown gives shade').toBeLessThan(source === sky ? 0.42 : 0.25);
    for (const alphaMethod of ['exact', 'shrunk', 'dithered', 'auto'] as const) {
      shot.gi.set({ alphaMethod });
      shot.gi.reset();
      expectNear(brightness(await shot.frames(8)), truth, 0.1, `${source.type} by ${alphaMethod}`);
    }
  }
});

test('the cheap methods read no texture, and `auto` keeps them from shadows in the picture and from a lone cut-out', async () => {
  const leftHalf = () => matte(0, { alphaTest: 0.5, alphaMap: textureOf(64, 4, (u) => [Number(u < 0.5), 0, 0]) });
  const roof = placed(floor(2, leftHalf()), [0, 0.05, 0]);
  const camera = placed(new THREE.OrthographicCamera(-1, 1, 1, -1, 0.001, 1), [0, 0.04, 0]).rotateX(-Math.PI / 2);
  const shot = await light(sceneOf(floor(), roof, sun(), new THREE.AmbientLight()), camera, FEW_PROBES);
  const halves = async (view) => {
    const image = await shot.view(view);
    return [0.1, 0.6].map((left) => meanColor(image, [left, 0.1, left + 0.3, 0.9])[1]);
  };
  expectNear(await halves('key-shadows'), [0, 1], 0.01);
  // Calm cells get a ray only once in up to eight frames.
  let [covered, open] = [0, 0];
  for (let i = 0; i < 8; i++) {
    const [left, right] = await halves('diffuse-raw');
    covered += left;
    open += right;
  }
  expect(covered).toBeLessThan(0.1 * open);

  // One triangle is a quarter solid, and the other three quarters. Each half that is read lies 13 parts in 16 on one.
  shot.gi.set({ alphaMethod: 'dithered' });
  expectNear(await halves('key-shadows'), [11 / 32, 21 / 32], 0.15, 'dithered');
  shot.gi.set({ alphaMethod: 'shrunk' });
  const shrunk = await shot.view('key-shadows');
  expectNear(meanColor(shrunk)[1], 0.5, 0.1);
  expect(meanColor(shrunk, [0.25, 0.25, 0.4, 0.4])[1] * meanColor(shrunk, [0.6, 0.6, 0.75, 0.75])[1]).toBe(0);
});

test('`auto` shrinks foliage for diffuse rays, which the cap on exact tests then does not stop', async () => {
  const scene = sceneOf(floor(3), crown().translateY(-0.6), new THREE.AmbientLight(0xffffff, Math.PI));
  const shot = await light(scene, cameraAt([0, 0.7, 0.01], [0, 0, 0], 60), FEW_PROBES);
  const lightWith = async (options) => {
    shot.gi.set(options);
    shot.gi.reset();
    return brightness(await shot.frames(6));
  };
  const exact = await lightWith({ alphaMethod: 'exact' });
  expect(await lightWith({ alphaTests: 0 })).toBeLessThan(0.9 * exact);
  expectNear(await lightWith({ alphaMethod: 'auto' }), exact, 0.05);
});

test('one geometry with two cut-outs gives each its own shade', async () => {
  const veil = (alpha) => matte(0.5, { alphaTest: 0.5, opacity: alpha });
  const { geometry } = floor(1);
  const roofs = [0, 1].map((alpha) => placed(new THREE.Mesh(geometry, veil(alpha)), [alpha - 0.5, 1.5, 0]));
  const shot = await light(sceneOf(floor(), ...roofs, sun()), underCrown(), { ...FEW_PROBES, alphaMethod: 'shrunk' });
  const image = await shot.view('key-shadows');
  expect([0.1, 0.55].map((left) => meanColor(image, [left, 0.4, left + 0.15, 0.6])[1])).toEqual([1, 0]);
});

test('a fine cut-out keeps its cover in a small atlas', async () => {
  const alphaMap = textureOf(1024, 8, (u) => [Number((u * 97) % 1 < 0.4), 0, 0]);
  const roof = placed(floor(3, matte(0.5, { alphaTest: 0.9, alphaMap })), [0, 1.5, 0]);
  const shot = await light(sceneOf(floor(), roof, sun()), underCrown(), { ...FEW_PROBES, atlasMegabytes: 1 });
  roof.rotateY(0.4);
  expectNear(meanColor(await shot.view('key-shadows'))[1], 0.62, 0.08);
});

test('anti-aliasing keeps the gaps in still foliage', async () => {
  const random = seededRandom(1);
  const alphaMap = textureOf(128, 128, () => [Number(random() > 0.3), 0, 0]);
  alphaMap.magFilter = alphaMap.minFilter = THREE.NearestFilter;
  const scene = sceneOf(panel([4, 4], [0, 0, 0], [0, 0, 1], matte(0, { alphaTest: 0.5, alphaMap })));
  scene.background = new THREE.Color(2, 2, 2);
  const shot = await light(scene, cameraAt([0, 0, 2]), { ...FEW_PROBES, antialias: true });
  expectNear(brightness(await shot.frames(40)), 2 * 0.3, 0.05);
});

test('the season changes the colour and the shade of a tree, and builds nothing', async () => {
  const tree = crown(leafMaterial({ userData: { rtgi: { seasons: 'deciduous' } } }));
  const [camera, ground] = [underCrown(), floor(4, matte(0.8))];
  const shot = await light(sceneOf(ground, tree, sun()), camera, { ...FEW_PROBES, alphaMethod: 'shrunk' });
  const builds = vi.spyOn(Accelerator.prototype, 'addMesh');
  const sunlit = async (season, alphaMethod) => {
    shot.gi.set({ season, alphaMethod });
    return meanColor(await shot.view('key-shadows'))[1];
  };
  for (const method of ['shrunk', 'exact']) {
    const [summer, late, winter] = [await sunlit(1, method), await sunlit(2.5, method), await sunlit(3, method)];
    expect([summer < 0.5, late > summer + 0.1, winter > late + 0.1, winter < 0.97], method).toEqual(
      Array(4).fill(true),
    );
  }

  ground.visible = false;
  placed(camera, [0, 3.6, 0.01], [0, 0, 0]);
  for (const season of [0, 2, 2.5, 1]) {
    shot.gi.set({ season });
    expect(shareDiffering(await shot.view('traced-depth'), await shot.view('depth'))).toBeLessThan(0.02);
    expectNear(
      meanColor(await shot.view('traced-albedo')),
      meanColor(await shot.view('albedo')),
      0.1,
      `season ${season}`,
    );
  }
  const hue = async (season) => {
    shot.gi.set({ season });
    const [r, g] = meanColor(await shot.frames(2));
    return r / g;
  };
  expect([(await hue(1)) < 0.5, (await hue(2)) > 2]).toEqual([true, true]);
  expect(builds).not.toHaveBeenCalled();
  builds.mockRestore();
});

test("an alpha map's green channel is what stays in winter", async () => {
  const alphaMap = textureOf(32, 32, (u, v) => [Number(v < 0.75), Number(u < 0.25), 0]);
  const seasons = { twigs: 'alphaMap', leaves: [1, 1, 1, 0], tints: [null, null, [2, 0, 0], null] };
  const material = matte(LEAF, { alphaMap, alphaTest: 0.5, userData: { rtgi: { seasons } } });
  const camera = placed(new THREE.OrthographicCamera(-1, 1, 1, -1, 0.1, 3), [0, 0, 1]);
  const shot = await light(sceneOf(panel([2, 2], [0, 0, 0], [0, 0, 1], material)), camera, FEW_PROBES);
  for (const [season, cover, green] of [
    [1, 0.75, 0.75],
    [2, 0.75, 0.1875],
    [3, 0.1875, 0.1875],
  ]) {
    shot.gi.set({ season });
    await expectAgreement(shot, `season ${season}`);
    expectNear(shareDiffering(await shot.view('traced-depth')), cover, 0.02);
    expectNear(meanColor(await shot.view('traced-albedo'))[1], green * LEAF[1], 0.03);
  }
});
