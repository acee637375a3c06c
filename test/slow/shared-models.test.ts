// Real models under real skies. They are not ours to commit, so without ../shared this is skipped, with a notice.
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { loadView } from '../../src/node/index.js';
import { openStudio } from '../support/studio.js';

const shared = fileURLToPath(new URL('../../../shared', import.meta.url));
const filesIn = (folder, pattern) =>
  existsSync(path.join(shared, folder))
    ? readdirSync(path.join(shared, folder), { recursive: true })
        .filter((name) => pattern.test(name))
        .map((name) => path.join(folder, name))
    : [];
const models = [...filesIn('models', /\.(glb|gltf)$/), ...filesIn('scenes', /\.glb$/)];
const skies = filesIn('environments', /\.(hdr|exr)$/);
/** Rays filter a texture more widely than the raster does, so fine patterns agree only in a picture that resolves them. */
const CHECK_SIZES = [128, 320, 1024];
const LIMIT = 0.03;
const skyOf = {};
const { light, renderer } = await openStudio(48);

/** Of the pixels that the raster covers: the share where depths disagree, and the mean albedo difference of the rest. */
function compare({ depth, tracedDepth, albedo, tracedAlbedo }) {
  let [covered, apart, difference] = [0, 0, 0];
  const bias = [0, 0, 0];
  for (let at = 0; at < depth.length; at += 3) {
    if (depth[at] === 0) continue;
    covered++;
    if (Math.abs(tracedDepth[at] - depth[at]) > 0.02 * depth[at]) apart++;
    else {
      for (const i of [at, at + 1, at + 2]) {
        difference += Math.abs(tracedAlbedo[i] - albedo[i]) / 3;
        bias[i % 3] += tracedAlbedo[i] - albedo[i];
      }
    }
  }
  return {
    apart: apart / Math.max(1, covered),
    albedo: difference / Math.max(1, covered - apart),
    bias: Math.max(...bias.map(Math.abs)) / Math.max(1, covered - apart),
  };
}

test('the shared models are there', ({ skip }) => {
  if (!existsSync(shared)) skip(`There is no ${shared}`);
  expect(Math.min(models.length, skies.length)).toBeGreaterThan(0);
});

test.each(models)('%s is traced as it is drawn, and lit under each sky', async (model) => {
  const load = (sky) => loadView(path.join(shared, model), renderer, { env: path.join(shared, sky), onWarning() {} });
  const { scene, camera } = await load(skies[0]);
  const shot = await light(scene, camera, { probeDensity: 1, probeBudget: 16 });
  shot.gi.addEventListener('error', ({ error }) => expect.soft(error).toBeUndefined());
  for (const sky of skies) {
    scene.environment = scene.background = skyOf[sky] ??= (await load(sky)).scene.environment;
    const { data } = await shot.frames(2);
    expect(data.every((value) => value >= 0 && value < Infinity) && data.some((value) => value > 0), sky).toBe(true);
  }
  // Rays see the mean of a triangle's vertex colours, and a whole scene's textures are finer than any of these sizes.
  // There only the mean of the picture can agree.
  let isPainted = false;
  scene.traverse(({ material }) => (isPainted ||= Boolean(material?.vertexColors && !material.map)));
  const view = async (name) => (await shot.view(name)).data;
  let found;
  for (const size of CHECK_SIZES) {
    renderer.setSize(size, size);
    const { apart, albedo, bias } = compare({
      depth: await view('depth'),
      tracedDepth: await view('traced-depth'),
      albedo: await view('albedo'),
      tracedAlbedo: await view('traced-albedo'),
    });
    found = { apart, colour: isPainted || model.startsWith('scenes') ? bias : albedo };
    if (Math.max(found.apart, found.colour) < LIMIT) break;
  }
  expect.soft(found.apart).toBeLessThan(LIMIT);
  expect.soft(found.colour).toBeLessThan(LIMIT);
});
