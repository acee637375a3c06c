import path from 'node:path';
import type { Sharp } from 'sharp';
import { EXRExporter } from 'three/addons/exporters/EXRExporter.js';
import { DataTexture, FloatType, RGBAFormat, type WebGPURenderer } from 'three/webgpu';
import type { LinearImage } from '../node/index.js';
import { importSharp } from '../node/native.js';
import { backgroundColor, displayPixels } from '../view/display.js';
import { autoExposure } from '../three/exposure/metering.js';
import type { ViewSettings } from '../view/view-file.js';

/** The `background` shows only where the image has alpha. With no `exposure`, a tone-mapped picture is metered. */
export interface Display extends Pick<ViewSettings, 'exposure' | 'toneMapping' | 'background'> {
  /** The values are meant to be seen as they are, with no tone mapping. */
  displayReady?: boolean;
}

type Encoder = (image: LinearImage, display: Display) => Promise<Uint8Array> | Uint8Array;

/** Premultiplied floats, bottom row first, with a background colour put behind them if one is given. */
function floatRows(
  { width, height, data, alpha }: LinearImage,
  channels: 3 | 4,
  display: Display,
): Float32Array<ArrayBuffer> {
  const behind = backgroundColor(display.background)?.toArray();
  const rows = new Float32Array(width * height * channels);
  for (let y = 0, from = 0; y < height; y++) {
    let to = channels * width * (height - 1 - y);
    for (let x = 0; x < width; x++, from++) {
      const coverage = alpha ? alpha[from] : 1;
      for (let c = 0; c < 3; c++) rows[to++] = data[3 * from + c] + (behind ? (1 - coverage) * behind[c] : 0);
      if (channels === 4) rows[to++] = behind ? 1 : coverage;
    }
  }
  return rows;
}

/** It is tone mapped on the GPU, by the same node as the viewer's picture. */
async function toneMapped(image: LinearImage, display: Display, renderer: WebGPURenderer): Promise<Sharp> {
  const { width, height, data, alpha } = image;
  const { displayReady, toneMapping = 'neutral', exposure = displayReady ? 1 : autoExposure(data) } = display;
  const background = alpha ? (display.background ?? 'transparent') : 'sky';
  const curve = displayReady ? 'linear' : toneMapping;
  const bytes = await displayPixels(renderer, image, { exposure, toneMapping: curve, background });
  const picture = (await importSharp())(bytes, { raw: { width, height, channels: 4 } });
  return background === 'transparent' ? picture : picture.removeAlpha();
}

function exr(image: LinearImage, display: Display): Promise<Uint8Array> {
  const texture = new DataTexture(floatRows(image, 4, display), image.width, image.height, RGBAFormat, FloatType);
  return new EXRExporter().parse(texture, { type: FloatType });
}

function pfm(image: LinearImage, display: Display): Uint8Array {
  // A negative scale means little-endian.
  const header = Buffer.from(`PF\n${image.width} ${image.height}\n-1.0\n`);
  return Buffer.concat([header, new Uint8Array(floatRows(image, 3, display).buffer)]);
}

/** From 1 to 100. At this, the loss is hard to see on a product's edges and gradients. */
const LOSSY_QUALITY = 92;

const jpeg = (picture: Sharp): Sharp => picture.jpeg({ quality: LOSSY_QUALITY, chromaSubsampling: '4:4:4' });
const TONE_MAPPED = {
  png: (picture: Sharp): Sharp => picture.png(),
  jpg: jpeg,
  jpeg,
  webp: (picture: Sharp): Sharp => picture.webp({ quality: LOSSY_QUALITY, smartSubsample: true }),
};
const LINEAR = { exr, pfm };

type Format = keyof typeof TONE_MAPPED | keyof typeof LINEAR;

function formatOf(file: string): Format {
  const format = path.extname(file).toLowerCase().slice(1);
  if (!Object.hasOwn(TONE_MAPPED, format) && !Object.hasOwn(LINEAR, format))
    throw new Error(`${file}: the output must be a .png, .jpg, .webp, .exr or .pfm file`);
  return format as Format;
}

const isLinearFormat = (format: Format): format is keyof typeof LINEAR => format in LINEAR;

/** Whether a file holds linear light, with no exposure or tone mapping. Throws if its format is not one of ours. */
export const isLinear = (file: string): boolean => isLinearFormat(formatOf(file));

export function checkBackground(file: string, background: Display['background']): void {
  if (background === 'transparent' && formatOf(file).startsWith('jp'))
    throw new Error(`${file}: a JPEG cannot be transparent: write a .png or .webp, or give --background a colour`);
}

export function encoderFor(file: string, renderer: WebGPURenderer): Encoder {
  const format = formatOf(file);
  if (isLinearFormat(format)) return LINEAR[format];
  return async (image, display) => TONE_MAPPED[format](await toneMapped(image, display, renderer)).toBuffer();
}
