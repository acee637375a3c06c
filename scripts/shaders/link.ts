// Links WESL modules into WGSL kernels, and reads their bindings.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { link, minimalMangle, type ManglerFn } from 'wesl/core';
import { WgslReflect } from 'wgsl_reflect/wgsl_reflect.module.js';
import { BINDING, FILTERED, nameOf, UNUSED, USED, withBindingNumbers } from '../../src/gpu/shader-tables.js';
import { reachedFrom } from './declarations.js';

export const SOURCE_ROOT = fileURLToPath(new URL('../../src', import.meta.url));

/** Every module's text by its path under `src`, with forward slashes. */
export function readModules(): Record<string, string> {
  const files = readdirSync(SOURCE_ROOT, { recursive: true, encoding: 'utf8' }).filter((f) => f.endsWith('.wesl'));
  return Object.fromEntries(
    files.toSorted().map((f) => [f.replaceAll(path.sep, '/'), readFileSync(path.join(SOURCE_ROOT, f), 'utf8')]),
  );
}

export interface EntryPoint {
  entry: string;
  workgroup: readonly [number, number];
  /** What it does with each of its bindings, by name. */
  uses: Map<string, string>;
}

export interface LinkedModule {
  /** Top-level declarations, with no comments or spare white space. Bindings have no numbers yet. */
  declarations: string[];
  reflection: WgslReflect;
  kernels: EntryPoint[];
}

/** The host's names of the bindings among `declarations`, in their order. */
export const bindingsIn = (declarations: readonly string[]): string[] =>
  declarations.filter((text) => BINDING.test(text)).map((text) => text.split('//')[1] ?? nameOf(text));

/** The `uses` that `kernelOf` takes. */
export const usesIn = (declarations: readonly string[], { uses }: EntryPoint): string =>
  bindingsIn(declarations)
    .map((name) => uses.get(name) ?? UNUSED)
    .join('');

function splitDeclarations(wgsl: string): string[] {
  const text = wgsl
    .replace(/\/\/.*/g, '')
    .replace(/\s+/g, ' ')
    .replace(/ ?([{}(),;:]) ?/g, '$1');
  const declarations: string[] = [];
  let depth = 0;
  let start = 0;
  for (let i = 0; i < text.length; i++) {
    if (text[i] === '{') depth++;
    if (text[i] === '}') depth--;
    if (depth > 0 || (text[i] !== '}' && text[i] !== ';')) continue;
    declarations.push(text.slice(start, i + 1).trim());
    start = i + 1;
  }
  return declarations;
}

function isOnlyLoaded(name: string, code: string): boolean {
  return !new RegExp(`(?<!texture(?:Load|Dimensions|NumLevels)\\()\\b${name}\\b(?!:)`).test(code);
}

/**
 * WESL renames what shares its name with something else in the same link, so a function could read differently from one
 * kernel to the next, and be shipped twice. This gives such a function the same name in every link.
 */
function stableMangler(modules: Record<string, string>): ManglerFn {
  const declared = Object.values(modules).flatMap((text) => [...text.matchAll(/\b(?:fn|let|var) (\w+)|(\w+): /g)]);
  const counts = new Map<string, number>();
  for (const [, name, parameter] of declared) counts.set(name ?? parameter, 1 + (counts.get(name ?? parameter) ?? 0));
  return (declaration, module, name, taken) => {
    const isShared = declaration.declElem?.kind === 'fn' && counts.get(name)! > 1;
    return minimalMangle(
      declaration,
      module,
      isShared ? `${module.modulePath.split('::').at(-1)}_${name}` : name,
      taken,
    );
  };
}

/** Whether the host puts a module's WGSL into shaders of its own, which call it by its names. */
export const isLibrary = (text: string): boolean => text.includes('// @host source');

/**
 * Links the module at `root`. Bindings are declared with no `@group` or `@binding`.
 * A line `// @define NAME` in that module turns on the `@if(NAME)` declarations of all that it imports.
 */
export async function linkModule(modules: Record<string, string>, root: string): Promise<LinkedModule> {
  const defined = [...modules[root].matchAll(/^\/\/ @define (\w+)/gm)].map(([, name]) => [name, true] as const);
  const mangler = isLibrary(modules[root]) ? minimalMangle : stableMangler(modules);
  const linked = await link({
    weslSrc: modules,
    rootModuleName: root,
    conditions: Object.fromEntries(defined),
    mangler,
  });
  const declarations = splitDeclarations(linked.dest);
  const code = withBindingNumbers(declarations).join('\n');
  const reflection = new WgslReflect(code);
  const kernels = reflection.entry.compute.map((entry) => {
    // wgsl_reflect misses a binding that only indexes an assignment.
    const root = declarations.filter((text) => nameOf(text) === entry.name);
    const bindings = reachedFrom(root, declarations).filter((text) => BINDING.test(text));
    const samples = bindings.some((text) => text.endsWith(':sampler;'));
    const isFiltered = (text: string): boolean =>
      samples && text.endsWith('<f32>;') && text.includes(':texture_') && !isOnlyLoaded(nameOf(text), code);
    const uses = new Map(bindings.map((text) => [nameOf(text), isFiltered(text) ? FILTERED : USED]));
    const size = [entry.attributes!.find((attribute) => attribute.name === 'workgroup_size')!.value!].flat();
    const [x, y = 1] = size.map((term) =>
      parseInt(new RegExp(`const ${term}\\b[^=]*= ?(\\d+)`).exec(code)?.[1] ?? term),
    );
    return { entry: entry.name, workgroup: [x, y] as const, uses };
  });
  return { declarations, reflection, kernels };
}
