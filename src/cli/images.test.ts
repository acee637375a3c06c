import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { renderOutput, screenCoordinate, textureLoad } from 'three/tsl';
import { AgXToneMapping, DataTexture, FloatType, NeutralToneMapping, RGBAFormat, SRGBColorSpace } from 'three/webgpu';
import sharp from 'sharp';
import { afterAll, expect, test } from 'vitest';
import { largestDifference, readPfm, readPng } from '../../test/support/images.js';
import { scratchFolder } from '../../test/support/models.js';
import { Capture, createRenderer } from '../node/index.js';
import { encoderFor } from './images.js';
import { autoExposure } from '../three/exposure/metering.js';

const { save } = scratchFolder();
const [width, height] = [19, 17];
// Colours from near black to far over white.
const data = new Float32Array(3 * width * height).map((_, i) => 2 ** (i / 60 - 10) * (1.05 + Math.sin(i * i)));
const image = { width, height, data };
const { renderer, dispose } = await createRenderer({ width, height });
afterAll(dispose);
const encode = (file, picture, display = {}) => encoderFor(file, renderer)(picture, display);

test('a PFM holds every float', async () => {
  expect(readPfm(save('a.pfm', await encode('a.pfm', image)))).toEqual(image);
});

test('an EXR holds every float', async () => {
  const bytes = await encode('a.EXR', image);
  const rgba = new EXRLoader().setDataType(FloatType).parse(bytes.slice().buffer).data;
  // The loader puts the bottom row first.
  const rows = Array.from({ length: height }, (_, y) =>
    Array.from(rgba.slice(4 * width * y, 4 * width * (y + 1))),
  ).toReversed();
  expect(rows.flat().filter((_, i) => i % 4 < 3)).toEqual([...data]);
});

test.each([
  [undefined, NeutralToneMapping],
  ['agx', AgXToneMapping],
])("a PNG matches three's tone mapping %s", async (toneMapping, curve) => {
  const rgba = new Float32Array(4 * width * height).map((_, i) => (i % 4 < 3 ? data[i - (i >> 2)] : 1));
  const texture = Object.assign(new DataTexture(rgba, width, height, RGBAFormat, FloatType), { needsUpdate: true });
  renderer.toneMappingExposure = 3;
  const capture = new Capture(renderer, renderOutput(textureLoad(texture, screenCoordinate), curve, SRGBColorSpace));
  await capture.frame();
  const expected = (await capture.read()).data.map((value) => 255 * value);
  const png = await readPng(await encode('a.png', image, { exposure: 3, toneMapping }));
  expect(largestDifference(png.data, expected)).toBeLessThan(0.6);
});

test('a debug view is only encoded as sRGB', async () => {
  const grey = { width: 1, height: 1, data: new Float32Array([0, 0.2158605, 1]) };
  expect([...(await readPng(await encode('a.png', grey, { displayReady: true }))).data]).toEqual([0, 128, 255]);
});

test('a half-covered pixel keeps its colour over a transparent background, and is blended with a coloured one', async () => {
  const half = { width: 1, height: 1, data: Float32Array.of(0.5, 0, 0), alpha: Float32Array.of(0.5) };
  const pngOver = async (background) => [
    ...(await sharp(await encode('a.png', half, { background, exposure: 1, toneMapping: 'linear' }))
      .raw()
      .toBuffer()),
  ];
  expect(largestDifference(await pngOver('transparent'), [255, 0, 0, 127.5])).toBeLessThan(1);
  expect(largestDifference(await pngOver('#00f'), [187.5, 0, 187.5])).toBeLessThan(1);
  const exr = await encode('a.exr', half, { background: 'transparent' });
  expect([...new EXRLoader().setDataType(FloatType).parse(exr.slice().buffer).data]).toEqual([0.5, 0, 0, 0.5]);
  expect([...readPfm(save('a.pfm', await encode('a.pfm', half, { background: [0, 0, 1] }))).data]).toEqual([
    0.5, 0, 0.5,
  ]);
});

test('automatic exposure ignores the unit of light, a black background and a small sun', () => {
  const room = new Float32Array(9000).map((_, i) => 1.1 + Math.sin(i));
  const exposure = autoExposure(room);
  expect((1e5 * autoExposure(room.map((value) => 1e5 * value))) / exposure).toBeCloseTo(1, 3);
  const withOutliers = new Float32Array([...room, ...new Float32Array(3000), 1e9, 1e9, 1e9]);
  expect(autoExposure(withOutliers) / exposure).toBeCloseTo(1, 1);
  expect(autoExposure(new Float32Array(30))).toBe(1);
});

test('a large picture of fine stripes is exposed as a small one is', () => {
  const stripes = (pixels) => new Float32Array(3 * pixels).map((_, i) => 1 + (Math.floor(i / 3) % 4));
  expect(autoExposure(stripes(2 ** 20)) / autoExposure(stripes(4000))).toBeCloseTo(1, 2);
});
