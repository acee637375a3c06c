// .hdr and .exr files for tests. A picture is a function from (x, y), counted from the top left, to its values.
import { deflateSync } from 'node:zlib';
import { DataUtils } from 'three';

const range = (from: number, to: number, step = 1) =>
  Array.from({ length: Math.ceil((to - from) / step) }, (_, i) => from + i * step);

export function rgbe(color: number[]) {
  const exponent = Math.ceil(Math.log2(Math.max(...color)));
  return [...color.map((value) => Math.round((255 * value) / 2 ** exponent)), exponent + 128];
}

/** `axes` is the order of the pixels, as in the size line. `coding` turns a scanline's RGBE pixels into bytes. */
export function radianceFile(
  picture,
  { width = 16, height = 8, lines = [], axes = '-Y+X', coding = (row) => row.flat() } = {},
) {
  const [major, minor] = [axes.slice(0, 2), axes.slice(2)].map((axis) => {
    const places = range(0, axis[1] === 'X' ? width : height);
    return { axis, places: axis === '+X' || axis === '-Y' ? places : places.toReversed() };
  });
  const pixel = (a, b) => rgbe(major.axis[1] === 'Y' ? picture(b, a) : picture(a, b));
  const size = [major, minor].map(({ axis, places }) => `${axis} ${places.length}`).join(' ');
  const body = major.places.flatMap((a) => coding(minor.places.map((b) => pixel(a, b))));
  return Buffer.concat([Buffer.from(['#?RADIANCE', ...lines, '', size, ''].join('\n')), Buffer.from(body)]);
}

export const ints = (...values) => Buffer.from(Int32Array.from(values).buffer);
export const floats = (...values) => Buffer.from(Float32Array.from(values).buffer);
const text = (value) => Buffer.from(`${value}\0`);
const TYPES = { uint: 0, half: 1, float: 2 };
const ENCODE = {
  uint: ints,
  float: floats,
  half: (value) => Buffer.from(Uint16Array.of(DataUtils.toHalfFloat(value)).buffer),
};
const ZIP = 3;

/** The even bytes and then the odd ones, as differences, deflated. */
function zip(raw: Buffer) {
  const parted = [0, 1].flatMap((odd) => [...raw].filter((_, i) => i % 2 === odd));
  const packed = deflateSync(Uint8Array.from(parted, (byte, i) => (i === 0 ? byte : byte - parted[i - 1] + 128)));
  return packed.length < raw.length ? packed : raw;
}

/** `channels` maps a name to `[type, (x, y) => value, sampling]`. Only no compression and ZIP really compress. */
function exrPart({ channels, window = [0, 0, 15, 7], display = window, compression = 0, tile, attributes = {} }) {
  const names = Object.keys(channels).toSorted();
  const list = names.flatMap((name) => {
    const [type, , sampling = 1] = channels[name];
    return [text(name), ints(TYPES[type], 0, sampling, sampling)];
  });
  const [width, height] = tile ?? [window[2] - window[0] + 1, compression === ZIP ? 16 : 1];
  const chunks = range(window[1], window[3] + 1, height).flatMap((top, row) =>
    range(window[0], window[2] + 1, width).map((left, column) => {
      const [xs, ys] = [
        range(left, Math.min(left + width, window[2] + 1)),
        range(top, Math.min(top + height, window[3] + 1)),
      ];
      const raw = Buffer.concat(
        ys.flatMap((y) => names.flatMap((name) => xs.map((x) => ENCODE[channels[name][0]](channels[name][1](x, y))))),
      );
      const data = compression === ZIP ? zip(raw) : raw;
      return Buffer.concat([tile ? ints(column, row, 0, 0) : ints(top), ints(data.length), data]);
    }),
  );
  const all = {
    channels: ['chlist', Buffer.concat([...list, Buffer.of(0)])],
    compression: ['compression', Buffer.of(compression)],
    dataWindow: ['box2i', ints(...window)],
    displayWindow: ['box2i', ints(...display)],
    lineOrder: ['lineOrder', Buffer.of(tile ? 2 : 1)],
    type: ['string', Buffer.from(tile ? 'tiledimage' : 'scanlineimage')],
    chunkCount: ['int', ints(chunks.length)],
    ...(tile && { tiles: ['tiledesc', Buffer.concat([ints(...tile), Buffer.of(0)])] }),
    ...attributes,
  };
  const header = Object.entries(all).flatMap(([name, [type, value]]) => [
    text(name),
    text(type),
    ints(value.length),
    Buffer.from(value),
  ]);
  return { header: Buffer.concat([...header, Buffer.of(0)]), chunks };
}

/** The chunks are stored last first, so only a reader that follows the offset table finds them. */
export function exrFile(...descriptions) {
  const parts = descriptions.map(exrPart);
  const isMultipart = parts.length > 1;
  const flags = isMultipart ? 0x1000 : (descriptions[0].flags ?? (descriptions[0].tile ? 0x200 : 0));
  const head = Buffer.concat([
    ints(20000630, 2 | flags),
    ...parts.map(({ header }) => header),
    Buffer.alloc(Number(isMultipart)),
  ]);
  const chunks = parts.flatMap((part, i) =>
    part.chunks.map((chunk) => (isMultipart ? Buffer.concat([ints(i), chunk]) : chunk)),
  );
  let offset = head.length + 8 * chunks.length + Buffer.concat(chunks).length;
  return Buffer.concat([head, ...chunks.map((chunk) => ints((offset -= chunk.length), 0)), ...chunks.toReversed()]);
}

export const rgbChannels = (picture, prefix = '', type = 'half') =>
  Object.fromEntries(['R', 'G', 'B'].map((name, c) => [prefix + name, [type, (x, y) => picture(x, y)[c]]]));
