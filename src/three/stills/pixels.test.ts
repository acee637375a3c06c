import { expect, test } from 'vitest';
import { openStudio } from '../../../test/support/studio.js';
import { emptyImage } from './image.js';
import { shadePixels } from './pixels.js';

const { renderer } = await openStudio(1);

test('a picture of several bands, of which the last is shorter, keeps every row through one texture', async () => {
  const image = emptyImage(8100, 600);
  const bytes = Uint8ClampedArray.from({ length: 4 * image.alpha.length }, (_, i) => i % 251);
  bytes.forEach((byte, i) => {
    if (i % 4 < 3) image.data[i - (i >> 2)] = byte / 255;
    else image.alpha[i >> 2] = byte / 255;
  });
  const textures = new Set();
  const pixels = await shadePixels(renderer, image, (light) => (textures.add(light.value), light));
  expect(pixels.findIndex((byte, i) => byte !== bytes[i])).toBe(-1);
  expect(textures.size).toBe(1);
});
