import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';
import { DataUtils, EquirectangularReflectionMapping, FloatType, HalfFloatType, type DataTexture } from 'three/webgpu';
import { causeOf, naming } from './file-error.js';

export interface Environment {
  texture: DataTexture;
  /** What the texture must be multiplied by to give the file's radiance. */
  intensity: number;
}

/** Leaves room under a half float's 65,504 for filtering. */
const BRIGHTEST_TEXEL = 32768;

/** HDRLoader stops quietly where a file is cut short, but refuses zeros. This is longer than any run of pixels. */
const HDR_PADDING_BYTES = 256;

function decodeHdr(bytes: Buffer): DataTexture {
  const padded = new Uint8Array(Buffer.concat([bytes, Buffer.alloc(HDR_PADDING_BYTES)]));
  const texture = new HDRLoader().setDataType(FloatType).createDataTexture(padded.buffer);
  const { data, width, height } = texture.image;
  // A file with no run-length coding comes back whole, padding and all.
  const spare = data!.length - width * height * 4;
  if (spare !== 0 && spare < HDR_PADDING_BYTES) throw new Error('pixels are missing');
  texture.image.data = data!.subarray(0, width * height * 4);
  return texture;
}

function decodeExr(bytes: Buffer): DataTexture {
  return new EXRLoader().setDataType(FloatType).createDataTexture(new Uint8Array(bytes).buffer);
}

/** Every device filters half floats. A sun too bright for them keeps its energy through `intensity`. */
function toHalfFloats(texture: DataTexture): Environment {
  const floats = texture.image.data as Float32Array;
  const brightest = floats.reduce((most, value) => (value > most && value < Infinity ? value : most), 0);
  const intensity = Math.max(1, brightest / BRIGHTEST_TEXEL);
  const halves = new Uint16Array(floats.length);
  floats.forEach((value, i) => {
    const scaled = i % 4 === 3 ? 1 : Math.min(value / intensity, BRIGHTEST_TEXEL);
    halves[i] = DataUtils.toHalfFloat(scaled > 0 ? scaled : 0);
  });
  texture.image.data = halves;
  texture.type = HalfFloatType;
  return { texture, intensity };
}

const DECODERS: Record<string, ((bytes: Buffer) => DataTexture) | undefined> = { '.hdr': decodeHdr, '.exr': decodeExr };

/** An equirectangular .hdr or .exr. */
export function loadEnvironment(file: string, maxSize: number): Promise<Environment> {
  return naming(file, async () => {
    const decode = DECODERS[path.extname(file).toLowerCase()];
    if (!decode) throw new Error('an environment must be an .hdr or .exr file');
    const bytes = await readFile(file);
    let texture: DataTexture;
    try {
      texture = decode(bytes);
    } catch (cause) {
      throw new Error(`truncated or corrupt (${causeOf(cause)})`, { cause });
    }
    const { width, height } = texture.image;
    if (Math.max(width, height) > maxSize)
      throw new Error(`${width}x${height} is past this device's limit of ${maxSize} pixels a side`);
    texture.mapping = EquirectangularReflectionMapping;
    return toHalfFloats(texture);
  });
}
