import type { Queue, Steps } from '../util/scheduler.js';
import type { Warnings } from '../util/warnings.js';
import { awaitedByFrames } from './pipelines.js';

/** Code that a plain scene does not use. A bundler makes a chunk of it, which is downloaded when a scene first needs it. */
export class LazyModule<Exports> {
  exports: Exports | undefined;

  /** `name` completes "The code for ...". */
  constructor(
    readonly name: string,
    readonly load: () => Promise<Exports>,
  ) {}
}

/** The modules that one scene has asked for. A download is pending work, so loading and convergence wait for it. */
export class Downloads implements Queue {
  readonly loadingCount = 0;
  /** How many downloads have ended, well or not. */
  endedCount = 0;
  readonly #device: GPUDevice;
  readonly #warnings: Warnings;
  readonly #underWay = new Map<object, Promise<void>>();
  readonly #failures = new Map<object, Error>();
  #appliedCount = 0;

  constructor(device: GPUDevice, warnings: Warnings) {
    this.#device = device;
    this.#warnings = warnings;
  }

  get pending(): boolean {
    return this.#underWay.size > 0 || this.#appliedCount < this.endedCount;
  }

  /** Returns a module's exports, or starts its download. A failure is a warning, and the scene is lit without it. */
  request<Exports>(module: LazyModule<Exports>): Exports | undefined {
    const failure = this.#failures.get(module);
    if (!failure) return this.#exportsOf(module);
    this.#warnings.report('limit', failure);
    return undefined;
  }

  /** Like `request`, for a module that there is no picture without. A failure is thrown. */
  require<Exports>(module: LazyModule<Exports>): Exports | undefined {
    const failure = this.#failures.get(module);
    if (failure) throw failure;
    return this.#exportsOf(module);
  }

  /** Like `require`, inside a task, which waits for the download. */
  *wait<Exports>(module: LazyModule<Exports>): Steps<Exports> {
    while (!this.require(module)) yield this.#underWay.get(module);
    return module.exports!;
  }

  step(): void {
    this.#appliedCount = this.endedCount;
  }

  async settle(): Promise<void> {
    await Promise.all(this.#underWay.values());
  }

  #exportsOf<Exports>(module: LazyModule<Exports>): Exports | undefined {
    if (!module.exports && !this.#underWay.has(module)) {
      const download = this.#download(module);
      this.#underWay.set(module, download);
      void awaitedByFrames(this.#device, download, () => download);
    }
    return module.exports;
  }

  async #download<Exports>(module: LazyModule<Exports>): Promise<void> {
    try {
      module.exports = await module.load();
    } catch (cause) {
      const message = `The code for ${module.name} could not be downloaded: ${String(cause)}`;
      this.#failures.set(module, new Error(message, { cause }));
    }
    this.#underWay.delete(module);
    this.endedCount++;
  }
}
