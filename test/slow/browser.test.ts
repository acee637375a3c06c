import { NodeIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS } from '@gltf-transform/extensions';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { openChromium } from '../browser/chromium.js';
import { placeOf, room, SIZE } from '../browser/room.js';
import { servePages } from '../browser/serve.js';
import { startCli } from '../support/cli.js';
import { colorAt, linearFromByte, readPfm, readPng } from '../support/images.js';
import { scratchFolder } from '../support/models.js';

/** Each takes seconds on SwiftShader. */
const FRAMES = 10;

const open = await openChromium();
const { folder, at } = scratchFolder();
await new NodeIO().registerExtensions(ALL_EXTENSIONS).write(at('room.glb'), room());
const address = await servePages(folder);

async function renderInChromium() {
  const { page, seen } = await open(address);
  const crash = new Promise((_, reject) => page.on('pageerror', reject));
  const rendering = page.evaluate((job) => window.renderModel(job), { url: '/room.glb', frames: FRAMES, ...SIZE });
  const file = Buffer.from((await Promise.race([rendering, crash])).split(',')[1], 'base64');
  const png = await readPng(file);
  // The canvas is clear where there is no room, and the CLI draws on black. A PNG's colours are not premultiplied.
  const alpha = await sharp(file).extractChannel('alpha').raw().toBuffer();
  const data = Float32Array.from(png.data, (byte, i) => (linearFromByte(byte) * alpha[Math.floor(i / 3)]) / 255);
  return { ...seen, picture: { ...png, data } };
}

test('three lines light an untouched glTF in Chromium as they do in Node', async () => {
  const { picture, workers } = await renderInChromium();
  expect(workers).toBeGreaterThan(0);

  const shadowed = colorAt(picture, ...placeOf(-0.9, 0, -0.1), 1);
  const lit = colorAt(picture, ...placeOf(0.9, 0, -0.1), 1);
  expect(shadowed[1], 'the slab casts a shadow').toBeLessThan(0.55 * lit[1]);
  expect(shadowed[1], 'bounces light the shadow').toBeGreaterThan(0.05 * lit[1]);
  expect(shadowed[0], 'the red wall tints it').toBeGreaterThan(1.3 * shadowed[1]);

  const flags = `render room.glb -o room.pfm --size ${SIZE.width}x${SIZE.height} --frames ${FRAMES}`;
  expect(await startCli(flags.split(' '), { cwd: folder }).done).toMatchObject({ code: 0, stderr: '' });
  // The canvas clips at white.
  const inNode = readPfm(at('room.pfm')).data.map((value) => Math.min(value, 1));
  const differences = inNode.map(
    (value, i) => Math.abs(value - picture.data[i]) / (Math.max(value, picture.data[i]) + 0.01),
  );
  expect(differences.reduce((sum, value) => sum + value) / differences.length).toBeLessThan(0.04);
});
