import { QualityController } from '../engine/quality-controller.js';
import type { Settings } from '../engine/settings.js';
import { Graph } from '../gpu/graph.js';
import type { PassTime } from '../gpu/timer.js';
import type { World } from '../world/world.js';
import { FirstLight } from './first-light/first-light.js';
import { FramePasses, type FrameInput, type FrameOutput, type Past } from './frame.js';
import { NO_PARTICLES, type ParticleView } from './particles/view.js';
import { RayQueues, type RayCounts, type VolumeBindings } from './rays/queues.js';
import { Cuts } from './screen/cuts.js';
import { Stillness } from './screen/stillness.js';

/** The shaders of a frame, on their way. */
export interface Compiling {
  /** Resolves when frames can be lit, be it only by the first light. */
  canLight: Promise<unknown>;
  compiled: Promise<unknown>;
}

/** The lighting of one view of one world, on plain WebGPU. */
export class FrameRenderer {
  readonly world: World;
  particles: ParticleView = NO_PARTICLES;
  readonly stillness = new Stillness();
  readonly qualityController: QualityController;
  readonly #graph: Graph;
  #passes: FramePasses;
  /** A software adapter has none, since its frames would take the cores from the compiles. */
  readonly #firstLight: FirstLight | undefined;
  #isMeasuring = false;
  #isResting = false;
  /** Whether the last frame lacked a shader, so that an edit shows only in this one or later. */
  #wasIncomplete = false;
  #cuts = new Cuts();

  constructor(device: GPUDevice, world: World) {
    this.world = world;
    this.qualityController = new QualityController(device.adapterInfo ?? {});
    this.#graph = new Graph(device);
    this.#passes = new FramePasses(this.#graph, world);
    this.#firstLight = device.adapterInfo?.isFallbackAdapter ? undefined : new FirstLight(device);
  }

  /** The last frame's probes. */
  get volume(): VolumeBindings | undefined {
    return this.#passes.volume;
  }

  get bytes(): number {
    return this.#graph.bytes;
  }

  /** The most pixels that can be lit within the device's limits. */
  maxPixels(settings: Settings): number {
    const raysPerPixel = Math.max(settings.reflectionBudget, settings.diffuseStride ** -2);
    return Math.min(settings.maxPixels, Math.floor((0.99 * RayQueues.maxRays(this.#graph.device)) / raysPerPixel));
  }

  render(input: FrameInput, settings: Settings): FrameOutput {
    this.#isResting = false;
    const changes = this.#wasIncomplete ? { anything: true, sources: true } : this.world.changes;
    this.stillness.note(changes, input.camera, input.size);
    // The path tracer shows no particles, so they do not restart its projected image.
    if (input.opaque && this.particles.stillFrames === 0) this.stillness.pictureFrames = 0;
    this.#graph.timing = settings.timing;
    const isCut = input.opaque !== undefined && this.#cuts.isCut(input.camera);
    const past = isCut ? this.#prime(input, settings) : 'moved';
    const output = this.#graph.whenCompiled(() => this.#declare(input, settings, past));
    this.#wasIncomplete = this.#graph.isIncomplete;
    if (this.#wasIncomplete) this.stillness.restartPicture();
    if (!output) return this.#renderFirstLight();
    this.#submit(settings);
    this.#passes.noteSubmitted(input);
    if (input.opaque) this.#passes.followDemands(output);
    return output;
  }

  /** In place of `render`: a frame goes by that shows the last one's picture. */
  rest(): void {
    this.#isResting = true;
    this.qualityController.noteRest();
  }

  /** Compiles the shaders that `render` would need. Returns the textures that it would give, with nothing in them. */
  compile(input: FrameInput, settings: Settings, isDrawing = false): FrameOutput & Compiling {
    const graph = this.#graph;
    this.reset();
    graph.compilesInBackground = false;
    const declared = this.#declare(input, settings, 'none');
    const { firstLightInput } = this.#passes;
    const firstLight = firstLightInput && this.#firstLight?.compile(firstLightInput);
    const compiled = graph.compile(isDrawing && firstLight !== undefined);
    graph.compilesInBackground = true;
    this.reset();
    return { ...declared, compiled, canLight: firstLight ?? compiled };
  }

  /** Reads the last frame's pass times and ray counts. */
  async stats(): Promise<{ passes: PassTime[]; rays: RayCounts | undefined }> {
    if (this.#isResting) return { passes: [], rays: undefined };
    const counts = this.#passes.queues?.count();
    const [posing, passes, rays] = await Promise.all([this.world.times(), this.#graph.times(), counts]);
    return { passes: [...posing, ...passes], rays };
  }

  reset(): void {
    this.#graph.reset();
    this.stillness.reset();
    this.#cuts = new Cuts();
    this.#passes = new FramePasses(this.#graph, this.world);
  }

  dispose(): void {
    this.#graph.dispose();
    this.#firstLight?.dispose();
    this.#passes.volume = undefined;
  }

  /** In place of a frame that lacks a kernel. Its textures outlive the reset only if nothing has been submitted yet. */
  #renderFirstLight(): FrameOutput {
    const input = this.#graph.frame === 0 ? this.#passes.firstLightInput : undefined;
    this.reset();
    if (!input || !this.#firstLight?.render(input)) return {};
    return { opaque: input.light, hasMappedSun: Boolean(input.constants.HAS_MAPPED_SUN) };
  }

  /**
   * Lights two frames that nobody sees, and returns what they leave for the next. One asks for the probes that the view
   * needs, and the other traces them and starts the history.
   */
  #prime(input: FrameInput, settings: Settings): Past {
    for (const isFirstLook of [false, true]) {
      if (!this.#graph.whenCompiled(() => this.#declare(input, settings, 'none', isFirstLook))) return 'none';
      this.#graph.submit();
      this.#passes.noteSubmitted(input);
    }
    return 'same';
  }

  #submit({ targetMs, reference }: Settings): void {
    const controller = this.qualityController;
    const { level } = controller;
    if (targetMs === null || reference) return this.#graph.submit();
    controller.noteFrame(performance.now(), targetMs);
    if (this.#isMeasuring) return this.#graph.submit();
    this.#isMeasuring = true;
    this.#graph
      .submitMeasured()
      .then((ms) => controller.noteGpuTime(ms, level))
      // It fails only when the device is lost, which the application hears of from its renderer.
      .catch(() => {})
      .finally(() => (this.#isMeasuring = false));
  }

  #declare(input: FrameInput, settings: Settings, past: Past, isFirstLook = false): FrameOutput | undefined {
    const moment = { past, isFirstLook, wasIncomplete: this.#wasIncomplete, stillness: this.stillness };
    return this.#passes.declare(input, this.particles, settings, moment);
  }
}
