// The headers of an OpenEXR file, and which of its parts and layers is the picture.
import { CorruptFile } from './sky-image.js';

export const UINT = 0;
export const HALF = 1;
export const FLOAT = 2;

const MULTIPART_FLAG = 0x1000;
const DEEP_FLAG = 0x800;
const TILED_FLAG = 0x200;

export interface Channel {
  name: string;
  type: number;
  /** A hint to the lossy codecs that the values are perceptually linear. */
  isLinear: number;
  xSampling: number;
  ySampling: number;
}

/** Reads little-endian values in turn, and throws at the end of its bytes. */
export class ByteReader {
  at = 0;
  readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  take(count: number): Uint8Array {
    if (!(count >= 0 && this.at >= 0 && this.at + count <= this.bytes.length))
      throw new CorruptFile('it ends too soon');
    return this.bytes.subarray(this.at, (this.at += count));
  }

  ints(count: number): number[] {
    return [...new Int32Array(Uint8Array.from(this.take(4 * count)).buffer)];
  }

  floats(count: number): number[] {
    return [...new Float32Array(Uint8Array.from(this.take(4 * count)).buffer)];
  }

  /** Up to a zero byte. */
  name(): string {
    const text = new TextDecoder().decode(this.take(this.bytes.indexOf(0, this.at) - this.at));
    this.at++;
    return text;
  }
}

/** One image of a file. */
export class Part {
  readonly channels: Channel[] = [];
  readonly isDeep: boolean;
  readonly isTiled: boolean;
  /** Where its table of chunk offsets starts. */
  tableAt = 0;
  readonly #attributes: Map<string, Uint8Array>;

  constructor(attributes: Map<string, Uint8Array>, flags: number) {
    this.#attributes = attributes;
    this.isDeep = Boolean(flags & MULTIPART_FLAG ? this.text('type')?.startsWith('deep') : flags & DEEP_FLAG);
    this.isTiled = Boolean(flags & MULTIPART_FLAG ? this.text('type') === 'tiledimage' : flags & TILED_FLAG);
    const list = this.required('channels');
    for (let name = list.name(); name; name = list.name()) {
      const [type, isLinear, xSampling, ySampling] = list.ints(4);
      if (type < UINT || type > FLOAT || xSampling < 1 || ySampling < 1) throw new CorruptFile(`the channel ${name}`);
      this.channels.push({ name, type, isLinear: isLinear & 1, xSampling, ySampling });
    }
  }

  optional(name: string): ByteReader | undefined {
    const value = this.#attributes.get(name);
    return value && new ByteReader(value);
  }

  required(name: string): ByteReader {
    const value = this.optional(name);
    if (!value) throw new CorruptFile(`the header has no ${name}`);
    return value;
  }

  text(name: string): string | undefined {
    const value = this.#attributes.get(name);
    return value && new TextDecoder().decode(value);
  }
}

function readAttributes(reader: ByteReader): Map<string, Uint8Array> {
  const attributes = new Map<string, Uint8Array>();
  for (let name = reader.name(); name; name = reader.name()) {
    // The type follows from the name, for all that are used here.
    reader.name();
    attributes.set(name, reader.take(reader.ints(1)[0]));
  }
  return attributes;
}

export function readParts(bytes: Uint8Array): { parts: Part[]; isMultipart: boolean } {
  const reader = new ByteReader(bytes);
  const [, flags] = reader.ints(2);
  if ((flags & 255) !== 2) throw new Error(`OpenEXR format version ${flags & 255} is not supported`);
  const isMultipart = Boolean(flags & MULTIPART_FLAG);
  const parts: Part[] = [];
  do parts.push(new Part(readAttributes(reader), flags));
  while (isMultipart && bytes[reader.at] !== 0);
  let tableAt = reader.at + Number(isMultipart);
  for (const part of parts) {
    part.tableAt = tableAt;
    if (isMultipart) tableAt += 8 * part.required('chunkCount').ints(1)[0];
  }
  return { parts, isMultipart };
}

export interface Layer {
  part: Part;
  /** The part's name and the channels' prefix. */
  name: string;
  kind: 'rgb' | 'chroma' | 'luminance';
  /** R, G and B; or RY, Y and BY; or Y. */
  channels: Channel[];
  hasPrefix: boolean;
}

const LAYOUTS = [
  ['rgb', ['r', 'g', 'b']],
  ['rgb', ['red', 'green', 'blue']],
  ['chroma', ['ry', 'y', 'by']],
  ['luminance', ['y']],
] as const;

/** What renderers and compositors call the finished picture, as opposed to its passes. */
const BEAUTY = /(^|\.)(combined|beauty|composite|rgba?|image|color|c)$/i;

function layersOf(part: Part): Layer[] {
  const prefixes = new Set(part.channels.map(({ name }) => name.slice(0, name.lastIndexOf('.') + 1)));
  return [...prefixes].flatMap((prefix) => {
    const find = (suffix: string): Channel | undefined =>
      part.channels.find(({ name }) => name.startsWith(prefix) && name.slice(prefix.length).toLowerCase() === suffix);
    const layout = LAYOUTS.find(([, suffixes]) => suffixes.every(find));
    // Beside an X, a Y is a coordinate.
    if (!layout || (layout[0] === 'luminance' && find('x'))) return [];
    const name = [...new Set([part.text('name'), prefix.slice(0, -1)])].filter(Boolean).join('.');
    return {
      part,
      name,
      kind: layout[0],
      channels: layout[1].map((suffix) => find(suffix)!),
      hasPrefix: prefix !== '',
    };
  });
}

/** The layer that holds the picture. Throws, with the names, if there is none or the file does not say which. */
export function chooseLayer(parts: Part[]): Layer {
  const flat = parts.filter(({ isDeep }) => !isDeep);
  if (flat.length === 0) throw new Error('deep images are not supported: flatten it');
  const layers = flat.flatMap(layersOf);
  if (layers.length === 0) {
    const names = flat.flatMap(({ channels }) => channels.map(({ name }) => name));
    throw new Error(`no layer has the channels R, G and B, or Y: it has ${names.slice(0, 12).join(', ')}`);
  }
  const beauties = layers.filter(({ name }) => BEAUTY.test(name));
  const plain = layers.filter(({ hasPrefix, kind }) => !hasPrefix && kind !== 'luminance');
  // Channels with no prefix are the format's default layer, and the first part is its default part.
  const chosen = plain.find((layer) => beauties.includes(layer)) ?? plain[0];
  const candidates = chosen ? [chosen] : beauties.length > 0 ? beauties : layers;
  if (candidates.length === 1) return candidates[0];
  const names = candidates.map(({ name }) => name || 'Y').join(', ');
  throw new Error(`it has several colour layers (${names}): save the sky's layer by itself`);
}
