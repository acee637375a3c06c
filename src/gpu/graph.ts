import { BindGroups } from './bind-groups.js';
import type { Constants, Kernel, Resource } from './kernel.js';
import { getOrCreate, sameItems } from '../util/maps.js';
import { compileAll, pipelineFor, type Pipeline } from './pipelines.js';
import { hasSize, Resources, type Size } from './resources.js';
import { constantsFor } from './scene-constants.js';
import { allocateScratch, Scratch, type BoundPass } from './scratch.js';
import { Words, type Struct } from './struct.js';
import { PassTimer, type PassTime } from './timer.js';

/**
 * How many threads run: a grid, a count (the kernel finds its index with `linearIndex`),
 * or the workgroup counts that an earlier pass left in a buffer.
 */
export type Threads = Size | number | { indirect: GPUBuffer; offset: number };

/** This frame's texture and the last frame's. Both are zero when new. In a frame that changes the size, `previous` has the old one. */
export interface History {
  current: GPUTexture;
  previous: GPUTexture;
}

interface Dispatch extends BoundPass {
  pipeline: Pipeline;
  constants: Constants | undefined;
  workgroups: Exclude<Threads, number>;
}

/** Keeps a long one-dimensional dispatch under the limit of 65,535 workgroups a side. */
const WORKGROUPS_PER_ROW = 32768;

function workgroupsFor({ workgroup }: Kernel, threads: Threads): Dispatch['workgroups'] {
  if (typeof threads === 'number') {
    const count = Math.ceil(threads / workgroup[0]);
    const rows = Math.max(1, Math.ceil(count / WORKGROUPS_PER_ROW));
    return [Math.ceil(count / rows), rows];
  }
  return 'indirect' in threads ? threads : [Math.ceil(threads[0] / workgroup[0]), Math.ceil(threads[1] / workgroup[1])];
}

/** A frame of compute passes, declared anew each frame. The graph owns their textures, buffers and history. */
export class Graph {
  readonly device: GPUDevice;
  /** Frames submitted since the last reset. */
  frame = 0;
  /** Whether to time each pass, where the device can. */
  timing = false;
  /** While this is true, a frame never waits for a compile: see `setSceneConstants` and `whenCompiled`. */
  compilesInBackground = false;
  /** Whether the frame that is being declared has to do without something that is still compiling. */
  isIncomplete = false;
  /** The switches that passes get, and those that they would get if their pipelines were compiled. */
  #sceneConstants: Constants = {};
  #wantedConstants: Constants = {};
  /** Each kernel's pipelines for the scene's switches, by the pass's own constants. */
  readonly #pipelines = new Map<Kernel, Map<string, Pipeline>>();
  #lastDispatches: Dispatch[] = [];
  readonly #resources: Resources;
  readonly #bindGroups: BindGroups;
  /** What each uniform holds: most stay the same, and a write costs more than a comparison. */
  readonly #uniforms = new WeakMap<GPUBuffer, { held: Uint32Array<ArrayBuffer>; next: Words }>();
  #dispatches: Dispatch[] = [];
  /** Each interlude is keyed by the index of the dispatch that follows it. */
  readonly #interludes = new Map<number, () => void>();
  #clears: GPUBuffer[] = [];
  #timer: PassTimer | undefined;
  #prefix = '';

  constructor(device: GPUDevice) {
    this.device = device;
    this.#resources = new Resources(device);
    this.#bindGroups = new BindGroups(device);
  }

  get bytes(): number {
    return this.#resources.bytes;
  }

  get sceneConstants(): Constants {
    return this.#sceneConstants;
  }

