// Links WESL modules into WGSL kernels, and reads their bindings.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { link, minimalMangle, type ManglerFn } from 'wesl/core';
import { WgslReflect, type TemplateInfo, type VariableInfo } from 'wgsl_reflect/wgsl_reflect.module.js';
import type { BindingLayout, Kernel } from '../../src/gpu/kernel.js';
import { nameOf, reachedFrom } from './declarations.js';

export const SOURCE_ROOT = fileURLToPath(new URL('../../src', import.meta.url));

/** Every module's text by its path under `src`, with forward slashes. */
export function readModules(): Record<string, string> {
  const files = readdirSync(SOURCE_ROOT, { recursive: true, encoding: 'utf8' }).filter((f) => f.endsWith('.wesl'));
  return Object.fromEntries(
    files.toSorted().map((f) => [f.replaceAll(path.sep, '/'), readFileSync(path.join(SOURCE_ROOT, f), 'utf8')]),
  );
}

export interface LinkedModule {
  /** Top-level declarations, with no comments or spare white space. */
  declarations: string[];
  reflection: WgslReflect;
  kernels: Omit<Kernel, 'code'>[];
}

// A name has one number in every kernel, so that a declaration is the same text everywhere and ships once.
const bindingNumbers = new Map<string, number>();

function numberBinding(declaration: string): string {
  const name = /^var(?:<(?:storage|uniform)[^>]*>| ) ?(\w+):/.exec(declaration)?.[1];
  if (name === undefined) return declaration;
  if (!bindingNumbers.has(name)) bindingNumbers.set(name, bindingNumbers.size);
  return `@group(0)@binding(${bindingNumbers.get(name)})${declaration}`;
}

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

function bindingLayout(resource: VariableInfo, isFiltered: boolean, bufferSpace: string | undefined): BindingLayout {
  const { binding } = resource;
  const type = resource.type as TemplateInfo;
  if (bufferSpace === 'uniform') return { binding, buffer: { type: 'uniform' } };
  if (bufferSpace)
    return { binding, buffer: { type: resource.access === 'read_write' ? 'storage' : 'read-only-storage' } };
  if (type.name === 'sampler') return { binding, sampler: {} };
  if (type.name === 'sampler_comparison') return { binding, sampler: { type: 'comparison' } };
  const viewDimension = /(2d_array|2d|3d|cube)$/.exec(type.name)![1].replace('_', '-') as GPUTextureViewDimension;
  if (type.name.startsWith('texture_storage')) {
    return { binding, storageTexture: { format: type.format!.name as GPUTextureFormat, viewDimension } };
  }
  const sampleTypes: Record<string, GPUTextureSampleType> = {
    f32: isFiltered ? 'float' : 'unfilterable-float',
    u32: 'uint',
    i32: 'sint',
  };
  return { binding, texture: { sampleType: type.format ? sampleTypes[type.format.name] : 'depth', viewDimension } };
}

/** Such a texture may have 32-bit floats, which only an optional feature filters. */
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
 * Links the module at `root`. Bindings are declared with no `@group` or `@binding`: they get them here.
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
  const declarations = splitDeclarations(linked.dest).map(numberBinding);
  const code = declarations.join('\n');
  const reflection = new WgslReflect(code);
  const spaceOf = (name: string): string | undefined =>
    new RegExp(`var<(storage|uniform)[^>]*> ?${name}:`).exec(code)?.[1];
  const kernels = reflection.entry.compute.map((entry) => {
    // wgsl_reflect misses a binding that only indexes an assignment.
    const root = declarations.filter((text) => nameOf(text) === entry.name);
    const used = new Set(reachedFrom(root, declarations).map(nameOf));
    const { uniforms, storage, textures, samplers } = reflection;
    const resources = [...uniforms, ...storage, ...textures, ...samplers].filter(({ name }) => used.has(name));
    const samples = resources.some((resource) => resource.type.name === 'sampler');
    const bindings = resources.map(
      (r) => [r.name, bindingLayout(r, samples && !isOnlyLoaded(r.name, code), spaceOf(r.name))] as const,
    );
    const size = [entry.attributes!.find((attribute) => attribute.name === 'workgroup_size')!.value!].flat();
    const [x, y = 1] = size.map((term) =>
      parseInt(new RegExp(`const ${term}\\b[^=]*= ?(\\d+)`).exec(code)?.[1] ?? term),
    );
    return { entry: entry.name, workgroup: [x, y] as const, bindings: Object.fromEntries(bindings) };
  });
  return { declarations, reflection, kernels };
}
