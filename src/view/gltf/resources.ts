import type { GLTFLoaderPlugin, GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import type { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import type { Texture } from 'three/webgpu';
import { replaceBufferLoader, replaceImageLoader } from '../../three/internals/gltf-parser.js';
import { getOrCreate } from '../../util/maps.js';
import { naming } from '../file-error.js';
import { isDataUri, type GltfJson } from './container.js';
import { deferredTexture, type ImageDecoder } from './images.js';

/** A .glb or .gltf, wherever it is kept. */
export interface ModelFile {
  name: string;
  read(): Promise<ArrayBuffer>;
  /** Reads a buffer or an image that the model names. */
  readUri(uri: string): Promise<ArrayBuffer>;
}

/** Exporters also write names with a bare "%". */
export function unescapeUri(uri: string): string {
  return uri.replaceAll(/(%[\da-f]{2})+/gi, (escapes) =>
    new TextDecoder().decode(Uint8Array.from(escapes.slice(1).split('%'), (hex) => Number.parseInt(hex, 16))),
  );
}

const fileName = (uri: string | undefined): string | undefined =>
  uri && !isDataUri(uri) ? unescapeUri(uri) : undefined;

/** Takes over how GLTFLoader reads buffers and images: from `file`, and with an error when one is broken. */
export function gltfResources(
  parser: GLTFParser,
  file: ModelFile,
  ktx2: KTX2Loader,
  decoder: ImageDecoder,
): GLTFLoaderPlugin {
  const { buffers = [], images = [] } = parser.json as GltfJson;
  const readUri = async (uri: string): Promise<ArrayBuffer> =>
    isDataUri(uri) ? (await fetch(uri)).arrayBuffer() : file.readUri(uri);
  const textures = new Map<number, Promise<Texture>>();

  replaceBufferLoader(parser, (index, loadBinaryChunk) => {
    const { uri, byteLength } = buffers[index];
    return naming(fileName(uri) ?? `buffer ${index}`, async () => {
      const bytes = await (uri === undefined ? loadBinaryChunk() : readUri(uri));
      if (bytes.byteLength < byteLength) throw new Error(`truncated: ${bytes.byteLength} of ${byteLength} bytes`);
      return bytes;
    });
  });

  function loadImage(index: number): Promise<Texture> {
    const { uri, name, bufferView } = images[index];
    const label = fileName(uri) ?? `image ${name || index}`;
    return naming(label, async () => {
      const bytes = await (uri === undefined
        ? (parser.getDependency('bufferView', bufferView!) as Promise<ArrayBuffer>)
        : readUri(uri));
      // Some exporters name a KTX2 image where the core format wants a PNG, so go by the content.
      if (new TextDecoder().decode(bytes.slice(1, 7)) !== 'KTX 20')
        return deferredTexture(`${file.name}: ${label}`, bytes, decoder);
      return new Promise<Texture>((resolve, reject) => ktx2.parse(bytes, resolve, reject));
    });
  }

  replaceImageLoader(parser, async (index) => (await getOrCreate(textures, index, () => loadImage(index))).clone());

  return {
    name: 'RTGI_resources',
    // GLTFLoader drops a texture that failed and goes on.
    async afterRoot(): Promise<void> {
      await Promise.all(textures.values());
    },
  };
}
