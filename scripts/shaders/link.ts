// Links WESL modules into WGSL kernels, and reads their bindings.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { link } from 'wesl/core';
import { WgslReflect, type TemplateInfo, type VariableInfo } from 'wgsl_reflect/wgsl_reflect.module.js';
import type { BindingLayout, Kernel } from '../../src/gpu/kernel.js';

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

/** The top-level names that `entry` uses, at any depth. wgsl_reflect misses one that only indexes an assignment. */
function namesUsedBy(entry: string, declarations: readonly string[]): Set<string> {
  const functions = new Map(declarations.map((text) => [/\bfn (\w+)\(/.exec(text)?.[1], text]));
  const used = new Set([entry]);
  for (const name of used) {
    const text = functions.get(name) ?? '';
    const locals = new Set(
      [...text.matchAll(/\b(?:let|var) (\w+)|(\w+):/g)].map(([, local, parameter]) => local ?? parameter),
    );
    for (const [word] of text.matchAll(/(?<![.\w])\w+/g)) if (!locals.has(word)) used.add(word);
  }
  return used;
}

/**
 * Links the module at `root`. Bindings are declared with no `@group` or `@binding`: they get them here.
 * A line `// @define NAME` in that module turns on the `@if(NAME)` declarations of all that it imports.
 */
export async function linkModule(modules: Record<string, string>, root: string): Promise<LinkedModule> {
  const defined = [...modules[root].matchAll(/^\/\/ @define (\w+)/gm)].map(([, name]) => [name, true] as const);
  const linked = await link({ weslSrc: modules, rootModuleName: root, conditions: Object.fromEntries(defined) });
  const declarations = splitDeclarations(linked.dest).map(numberBinding);
  const code = declarations.join('\n');
  const reflection = new WgslReflect(code);
  const spaceOf = (name: string): string | undefined =>
    new RegExp(`var<(storage|uniform)[^>]*> ?${name}:`).exec(code)?.[1];
  const kernels = reflection.entry.compute.map((entry) => {
    const used = namesUsedBy(entry.name, declarations);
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
