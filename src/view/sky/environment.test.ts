import fc from 'fast-check';
import { DataUtils, Matrix3, Vector3 } from 'three/webgpu';
import { describe, expect, test } from 'vitest';
import { exrFile, floats, ints, radianceFile, rgbChannels } from '../../../test/support/skies.js';
import { decodeEnvironment } from './environment.js';

/** No flip or turn of it is like it. */
const SKY = (x, y) => [1 + x / 16, 0.75 + y / 8, 1];
const OTHER = () => [9, 9, 9];

function decode(bytes) {
  const warnings = [];
  const { texture, intensity } = decodeEnvironment(bytes, (message) => warnings.push(message));
  const { width, height, data } = texture.image;
  const at = (x, y) =>
    [0, 1, 2].map((c) => intensity * DataUtils.fromHalfFloat(data[4 * ((height - 1 - y) * width + x) + c]));
  return { width, height, at, warnings };
}

function expectSky(bytes, picture = SKY, size = [16, 8]) {
  const { width, height, at, warnings } = decode(bytes);
  expect([width, height, warnings]).toEqual([...size, []]);
  let worst = 0;
  for (let y = 0; y < height; y++)
    for (let x = 0; x < width; x++)
      for (const [c, value] of picture(x, y).entries()) worst = Math.max(worst, Math.abs(at(x, y)[c] - value));
  expect(worst).toBeLessThan(0.02);
}

function expectRefusal(bytes, name) {
  expect(() => decode(bytes)).toThrow(name);
  expect(() => decode(bytes)).not.toThrow(/corrupt/);
}

// From Rec. 709, as the standards of these spaces publish them.
const converted =
  (...rows) =>
  (x, y) =>
    new Vector3(...SKY(x, y)).applyMatrix3(new Matrix3(...rows)).toArray();
const IN_AP0 = converted(0.43963, 0.38299, 0.17738, 0.08978, 0.81344, 0.09678, 0.01754, 0.11155, 0.87091);
const IN_AP1 = converted(0.6131, 0.33952, 0.04738, 0.07019, 0.91635, 0.01345, 0.02062, 0.10957, 0.86981);
const IN_REC2020 = converted(0.6274, 0.3293, 0.0433, 0.0691, 0.9195, 0.0114, 0.0164, 0.088, 0.8956);
const IN_XYZ = converted(0.4124, 0.3576, 0.1805, 0.2126, 0.7152, 0.0722, 0.0193, 0.1192, 0.9505);
const AP0 = [0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767];
const REC2020 = [0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329];

describe('an .hdr', () => {
  test.each(['-Y+X', '-Y-X', '+Y+X', '+Y-X', '+X+Y', '+X-Y', '-X+Y', '-X-Y'])('in the order %s is upright', (axes) =>
    expectSky(radianceFile(SKY, { axes })),
  );

  test('may be run-length coded, in the new way or the old', () => {
    const planar = (row) => [2, 2, 0, 16, ...[0, 1, 2, 3].flatMap((c) => [16, ...row.map((pixel) => pixel[c])])];
    expectSky(radianceFile(SKY, { coding: planar }));
    const rows = (x, y) => SKY(0, y);
    expectSky(radianceFile(rows, { width: 260, coding: (row) => [...row[0], 1, 1, 1, 3, 1, 1, 1, 1] }), rows, [260, 8]);
  });

  test('has every EXPOSURE and COLORCORR undone, but not those of its history', () => {
    const exposed = (x, y) => SKY(x, y).map((value, c) => 8 * value * [1, 1.5, 0.75][c]);
    const lines = ['EXPOSURE=2', '\tEXPOSURE=100', 'EXPOSURE= 4.0e+00', 'COLORCORR=1 1.5 0.75'];
    expectSky(radianceFile(exposed, { lines }));
  });

  test('is converted from its PRIMARIES', () =>
    expectSky(radianceFile(IN_REC2020, { lines: [`PRIMARIES=${REC2020.join(' ')}`] })));

  test('may have comments, unset variables and CRLF', () => {
    const lines = ['# made by hand', 'PRIMARIES=0 0 0 0 0 0 0 0', 'GAMMA=1', 'PIXASPECT=1', 'FORMAT=32-bit_rle_rgbe'];
    const file = radianceFile(SKY, { lines });
    const end = file.indexOf('+X 16\n') + 6;
    expectSky(
      Buffer.concat([Buffer.from(file.toString('latin1', 0, end).replaceAll('\n', '\r\n')), file.subarray(end)]),
    );
  });

  test.each([
    ['FORMAT=32-bit_rle_xyze', /XYZE/],
    ['VIEW= -vta -vh 360 -vv 360', /-vta is a fisheye/],
    ['PRIMARIES=.3 .3 .3 .3 .3 .3 .3 .3', /primaries/],
  ])('with %s is refused by name', (line, name) => expectRefusal(radianceFile(SKY, { lines: [line] }), name));

  test('that is too large for a texture is scaled down, and keeps its energy', () => {
    const stripes = (x) => (x % 2 ? [3, 3, 3] : [1, 0.5, 1]);
    expectSky(radianceFile(stripes, { width: 16384, height: 1 }), () => [2, 1.75, 2], [8192, 1]);
    expectRefusal(Buffer.from('#?RADIANCE\n\n-Y 100000 +X 200000\n'), /200000x100000 pixels, and the limit/);
  });
});

