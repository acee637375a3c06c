import { sourceOf, type Constants, type Kernel } from './kernel.js';
import { getOrCreate } from '../util/maps.js';
import { LOADING_BUDGET_MS, nextTask } from '../util/scheduler.js';

const requestsByDevice = new WeakMap<GPUDevice, Map<object, Promise<void>>>();

/** Starts work that frames on the device have to do without for now, unless that of `key` is under way already. */
export function awaitedByFrames(device: GPUDevice, key: object, start: () => Promise<void>): Promise<void> {
  const requests = getOrCreate(requestsByDevice, device, () => new Map<object, Promise<void>>());
  return getOrCreate(requests, key, () => start().finally(() => requests.delete(key)));
}

/** The browser parses a shader on the thread that runs its frames, so one that a frame lacks waits this long for its turn. */
const PARSE_INTERVAL_MS = 20;
let lastParseTurn = Promise.resolve();

function parseTurn(): Promise<void> {
  return (lastParseTurn = lastParseTurn.then(() => new Promise((done) => setTimeout(done, PARSE_INTERVAL_MS))));
}

type Modules = Map<Kernel['code'], GPUShaderModule>;

/** Pipelines share a module whatever their entry points and constants, but those for shapes have other code. */
const modulesByDevice = new WeakMap<GPUDevice, [plain: Modules, withShapes: Modules]>();

/** A kernel with its constants fixed. It compiles on first use, or ahead of that in the background. */
export class Pipeline {
  readonly layout: GPUBindGroupLayout;
  readonly bindingNames: string[];
  readonly #device: GPUDevice;
  readonly #kernel: Kernel;
  readonly #modules: Modules;
  readonly #constants: Constants;
  #compiled: GPUComputePipeline | undefined;
  #compiling: Promise<void> | undefined;
  #failure: Error | undefined;

  constructor(device: GPUDevice, kernel: Kernel, constants: Constants) {
    const label = kernel.entry;
    const entries = Object.values(kernel.bindings).map((entry) => ({ ...entry, visibility: GPUShaderStage.COMPUTE }));
    this.#device = device;
    this.#kernel = kernel;
    this.#modules = getOrCreate(modulesByDevice, device, (): [Modules, Modules] => [new Map(), new Map()])[
      constants.HAS_SHAPES ? 1 : 0
    ];
    this.#constants = constants;
    this.bindingNames = Object.keys(kernel.bindings);
    this.layout = device.createBindGroupLayout({ label, entries });
  }

  /** How many declarations its code has, with which the time to compile it grows. */
  get size(): number {
    return this.#kernel.code.length;
  }

  get isCompiled(): boolean {
    return this.#compiled !== undefined;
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

  /** Returns whether it is compiled. If not, a frame lacks it, and it compiles in the background. A failure is thrown here. */
  request(): boolean {
    if (this.#compiled) return true;
    if (this.#failure) throw this.#failure;
    void awaitedByFrames(this.#device, this, async () => {
      if (!this.#modules.has(this.#kernel.code)) await parseTurn();
      await this.compile().catch((failure: Error) => void (this.#failure = failure));
    });
    return false;
  }

  #describe(): GPUComputePipelineDescriptor {
    const label = this.#kernel.entry;
    return {
      label,
      layout: this.#device.createPipelineLayout({ bindGroupLayouts: [this.layout] }),
      compute: {
        module: getOrCreate(this.#modules, this.#kernel.code, () =>
          this.#device.createShaderModule({ label, code: sourceOf(this.#kernel, this.#constants) }),
        ),
        entryPoint: label,
        constants: Object.fromEntries(Object.entries(this.#constants).map(([name, value]) => [name, Number(value)])),
      },
    };
  }
}

/** Waits for the pipelines that frames on the device have had to do without, and returns whether there were any. */
export async function awaitRequestedPipelines(device: GPUDevice): Promise<boolean> {
  const requests = [...(requestsByDevice.get(device)?.values() ?? [])];
  await Promise.all(requests);
  return requests.length > 0;
}

const THREADS_GIVING_WAY = 3;

/**
 * Browsers compile on a thread for all but one core, first come first served. So the largest kernels go first, and they
 * leave half of the cores for three's shaders and the BVHs. The page gets to run now and then, since in some hosts
 * parsing holds the main thread. Compiles slow each other down, so a list that `givesWay` to more urgent ones has only
 * a few under way, and leaves the rest for frames to request.
 */
export async function compileAll(pipelines: Iterable<Pipeline>, givesWay = false): Promise<void> {
  const waiting = [...pipelines].filter(({ isCompiled }) => !isCompiled).sort((a, b) => a.size - b.size);
  const halfOfCores = Math.max(2, (globalThis.navigator?.hardwareConcurrency ?? Infinity) / 2);
  const threads = Math.min(halfOfCores, givesWay ? THREADS_GIVING_WAY : Infinity);
  const compiling = new Set<Promise<unknown>>();
  let deadline = performance.now() + LOADING_BUDGET_MS;
  for (let pipeline = waiting.pop(); pipeline; pipeline = waiting.pop()) {
    const compiled: Promise<unknown> = pipeline.compile().then(() => compiling.delete(compiled));
    // One that fails stays in the set, and is thrown by the next wait for that.
    compiled.catch(() => {});
    compiling.add(compiled);
    if (compiling.size >= threads) await Promise.race(compiling);
    if (performance.now() < deadline) continue;
    await nextTask();
    deadline = performance.now() + LOADING_BUDGET_MS;
  }
  await Promise.all(compiling);
}

const pipelinesByDevice = new WeakMap<GPUDevice, Map<Kernel, Map<string, Pipeline>>>();

/** Pipelines hold no memory of a scene, so every graph on a device shares them. */
export function pipelineFor(device: GPUDevice, kernel: Kernel, constants: Constants = {}): Pipeline {
  const kernels = getOrCreate(pipelinesByDevice, device, () => new Map<Kernel, Map<string, Pipeline>>());
  const variants = getOrCreate(kernels, kernel, () => new Map<string, Pipeline>());
  return getOrCreate(variants, JSON.stringify(constants), () => new Pipeline(device, kernel, constants));
}
