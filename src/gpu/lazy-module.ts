import { awaitedByFrames } from './pipelines.js';

/** The code of a technique that few pages use, which is downloaded when a frame first needs it. */
export class LazyModule<Exports> {
  readonly #load: () => Promise<Exports>;
  #exports: Exports | undefined;
  #failure: Error | undefined;

  constructor(load: () => Promise<Exports>) {
    this.#load = load;
  }

  /** Returns the module, or the promise of its download. A failure of that is thrown here. */
  request(device: GPUDevice): Exports | Promise<void> {
    if (this.#failure) throw this.#failure;
    return (
      this.#exports ??
      awaitedByFrames(device, this, () =>
        this.#load().then(
          (exports) => void (this.#exports = exports),
          (fault: Error) => void (this.#failure = fault),
        ),
      )
    );
  }
}
