import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { GLTFLoader, type GLTF } from 'three/addons/loaders/GLTFLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';
import { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import { EquirectangularReflectionMapping, FileLoader, LoadingManager } from 'three/webgpu';
import type { DataTexture, WebGPURenderer } from 'three/webgpu';
import type { ModelEntry, NamedUrl } from '../src/cli/view-content.js';
import { gltfDiffuseTransmission } from '../src/index.js';
import type { Selection } from './dropped.js';
import { showStatus } from './page.js';

export const nameOf = ({ name, url }: NamedUrl): string => name ?? url.split('/').at(-1)!;

/** Downloads a file and decodes it. A failure is laid at its door. */
async function load<Result>(
  entry: NamedUrl,
  decode: (bytes: ArrayBuffer) => Promise<Result> | Result,
): Promise<Result> {
  const name = nameOf(entry);
  try {
    showStatus(`Reading ${name}`);
    const bytes = await new FileLoader()
      .setResponseType('arraybuffer')
      .loadAsync(entry.url, ({ loaded, total }) => showStatus(`Reading ${name}`, total ? loaded / total : undefined));
    showStatus(`Decoding ${name}`);
    return await decode(bytes as ArrayBuffer);
  } catch (cause) {
    // The decoders' workers fail with a plain object.
    const { message, error } = cause as { message?: string; error?: string };
    throw new Error(`${name}: ${message ?? error}`, { cause });
  }
}

/** Where the files that a model names are. None is ever fetched from another site. */
function resourceFinder({ url, resources }: ModelEntry, find: Selection['find']): (uri: string) => string | undefined {
  if (find) return find;
  if (resources) return (uri) => (Object.hasOwn(resources, uri) ? resources[uri] : undefined);
  const base = new URL(url, location.href);
  return (uri) => (new URL(uri, base).origin === base.origin ? new URL(uri, base).href : undefined);
}

export function loadModel(entry: ModelEntry, renderer: WebGPURenderer, find: Selection['find']): Promise<GLTF> {
  return load(entry, async (bytes) => {
    const locate = resourceFinder(entry, find);
    // GLTFLoader drops a texture that failed and goes on.
    let isWhole = true;
    const manager = new LoadingManager(undefined, undefined, () => (isWhole = false));
    const draco = new DRACOLoader();
    const ktx2 = new KTX2Loader().detectSupport(renderer);
    const loader = new GLTFLoader(manager).setDRACOLoader(draco).setKTX2Loader(ktx2).setMeshoptDecoder(MeshoptDecoder);
    loader.register(gltfDiffuseTransmission).register((parser) => {
      const { buffers = [], images = [] } = parser.json as Record<string, { uri?: string }[]>;
      for (const file of [...buffers, ...images]) {
        if (file.uri === undefined || /^data:/i.test(file.uri)) continue;
        const url = locate(file.uri);
        if (!url) throw new Error(`it needs ${file.uri}, which did not come with it. Drop its whole folder.`);
        file.uri = url;
      }
      return { name: 'RTGI_viewer_resources' };
    });
    try {
      const gltf = await loader.parseAsync(bytes, '');
      if (!isWhole) throw new Error('one of its images is missing or corrupt');
      if (!gltf.scene) throw new Error('it holds no scene');
      return gltf;
    } finally {
      draco.dispose();
      ktx2.dispose();
    }
  });
}

export function loadEnvironment(entry: NamedUrl): Promise<DataTexture> {
  const loader = /\.exr$/i.test(nameOf(entry)) ? new EXRLoader() : new HDRLoader();
  return load(entry, (bytes) =>
    Object.assign(loader.createDataTexture(bytes), { mapping: EquirectangularReflectionMapping }),
  );
}
