// three's EXRLoader has the codecs of OpenEXR, but misreads layers, some tiles and most mixes of channel types. So it
// gets one chunk at a time, wrapped as a file of the one kind that it reads well: a single tile of R, G and B.
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { FloatType } from 'three/webgpu';
import { FLOAT, HALF, UINT, type Channel, type Layer } from './exr-header.js';
import { CorruptFile } from './sky-image.js';

export const EXR_MAGIC = 20000630;
const SINGLE_TILE_VERSION = 0x202;

/** By their numbers in the header, with the scanlines in a chunk. Those with none cannot be decoded. */
const CODECS: [name: string, lines?: number][] = [
  ['none', 1],
  ['RLE', 1],
  ['ZIPS', 1],
  ['ZIP', 16],
  ['PIZ', 32],
  ['PXR24', 16],
  ['B44', 32],
  ['B44A', 32],
  ['DWAA', 32],
  ['DWAB', 256],
  ['HTJ2K256'],
  ['HTJ2K32'],
];

export interface Codec {
  /** The scanlines in a chunk, if the image is not tiled. */
  lines: number;
  /** Returns four floats a pixel, bottom row first. The first three are the layer's channels, or its one repeated. */
  decode(chunk: Uint8Array, width: number, height: number): Float32Array;
}

const isSubsampled = ({ xSampling, ySampling }: Channel): boolean => xSampling > 1 || ySampling > 1;
const isAlpha = ({ name }: Channel): boolean => /(^|\.)A$/.test(name);

/** What the codec cannot decode of these channels, if anything. */
function obstacleOf(codec: string, { part, channels, kind }: Layer): string | undefined {
  const [{ type }] = channels;
  const others = part.channels.filter((channel) => !channels.includes(channel));
  if (type === UINT) return 'colour channels of the type UINT';
  if (channels.some((channel) => channel.type !== type)) return 'colour channels of mixed types';
  if (part.channels.some(isSubsampled) && !(codec.startsWith('B44') && type === HALF))
    return kind === 'chroma' ? 'subsampled luminance/chroma channels' : 'subsampled channels';
  if (codec === 'PXR24' && others.some((other) => other.type === UINT)) return 'a layer of the type UINT';
  if (codec === 'PIZ' && others.some((other) => (other.type === HALF) !== (type === HALF)))
    return 'layers or channels of mixed types';
  if (!codec.startsWith('DWA')) return undefined;
  if (codec === 'DWAA' && part.isTiled) return 'tiles';
  if (kind !== 'rgb' && (type !== HALF || others.length > 0)) return 'luminance channels';
  const isPlain = kind !== 'chroma' && channels.every(({ name }) => /(^|\.)[RGBY]$/.test(name));
  const isAlone = others.length <= 1 && others.every((other) => isAlpha(other) && other.type === type);
  return isPlain && isAlone ? undefined : 'several layers, or channels other than RGBA of one type,';
}

const ints = (...values: number[]): number[] => [...new Uint8Array(Int32Array.from(values).buffer)];
const text = (value: string): number[] => [...new TextEncoder().encode(value), 0];
const attribute = (name: string, type: string, value: number[]): number[] =>
  [text(name), text(type), ints(value.length), value].flat();

/** The part's channels in their order, with the layer's renamed to R, G and B, or Y. */
function channelList({ part, channels, kind }: Layer, keepsAlpha: boolean): number[] {
  const entries = part.channels.flatMap((channel, i) => {
    const place = channels.indexOf(channel);
    const spare = keepsAlpha ? 'A' : `unused${i}`;
    const name = place < 0 ? spare : kind === 'luminance' ? 'Y' : 'RGB'[place];
    // EXRLoader would skip no bytes for a UINT, which is as long as a FLOAT.
    return [...text(name), ...ints(channel.type || FLOAT, channel.isLinear, channel.xSampling, channel.ySampling)];
  });
  return attribute('channels', 'chlist', [...entries, 0]);
}

/** Throws, naming the feature, if the layer cannot be decoded. */
export function codecOf(layer: Layer): Codec {
  const [id] = layer.part.required('compression').take(1);
  const [name, lines] = CODECS[id] ?? [`number ${id}`];
  if (!lines) throw new Error(`the compression ${name} is not supported: save it with ZIP`);
  const obstacle = obstacleOf(name, layer);
  if (obstacle) throw new Error(`${obstacle} with the compression ${name} cannot be read: save it as RGB with ZIP`);

  const loader = new EXRLoader().setDataType(FloatType);
  // DWA chooses each channel's method by its name.
  const channels = channelList(layer, name.startsWith('DWA'));
  const start = [
    ...ints(EXR_MAGIC, SINGLE_TILE_VERSION),
    ...channels,
    ...attribute('compression', 'compression', [id]),
  ];
  const pixelBytes = layer.part.channels.reduce(
    (sum, { type, xSampling, ySampling }) => sum + (type === HALF ? 2 : 4) / (xSampling * ySampling),
    0,
  );

  function decode(chunk: Uint8Array, width: number, height: number): Float32Array {
    // A chunk that would not get smaller is stored as it is.
    if (chunk.length >= pixelBytes * width * height && layer.part.channels.some(isSubsampled))
      throw new Error(
        'subsampled luminance/chroma channels with no compression cannot be read: save it as RGB with ZIP',
      );
    const header = [
      ...start,
      ...attribute('dataWindow', 'box2i', ints(0, 0, width - 1, height - 1)),
      ...attribute('tiles', 'tiledesc', [...ints(width, height), 0]),
      0,
      // The chunk's offset, which EXRLoader skips; the tile's place and level; its length.
      ...ints(0, 0, 0, 0, 0, 0, chunk.length),
    ];
    // The zero at the end stops EXRLoader's search for the end of a name in a damaged chunk.
    const file = new Uint8Array(header.length + chunk.length + 1);
    file.set(header);
    file.set(chunk, header.length);
    try {
      return loader.parse(file.buffer).data as Float32Array;
    } catch (cause) {
      if (/version \d is unsupported/.test((cause as Error).message))
        throw new Error(`this early form of the compression ${name} is not supported: save it with ZIP`, { cause });
      throw new CorruptFile(`${name} data cannot be decoded`, { cause });
    }
  }
  return { lines, decode };
}
