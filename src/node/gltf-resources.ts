import { readFile, realpath } from 'node:fs/promises';
import path from 'node:path';
import { unescape } from 'node:querystring';
import type { GLTFLoaderPlugin, GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import type { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import { DataTexture, type Texture } from 'three/webgpu';
import { getOrCreate } from '../util/maps.js';
import { naming } from './file-error.js';
import { importSharp } from './native.js';

export interface ResourceRules {
  /** The model's folder. */
  folder: string;
  allowOutside: boolean;
  maxTextureSize: number;
}

interface Definitions {
  buffers: { uri?: string; byteLength: number }[];
  images: { uri?: string; name?: string; bufferView?: number }[];
}

function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== '..' && !path.isAbsolute(relative);
}

export const pathOfUri = (uri: string, folder: string): string =>
  path.resolve(folder, unescape(uri).replaceAll('\\', '/'));

/** The file that a model's URI names. Throws if the rules forbid it. */
export async function fileOfUri(uri: string, rules: Pick<ResourceRules, 'folder' | 'allowOutside'>): Promise<string> {
  const { folder, allowOutside } = rules;
  if (/^([a-z][a-z\d+.-]+:|[/\\]{2})/i.test(uri))
    throw new Error('URLs are not fetched: put the file beside the model');
  const file = pathOfUri(uri, folder);
  // The second test follows links.
  if (!allowOutside && !(isInside(folder, file) && isInside(await realpath(folder), await realpath(file))))
    throw new Error("it is outside the model's folder (--allow-outside permits that)");
  return file;
}

async function readUri(uri: string, rules: ResourceRules): Promise<ArrayBuffer> {
  if (/^data:/i.test(uri)) return (await fetch(uri)).arrayBuffer();
  return new Uint8Array(await readFile(await fileOfUri(uri, rules))).buffer;
}

/** As a browser decodes a glTF's image: no colour profile, no rotation, no premultiplied alpha. */
async function decodeImage(bytes: ArrayBuffer, maxSize: number): Promise<Texture> {
  const sharp = await importSharp();
  const { data, info } = await sharp(bytes, { failOn: 'error', ignoreIcc: true })
    .resize(maxSize, maxSize, { fit: 'inside', withoutEnlargement: true })
    .toColourspace('srgb')
    .ensureAlpha()
    .raw()
    .toBuffer({ resolveWithObject: true });
  return new DataTexture(new Uint8Array(data.buffer, data.byteOffset, data.length), info.width, info.height);
}

function fileName(uri: string | undefined): string | undefined {
  return uri && !/^data:/i.test(uri) ? unescape(uri) : undefined;
}

/** Takes over how GLTFLoader reads buffers and images: from disk, within the rules, and loudly when one is broken. */
export function nodeResources(parser: GLTFParser, ktx2: KTX2Loader, rules: ResourceRules): GLTFLoaderPlugin {
  const { buffers, images } = parser.json as Definitions;
  const loadBinaryChunk = parser.loadBuffer.bind(parser);
  const decoded = new Map<number, Promise<Texture>>();

  parser.loadBuffer = (index): Promise<ArrayBuffer> => {
    const { uri, byteLength } = buffers[index];
    return naming(fileName(uri) ?? `buffer ${index}`, async () => {
      const bytes = await (uri === undefined ? loadBinaryChunk(index) : readUri(uri, rules));
      if (bytes.byteLength < byteLength) throw new Error(`truncated: ${bytes.byteLength} of ${byteLength} bytes`);
      return bytes;
    });
  };

  function loadImage(index: number): Promise<Texture> {
    const { uri, name, bufferView } = images[index];
    return naming(fileName(uri) ?? `image ${name || index}`, async () => {
      const bytes = await (uri === undefined
        ? (parser.getDependency('bufferView', bufferView!) as Promise<ArrayBuffer>)
        : readUri(uri, rules));
      // Some exporters name a KTX2 image where the core format wants a PNG, so go by the content.
      if (Buffer.from(bytes).toString('latin1', 1, 7) !== 'KTX 20') return decodeImage(bytes, rules.maxTextureSize);
      return new Promise<Texture>((resolve, reject) => ktx2.parse(bytes, resolve, reject));
    });
  }

  parser.loadImageSource = async (index): Promise<Texture> =>
    (await getOrCreate(decoded, index, () => loadImage(index))).clone();

  return {
    name: 'RTGI_node_resources',
    // GLTFLoader drops a texture that failed and goes on.
    async afterRoot(): Promise<void> {
      await Promise.all(decoded.values());
    },
  };
}
