import { QualityController } from '../engine/quality-controller.js';
import type { Settings } from '../engine/settings.js';
import { LazyModule } from '../gpu/downloads.js';
import { Graph } from '../gpu/graph.js';
import type { Size } from '../gpu/resources.js';
import type { PassTime } from '../gpu/timer.js';
import { lengthOf, relativeTo } from '../world/description.js';
import type { World } from '../world/world.js';
import { compose } from './compose/compose.js';
import { castDiffuseRays, filterDiffuse } from './diffuse/diffuse.js';
import { FirstLight, type FirstLightInput } from './first-light/first-light.js';
import type { InnerLight } from './glass/inner-light.js';
import type { Refraction } from './glass/refraction.js';
import { NO_PARTICLES, type ParticleView } from './particles/view.js';
import { probeBatch, Probes, updateProbes } from './probes/probes.js';
import { findHits } from './rays/find-hits.js';
import { lightHits } from './rays/light-hits.js';
import { RayQueues, type RayCounts, type VolumeBindings } from './rays/queues.js';
import { onScreenBindings } from './rays/screen-trace.js';
import { rayDemand } from './rays/shadow-queue.js';
import { MIN_CELLS_FOR_SUN_MAP, updateSunMap } from './rays/sun-map.js';
import {
  castReflectionRays,
  filterReflections,
  shadeMirroredContacts,
  type ReflectionRays,
} from './reflections/reflections.js';
import { Cuts } from './screen/cuts.js';
import type { Layer } from './screen/layer.js';
import { inLayerScope, Layers } from './screen/layers.js';
import type { GBuffer } from './screen/screen.js';
import { Stillness } from './screen/stillness.js';
import { View } from './screen/view.gen.js';
import { positionOf, viewUniform, type CameraDescription } from './screen/view.js';
import { fitLightsToFixtures } from './shadows/fixtures.js';
import { guessKeys, keyShadows, localShadows, planKeyShadows } from './shadows/shadows.js';

export interface FrameInput {
  camera: CameraDescription;
  size: Size;
  /** The path tracer needs none. */
  opaque?: GBuffer;
  /** The nearest see-through surfaces, if the scene has any. */
  glass?: GBuffer;
  /** The shadow catchers alone, if a blended surface may hide one. */
  catchers?: GBuffer;
  /** Whether the G-buffer shows meshes that the world lacks, and whether the world has meshes that are not drawn. */
  hasUntraced?: boolean;
  hasHidden?: boolean;
  /** Whether one see-through mesh may lie behind another. */
  hasStackedGlass?: boolean;
}

/** It is empty while the shaders that it needs at the least are compiling. */
export interface FrameOutput {
  opaque?: GPUTexture;
  glass?: GPUTexture;
  /** What is seen through solid glass, if the scene has any. */
  refraction?: GPUTexture;
  /** The light of what lies behind the nearest see-through surfaces. */
  inner?: InnerLight;
  catchers?: InnerLight;
  /** Whether the second channel of key shadows holds the first light's, from past its own shadow map. */
  hasMappedSun?: boolean;
  /** The path tracer's image or a debug view, to be shown as it is. */
  image?: GPUTexture;
}

/** The shaders of a frame, on their way. */
export interface Compiling {
  /** Resolves when frames can be lit, be it only by the first light. */
  canLight: Promise<unknown>;
  compiled: Promise<unknown>;
}

/** What the last frame showed: nothing that holds, the G-buffer before this one, or this very one. */
type Past = 'none' | 'moved' | 'same';

const PATH_TRACER = new LazyModule('the path tracer', () => import('./path-tracer/path-tracer.js'));
const DEBUG_IMAGES = new LazyModule('debug views', () => import('./debug/debug.js'));
export const SCREEN_TRACE = new LazyModule('the screen trace', () => import('./rays/screen-passes.js'));
const REFRACTION = new LazyModule('solid glass', () => import('./glass/refraction.js'));
const INNER_LIGHT = new LazyModule('stacked see-through surfaces', () => import('./glass/inner-light.js'));

