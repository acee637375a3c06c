import { readFile } from 'node:fs/promises';
import path from 'node:path';
import type { Object3D, WebGPURenderer } from 'three/webgpu';
import { attachBake } from '../three/sync/geometry/bakes.js';
import { causeOf } from '../view/file-error.js';
import { loadModels, type ModelHost } from '../view/gltf/load.js';
import type { ModelFile } from '../view/gltf/resources.js';
import { withDecoders } from './decoders.js';
import { fileOfUri } from './gltf-resources.js';
import { sharpDecoder } from './image-decoder.js';
import { deviceOf } from './renderer.js';

export interface ModelOptions {
  /** Lets a model read buffers and images outside its own folder. */
  allowOutside?: boolean;
  /** Is told what is not drawn or not used, and the error behind that if there is one. By default, `console.warn`. */
  onWarning?: (message: string, cause?: unknown) => void;
}

export const warningsTo = ({ onWarning }: ModelOptions): Required<ModelOptions>['onWarning'] =>
  onWarning ?? ((message): void => console.warn(message));

const readBytes = async (file: string): Promise<ArrayBuffer> => new Uint8Array(await readFile(file)).buffer;

function modelFile(file: string, allowOutside = false): ModelFile {
  const rules = { folder: path.resolve(path.dirname(file)), allowOutside };
  return { name: file, read: () => readBytes(file), readUri: async (uri) => readBytes(await fileOfUri(uri, rules)) };
}

export type LoadOptions = ModelOptions & Pick<ModelHost, 'hasEnvironment' | 'textureBudgetBytes'>;

/** The default scene of each .glb or .gltf, without its bake. */
export function readModels(files: string[], renderer: WebGPURenderer, options: LoadOptions): Promise<Object3D[]> {
  return loadModels(
    files.map((file) => modelFile(file, options.allowOutside)),
    {
      ...options,
      renderer,
      limits: deviceOf(renderer).limits,
      images: sharpDecoder,
      withDecoders: (work) => withDecoders(renderer, work),
      warn: warningsTo(options),
    },
  );
}

export const bakeFileOf = (model: string): string => `${model}.rtgi`;

/** Gives a model the bake that lies beside its file, if there is one. A bake that cannot be used only gives a warning. */
export async function readBake(model: Object3D, file: string, options: ModelOptions): Promise<void> {
  try {
    attachBake(model, await readBytes(bakeFileOf(file)));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
      warningsTo(options)(`${bakeFileOf(file)}: the bake is not used: ${causeOf(error)}`, error);
  }
}
