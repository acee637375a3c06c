// Which files a model on disk may read.
import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { unescapeUri } from '../view/gltf/resources.js';

export interface ResourceRules {
  /** The model's folder. */
  folder: string;
  allowOutside: boolean;
}

export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== '..' && !path.isAbsolute(relative);
}

export const pathOfUri = (uri: string, folder: string): string =>
  path.resolve(folder, unescapeUri(uri).replaceAll('\\', '/'));

/** The file that a model's URI names. Throws if the rules forbid it. */
export async function fileOfUri(uri: string, { folder, allowOutside }: ResourceRules): Promise<string> {
  if (/^([a-z][a-z\d+.-]+:|[/\\]{2})/i.test(uri))
    throw new Error('URLs are not fetched: put the file beside the model');
  const file = pathOfUri(uri, folder);
  // The second test follows links.
  if (!allowOutside && !(isInside(folder, file) && isInside(await realpath(folder), await realpath(file))))
    throw new Error("it is outside the model's folder (--allow-outside permits that)");
  return file;
}
