// The parts of the filters that show only at edges, in new pixels and at outliers.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { average, brightness, expectNear } from '../support/measures.js';
import { box, cameraAt, floor, matte, metal, panel, placed, room, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(32);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const sky = () => new THREE.AmbientLight(0xffffff, Math.PI);
const atOnePoint = () => cameraAt([0, 0.5, 0.01], [0, 0, 0], 5);

test.each([
  ['diffuse', matte()],
  ['specular', metal(0.7)],
])('the firefly limit takes lone bright samples out of the %s light', async (view, material) => {
  // No light sample finds a lit speck, so only a rare ray does.
  const speck = panel([0.05, 0.05], [0.2, 1, 0], [0.2, 0, 0], matte(1));
  const beam = placed(new THREE.SpotLight(0xffffff, 300, 0, 0.1), [0.2, 0.8, 0]);
  beam.target = speck;
  async function peakWith(fireflyLimit) {
    const scene = sceneOf(floor(4, material), speck, beam, sky());
    const shot = await light(scene, atOnePoint(), { ...FEW_PROBES, filterLevels: 0, fireflyLimit });
    const settled = await shot.view(view, 12);
    let rise = 0;
    for (let frame = 0; frame < 24; frame++)
      rise = Math.max(rise, ...(await shot.view(view)).data.map((value, i) => value - settled.data[i]));
    return rise;
  }
  const [free, limited] = [await peakWith(1e6), await peakWith(2)];
  expect(free).toBeGreaterThan(2);
  expect(limited).toBeLessThan(0.3 * free);
});

test('a cell with hardly any history borrows from more cells than a level of the filter has', async () => {
  const scene = sceneOf(floor(), sky());
  for (let i = 0; i < 80; i++) scene.add(box([0.03, 0.01, 8], [0.07 * (i - 40), 1, 0], matte(0)));
  async function noiseWith(filterLevels) {
    const shot = await light(scene, atOnePoint(), { ...FEW_PROBES, filterLevels, historyFrames: 1 });
    const { data } = await shot.view('diffuse', 2);
    const mean = average(data);
    // Slats cover 3 parts in 7, and their sides up to 1 more.
    expectNear(mean, 0.53, 0.2, 'the light between the slats');
    return Math.sqrt(average(data.map((value) => (value - mean) ** 2)));
  }
  // Nine equal taps would leave a third.
  expect((await noiseWith(1)) / (await noiseWith(0))).toBeLessThan(0.3);
});

test('light that is traced for one pixel in sixteen keeps to its own side of an edge', async () => {
  const tube = room({ back: null }, matte(0));
  tube.scale.z = 4;
  const near = panel([0.3, 0.3], [0, 1, 1], [0, 1, 2]).rotateZ(0.4);
  const scene = sceneOf(tube, near, panel([20, 20], [0, 1, -30], [0, 1, 0]), sky());
  const shot = await light(scene, cameraAt([0, 1, 3.5], [0, 1, 0], 12), { ...FEW_PROBES, diffuseStride: 4 });
  const { data } = await shot.view('diffuse', 4);
  const depths = (await shot.view('depth')).data;
  const middle = (Math.min(...depths) + Math.max(...depths)) / 2;
  const [inTube, outside] = [data.filter((_, i) => depths[i] < middle), data.filter((_, i) => depths[i] > middle)];
  expect(Math.min(inTube.length, outside.length)).toBeGreaterThan(0.2 * data.length);
  expect(Math.max(...inTube)).toBeLessThan(0.02);
  expectNear([Math.min(...outside), Math.max(...outside)], 1, 0.1, 'under the open sky');
});

test("a mirror's long history gives way at once to what its rays now find", async () => {
  const daylight = sky();
  const shot = await light(sceneOf(floor(4, metal()), daylight), atOnePoint(), FEW_PROBES);
  expectNear(brightness(await shot.frames(40)), 1, 0.02);
  daylight.intensity /= 4;
  expectNear(brightness(await shot.frames(1)), 0.25, 0.1);
});
