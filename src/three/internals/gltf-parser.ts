import type { GLTFLoaderPlugin, GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import type { Texture } from 'three/webgpu';

/** Moves a plugin before three's own. The first plugin that names a material's type decides it. */
export function putFirst(parser: GLTFParser, plugin: GLTFLoaderPlugin): void {
  const others = { ...parser.plugins };
  for (const name of Object.keys(others)) delete parser.plugins[name];
  Object.assign(parser.plugins, { [plugin.name]: plugin }, others);
}

/** Has `load` read every buffer. `loadOwn` is three's reader, which knows the binary chunk of a .glb. */
export function replaceBufferLoader(
  parser: GLTFParser,
  load: (index: number, loadOwn: () => Promise<ArrayBuffer>) => Promise<ArrayBuffer>,
): void {
  const loadBuffer = parser.loadBuffer.bind(parser);
  parser.loadBuffer = (index): Promise<ArrayBuffer> => load(index, () => loadBuffer(index));
}

/** Has `load` read every image. Each call must give a texture of its own, on which three then sets the sampler. */
export function replaceImageLoader(parser: GLTFParser, load: (index: number) => Promise<Texture>): void {
  parser.loadImageSource = load;
}

/** Loads each node on a fresh stack. three loads a node's children from several calls deep, and soon overflows it. */
export function loadNodesWithoutRecursion(parser: GLTFParser): void {
  const loadNode = parser.loadNode.bind(parser);
  parser.loadNode = (index): ReturnType<typeof loadNode> => Promise.resolve(index).then(loadNode);
}

/** Whether three or a plugin has code for an extension. Ask from `beforeRoot` on. */
export const handlesExtension = (parser: GLTFParser, name: string): boolean => name in parser.extensions;