describe('an .exr', () => {
  const channels = rgbChannels(SKY);
  const depth = { Z: ['float', () => 7] };
  const named = (name) => ({ name: ['string', name] });
  const primaries = (values) => ({ chromaticities: ['chromaticities', floats(...values)] });
  const luminance = (x, y) => new Vector3(...SKY(x, y)).dot(new Vector3(0.2126, 0.7152, 0.0722));
  const chroma = (c, sampling) => ['half', (x, y) => SKY(x, y)[c] / luminance(x, y) - 1, sampling];

  test.each([
    ['floats', [{ channels: rgbChannels(SKY, '', 'float') }]],
    ['ZIP', [{ channels, compression: 3 }]],
    ['tiles that overhang the edge', [{ channels, tile: [5, 3], compression: 3 }]],
    [
      'other channels of other types',
      [{ channels: { ...channels, ...depth, A: ['float', () => 0], C: ['uint', () => 5] } }],
    ],
    ['one layer of any name', [{ channels: rgbChannels(SKY, 'sky.') }]],
    ["Blender's layers", [{ channels: { ...rgbChannels(OTHER, 'View.AO.'), ...rgbChannels(SKY, 'View.Combined.') } }]],
    ['a default layer among others', [{ channels: { ...rgbChannels(OTHER, 'diffuse.'), ...channels } }]],
    [
      'several parts',
      [
        { channels: depth, attributes: named('depth') },
        { channels: rgbChannels(OTHER), attributes: named('albedo') },
        { channels, tile: [8, 8], attributes: named('rgba') },
      ],
    ],
    ['luminance and chroma', [{ channels: { Y: ['half', luminance], RY: chroma(0), BY: chroma(2) } }]],
    ['overscan', [{ channels, window: [-2, -3, 19, 9], display: [0, 0, 15, 7] }]],
    ['ACES chromaticities', [{ channels: rgbChannels(IN_AP0), attributes: primaries(AP0) }]],
    ['Rec. 2020 chromaticities', [{ channels: rgbChannels(IN_REC2020), attributes: primaries(REC2020) }]],
    [
      'XYZ chromaticities',
      [{ channels: rgbChannels(IN_XYZ), attributes: primaries([1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3]) }],
    ],
    [
      'the ACES container flag',
      [{ channels: rgbChannels(IN_AP0), attributes: { acesImageContainerFlag: ['int', ints(1)] } }],
    ],
    [
      'ACEScg by name',
      [{ channels: rgbChannels(IN_AP1), attributes: { colorInteropID: ['string', 'lin_ap1_scene'] } }],
    ],
    ['an attribute of an unknown type', [{ channels, attributes: { worldToCamera: ['m44f', Buffer.alloc(64)] } }]],
  ])('with %s gives its picture', (_, parts) => expectSky(exrFile(...parts)));

  test('with luminance alone is grey', () =>
    expectSky(exrFile({ channels: { Y: ['half', luminance] } }), (x, y) => Array(3).fill(luminance(x, y))));

  test('is black where its data does not fill its display window', () => {
    const file = exrFile({
      channels: rgbChannels((x, y) => SKY(x - 10, y - 10)),
      window: [12, 10, 25, 13],
      display: [10, 10, 25, 17],
    });
    expectSky(file, (x, y) => (x >= 2 && y < 4 ? SKY(x, y) : [0, 0, 0]));
  });

  test.each([
    [/deep/, { channels, flags: 0x800 }],
    [/cube map/, { channels, attributes: { envmap: ['envmap', Buffer.of(1)] } }],
    [/HTJ2K/, { channels, compression: 10 }],
    [/compression number 99/, { channels, compression: 99 }],
    [/srgb_rec709_scene/, { channels, attributes: { colorInteropID: ['string', 'srgb_rec709_scene'] } }],
    [/layers \(day, night\)/, { channels: { ...rgbChannels(SKY, 'day.'), ...rgbChannels(SKY, 'night.') } }],
    [/no layer .* Z/, { channels: depth }],
    [/UINT/, { channels: rgbChannels(SKY, '', 'uint') }],
    [/mixed types .* PIZ/, { channels: { ...channels, ...depth }, compression: 4 }],
    [/several layers.* DWAB/, { channels: { ...channels, ...rgbChannels(SKY, 'x.') }, compression: 9 }],
    [/tiles .* DWAA/, { channels, tile: [8, 8], compression: 8 }],
    [/subsampled luminance\/chroma/, { channels: { Y: ['half', luminance], RY: chroma(0, 2), BY: chroma(2, 2) } }],
  ])('is refused by name: %s', (name, part) => expectRefusal(exrFile(part), name));
});

