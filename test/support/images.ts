import { readFileSync } from 'node:fs';
import sharp from 'sharp';

/** Images here are `{ width, height, data }`: RGB, top row first. */
export function readPfm(file: string) {
  const bytes = readFileSync(file);
  const [header, ...sides] = /^PF\n(\d+) (\d+)\n-1\.0\n/.exec(bytes.toString('latin1', 0, 32));
  const [width, height] = sides.map(Number);
  const row = 3 * width;
  const data = new Float32Array(row * height).map((_, i) =>
    bytes.readFloatLE(header.length + 4 * ((height - 1 - Math.floor(i / row)) * row + (i % row))),
  );
  return { width, height, data };
}

export async function readPng(file: string | Buffer) {
  const { data, info } = await sharp(file).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  return { width: info.width, height: info.height, data };
}

/** The mean colour within `radius` pixels of a place given in fractions of the picture, from its top left. */
export function colorAt({ width, height, data }, u: number, v: number, radius = 0) {
  const sum = [0, 0, 0];
  const [centreX, centreY] = [Math.floor(u * width), Math.floor(v * height)];
  for (let y = centreY - radius; y <= centreY + radius; y++)
    for (let x = centreX - radius; x <= centreX + radius; x++)
      for (let c = 0; c < 3; c++) sum[c] += data[3 * (y * width + x) + c];
  return sum.map((total) => total / (2 * radius + 1) ** 2);
}

/** The colours in the middle of the top left, top right, bottom left and bottom right quarters. */
export function quadrantsOf(image) {
  return [0.25, 0.75].flatMap((v) => [0.25, 0.75].map((u) => colorAt(image, u, v)));
}

export function linearFromByte(byte: number) {
  const value = byte / 255;
  return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
}

export function largestDifference(a, b) {
  const others = [...b].flat();
  return Math.max(...[...a].flat().map((value, i) => Math.abs(value - others[i])));
}
