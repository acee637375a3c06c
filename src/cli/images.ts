import path from 'node:path';
import { EXRExporter } from 'three/addons/exporters/EXRExporter.js';
import { Color, DataTexture, FloatType, RGBAFormat } from 'three/webgpu';
import type { LinearImage } from '../node/index.js';
import { importSharp } from '../node/native.js';
import { autoExposure, toneMap } from './tone.js';

export interface Display {
  exposure?: number;
  /** The values are meant to be seen as they are, with no tone mapping. */
  displayReady: boolean;
}

type Encoder = (image: LinearImage, display: Display) => Promise<Uint8Array> | Uint8Array;

async function png({ width, height, data }: LinearImage, { exposure, displayReady }: Display): Promise<Uint8Array> {
  const linear = displayReady
    ? data.map((value) => value * (exposure ?? 1))
    : toneMap(data, exposure ?? autoExposure(data));
  const color = new Color();
  for (let i = 0; i < linear.length; i += 3) color.fromArray(linear, i).convertLinearToSRGB().toArray(linear, i);
  const bytes = new Uint8ClampedArray(linear.map((value) => 255 * value));
  const sharp = await importSharp();
  return sharp(bytes, { raw: { width, height, channels: 3 } })
    .png()
    .toBuffer();
}

function bottomRowFirst({ width, height, data }: LinearImage): Float32Array {
  const row = width * 3;
  const flipped = new Float32Array(data.length);
  for (let y = 0; y < height; y++) flipped.set(data.subarray(y * row, (y + 1) * row), (height - 1 - y) * row);
  return flipped;
}

function exr(image: LinearImage): Promise<Uint8Array> {
  const { width, height } = image;
  const rgb = bottomRowFirst(image);
  const rgba = new Float32Array(width * height * 4).map((_, i) => (i % 4 === 3 ? 1 : rgb[i - (i >> 2)]));
  return new EXRExporter().parse(new DataTexture(rgba, width, height, RGBAFormat, FloatType), { type: FloatType });
}

function pfm(image: LinearImage): Uint8Array {
  // A negative scale means little-endian.
  const header = Buffer.from(`PF\n${image.width} ${image.height}\n-1.0\n`);
  return Buffer.concat([header, new Uint8Array(bottomRowFirst(image).buffer)]);
}

const ENCODERS: Record<string, Encoder | undefined> = { '.png': png, '.exr': exr, '.pfm': pfm };

export function encoderFor(file: string): Encoder {
  const encoder = ENCODERS[path.extname(file).toLowerCase()];
  if (!encoder) throw new Error(`${file}: the output must be a .png, .exr or .pfm file`);
  return encoder;
}
