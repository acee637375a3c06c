import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { FileError, naming } from '../view/file-error.js';
import { parseViewFile, type ViewFile } from '../view/view-file.js';

/** True for a view file, and false for a model. Throws for any other name. */
export function isViewFile(file: string): boolean {
  if (!/\.(json|glb|gltf)$/i.test(file)) throw new FileError(`${file}: not a .glb, .gltf or .json file`);
  return /\.json$/i.test(file);
}

/** Reads and checks a view file. The files that it names come back as paths that can be opened. */
export function readViewFile(file: string): Promise<ViewFile> {
  function locate(name: string): string {
    const slashed = name.replaceAll('\\', '/');
    return path.isAbsolute(slashed) ? slashed : path.join(path.dirname(file), slashed);
  }
  return naming(file, async () => {
    const view = parseViewFile(await readFile(file));
    return { ...view, models: view.models.map(({ src }) => ({ src: locate(src) })), env: view.env && locate(view.env) };
  });
}
