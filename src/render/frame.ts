import { lightLayer, type LitLayer } from './compose/layer.js';
import { debugImage } from './debug/debug.js';
import { QualityController } from '../engine/quality-controller.js';
import { Graph } from '../gpu/graph.js';
import type { Size } from '../gpu/resources.js';
import type { PassTime } from '../gpu/timer.js';
import type { Particles } from './particles/particles.js';
import { probeRayCapacity, Probes } from './probes/probes.js';
import { makeQueues, maxBatchRays, readRayCounts, type RayCounts } from './rays/queues.js';
import type { VolumeBindings } from './rays/radiance.js';
import { makeDepthPyramid, onScreenBindings } from './rays/screen-trace.js';
import { referenceImage } from './path-tracer/path-tracer.js';
import { reflectionRayCapacity } from './reflections/reflections.js';
import type { GBuffer } from './screen/screen.js';
import { Stillness } from './screen/stillness.js';
import { View } from './screen/view.gen.js';
import { positionOf, viewUniform, type CameraDescription } from './screen/view.js';
import type { Settings } from '../engine/settings.js';
import { lengthOf, relativeTo } from '../world/description.js';
import type { World } from '../world/world.js';

export interface FrameInput {
  camera: CameraDescription;
  size: Size;
  /** The path tracer needs none. */
  opaque?: GBuffer;
  /** The nearest see-through surfaces, if the scene has any. */
  glass?: GBuffer;
  /** Whether the G-buffer shows meshes that the world lacks, and whether the world has meshes that are not drawn. */
  hasUntraced?: boolean;
  hasHidden?: boolean;
}

export interface FrameOutput {
  opaque?: GPUTexture;
  glass?: GPUTexture;
  /** The path tracer's image or a debug view, to be shown as it is. */
  image?: GPUTexture;
}

/** What see-through surfaces get of the reflection budget. */
const GLASS_REFLECTION_SHARE = 0.4;
/** Little diffuse light shows on glass, so it is traced this much more sparsely. */
const GLASS_STRIDE_FACTOR = 2;

/** The lighting of one view of one world, on plain WebGPU. */
export class FrameRenderer {
  readonly world: World;
  readonly particles: Particles;
  readonly stillness = new Stillness();
  readonly qualityController = new QualityController();
  /** The last frame's probes. */
  volume: VolumeBindings | undefined;
  readonly #graph: Graph;
  #isMeasuring = false;
  #probes = new Probes();
  #previousCamera: CameraDescription | undefined;
  #rayTotals: GPUBuffer | undefined;

  constructor(device: GPUDevice, world: World, particles: Particles) {
    this.world = world;
    this.particles = particles;
    this.#graph = new Graph(device);
  }

  get bytes(): number {
    return this.#graph.bytes;
  }

