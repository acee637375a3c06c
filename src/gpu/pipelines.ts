import type { Constants, Kernel } from './kernel.js';
import { getOrCreate } from '../util/maps.js';
import { waitFor, type Steps } from '../util/scheduler.js';

/** A kernel with its constants fixed. It compiles on first use, or ahead of that in the background. */
export class Pipeline {
  readonly layout: GPUBindGroupLayout;
  readonly #device: GPUDevice;
  readonly #kernel: Kernel;
  readonly #constants: Constants;
  #compiled: GPUComputePipeline | undefined;
  #compiling: Promise<void> | undefined;

  constructor(device: GPUDevice, kernel: Kernel, constants: Constants) {
    const label = kernel.entry;
    const entries = Object.values(kernel.bindings).map((entry) => ({ ...entry, visibility: GPUShaderStage.COMPUTE }));
    this.#device = device;
    this.#kernel = kernel;
    this.#constants = constants;
    this.layout = device.createBindGroupLayout({ label, entries });
  }

  get compiled(): GPUComputePipeline {
    return (this.#compiled ??= this.#device.createComputePipeline(this.#describe()));
  }

  async compile(): Promise<void> {
    if (this.#compiled) return;
    this.#compiling ??= this.#device.createComputePipelineAsync(this.#describe()).then((pipeline) => {
      this.#compiled ??= pipeline;
    });
    await this.#compiling;
  }

  #describe(): GPUComputePipelineDescriptor {
    const { entry: label, code } = this.#kernel;
    return {
      label,
      layout: this.#device.createPipelineLayout({ bindGroupLayouts: [this.layout] }),
      compute: {
        module: this.#device.createShaderModule({ label, code: code.join('\n') }),
        entryPoint: label,
        constants: Object.fromEntries(Object.entries(this.#constants).map(([name, value]) => [name, Number(value)])),
      },
    };
  }
}

/** Starts one compile a step, since parsing a shader holds the main thread in some hosts. It ends when all have. */
export function* compileAll(pipelines: Iterable<Pipeline>): Steps {
  const compiling: Promise<void>[] = [];
  for (const pipeline of pipelines) {
    compiling.push(pipeline.compile());
    // A failure is thrown below.
    compiling.at(-1)!.catch(() => {});
    yield;
  }
  yield* waitFor(Promise.all(compiling));
}

const pipelinesByDevice = new WeakMap<GPUDevice, Map<Kernel, Map<string, Pipeline>>>();

/** Pipelines hold no memory of a scene, so every graph on a device shares them. */
export function pipelineFor(device: GPUDevice, kernel: Kernel, constants: Constants = {}): Pipeline {
  const kernels = getOrCreate(pipelinesByDevice, device, () => new Map<Kernel, Map<string, Pipeline>>());
  const variants = getOrCreate(kernels, kernel, () => new Map<string, Pipeline>());
  return getOrCreate(variants, JSON.stringify(constants), () => new Pipeline(device, kernel, constants));
}