  /**
   * Sets the switches that every kernel which declares them gets, so that what a scene lacks is compiled out. They are
   * off by default. Kernels read each other's results, so the old switches stay until all are compiled for the new.
   */
  setSceneConstants(constants: Constants): void {
    this.#wantedConstants = constants;
    const agrees = (name: string): boolean => constants[name] === this.#sceneConstants[name];
    const isSame = Object.keys(constants).every(agrees) && Object.keys(this.#sceneConstants).every(agrees);
    this.isIncomplete = !isSame && !this.#request(this.#lastDispatches, constants);
    if (isSame || this.isIncomplete) return;
    this.#sceneConstants = constants;
    this.#pipelines.clear();
  }

  /** Runs `declare`. If one of its passes is still compiling, it drops them all and returns nothing. */
  whenCompiled<Result>(declare: () => Result): Result | undefined {
    const first = this.#dispatches.length;
    const result = declare();
    const added = this.#dispatches.slice(first);
    const canRun = added.every(({ pipeline }) => pipeline.isCompiled);
    if (canRun || !this.compilesInBackground) return result;
    this.#request(added, this.#wantedConstants);
    this.#dispatches.length = first;
    for (const index of this.#interludes.keys()) if (index >= first) this.#interludes.delete(index);
    this.isIncomplete = true;
    return undefined;
  }

  /** Runs `declare` with `name` before the names of its passes and resources, so that a technique can run twice. */
  scope<Result>(name: string, declare: () => Result): Result {
    const outer = this.#prefix;
    this.#prefix = `${outer}${name} `;
    try {
      return declare();
    } finally {
      this.#prefix = outer;
    }
  }

  texture(name: string, format: GPUTextureFormat, size: Size, levels?: number): GPUTexture {
    return this.#resources.texture(this.#prefix + name, format, size, levels);
  }

  /** A texture for this frame alone. Texels that its passes do not write may hold anything. */
  scratch(name: string, format: GPUTextureFormat, size: Size): Scratch {
    return new Scratch(this.#prefix + name, format, size);
  }

  history(name: string, format: GPUTextureFormat, size: Size): History {
    const now = `${name} ${this.frame & 1}`;
    const before = `${name} ${~this.frame & 1}`;
    const previous = this.#resources.existingTexture(this.#prefix + before) ?? this.texture(before, format, size);
    return { current: this.texture(now, format, size), previous };
  }

  /** A history for passes that finish reading it before they write it. It is one texture, unless its size changes. */
  historyInPlace(name: string, format: GPUTextureFormat, size: Size): History {
    const previous = this.#resources.existingTexture(this.#prefix + name);
    if (previous && !hasSize(previous, size)) this.#resources.retireTexture(this.#prefix + name);
    const current = this.texture(name, format, size);
    return { current, previous: previous ?? current };
  }

  buffer(name: string, bytes: number): GPUBuffer {
    return this.#resources.buffer(this.#prefix + name, bytes);
  }

  /** A buffer that keeps as much of its contents as fits when its size changes. */
  resizableBuffer(name: string, bytes: number): GPUBuffer {
    return this.#resources.resizableBuffer(this.#prefix + name, bytes);
  }

  /** A buffer that is zero when the frame's first pass runs. */
  zeroedBuffer(name: string, bytes: number): GPUBuffer {
    const buffer = this.buffer(name, bytes);
    this.#clears.push(buffer);
    return buffer;
  }

  /** A buffer that holds `data` when the frame's first pass runs. */
  upload(name: string, data: ArrayBufferView<ArrayBuffer>): GPUBuffer {
    const buffer = this.buffer(name, data.byteLength);
    this.device.queue.writeBuffer(buffer, 0, data);
    return buffer;
  }

  uniform<Value>(name: string, struct: Struct<Value>, value: Value): GPUBuffer {
    const buffer = this.buffer(name, struct.bytes);
    const { held, next } = getOrCreate(this.#uniforms, buffer, () => ({
      held: new Uint32Array(struct.bytes / 4),
      next: new Words(struct.bytes),
    }));
    next.u32.fill(0);
    struct.write(next, 0, value);
    if (sameItems(held, next.u32)) return buffer;
    held.set(next.u32);
    return this.upload(name, held);
  }

  /**
   * Adds a pass. `resources` may hold more than the kernel binds, so that bundles can be spread into it. A pass with no
   * threads does not run, but is compiled for the frame that needs it.
   */
  pass<Name extends string, Override extends string>(
    name: string,
    kernel: Kernel<Name, Override>,
    threads: Threads,
    resources: Record<NoInfer<Name>, Resource | Scratch>,
    constants?: Constants<NoInfer<Override>>,
  ): void {
    const variants = getOrCreate(this.#pipelines, kernel, () => new Map<string, Pipeline>());
    const key = constants ? JSON.stringify(constants) : '';
    const pipeline = getOrCreate(variants, key, () => this.#pipelineFor(kernel, this.#sceneConstants, constants));
    const bound = (pipeline.bindingNames as Name[]).map((binding) => {
      const resource = resources[binding];
      if (!resource) throw new Error(`The kernel ${kernel.entry} was given nothing for "${binding}"`);
      return resource;
    });
    const workgroups = workgroupsFor(kernel, threads);
    this.#dispatches.push({ name: this.#prefix + name, kernel, pipeline, constants, resources: bound, workgroups });
  }

  /** Has `submitOthers` called once the passes so far are in the queue, and before the next one is. */
  interlude(submitOthers: () => void): void {
    this.#interludes.set(this.#dispatches.length, submitOthers);
  }

  /** Drops the passes added so far. It compiles their kernels instead of running them. See `compileAll`. */
  async compile(givesWay = false): Promise<void> {
    const pipelines = new Set(this.#dispatches.map(({ pipeline }) => pipeline));
    this.#dropPasses();
    await compileAll(pipelines, givesWay);
  }

  /** Runs the passes added so far, in order, and ends the frame. */
  submit(): void {
    this.#submit(this.timing);
  }

  /** `beforeEnd` adds commands behind the passes, which spares those a submit of their own. */
  #submit(isTimed: boolean, beforeEnd?: (encoder: GPUCommandEncoder) => void): void {
    try {
      const encoder = this.#encode(isTimed && this.#canTime ? (this.#timer ??= new PassTimer(this.device)) : undefined);
      beforeEnd?.(encoder);
      this.device.queue.submit([encoder.finish()]);
    } finally {
      this.#dropPasses();
    }
    this.#resources.sweep();
    this.frame++;
  }

  /** Returns the encoder of the passes after the last interlude, which are not submitted yet. */
  #encode(timer: PassTimer | undefined): GPUCommandEncoder {
    allocateScratch(this.#dispatches, this.#resources);
    let encoder = this.device.createCommandEncoder({ label: 'rtgi' });
    for (const buffer of this.#clears) encoder.clearBuffer(buffer);
    timer?.beginFrame();
    let pass: GPUComputePassEncoder | undefined;
    for (let index = 0; index < this.#dispatches.length; index++) {
      const { name, kernel, pipeline, resources, workgroups } = this.#dispatches[index];
      if (this.#interludes.has(index)) {
        pass?.end();
        pass = undefined;
        this.device.queue.submit([encoder.finish()]);
        this.#interludes.get(index)!();
        encoder = this.device.createCommandEncoder({ label: 'rtgi' });
      }
      if (!('indirect' in workgroups) && workgroups[0] === 0) continue;
      // Timestamps belong to a whole pass, so dispatches that are timed apart cannot share one.
      if (!pass || (timer && this.timing && name !== pass.label)) {
        pass?.end();
        pass = encoder.beginComputePass({ label: name, timestampWrites: timer?.time(name) });
      }
      pass.setPipeline(pipeline.compiled);
      pass.setBindGroup(0, this.#bindGroups.get(pipeline, kernel, resources as Resource[]));
      if ('indirect' in workgroups) pass.dispatchWorkgroupsIndirect(workgroups.indirect, workgroups.offset);
      else pass.dispatchWorkgroups(workgroups[0], workgroups[1]);
    }
    pass?.end();
    timer?.endFrame(encoder);
    return encoder;
  }

  /** The last frame's GPU times; none unless `timing` is on and the device has timestamp queries. */
  async times(): Promise<PassTime[]> {
    return this.timing && this.#timer ? this.#timer.read() : [];
  }

  /** Submits, and resolves to the frame's GPU time. That is 0 on a device with no timestamps that work. */
  async submitMeasured(): Promise<number> {
    let readTimes: (() => Promise<PassTime[]>) | undefined;
    this.#submit(true, (encoder) => (readTimes = this.#timer?.encodeRead(encoder)));
    const times = (await readTimes?.()) ?? [];
    return times.reduce((sum, { ms }) => sum + ms, 0);
  }

  /** Forgets all history: the next frame gets new, zeroed resources. */
  reset(): void {
    // Before the first frame they are zero still, and a host may have bound some.
    if (this.frame > 0) this.#free();
    this.#clears = [];
    this.frame = 0;
  }

  dispose(): void {
    this.#free();
    this.#timer?.dispose();
    this.#timer = undefined;
  }

  #free(): void {
    this.#resources.clear();
    this.#bindGroups.clear();
  }

  #pipelineFor(kernel: Kernel, sceneConstants: Constants, own: Constants | undefined): Pipeline {
    return pipelineFor(this.device, kernel, { ...constantsFor(kernel, sceneConstants), ...own });
  }

  /** Returns whether the passes can run with `sceneConstants`, and compiles in the background those that cannot. */
  #request(dispatches: readonly Dispatch[], sceneConstants: Constants): boolean {
    if (!this.compilesInBackground) return true;
    const pipelines = dispatches.map(({ kernel, constants }) => this.#pipelineFor(kernel, sceneConstants, constants));
    return pipelines.filter((pipeline) => !pipeline.request()).length === 0;
  }

  #dropPasses(): void {
    this.#lastDispatches = this.#dispatches;
    this.#dispatches = [];
    this.#clears = [];
    this.#interludes.clear();
  }

  get #canTime(): boolean {
    return this.device.features.has('timestamp-query');
  }
}
