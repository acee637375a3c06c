// Links all shaders, and works out which declarations each of them ships with.
import { nameOf, withoutBindings } from '../../src/gpu/shader-tables.js';
import { emptied, reachedFrom } from './declarations.js';
import { isLibrary, linkModule, readModules, type LinkedModule } from './link.js';

/** The code that traces terrain and impostors stands in for this module. */
export const SHAPES_MODULE = 'bvh/procedural/code.wesl';

export interface Shader extends LinkedModule {
  text: string;
  /** The declarations that are shipped. The functions that only shapes need are empty. */
  code: string[];
}

export interface Program {
  shaders: Map<string, Shader>;
  /** For each empty function, the declarations that take its place when a scene has shapes. */
  shapeCode: Map<string, string[]>;
  /** All declarations, if the tables must have them in this order. */
  order?: string[];
}

async function linkShader(
  modules: Record<string, string>,
  file: string,
  shapeCode: Program['shapeCode'],
): Promise<Shader> {
  const text = modules[file];
  const linked = await linkModule(modules, file);
  const { declarations } = linked;
  if (isLibrary(text)) return { ...linked, text, code: declarations };
  if (linked.kernels.length === 0) return { ...linked, text, code: [] };

  const marked = Object.values(modules).flatMap((source) => [...source.matchAll(/^fn (\w+).* \/\/ @shapes$/gm)]);
  const isForShapes = (declaration: string): boolean => marked.some(([, name]) => name === nameOf(declaration));
  for (const declaration of declarations.filter(isForShapes)) {
    const needed = withoutBindings(reachedFrom([declaration], declarations)).toSorted();
    const known = shapeCode.get(emptied(declaration));
    if (known && known.join() !== needed.join())
      throw new Error(`${nameOf(declaration)} is linked in two ways: something that it uses shares its name`);
    shapeCode.set(emptied(declaration), needed);
  }
  const shipped = declarations.map((declaration) => (isForShapes(declaration) ? emptied(declaration) : declaration));
  // A kernel has the same bindings with the code for shapes as without.
  const isBound = (declaration: string): boolean => linked.kernels.some(({ uses }) => uses.has(nameOf(declaration)));
  const roots = shipped.filter((declaration) => /^(?:@compute|override)\b/.test(declaration) || isBound(declaration));
  return { ...linked, text, code: reachedFrom(roots, shipped) };
}

/** A shader that does not link is reported and left out, and the process then ends with a failure. */
export async function linkProgram(): Promise<Program> {
  const modules = readModules();
  const program: Program = { shaders: new Map(), shapeCode: new Map() };
  for (const file of Object.keys(modules).filter((name) => /@compute|\/\/ @host/.test(modules[name]))) {
    try {
      program.shaders.set(file, await linkShader(modules, file, program.shapeCode));
    } catch (error) {
      console.error(`${file}: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
  return program;
}
