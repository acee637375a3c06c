import { Graph } from '../gpu/graph.js';
import { readTexture } from '../gpu/readback.js';
import type { Size } from '../gpu/resources.js';
import { View } from '../render/screen/view.gen.js';
import { viewUniform, type CameraDescription } from '../render/screen/view.js';
import { fitLightsToFixtures } from '../render/shadows/fixtures.js';
import { STILL_BAND_ROWS, StillPasses, type Round } from '../render/stills/stills.js';
import type { Warnings } from '../util/warnings.js';
import type { Background } from '../world/description.js';
import type { Compiling } from '../render/frame-renderer.js';
import { Engine, type FramePlan, type FrameRequest, type LitFrame, type Raster } from './engine.js';

/** The seeds of a still's paths count up from this many times the option `seed`. */
const SEED_STRIDE = 0x10001;

/** The engine for path-traced stills. A frame only brings it a G-buffer, from which `addRound` then traces paths. */
export class StillEngine extends Engine {
  readonly #graph = new Graph(this.device);
  #request: FrameRequest | undefined;
  #raster: Raster = {};
  #background: Background | undefined;
  #isTransparent = false;
  #fitsAllLights = true;
  #bandPaths = 0;
  #lastBand: Promise<number> | undefined;

  constructor(device: GPUDevice, warnings: Warnings) {
    super(device, warnings);
    this.world.materials.isAlwaysPathTraced = true;
  }

  override get bytes(): number {
    return super.bytes + this.#graph.bytes;
  }

  /** The last frame's camera and G-buffers. */
  get frame(): Raster & { camera: CameraDescription } {
    return { ...this.#raster, camera: this.#request!.camera };
  }

  /** While this is true, glass shows nothing behind it, whatever the scene's background is. */
  setTransparent(isTransparent: boolean): void {
    this.#isTransparent = isTransparent;
    this.setBackground(this.#background);
  }

  override setBackground(background: Background | undefined): void {
    this.#background = background;
    super.setBackground(this.#isTransparent ? { color: [0, 0, 0], alpha: 0 } : background);
  }

  override beginFrame(request: FrameRequest, isLoading?: boolean): FramePlan {
    const plan = super.beginFrame(request, isLoading);
    this.#request = request;
    this.#fitsAllLights ||= isLoading === true || this.world.changes.anything;
    return plan;
  }

  override render(raster: Raster): LitFrame {
    this.#raster = raster;
    return { keyLights: [] };
  }

  override compile(raster: Raster): LitFrame & Compiling {
    const round = {
      corner: [0, 0],
      size: [1, 1],
      part: [0, 0, 1, 1],
      supersampling: 1,
      rounds: 0,
      paths: 1,
      hasCatchers: false,
    } as const;
    this.#raster = raster;
    const passes = this.#declare(round);
    passes.trace(0, 1);
    passes.gather();
    passes.resolve(true);
    // The load does not wait, since it may find that the scene needs another path kernel, which then compiles alongside.
    // The first use of a kernel waits for it, and throws its failure.
    this.#graph.compile().catch(() => {});
    return { keyLights: [], compiled: Promise.resolve(), canLight: Promise.resolve() };
  }

  /** Traces the last frame's G-buffer, and adds it to its tile. The GPU is given about `bandMs` of rows at a time. */
  async addRound(round: Round, bandMs: number, signal: AbortSignal): Promise<void> {
    const [width, height] = this.#request!.pictureSize;
    const first = this.#declare(round);
    first.trace(0, 1);
    first.gather();
    await this.#graph.compile();
    for (let row = 0; row < height;) {
      signal.throwIfAborted();
      const pathsPerStep = STILL_BAND_ROWS * width * round.paths;
      const steps = Math.max(1, Math.floor(this.#bandPaths / pathsPerStep));
      const rows = Math.min(steps * STILL_BAND_ROWS, height - row);
      const passes = this.#declare(round);
      passes.trace(row, rows);
      row += rows;
      if (row === height) passes.gather();
      const before = this.#lastBand;
      this.#lastBand = this.#submitBand();
      // A failure is thrown by the next wait.
      this.#lastBand.catch(() => {});
      this.#fitsAllLights = false;
      // One band stays queued while the next is made, so with no timestamps the wait stands for a band's time.
      const start = performance.now();
      const ms = (await before) || performance.now() - start;
      const gain = Math.min(1.5, Math.max(0.5, bandMs / ms));
      this.#bandPaths = Math.min(
        Math.max(pathsPerStep, gain * this.#bandPaths),
        width * height * round.paths + pathsPerStep,
      );
    }
  }

  /** The tile, of which `round.rounds` have been added, as premultiplied RGBA. */
  async readTile(round: Round, denoises: boolean, signal: AbortSignal): Promise<Float32Array> {
    this.#declare(round).resolve(denoises);
    await Promise.all([this.#graph.compile(), this.#lastBand]);
    signal.throwIfAborted();
    const picture = this.#declare(round).resolve(denoises);
    this.#graph.submit();
    return new Float32Array(await readTexture(this.device, picture));
  }

  override dispose(): void {
    super.dispose();
    this.#graph.dispose();
  }

  protected override litSize(size: Size): Size {
    return size;
  }

  /**
   * Resolves, once the band has run, to its own GPU time, or to 0 with no timestamps. A wait includes the live picture's
   * frames too, so bands that are sized by it shrink to nothing beside a slow one.
   */
  async #submitBand(): Promise<number> {
    const [ms] = await Promise.all([this.#graph.submitMeasured(), this.device.queue.onSubmittedWorkDone()]);
    return ms;
  }

  #declare(round: Round): StillPasses {
    const { world } = this;
    const graph = this.#graph;
    const { camera, pictureSize, settings } = this.#request!;
    const frameSeed = (SEED_STRIDE * settings.seed + round.rounds * round.paths) % 2 ** 32;
    const counters = { frameIndex: round.rounds, frameSeed, stillFrames: 0, picturePart: round.part };
    const view = graph.uniform('view', View, viewUniform(camera, camera, world.origin, pictureSize, counters));
    graph.setSceneConstants(world.constants);
    if (this.#fitsAllLights) fitLightsToFixtures(graph, world, camera.near, true, 0);
    return new StillPasses(
      graph,
      {
        ...world.bindings,
        view,
        opaque: this.#raster.opaque!,
        glass: this.#raster.glass,
        catchers: this.#raster.catchers,
      },
      round,
    );
  }
}