  /** The most pixels that can be lit within the device's limits. */
  maxPixels(settings: Settings): number {
    const raysPerPixel = Math.max(settings.reflectionBudget, settings.diffuseStride ** -2);
    return Math.min(settings.maxPixels, Math.floor((0.99 * maxBatchRays(this.#graph.device)) / raysPerPixel));
  }

  render(input: FrameInput, settings: Settings): FrameOutput {
    this.stillness.note(this.world.changes.anything, input.camera, input.size);
    // The path tracer shows no particles, so they do not restart its projected image.
    if (input.opaque && this.particles.stillFrames === 0) this.stillness.pictureFrames = 0;
    this.#graph.timing = settings.timing;
    const output = this.#declare(input, settings);
    this.#submit(settings);
    this.#previousCamera = input.camera;
    return output;
  }

  /** Compiles, in the background, the shaders that `render` would need. */
  async compile(input: FrameInput, settings: Settings): Promise<void> {
    this.#declare(input, settings);
    const compiled = this.#graph.compile();
    this.reset();
    await compiled;
  }

  /** Reads the last frame's pass times and ray counts. */
  async stats(): Promise<{ passes: PassTime[]; rays: RayCounts | undefined }> {
    const counts = this.#rayTotals && readRayCounts(this.#graph.device, this.#rayTotals);
    const [posing, passes, rays] = await Promise.all([this.world.figures.times(), this.#graph.times(), counts]);
    return { passes: [...posing, ...passes], rays };
  }

  reset(): void {
    this.#graph.reset();
    this.stillness.reset();
    this.#probes = new Probes();
    this.#previousCamera = this.#rayTotals = this.volume = undefined;
  }

  dispose(): void {
    this.#graph.dispose();
  }

  #submit({ targetMs, reference }: Settings): void {
    if (targetMs === null || reference || this.#isMeasuring) return this.#graph.submit();
    this.#isMeasuring = true;
    this.#graph
      .submitMeasured()
      .then((ms) => this.qualityController.note(ms, targetMs))
      // It fails only when the device is lost, which the application hears of from its renderer.
      .catch(() => {})
      .finally(() => (this.#isMeasuring = false));
  }

  #declare(input: FrameInput, settings: Settings): FrameOutput {
    const { camera, size, opaque, glass } = input;
    const { world, stillness } = this;
    const graph = this.#graph;
    graph.sceneConstants = world.constants;
    const counters = {
      frameIndex: graph.frame,
      frameSeed: graph.frame + 7919 * settings.seed,
      stillFrames: stillness.sceneFrames,
    };
    const view = graph.uniform(
      'view',
      View,
      viewUniform(camera, this.#previousCamera ?? camera, world.origin, size, counters),
    );
    if (!opaque) return { image: referenceImage(graph, { ...world.bindings, view }, size, stillness.pictureFrames) };

    const cells = Math.ceil(size[0] / settings.diffuseStride) * Math.ceil(size[1] / settings.diffuseStride);
    const queues = makeQueues(
      graph,
      Math.max(cells, probeRayCapacity(settings), reflectionRayCapacity(size, settings)),
    );
    const shared = { ...world.bindings, ...opaque, ...onScreenBindings(graph, opaque, glass), ...queues, view };
    this.#rayTotals = queues.rayTotals;

    const { volume, sunMap } = this.#probes.update(graph, world, shared, settings);
    this.volume = volume;
    const tracesScreen = settings.screenTrace === 'auto' ? input.hasUntraced : settings.screenTrace;
    const screen = tracesScreen
      ? {
          depthPyramid: makeDepthPyramid(graph, opaque),
          isComplete: !glass && !input.hasHidden,
          compacts: settings.rayCompaction,
        }
      : undefined;
    const lightWith = (gbuffer: GBuffer, reflectionShare: number, strideFactor: number): LitLayer =>
      lightLayer(
        graph,
        { shared: { ...shared, ...gbuffer }, volume, sunMap, screen, shading: world.hitShading },
        world.lightOrder,
        {
          ...settings,
          reflectionBudget: reflectionShare * settings.reflectionBudget,
          diffuseStride: strideFactor * settings.diffuseStride,
          particles: this.particles,
          horizonOcclusion: Boolean(input.hasUntraced) && !screen,
        },
        stillness.filterSettings(settings),
      );
    const solid = lightWith(opaque, glass ? 1 - GLASS_REFLECTION_SHARE : 1, 1);
    const clear = glass && graph.scope('glass', () => lightWith(glass, GLASS_REFLECTION_SHARE, GLASS_STRIDE_FACTOR));

    const { bounds } = world.accelerator;
    const farDepth = bounds
      ? Math.max(...[bounds.min, bounds.max].map((p) => lengthOf(relativeTo(positionOf(camera), p))))
      : 1;
    const image = settings.debug
      ? debugImage(graph, settings.debug, { ...shared, ...volume }, solid, farDepth)
      : undefined;
    return { opaque: solid.light, glass: clear?.light, image };
  }
}
