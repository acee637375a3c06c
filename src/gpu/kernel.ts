export type BindingLayout = Omit<GPUBindGroupLayoutEntry, 'visibility'>;

/** A compute entry point, as the shader build emits it. */
export interface Kernel<Name extends string = string, Override extends string = string> {
  /** The WGSL, one top-level declaration an entry. */
  code: readonly string[];
  entry: string;
  workgroup: readonly [number, number];
  bindings: Record<Name, BindingLayout>;
  /** Never set: it carries the names of the `override` constants to the type checker. */
  overrides?: Override;
}

export type Resource = GPUBuffer | GPUTexture | GPUTextureView | GPUSampler;

/** Values for a kernel's `override` constants. */
export type Constants<Override extends string = string> = Partial<Record<Override, number | boolean>>;

let shapeCode: ReadonlyMap<string, readonly string[]> = new Map();

/** Kernels are shipped with empty functions in place of those that trace terrain and impostors. This gives the real ones. */
export function provideShapeCode(code: Iterable<[empty: string, whole: string[]]>): void {
  shapeCode = new Map(code);
}

/** The WGSL that a kernel is compiled from, with these constants. */
export function sourceOf({ code }: Kernel, constants: Constants): string {
  const declarations = constants.HAS_SHAPES ? code.flatMap((text) => shapeCode.get(text) ?? text) : code;
  return [...new Set(declarations)].join('\n');
}
