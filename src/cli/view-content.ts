// What `rtgi view` shows, and the files that this needs. Nothing else of the user's is served.
import { access, readFile } from 'node:fs/promises';
import path from 'node:path';
import { FileError, naming } from '../node/file-error.js';
import { checkContainer } from '../node/gltf.js';
import { fileOfUri } from '../node/gltf-resources.js';
import { readViewFile, type ViewFile } from '../node/view-file.js';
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
export interface ContentList extends Omit<ViewFile, 'models'> {
  models: ModelEntry[];
  environment?: NamedUrl;
}

export interface ServedContent {
  list: ContentList;
  /** Paths on disk, by URL. */
  files: Map<string, string>;
}

/** In a .glb, the first chunk's length and type come after the header, and then its JSON. */
const GLB_CHUNK_AT = 12;
const GLB_JSON_AT = 20;

function externalUris(bytes: Buffer): string[] {
  checkContainer(bytes);
  const isBinary = bytes.toString('latin1', 0, 4) === 'glTF';
  try {
    const json = isBinary ? bytes.subarray(GLB_JSON_AT, GLB_JSON_AT + bytes.readUInt32LE(GLB_CHUNK_AT)) : bytes;
    const { buffers = [], images = [] } = JSON.parse(new TextDecoder().decode(json)) as Record<
      string,
      { uri?: string }[]
    >;
    return [...buffers, ...images].flatMap(({ uri }) => (uri && !/^data:/i.test(uri) ? [uri] : []));
  } catch (cause) {
    throw new Error(`not valid glTF 2.0: ${(cause as Error).message}`, { cause });
  }
}

export async function gatherContent(
  input: string | undefined,
  { env, allowOutside = false }: { env?: string; allowOutside?: boolean },
): Promise<ServedContent> {
  const files = new Map<string, string>();

  async function offer(file: string): Promise<string> {
    await access(file);
    const url = `files/${files.size}`;
    files.set(url, path.resolve(file));
    return url;
  }

  const offerModel = (file: string): Promise<ModelEntry> =>
    naming(file, async () => {
      const rules = { folder: path.resolve(path.dirname(file)), allowOutside };
      const resources: [uri: string, url: string][] = [];
      for (const uri of externalUris(await readFile(file)))
        resources.push([uri, await naming(uri, async () => offer(await fileOfUri(uri, rules)))]);
      const name = path.relative(path.dirname(input!), file).replaceAll(path.sep, '/');
      return { url: await offer(file), name, resources: Object.fromEntries(resources) };
    });

  let list: ContentList = { models: [] };
  if (input !== undefined && /\.json$/i.test(input)) {
    const view = await readViewFile(input);
    list = { ...view, models: [] };
    for (const { src } of view.models) list.models.push(await naming(input, () => offerModel(src)));
  } else if (input !== undefined && input !== SHOWCASE) {
    if (!/\.(glb|gltf)$/i.test(input)) throw new FileError(`${input}: not a .glb, .gltf or .json file`);
    list.models.push(await offerModel(input));
  }
  if (env !== undefined) {
    if (!/\.(hdr|exr)$/i.test(env)) throw new FileError(`${env}: an environment must be an .hdr or .exr file`);
    list.environment = { url: await naming(env, () => offer(env)), name: path.basename(env) };
  }
  return { list, files };
}
