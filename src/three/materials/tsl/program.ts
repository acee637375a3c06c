import type { Material, Mesh, NodeFrame, Texture } from 'three/webgpu';
import type { Value } from './values.js';

/** What a program runs on. */
export interface Surroundings {
  material: Material;
  mesh: Mesh;
  frame: NodeFrame;
  meanOf(texture: Texture): Value;
}

/**
 * - `value`: a uniform or a property, which the application may change
 * - `object`: such a value that differs from one mesh to the next
 * - `clock`: a uniform that updates itself, as the time does
 * - `texture` and `vertices`: a texture or vertex colours, which count as their mean
 * - `uv`: the UVs that rays have
 * - `place`: anything else that differs over a mesh, or from one mesh to the next
 * - `picture`: something that three draws for the graph, which must not be drawn again, and counts as black
 * - `backdrop`: the picture of what is behind the surface
 * - `discard`: no reading, but a statement that makes holes
 */
export type Reading =
  | 'value'
  | 'object'
  | 'clock'
  | 'texture'
  | 'vertices'
  | 'uv'
  | 'place'
  | 'picture'
  | 'backdrop'
  | 'discard';

export interface Instruction {
  inputs: readonly Instruction[];
  run(inputs: Value[], surroundings: Surroundings, uv: Value): Value;
  reads?: Reading;
  /** The name of a node that the CPU cannot run. */
  unsupported?: string;
  /** What it samples. With no inputs, it does so at the texture's own UVs. */
  texture?: (surroundings: Surroundings) => Texture;
  /** It only multiplies its inputs, or passes on their colour or their alpha. */
  keeps?: 'all' | 'color' | 'alpha';
}

const UNIFORMS: readonly Reading[] = ['value', 'object', 'clock'];
/** Points at which a program that reads UVs is run for its mean. */
const UV_SAMPLES = 32;

/** A node graph as a list of instructions, each after its inputs. */
export class Program {
  readonly #list: Instruction[] = [];
  readonly #inputs: number[][] = [];

  constructor(result: Instruction) {
    const places = new Map<Instruction, number>();
    const add = (instruction: Instruction): number => {
      if (!places.has(instruction)) {
        this.#inputs.push(instruction.inputs.map(add));
        places.set(instruction, this.#list.push(instruction) - 1);
      }
      return places.get(instruction)!;
    };
    add(result);
  }

  /** The names of the nodes that keep it from running on the CPU. */
  get unsupported(): string[] {
    return [...new Set(this.#list.flatMap(({ unsupported }) => unsupported ?? []))];
  }

  reads(...kinds: Reading[]): boolean {
    return this.#list.some(({ reads }) => reads && kinds.includes(reads));
  }

  /** If its result is one texture's `part`, at that texture's own UVs, times what is the same everywhere. */
  scaledTexture(part: 'color' | 'alpha'): Instruction['texture'] {
    const varies = new Set<Instruction>();
    for (const instruction of this.#list) {
      const { reads, inputs } = instruction;
      if ((reads && !UNIFORMS.includes(reads)) || inputs.some((input) => varies.has(input))) varies.add(instruction);
    }
    let taken = 'color';
    for (let at = this.#list.at(-1)!; varies.has(at) && this.unsupported.length === 0;) {
      if (at.texture) return at.inputs.length === 0 && taken === part ? at.texture : undefined;
      const varying = at.inputs.filter((input) => varies.has(input));
      if (!at.keeps || varying.length !== 1 || (at.keeps === 'color' && taken === 'alpha')) break;
      if (at.keeps === 'alpha') taken = 'alpha';
      at = varying[0];
    }
    return undefined;
  }

  /** Its mean over a surface. */
  run(surroundings: Surroundings): Value {
    const count = this.reads('uv') ? UV_SAMPLES : 1;
    const sum: number[] = [];
    for (let i = 0; i < count; i++) {
      const uv = [(i + 0.5) / count, (0.618034 * i + 0.25) % 1];
      const values: Value[] = [];
      for (const [at, instruction] of this.#list.entries()) {
        const inputs = this.#inputs[at].map((input) => values[input]);
        values.push(instruction.run(inputs, surroundings, uv));
      }
      values.at(-1)!.forEach((x, k) => (sum[k] = (sum[k] ?? 0) + (Number.isNaN(x) ? 0 : x) / count));
    }
    return sum;
  }

  /** Calls back with all that may change its result. */
  visitInputs(surroundings: Surroundings, value: (value: Value) => void, texture: (texture: Texture) => void): void {
    for (const instruction of this.#list) {
      if (instruction.texture) texture(instruction.texture(surroundings));
      else if (UNIFORMS.includes(instruction.reads!)) value(instruction.run([], surroundings, []));
    }
  }
}
