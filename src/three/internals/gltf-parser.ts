import type { GLTFLoaderPlugin, GLTFParser } from 'three/addons/loaders/GLTFLoader.js';

/** Moves a plugin before three's own. The first plugin that names a material's type decides it. */
export function putFirst(parser: GLTFParser, plugin: GLTFLoaderPlugin): void {
  const others = { ...parser.plugins };
  for (const name of Object.keys(others)) delete parser.plugins[name];
  Object.assign(parser.plugins, { [plugin.name]: plugin }, others);
}