/** The lighting of one view of one world, on plain WebGPU. */
export class FrameRenderer {
  readonly world: World;
  particles: ParticleView = NO_PARTICLES;
  readonly stillness = new Stillness();
  readonly qualityController: QualityController;
  /** The last frame's probes. */
  volume: VolumeBindings | undefined;
  readonly #graph: Graph;
  readonly #shadowDemand = rayDemand();
  #refraction: Refraction | undefined;
  /** A software adapter has none, since its frames would take the cores from the compiles. */
  readonly #firstLight: FirstLight | undefined;
  /** Of the last real-time frame that was declared. */
  #firstLightInput: FirstLightInput | undefined;
  #isMeasuring = false;
  #isResting = false;
  /** Whether the last frame lacked a shader, so that an edit shows only in this one or later. */
  #wasIncomplete = false;
  #probes = new Probes();
  #cuts = new Cuts();
  #layers = new Layers();
  #reflections: ReflectionRays[] = [];
  #previous: { camera: CameraDescription; size: Size } | undefined;
  #queues: RayQueues | undefined;

  constructor(device: GPUDevice, world: World) {
    this.world = world;
    this.qualityController = new QualityController(device.adapterInfo ?? {});
    this.#graph = new Graph(device);
    this.#firstLight = device.adapterInfo?.isFallbackAdapter ? undefined : new FirstLight(device);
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
    if (input.opaque) this.#followDemands();
    if (output.refraction) this.#refraction!.followDemand(this.#graph);
    this.#previous = { camera: input.camera, size: input.size };
    return output;
  }

  /** In place of `render`: a frame goes by that shows the last one's picture. */
  rest(): void {
    this.#isResting = true;
    this.qualityController.noteRest();
  }

  /** Compiles the shaders that `render` would need. Returns the textures that it would give, with nothing in them. */
  compile(input: FrameInput, settings: Settings): FrameOutput & Compiling {
    const graph = this.#graph;
    this.reset();
    graph.compilesInBackground = false;
    const declared = this.#declare(input, settings, 'none');
    const firstLight = this.#firstLightInput && this.#firstLight?.compile(this.#firstLightInput);
    const compiled = graph.compile();
    graph.compilesInBackground = true;
    this.reset();
    return { ...declared, compiled, canLight: firstLight ?? compiled };
  }

