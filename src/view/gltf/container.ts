import { parseJson } from '../json.js';

/** The parts of a glTF's JSON that are read before GLTFLoader gets the file. */
export interface GltfJson {
  asset?: { version?: string };
  buffers?: { uri?: string; byteLength: number }[];
  images?: { uri?: string; name?: string; bufferView?: number }[];
  nodes?: { children?: number[] }[];
  accessors?: { count: number; type: string; componentType: number }[];
}

/** A .glb has a 12-byte header. The first chunk's length and type follow, and then its JSON. */
const GLB_CHUNK_AT = 12;
const GLB_JSON_AT = 20;

function jsonChunkOf(bytes: Uint8Array): Uint8Array {
  if (bytes.length === 0) throw new Error('the file is empty');
  if (String.fromCharCode(...bytes.subarray(0, 4)) !== 'glTF') return bytes;
  const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  if (bytes.length < GLB_JSON_AT || bytes.length < header.getUint32(8, true))
    throw new Error(`truncated at ${bytes.length} bytes`);
  return bytes.subarray(GLB_JSON_AT, GLB_JSON_AT + header.getUint32(GLB_CHUNK_AT, true));
}

/** The JSON of a .glb or .gltf. GLTFLoader's own errors do not say that a file is cut short, or is no glTF. */
export function readGltfJson(bytes: Uint8Array): GltfJson {
  let json: GltfJson | null;
  try {
    json = parseJson(jsonChunkOf(bytes)) as GltfJson | null;
  } catch (cause) {
    throw cause instanceof SyntaxError ? new Error(`not valid glTF 2.0: ${cause.message}`, { cause }) : cause;
  }
  const version = json?.asset?.version;
  if (version === undefined) throw new Error('not valid glTF 2.0: it has no asset.version');
  if (Math.floor(Number(version)) !== 2) throw new Error(`it is glTF ${version}, and only glTF 2 is read`);
  return json!;
}

export const isDataUri = (uri: string): boolean => /^data:/i.test(uri);

/** The URIs of the buffers and images that are in files of their own. */
export function externalUris({ buffers, images }: GltfJson): string[] {
  return [buffers, images]
    .flat()
    .flatMap((file) => (typeof file?.uri === 'string' && !isDataUri(file.uri) ? file.uri : []));
}
