// Every file that a command may read, so that no output replaces one.
import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { naming } from '../view/file-error.js';
import { pathOfUri } from '../node/gltf-resources.js';
import { bakeFileOf } from '../node/gltf.js';
import { isViewFile, readViewFile } from '../node/view-file.js';
import { externalUris, readGltfJson } from '../view/gltf/container.js';

/** The Draco and Basis decoders, which three's loaders read from its package. */
function decoderFiles(): string[] {
  return ['draco', 'basis'].flatMap((name) => {
    const folder = fileURLToPath(import.meta.resolve(`three/addons/libs/${name}`));
    return readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((file) => path.extname(file) !== '')
      .map((file) => path.join(folder, file));
  });
}

/** A model with all its buffers and images, whether or not its scene uses them. */
async function modelFiles(model: string): Promise<string[]> {
  const uris = await naming(model, async () => externalUris(readGltfJson(await readFile(model))));
  return [model, ...uris.map((uri) => pathOfUri(uri, path.dirname(model)))];
}

export async function filesToBake(model: string): Promise<string[]> {
  return [...(await modelFiles(model)), ...decoderFiles()];
}

/** For a model or a view file. A bake counts even if there is none yet, since the next render would read it. */
export async function filesToRender(input: string): Promise<string[]> {
  const withBake = async (model: string): Promise<string[]> => [...(await modelFiles(model)), bakeFileOf(model)];
  if (!isViewFile(input)) return [...(await withBake(input)), ...decoderFiles()];
  const { models, env } = await readViewFile(input);
  const files = [input, env ?? [], decoderFiles()].flat();
  for (const src of new Set(models.map((model) => model.src)))
    for (const file of await naming(input, () => withBake(src))) files.push(file);
  return files;
}