  /** Reads the last frame's pass times and ray counts. */
  async stats(): Promise<{ passes: PassTime[]; rays: RayCounts | undefined }> {
    if (this.#isResting) return { passes: [], rays: undefined };
    const counts = this.#queues?.count();
    const [posing, passes, rays] = await Promise.all([this.world.times(), this.#graph.times(), counts]);
    return { passes: [...posing, ...passes], rays };
  }

  reset(): void {
    this.#graph.reset();
    this.stillness.reset();
    this.#probes = new Probes();
    this.#cuts = new Cuts();
    this.#layers = new Layers();
    this.#previous = this.#queues = this.#firstLightInput = this.volume = undefined;
  }

  dispose(): void {
    this.#graph.dispose();
    this.#firstLight?.dispose();
    this.volume = undefined;
  }

  /** In place of a frame that lacks a kernel. Its textures outlive the reset only if nothing has been submitted yet. */
  #renderFirstLight(): FrameOutput {
    const input = this.#graph.frame === 0 ? this.#firstLightInput : undefined;
    this.reset();
    if (!input || !this.#firstLight?.render(input)) return {};
    return { opaque: input.light, hasMappedSun: Boolean(input.constants.HAS_MAPPED_SUN) };
  }

  /**
   * Lights two frames that nobody sees, and returns what they leave for the next. One asks for the probes that the view
   * needs, and the other traces them and starts the history.
   */
  #prime(input: FrameInput, settings: Settings): Past {
    this.#layers.forgetDemands();
    for (const isFirstLook of [false, true]) {
      if (!this.#graph.whenCompiled(() => this.#declare(input, settings, 'none', isFirstLook))) return 'none';
      this.#graph.submit();
      this.#previous = { camera: input.camera, size: input.size };
    }
    return 'same';
  }

  #followDemands(): void {
    const { frame } = this.#graph;
    this.#shadowDemand.follow(() => this.#queues!.countShadowRays(), frame);
    this.#probes.followDemand(this.#graph);
    this.#layers.followDemands(this.#reflections, frame);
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

  /** The whole frame, in order. */
  #declare(input: FrameInput, settings: Settings, past: Past, isFirstLook = false): FrameOutput | undefined {
    const { world, particles, stillness } = this;
    const { downloads } = world;
    const { opaque, glass } = input;
    const graph = this.#graph;
    const tracesScreen = settings.screenTrace === 'auto' ? Boolean(input.hasUntraced) : settings.screenTrace;
    graph.setSceneConstants({
      ...world.constants,
      HAS_HIT_SHADERS: world.hitShading.shaders.length > 0,
      HAS_SHORT_RAYS: Math.min(settings.diffuseRayLength, settings.reflectionRayLength) < Infinity,
      HAS_UNSEEN_SURFACES: tracesScreen && Boolean(glass ?? input.hasHidden),
      HAS_HORIZON_OCCLUSION: !tracesScreen && Boolean(input.hasUntraced),
    });
    const viewed = { ...world.bindings, view: this.#view(input, settings, past) };
    const fitsAll = !this.#previous || this.#wasIncomplete || world.changes.cameOrWent;
    graph.whenCompiled(() => fitLightsToFixtures(graph, world, input.camera.near, fitsAll, stillness.sceneFrames));
    if (!opaque) {
      const image = downloads
        .require(PATH_TRACER)
        ?.referenceImage(graph, viewed, input.size, stillness.pictureFrames, settings.referenceSamples);
      return image && { image };
    }

    const onScreen = onScreenBindings(graph, opaque, glass);
    const scene = { ...viewed, ...opaque, ...onScreen };
    const solids =
      glass && settings.traceGlass && world.materials.constants.HAS_SOLIDS && downloads.request(REFRACTION);
    const refractor =
      solids && graph.sceneConstants.HAS_SOLIDS ? (this.#refraction ??= new solids.Refraction()) : undefined;
    const filter = stillness.filterSettings(settings);
    const layers = this.#layers.open(graph, scene, glass, settings, {
      refractionSlots: refractor?.slotsFor(input.size) ?? 0,
      isFirstLook,
    });
    const queues = (this.#queues = new RayQueues(graph, [
      probeBatch(settings),
      ...layers.flatMap(({ batches }) => batches),
    ]));
    this.#firstLightInput = { scene, constants: graph.sceneConstants, light: layers[0].light.current };
    const eachLayer = <Result>(declare: (layer: Layer) => Result): Result[] =>
      layers.map((layer) => inLayerScope(graph, layer.index, () => declare(layer)));

    // Every technique makes its rays.
    const probes = this.#probes.castRays(graph, world, scene, queues.batch('probe'), settings, past === 'none');
    const volume = (this.volume = probes.volume);
    const rays = eachLayer((layer) => ({
      diffuse: castDiffuseRays(graph, layer, queues.batch('diffuse', layer.index), volume, {
        rayLength: settings.diffuseRayLength,
        resumesPaths: !world.changes.rebased,
        isStill: stillness.pictureFrames > 0 || past !== 'moved',
      }),
      reflections: castReflectionRays(
        graph,
        layer,
        queues.batch('reflection', layer.index),
        volume,
        particles,
        settings,
        filter,
      ),
    }));
    this.#reflections = rays.map(({ reflections }) => reflections);
    const glassPaths = graph.whenCompiled(() =>
      refractor?.followPaths(graph, layers[1], queues.batch('reflection', 1), onScreen),
    );

    // They are traced together. The probes take their hits first, since they light all the others.
    const screen = tracesScreen ? downloads.request(SCREEN_TRACE) : undefined;
    const depthPyramid = graph.whenCompiled(() => screen?.makeDepthPyramid(graph, opaque));
    const keys = planKeyShadows(graph, layers, world.lightOrder);
    for (const wave of queues.waves) {
      if (depthPyramid) graph.whenCompiled(() => screen!.traceWaveOnScreen(graph, wave, scene, depthPyramid));
      findHits(graph, wave, keys, scene, world.hitShading);
    }
    guessKeys(graph, layers[0], keys);
    const [columns, rows] = layers[0].cells.size;
    const mapsSun = settings.sunMap === 'auto' ? columns * rows >= MIN_CELLS_FOR_SUN_MAP : settings.sunMap;
    const sunMap = updateSunMap(graph, world, volume.probeGrid, mapsSun);
    updateProbes(graph, probes, sunMap);
    const pastLights = {
      pastLight: layers[0].light.previous,
      pastGlassLight: layers.at(-1)!.light.previous,
      pastOpaqueGuide: layers[0].guide.previous,
    };
    eachLayer((layer) => {
      if (settings.reflectionBounces > 1 && this.#layers.showsMirrors(layer))
        graph.whenCompiled(() =>
          shadeMirroredContacts(graph, layer, rays[layer.index].reflections, { ...volume, ...pastLights }),
        );
    });
    lightHits(graph, queues.waves, keys, this.#shadowDemand, { ...scene, ...volume, ...pastLights }, sunMap, settings);

    // Light samples would bring back the tail of a lobe that has been cut.
    const samplesLights = world.samplesLights && settings.reflectionTailCut === 0;
    // Each layer filters its rays, adds its shadows, and packs all of that into one texel a pixel.
    let refraction: GPUTexture | undefined;
    const [signals] = eachLayer((layer) => {
      // This needs the opaque layer's light, and its slots before the reflections' passes add to them.
      if (layer.index === 1 && glassPaths)
        refraction = graph.whenCompiled(() => refractor!.filter(graph, layers, glassPaths, onScreen, filter.maxFrames));
      const { diffuse, reflections } = rays[layer.index];
      const filtered = {
        diffuse: filterDiffuse(graph, layer, diffuse, filter),
        reflections: filterReflections(graph, layer, reflections, particles, samplesLights),
        localShadows: graph.whenCompiled(() => localShadows(graph, layer, world.lightOrder, filter)),
        keyShadows: keyShadows(graph, layer, keys, world.lightOrder, filter),
      };
      compose(graph, layer, filtered, settings);
      return filtered;
    });
    const inner =
      glass && input.hasStackedGlass && world.materials.hasBlended && settings.traceGlass
        ? graph.whenCompiled(() =>
            downloads.request(INNER_LIGHT)?.innerLight(graph, layers, { ...onScreen, ...volume }),
          )
        : undefined;
    const catchers =
      input.catchers &&
      graph.whenCompiled(() =>
        downloads.request(INNER_LIGHT)?.hiddenCatcherLight(graph, layers[1], input.catchers!, onScreen),
      );

    const { debug } = settings;
    const image = debug
      ? graph.whenCompiled(() =>
          downloads
            .request(DEBUG_IMAGES)
            ?.debugImage(graph, debug, { ...scene, ...volume }, layers[0], signals, farDepth(world, input.camera)),
        )
      : undefined;
    const hasMappedSun = Boolean(graph.sceneConstants.HAS_MAPPED_SUN);
    return {
      opaque: layers[0].light.current,
      glass: layers.at(1)?.light.current,
      refraction,
      inner,
      catchers,
      hasMappedSun,
      image,
    };
  }

  #view({ camera, size }: FrameInput, { seed, intensity }: Settings, past: Past): GPUBuffer {
    const { frame } = this.#graph;
    const previous = this.#previous ?? { camera, size };
    const view = viewUniform(camera, previous.camera, this.world.origin, size, {
      frameIndex: frame,
      frameSeed: frame + 7919 * seed,
      stillFrames: this.stillness.sceneFrames,
      previousSize: previous.size,
      pastLightScale: intensity && 1 / intensity,
      isCut: Number(past === 'none'),
      isRepeat: Number(past === 'same'),
    });
    return this.#graph.uniform('view', View, view);
  }
}

/** The distance from the camera to the farther of the two ends of the scene's bounds. */
function farDepth({ accelerator: { bounds } }: World, camera: CameraDescription): number {
  return bounds ? Math.max(...[bounds.min, bounds.max].map((end) => lengthOf(relativeTo(positionOf(camera), end)))) : 1;
}