describe('one texel', () => {
  const withTexel = (value) =>
    decode(exrFile({ channels: rgbChannels((x, y) => (x + y ? SKY(x, y) : [value, value, value]), '', 'float') }));

  test.each([1e6, 1e12, 3e38, Infinity, NaN, -1])('of %d leaves the others as they are', (value) => {
    const { at } = withTexel(value);
    expect(at(5, 3).map((found, c) => found / SKY(5, 3)[c])).toEqual(Array(3).fill(expect.closeTo(1, 2)));
    expect(at(0, 0).every((found) => found >= 0 && found < Infinity)).toBe(true);
  });

  test('keeps its energy if it is as bright as a sun, and is named if it has to be clamped', () => {
    expect(withTexel(1e7).at(0, 0)[0] / 1e7).toBeCloseTo(1, 2);
    expect(withTexel(1e7).warnings).toEqual([]);
    expect(withTexel(1e12).warnings).toEqual([expect.stringMatching(/brightest texel, 1\.0e\+12.*clamped/)]);
  });

  test('that no real light can give becomes as bright as the brightest of the rest', () => {
    const { at } = decode(
      exrFile({ channels: rgbChannels((x, y) => Array(3).fill([3e38, 50][x + 100 * y] ?? 1), '', 'float') }),
    );
    expect([at(0, 0)[0], at(1, 0)[0], at(2, 0)[0]]).toEqual([50, 50, 1]);
  });
});

describe.each([
  ['.hdr', radianceFile(SKY)],
  ['.exr', exrFile({ channels: rgbChannels(SKY), compression: 3 })],
])('a damaged %s', (_, file) => {
  test('is called truncated wherever it is cut', () => {
    for (let end = 1; end < file.length; end++)
      expect(() => decode(file.subarray(0, end)), `${end}`).toThrow(/truncated/);
  });

  test('is read or refused, and never fails inside the decoder', () =>
    fc.assert(
      fc.property(fc.nat(file.length - 1), fc.nat(255), (at, byte) => {
        const damaged = Uint8Array.from(file);
        damaged[at] = byte;
        let outcome;
        try {
          outcome = decode(damaged).at(0, 0).join();
        } catch (error) {
          outcome = `${error.name}: ${error.message}`;
        }
        expect(outcome).not.toMatch(/TypeError|Invalid|allocation|^[\d.,]*NaN/);
      }),
      { seed: 1, numRuns: 300 },
    ));
});

test('another kind of file is not called corrupt', () => expectRefusal(Buffer.from('<html>'), /neither a Radiance/));
