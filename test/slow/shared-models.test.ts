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
const SIZE = 320;
/** This model stretches a border of one texel over a fifth of its picture. Only the finest mip level has that border. */
const LARGER_SIZES = { 'TextureTransformTest.gltf': 1024 };
/** Rays filter a texture more widely than the raster does, so colours are compared in blocks of this many pixels a side. */
const BLOCK = 4;
const LIMIT = 0.03;
const skyOf = {};
const { light, renderer } = await openStudio(48);

/** `covered` is a share of the picture, and the other counts are shares of that. Colours count where depths agree. */
function compare(size, { depth, tracedDepth, albedo, tracedAlbedo }) {
  let [covered, apart, onlyTraced] = [0, 0, 0];
  const across = size / BLOCK;
  const blocks = new Float64Array(3 * across * across);
  const bias = [0, 0, 0];
  for (let pixel = 0, at = 0; at < depth.length; pixel++, at += 3) {
    if (depth[at] === 0) {
      if (tracedDepth[at] !== 0) onlyTraced++;
      continue;
    }
    covered++;
    if (!(Math.abs(tracedDepth[at] - depth[at]) <= 0.02 * depth[at])) {
      apart++;
      continue;
    }
    const block = Math.floor(pixel / size / BLOCK) * across + Math.floor((pixel % size) / BLOCK);
    for (let c = 0; c < 3; c++) {
      blocks[3 * block + c] += tracedAlbedo[at + c] - albedo[at + c];
      bias[c] += tracedAlbedo[at + c] - albedo[at + c];
    }
  }
  return {
    covered: covered / size ** 2,
    apart: apart / covered,
    onlyTraced: onlyTraced / covered,
    difference: blocks.reduce((sum, value) => sum + Math.abs(value), 0) / 3 / (covered - apart),
    bias: Math.max(...bias.map(Math.abs)) / (covered - apart),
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
  const materials = [];
  scene.traverse(({ material }) => materials.push(...[material ?? []].flat()));
  const size = LARGER_SIZES[path.basename(model)] ?? SIZE;
  renderer.setSize(size, size);
  const view = async (name) => (await shot.view(name)).data;
  const found = compare(size, {
    depth: await view('depth'),
    tracedDepth: await view('traced-depth'),
    albedo: await view('albedo'),
    tracedAlbedo: await view('traced-albedo'),
  });
  expect(found.covered, 'covered').toBeGreaterThan(0.02);
  expect.soft(found.apart, 'at another depth').toBeLessThan(LIMIT);
  // Rays meet the solid texels of a blended surface, which the opaque G-buffer leaves out.
  if (!materials.some(({ transparent }) => transparent))
    expect.soft(found.onlyTraced, 'traced and not drawn').toBeLessThan(LIMIT);
  // Rays see the mean of a triangle's vertex colours, so there only the mean of the picture can agree.
  const isPainted = materials.some(({ vertexColors, map }) => vertexColors && !map);
  expect.soft(isPainted ? found.bias : found.difference, 'colour').toBeLessThan(LIMIT);
});
