// The browser's side of loading: where the bytes come from, and what decodes images.
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import { FileLoader, Texture, type Object3D, type WebGPURenderer } from 'three/webgpu';
import type { ModelEntry, NamedUrl } from '../src/cli/view-content.js';
import { deviceOf } from '../src/three/internals/backend.js';
import { naming } from '../src/view/file-error.js';
import type { ImageDecoder } from '../src/view/gltf/images.js';
import { loadModels, type Decoders } from '../src/view/gltf/load.js';
import type { ModelFile } from '../src/view/gltf/resources.js';
import { decodeEnvironment, type Environment } from '../src/view/sky/environment.js';
import type { Selection } from './dropped.js';
import { showFault, showStatus } from './page.js';

export interface NamedEnvironment extends Environment {
  /** What a saved view file calls it. */
  name: string;
}

export const nameOf = ({ name, url }: NamedUrl): string => name ?? url.split('/').at(-1)!;

async function download(url: string, name: string): Promise<ArrayBuffer> {
  showStatus(`Reading ${name}`);
  const bytes = await new FileLoader()
    .setResponseType('arraybuffer')
    .loadAsync(url, ({ loaded, total }) => showStatus(`Reading ${name}`, total ? loaded / total : undefined));
  showStatus(`Decoding ${name}`);
  return bytes as ArrayBuffer;
}

/** Where the files that a model names are. None is ever fetched from another site. */
function resourceFinder({ url, resources }: ModelEntry, find: Selection['find']): (uri: string) => string | undefined {
  if (find) return find;
  if (resources) return (uri) => (Object.hasOwn(resources, uri) ? resources[uri] : undefined);
  const base = new URL(url, location.href);
  return (uri) => (new URL(uri, base).origin === base.origin ? new URL(uri, base).href : undefined);
}

function modelFile(entry: ModelEntry, find: Selection['find']): ModelFile {
  const [name, locate] = [nameOf(entry), resourceFinder(entry, find)];
  return {
    name,
    read: () => download(entry.url, name),
    async readUri(uri): Promise<ArrayBuffer> {
      const url = locate(uri);
      if (!url) throw new Error('this file did not come with the model. Drop its whole folder.');
      return download(url, name);
    },
  };
}

const browserDecoder: ImageDecoder = {
  emptyTexture: () => new Texture(),
  // An image element knows its size before anything has made it decode its pixels.
  async sizeOf(bytes) {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(new Blob([bytes])) });
    await new Promise((resolve, reject) => {
      image.addEventListener('load', resolve);
      image.addEventListener('error', () => reject(new Error('this browser cannot decode it')));
    }).finally(() => URL.revokeObjectURL(image.src));
    return { width: image.naturalWidth, height: image.naturalHeight };
  },
  decode: (bytes, { width, height }) =>
    createImageBitmap(new Blob([bytes]), {
      premultiplyAlpha: 'none',
      colorSpaceConversion: 'none',
      resizeWidth: width,
      resizeHeight: height,
      resizeQuality: 'high',
    }),
};

export function loadSelectedModels({ models, find }: Selection, renderer: WebGPURenderer): Promise<Object3D[]> {
  async function withDecoders<Result>(work: (decoders: Decoders) => Promise<Result>): Promise<Result> {
    const [draco, ktx2] = [new DRACOLoader(), new KTX2Loader().detectSupport(renderer)];
    return work({ draco, ktx2 }).finally(() => [draco, ktx2].forEach((decoder) => decoder.dispose()));
  }
  // The panel can turn daylight on at any time, and its sky is an environment map.
  const host = {
    renderer,
    limits: deviceOf(renderer)?.limits,
    images: browserDecoder,
    withDecoders,
    hasEnvironment: true,
  };
  return loadModels(
    models.map((entry) => modelFile(entry, find)),
    { ...host, warn: showFault },
  );
}

export function loadEnvironment(entry: NamedUrl): Promise<NamedEnvironment> {
  const name = nameOf(entry);
  return naming(name, async () => {
    const bytes = new Uint8Array(await download(entry.url, name));
    return { name, ...decodeEnvironment(bytes, (message) => showFault(`${name}: ${message}`)) };
  });
}
