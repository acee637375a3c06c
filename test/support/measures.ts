// Measures of linear images: `{ width, height, data }`, RGB, top row first.
import { Vector3, type Camera } from 'three/webgpu';
import { expect } from 'vitest';
import { colorAt } from './images.js';

export const average = (values: ArrayLike<number>) => Array.from(values).reduce((a, b) => a + b, 0) / values.length;

/** The mean colour of a part of the picture: left, top, right and bottom, in fractions. */
export function meanColor({ width, height, data }, [left, top, right, bottom] = [0, 0, 1, 1]) {
  const channels = [[], [], []];
  for (let y = Math.round(top * height); y < Math.round(bottom * height); y++)
    for (let x = Math.round(left * width); x < Math.round(right * width); x++)
      for (let c = 0; c < 3; c++) channels[c].push(data[3 * (y * width + x) + c]);
  return channels.map(average);
}

export const brightness = (image, part?: [number, number, number, number]) => average(meanColor(image, part));

/** The mean colour within `radius` pixels of where `camera` sees a point of the world. */
export function colorSeen(image, camera: Camera, point: number[], radius = 1) {
  const { x, y } = new Vector3().fromArray(point).project(camera);
  return colorAt(image, 0.5 + x / 2, 0.5 - y / 2, radius);
}

/** The mean absolute difference between blocks of `block` pixels a side, over the mean of `truth`. */
export function imageError(image, truth, block = 4) {
  const [across, down] = [Math.floor(truth.width / block), Math.floor(truth.height / block)];
  const differences = Array.from({ length: across * down }, (_, i) => {
    const [x, y] = [i % across, Math.floor(i / across)];
    const part: [number, number, number, number] = [x / across, y / down, (x + 1) / across, (y + 1) / down];
    const expected = meanColor(truth, part);
    return meanColor(image, part).map((value, c) => Math.abs(value - expected[c]));
  });
  return average(differences.flat()) / average(truth.data);
}

/** Each of `actual` is within `share` of the largest of `expected`. One number stands for all channels. */
export function expectNear(actual: number | number[], expected: number | number[], share: number, what = '') {
  const [found, wanted] = [[actual].flat(), [expected].flat()];
  if (wanted.length !== 1) expect(found, what).toHaveLength(wanted.length);
  const gap = Math.max(...found.map((value, i) => Math.abs(value - wanted[i % wanted.length])));
  const shown = (values: number[]) => values.map((value) => value.toPrecision(4)).join(', ');
  expect
    .soft(gap / Math.max(...wanted.map(Math.abs)), `${what} is ${shown(found)} and should be ${shown(wanted)}`.trim())
    .toBeLessThan(share);
}
