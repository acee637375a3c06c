// What `rtgi view` shows, and the files that this needs. Nothing else of the user's is served.
import { constants, open, readFile, realpath, stat, type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { fileOfUri, isInside } from '../node/gltf-resources.js';
import { isViewFile, readViewFile } from '../node/view-file.js';
import { naming } from '../view/file-error.js';
import { externalUris, readGltfJson } from '../view/gltf/container.js';
import { checkSkyName } from '../view/sky/environment.js';
import type { ViewFile, ViewSettings } from '../view/view-file.js';
import { SHOWCASE } from './subject.js';

export interface NamedUrl {
  url: string;
  /** What a saved view file, and the page, call it. The last part of `url` if there is none. */
  name?: string;
}

export interface ModelEntry extends NamedUrl {
  /** The URL for each URI that the model names. With none, they lie beside it. */
  resources?: Record<string, string>;
}

/** The viewer's content.json. */
export interface ContentList extends ViewSettings {
  models: ModelEntry[];
  environment?: NamedUrl;
}

/** Opens a file for one request. Rejects if it may no longer be served. */
export type OpenFile = () => Promise<FileHandle>;

export interface ServedContent {
  list: ContentList;
  /** By URL. */
  files: Map<string, OpenFile>;
}

/**
 * A file can be saved anew while it is served, but it can also be swapped for a link, and so can a folder above it.
 * Each request therefore checks that it still leads where it did at start-up, or to somewhere in `folder`.
 */
async function pinned(file: string, folder?: string): Promise<OpenFile> {
  const [original, realFolder] = [await realpath(file), folder && (await realpath(folder))];
  return async () => {
    // Opening a pipe would wait for its writer.
    const handle = await open(file, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      // The path is checked after the file is open, and then tied to it, so a swap in between is seen too.
      const real = await realpath(file);
      const [opened, found] = [await handle.stat({ bigint: true }), await stat(real, { bigint: true })];
      const isSame = opened.dev === found.dev && opened.ino === found.ino && (await realpath(real)) === real;
      if (isSame && (real === original || (realFolder && isInside(realFolder, real)))) return handle;
      throw new Error('it now leads elsewhere');
    } catch (error) {
      await handle.close();
      throw error;
    }
  };
}

export async function gatherContent(
  input: string | undefined,
  flags: { env?: string; allowOutside?: boolean },
): Promise<ServedContent> {
  const files = new Map<string, OpenFile>();
  const source = input === SHOWCASE ? undefined : input;

  async function offer(file: string, folder?: string): Promise<string> {
    const url = `files/${files.size}`;
    files.set(url, await pinned(file, folder));
    return url;
  }

  /** A saved view file is meant to lie beside the input. */
  const nameOf = (file: string): string => path.relative(path.dirname(source ?? file), file).replaceAll(path.sep, '/');

  const offerModel = (file: string): Promise<ModelEntry> =>
    naming(file, async () => {
      const rules = { folder: path.resolve(path.dirname(file)), allowOutside: flags.allowOutside ?? false };
      const resources: [uri: string, url: string][] = [];
      for (const uri of externalUris(readGltfJson(await readFile(file))))
        resources.push([uri, await naming(uri, async () => offer(await fileOfUri(uri, rules), rules.folder))]);
      return { url: await offer(file), name: nameOf(file), resources: Object.fromEntries(resources) };
    });

  const offerSky = (file: string): Promise<NamedUrl> =>
    naming(file, async () => {
      checkSkyName(file);
      return { url: await offer(file), name: nameOf(file) };
    });

  const hasViewFile = source !== undefined && isViewFile(source);
  const bare: ViewFile = { models: source === undefined ? [] : [{ src: source }] };
  const { models, env, ...settings } = hasViewFile ? await readViewFile(source) : bare;
  const inView = <Result>(work: () => Promise<Result>): Promise<Result> =>
    hasViewFile ? naming(source, work) : work();
  const list: ContentList = { ...settings, models: [] };
  for (const { src } of models) list.models.push(await inView(() => offerModel(src)));
  if (flags.env !== undefined) list.environment = await offerSky(flags.env);
  else if (env !== undefined) list.environment = await inView(() => offerSky(env));
  return { list, files };
}
