// What only a browser has: canvases, videos, and WebGL.
import { expect, test } from 'vitest';
import { CHEAP, openChromium, pictureOf } from '../browser/chromium.js';
import { servePages } from '../browser/serve.js';
import { colorAt } from '../support/images.js';
import { scratchFolder } from '../support/models.js';

const address = await servePages(scratchFolder().folder);
const openPage = await openChromium();

async function open(map, options, how = {}) {
  const query = new URLSearchParams({ map, options: JSON.stringify({ ...CHEAP, antialias: false, ...options }) });
  const { page, until, seen } = await openPage(`${address}media.html?${query}`, { width: 16, height: 16, ...how });
  await until(async () => expect(await page.evaluate(() => 'paint' in window)).toBe(true));
  const shows = (color) =>
    until(async () => {
      const found = colorAt(await pictureOf(page), 0.5, 0.5);
      expect(Math.max(...found.map((value, c) => Math.abs(value - color[c])))).toBeLessThan(50);
    });
  return { page, seen, shows };
}

test.each(['canvas', 'video'])('rays see a %s map, and follow it as it changes', async (map) => {
  const { page, shows } = await open(map, { debug: 'traced-albedo' });
  await shows([255, 0, 0]);
  await page.evaluate(() => window.paint([0, 0, 255]));
  await shows([0, 0, 255]);
});

test('on the WebGL fallback it warns once, and three draws the scene', async () => {
  const excused = /WebGPU is not available|GPU stall due to ReadPixels/;
  const { page, seen, shows } = await open('canvas', { antialias: true }, { withoutWebGpu: true, excused });
  for (let frame = 0; frame < 8; frame++) await page.evaluate(() => new Promise(requestAnimationFrame));
  await shows([255, 0, 0]);
  expect(seen.excused.filter((line) => line.startsWith('three-rtgi'))).toEqual([
    'three-rtgi: WebGPU is not available, so the scene is drawn without ray-traced light',
  ]);
});
