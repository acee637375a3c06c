// Loads glTF models in the same way for the command line and the viewer.
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import type { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { GLTFLoader, type GLTFLoaderPlugin, type GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import type { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import { LineLoop, type Object3D, type WebGPURenderer } from 'three/webgpu';
import { gltfDiffuseTransmission } from '../../index.js';
import { handlesExtension, loadNodesWithoutRecursion } from '../../three/internals/gltf-parser.js';
import { causeOf, FileError, naming } from '../file-error.js';
import { readGltfJson, type GltfJson } from './container.js';
import { checkDeviceLimits } from './device-limits.js';
import { checkHierarchy } from './hierarchy.js';
import { decodeImages, fittingTextureSide, TEXTURE_BUDGET_BYTES, type ImageDecoder } from './images.js';
import { materialsIn } from './materials.js';
import { gltfResources, type ModelFile } from './resources.js';
import { convertSpecularGlossiness, gltfSpecularGlossiness } from './specular-glossiness.js';

export interface Decoders {
  draco: DRACOLoader;
  ktx2: KTX2Loader;
}

/** What differs between Node and a browser. */
export interface ModelHost {
  renderer: WebGPURenderer;
  /** On WebGL there are none to check. */
  limits: GPUSupportedLimits | undefined;
  images: ImageDecoder;
  withDecoders<Result>(work: (decoders: Decoders) => Promise<Result>): Promise<Result>;
  warn: (message: string) => void;
  /** Whether the models will be lit by an environment map, which takes one of each material's samplers. */
  hasEnvironment: boolean;
  textureBudgetBytes?: number;
}

/** Extensions that hold only notes on the model. */
const METADATA = new Set(['KHR_xmp', 'KHR_xmp_json_ld']);

/** A few bytes of a sparse or compressed accessor can stand for gigabytes. */
const MAX_ACCESSOR_BYTES = 2 ** 32;
const COMPONENTS: Record<string, number | undefined> = { VEC2: 2, VEC3: 3, VEC4: 4, MAT2: 4, MAT3: 9, MAT4: 16 };
const COMPONENT_BYTES: Record<number, number | undefined> = { 5120: 1, 5121: 1, 5122: 2, 5123: 2 };

function checkAccessors({ accessors = [] }: GltfJson): void {
  let bytes = 0;
  for (const { count, type, componentType } of accessors)
    bytes += count * (COMPONENTS[type] ?? 1) * (COMPONENT_BYTES[componentType] ?? 4);
  if (bytes > MAX_ACCESSOR_BYTES)
    throw new RangeError(
      `its geometry takes ${(bytes / 2 ** 30).toFixed(1)} GiB of memory, and the limit is ${MAX_ACCESSOR_BYTES / 2 ** 30} GiB`,
    );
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
        if (!handlesExtension(parser, name) && !METADATA.has(name)) warn(`the extension ${name} is not drawn`);
      return null;
    },
  };
}

/** A camera with no far plane sees to infinity, where GLTFLoader would give it one at 2,000 km. */
function infiniteCameras(parser: GLTFParser): GLTFLoaderPlugin {
  for (const { perspective } of (parser.json as { cameras?: { perspective?: { zfar?: number } }[] }).cameras ?? [])
    if (perspective) perspective.zfar ??= Infinity;
  return { name: 'RTGI_infinite_cameras' };
}

function deepNodes(parser: GLTFParser): GLTFLoaderPlugin {
  loadNodesWithoutRecursion(parser);
  return { name: 'RTGI_deep_nodes' };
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

const invalid = (cause: unknown): Error => new Error(`not valid glTF 2.0: ${causeOf(cause)}`, { cause });

/** The file's default scene, whose images are not yet decoded. */
async function parseModel(file: ModelFile, host: ModelHost): Promise<Object3D> {
  const bytes = await file.read();
  const json = readGltfJson(new Uint8Array(bytes));
  try {
    checkHierarchy(json);
    checkAccessors(json);
  } catch (cause) {
    throw cause instanceof RangeError ? cause : invalid(cause);
  }
  const { scene, animations } = await host
    .withDecoders(({ draco, ktx2 }) =>
      new GLTFLoader()
        .setDRACOLoader(draco)
        .setKTX2Loader(ktx2)
        .setMeshoptDecoder(MeshoptDecoder)
        .register((parser) => gltfResources(parser, file, ktx2, host.images))
        .register(gltfDiffuseTransmission)
        .register(gltfSpecularGlossiness)
        .register(infiniteCameras)
        .register(deepNodes)
        .register((parser) => extensionCheck(parser, (message) => host.warn(`${file.name}: ${message}`)))
        .parseAsync(bytes, ''),
    )
    .catch((cause: unknown) => {
      if (/allocation failed/i.test(causeOf(cause)))
        throw new RangeError('there is not enough memory for it', { cause });
      throw cause instanceof FileError ? cause : invalid(cause);
    });
  if (!scene) throw new Error('it holds no scene');
  scene.traverse(closeLineLoop);
  return Object.assign(scene, { animations });
}

/** The models of one view, which share the texture budget. An error names the file and the part. */
export async function loadModels(files: readonly ModelFile[], host: ModelHost): Promise<Object3D[]> {
  const { renderer, warn, textureBudgetBytes = TEXTURE_BUDGET_BYTES } = host;
  const models: Object3D[] = [];
  for (const file of files) models.push(await naming(file.name, () => parseModel(file, host)));

  const materials = models.flatMap((model) => [...materialsIn(model)]);
  const names = [...new Set(files.map(({ name }) => name))].join(', ');
  const side = await naming(names, () =>
    fittingTextureSide(materials, textureBudgetBytes, (text) => warn(`${names}: ${text}`)),
  );
  await decodeImages(materials, side, host.images);

  for (const [i, { name }] of files.entries()) {
    await naming(name, async () => {
      if (host.limits) checkDeviceLimits(models[i], host.limits, host.hasEnvironment);
      await convertSpecularGlossiness(materialsIn(models[i]), renderer, (text) => warn(`${name}: ${text}`));
    });
  }
  return models;
}
