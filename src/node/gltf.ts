import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { GLTFLoader, type GLTFLoaderPlugin, type GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import { LineLoop, type Object3D, type WebGPURenderer } from 'three/webgpu';
import { attachBake } from '../three/sync/geometry/bakes.js';
import { gltfDiffuseTransmission } from '../three/materials/diffuse-transmission.js';
import { withDecoders } from './decoders.js';
import { causeOf, FileError, naming } from './file-error.js';
import { nodeResources } from './gltf-resources.js';
import { deviceOf } from './renderer.js';

export interface ModelOptions {
  /** Lets a model read buffers and images outside its own folder. */
  allowOutside?: boolean;
  /** Hears of what is not drawn or not used, and of the error behind that if there is one. By default, `console.warn`. */
  onWarning?: (message: string, cause?: unknown) => void;
}

/** Extensions that hold only notes on the model. */
const METADATA = new Set(['KHR_xmp', 'KHR_xmp_json_ld']);

/** GLTFLoader's complaints about a file that is no glTF, or half of one, do not say so. */
export function checkContainer(bytes: Buffer): void {
  if (bytes.length === 0) throw new Error('the file is empty');
  if (bytes.toString('latin1', 0, 4) !== 'glTF') return;
  if (bytes.length < 12 || bytes.length < bytes.readUInt32LE(8)) throw new Error(`truncated at ${bytes.length} bytes`);
}

/** Warns of each extension that three has no code for. */
function extensionCheck(parser: GLTFParser, warn: (message: string) => void): GLTFLoaderPlugin {
  const json = parser.json as { extensionsUsed?: string[]; extensionsRequired?: string[] };
  // GLTFLoader would print a second warning for these.
  delete json.extensionsRequired;
  return {
    name: 'RTGI_extension_check',
    beforeRoot(): null {
      for (const name of json.extensionsUsed ?? [])
        if (!(name in parser.extensions) && !METADATA.has(name)) warn(`the extension ${name} is not drawn`);
      return null;
    },
  };
}

/** WebGPU has no line loops, and three refuses them: a strip that ends where it began looks the same. */
function closeLineLoop(object: Object3D): void {
  if (!(object instanceof LineLoop)) return;
  const { index, attributes } = (object as LineLoop).geometry;
  const order = index ? [...index.array] : Array.from({ length: attributes.position.count }, (_, i) => i);
  Object.assign(object, {
    isLineLoop: false,
    geometry: (object as LineLoop).geometry.clone().setIndex([...order, order[0]]),
  });
}

/** The default scene of a .glb or .gltf, as GLTFLoader makes it in a browser. */
export function loadUnbakedModel(file: string, renderer: WebGPURenderer, options: ModelOptions): Promise<Object3D> {
  const { allowOutside = false, onWarning = console.warn } = options;
  const maxTextureSize = deviceOf(renderer).limits.maxTextureDimension2D;
  const rules = { folder: path.resolve(path.dirname(file)), allowOutside, maxTextureSize };
  return naming(file, async () => {
    const bytes = await readFile(file);
    checkContainer(bytes);
    const { scene, animations } = await withDecoders(renderer, ({ draco, ktx2 }) =>
      new GLTFLoader()
        .setDRACOLoader(draco)
        .setKTX2Loader(ktx2)
        .setMeshoptDecoder(MeshoptDecoder)
        .register((parser) => nodeResources(parser, ktx2, rules))
        .register(gltfDiffuseTransmission)
        .register((parser) => extensionCheck(parser, (message) => onWarning(`${file}: ${message}`)))
        .parseAsync(new Uint8Array(bytes).buffer, ''),
    ).catch((cause: unknown) => {
      throw cause instanceof FileError ? cause : new Error(`not valid glTF 2.0: ${causeOf(cause)}`, { cause });
    });
    if (!scene) throw new Error('it holds no scene');
    scene.traverse(closeLineLoop);
    return Object.assign(scene, { animations });
  });
}

export const bakeFileOf = (model: string): string => `${model}.rtgi`;

/** A model, with the bake that lies beside it if there is one. A bake that cannot be used only gives a warning. */
export async function loadModel(file: string, renderer: WebGPURenderer, options: ModelOptions = {}): Promise<Object3D> {
  const model = await loadUnbakedModel(file, renderer, options);
  const { onWarning = (message: string): void => console.warn(message) } = options;
  try {
    attachBake(model, new Uint8Array(await readFile(bakeFileOf(file))).buffer);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
      onWarning(`${bakeFileOf(file)}: the bake is not used: ${causeOf(error)}`, error);
  }
  return model;
}
