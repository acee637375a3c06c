import { wgsl, wgslFn } from 'three/tsl';
import type { Node } from 'three/webgpu';

/**
 * Returns a maker of TSL functions that can call the engine's `code`. Every name that either declares gets a prefix,
 * since the application's own WGSL goes into the same shader.
 */
export function wgslLibrary(name: string, code: readonly string[]): (source: string) => (...inputs: Node[]) => Node {
  const library = code.join('\n');
  const prefixed = (source: string, declarations: string): string => {
    const declared = new Set(Array.from(declarations.matchAll(/^(?:fn|const|struct) (\w+)/gm), ([, word]) => word));
    return source.replace(/(?<![.\w])\w+/g, (word) => (declared.has(word) ? `rtgi_${name}_${word}` : word));
  };
  const includes = [wgsl(prefixed(library, library))];
  return (source) => wgslFn(prefixed(source, `${library}\n${source}`), includes);
}
