import type { Constants, Kernel } from './kernel.js';
import { getOrCreate } from './maps.js';

/** A kernel with its constants fixed. It compiles on first use, or ahead of that in the background. */
export class Pipeline {
  readonly layout: GPUBindGroupLayout;
  readonly #device: GPUDevice;
  readonly #descriptor: GPUComputePipelineDescriptor;
  #compiled: GPUComputePipeline | undefined;
  #compiling: Promise<void> | undefined;

  constructor(device: GPUDevice, kernel: Kernel, constants: Constants) {
    const label = kernel.entry;
    const entries = Object.values(kernel.bindings).map((entry) => ({ ...entry, visibility: GPUShaderStage.COMPUTE }));
    this.#device = device;
    this.layout = device.createBindGroupLayout({ label, entries });
    this.#descriptor = {
      label,
      layout: device.createPipelineLayout({ bindGroupLayouts: [this.layout] }),
      compute: {
        module: device.createShaderModule({ label, code: kernel.code.join('\n') }),
        entryPoint: kernel.entry,
        constants: Object.fromEntries(Object.entries(constants).map(([name, value]) => [name, Number(value)])),
      },
    };
  }

  get compiled(): GPUComputePipeline {
    return (this.#compiled ??= this.#device.createComputePipeline(this.#descriptor));
  }

  async compile(): Promise<void> {
    if (this.#compiled) return;
    this.#compiling ??= this.#device.createComputePipelineAsync(this.#descriptor).then((pipeline) => {
      this.#compiled ??= pipeline;
    });
    await this.#compiling;
  }
}

const pipelinesByDevice = new WeakMap<GPUDevice, Map<Kernel, Map<string, Pipeline>>>();

/** Pipelines hold no memory of a scene, so every graph on a device shares them. */
export function pipelineFor(device: GPUDevice, kernel: Kernel, constants: Constants = {}): Pipeline {
  const kernels = getOrCreate(pipelinesByDevice, device, () => new Map<Kernel, Map<string, Pipeline>>());
  const variants = getOrCreate(kernels, kernel, () => new Map<string, Pipeline>());
  return getOrCreate(variants, JSON.stringify(constants), () => new Pipeline(device, kernel, constants));
}
