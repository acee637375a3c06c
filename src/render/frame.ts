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
import { RayQueues, type RayCounts, type SceneBindings, type VolumeBindings } from './rays/queues.js';
import { onScreenBindings } from './rays/screen-trace.js';
import { ShadowQueueSize } from './rays/shadow-queue.js';
import { MIN_CELLS_FOR_SUN_MAP, updateSunMap } from './rays/sun-map.js';
import { castReflectionRays, filterReflections } from './reflections/reflections.js';
import { Cuts } from './screen/cuts.js';
import { openLayer, type Layer } from './screen/layer.js';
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

/** What see-through surfaces get of the reflection budget. */
const GLASS_REFLECTION_SHARE = 0.4;
/** Little diffuse light shows on glass, so it is traced this much more sparsely. */
const GLASS_STRIDE_FACTOR = 2;
/** After a cut, the first of these asks for the probes that the view needs, and the next traces them. */
const PRIMING_FRAMES = 2;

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
  readonly #shadowQueue = new ShadowQueueSize();
  #refraction: Refraction | undefined;
  readonly #firstLight: FirstLight;
  /** Of the last real-time frame that was declared. */
  #firstLightInput: FirstLightInput | undefined;
  #isMeasuring = false;
  #isResting = false;
  /** Whether the last frame lacked a shader, so that an edit shows only in this one or later. */
  #wasIncomplete = false;
  #probes = new Probes();
  #cuts = new Cuts();
  #previous: { camera: CameraDescription; size: Size; stride: number } | undefined;
  #queues: RayQueues | undefined;

  constructor(device: GPUDevice, world: World) {
    this.world = world;
    this.qualityController = new QualityController(device.adapterInfo ?? {});
    this.#graph = new Graph(device);
    this.#firstLight = new FirstLight(device);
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
    for (let i = 0; isCut && i < PRIMING_FRAMES; i++) this.#prime(input, settings);
    const output = this.#graph.whenCompiled(() => this.#declare(input, settings, isCut));
    this.#wasIncomplete = this.#graph.isIncomplete;
    if (this.#wasIncomplete) this.stillness.restartPicture();
    if (!output) return this.#renderFirstLight();
    this.#submit(settings);
    if (input.opaque) this.#shadowQueue.follow(() => this.#queues!.countShadowRays(), this.#graph.frame);
    if (output.refraction) this.#refraction!.followDemand(this.#graph);
    this.#previous = { camera: input.camera, size: input.size, stride: settings.diffuseStride };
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
    const declared = this.#declare(input, settings);
    const firstLight = this.#firstLightInput && this.#firstLight.compile(this.#firstLightInput);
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
    this.#previous = this.#queues = this.#firstLightInput = this.volume = undefined;
  }

  dispose(): void {
    this.#graph.dispose();
    this.#firstLight.dispose();
    this.volume = undefined;
  }

  /** In place of a frame that lacks a kernel. Its textures outlive the reset only if nothing has been submitted yet. */
  #renderFirstLight(): FrameOutput {
    const input = this.#graph.frame === 0 ? this.#firstLightInput : undefined;
    this.reset();
    if (!input || !this.#firstLight.render(input)) return {};
    return { opaque: input.light, hasMappedSun: Boolean(input.constants.HAS_MAPPED_SUN) };
  }

  /** Lights a frame that nobody sees. */
  #prime(input: FrameInput, settings: Settings): void {
    if (!this.#graph.whenCompiled(() => this.#declare(input, settings, true))) return;
    this.#graph.submit();
    this.#previous = { camera: input.camera, size: input.size, stride: settings.diffuseStride };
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
  #declare(input: FrameInput, settings: Settings, isCut = false): FrameOutput | undefined {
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
    const viewed = { ...world.bindings, view: this.#view(input, settings, isCut) };
    const fitsAll = !this.#previous || this.#wasIncomplete || world.changes.cameOrWent;
    graph.whenCompiled(() => fitLightsToFixtures(graph, world, input.camera.near, fitsAll));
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
    const layers = this.#openLayers(scene, glass, settings, refractor?.slotsFor(input.size) ?? 0);
    const queues = (this.#queues = new RayQueues(graph, [
      probeBatch(settings),
      ...layers.flatMap(({ batches }) => batches),
    ]));
    this.#firstLightInput = { scene, constants: graph.sceneConstants, light: layers[0].light.current };
    const eachLayer = <Result>(declare: (layer: Layer) => Result): Result[] =>
      layers.map((layer) => inLayerScope(graph, layer.index, () => declare(layer)));

    // Every technique makes its rays.
    const probes = this.#probes.castRays(graph, world, scene, queues.batch('probe'), settings);
    const volume = (this.volume = probes.volume);
    const rays = eachLayer((layer) => ({
      diffuse: castDiffuseRays(
        graph,
        layer,
        queues.batch('diffuse', layer.index),
        volume,
        settings,
        !world.changes.rebased,
      ),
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
    const mapsSun =
      settings.sunMap === 'auto' ? queues.batch('diffuse').capacity >= MIN_CELLS_FOR_SUN_MAP : settings.sunMap;
    const sunMap = updateSunMap(graph, world, volume.probeGrid, mapsSun);
    updateProbes(graph, probes, sunMap);
    const past = { pastLight: layers[0].light.previous, pastGlassLight: layers.at(-1)!.light.previous };
    lightHits(graph, queues.waves, keys, this.#shadowQueue, { ...scene, ...volume, ...past }, sunMap, settings);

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

  #view({ camera, size }: FrameInput, { seed, intensity }: Settings, isCut: boolean): GPUBuffer {
    const { frame } = this.#graph;
    const previous = this.#previous ?? { camera, size };
    const view = viewUniform(camera, previous.camera, this.world.origin, size, {
      frameIndex: frame,
      frameSeed: frame + 7919 * seed,
      stillFrames: this.stillness.sceneFrames,
      previousSize: previous.size,
      pastLightScale: 1 / (intensity || 1),
      isCut: Number(isCut),
    });
    return this.#graph.uniform('view', View, view);
  }

  #openLayers(scene: SceneBindings, glass: GBuffer | undefined, settings: Settings, refractionSlots: number): Layer[] {
    const glassReflections = GLASS_REFLECTION_SHARE * settings.reflectionBudget * this.maxPixels(settings);
    const room = RayQueues.maxRays(this.#graph.device) - Math.ceil(glassReflections);
    const open = (index: number, bindings: SceneBindings, strideFactor: number, reflectionShare: number): Layer =>
      inLayerScope(this.#graph, index, () =>
        openLayer(this.#graph, index, bindings, {
          stride: strideFactor * settings.diffuseStride,
          previousStride: strideFactor * (this.#previous?.stride ?? settings.diffuseStride),
          reflectionBudget: reflectionShare * settings.reflectionBudget,
          refractionRays: index * Math.min(refractionSlots, room),
        }),
      );
    if (!glass) return [open(0, scene, 1, 1)];
    return [
      open(0, scene, 1, 1 - GLASS_REFLECTION_SHARE),
      open(1, { ...scene, ...glass }, GLASS_STRIDE_FACTOR, GLASS_REFLECTION_SHARE),
    ];
  }
}

function inLayerScope<Result>(graph: Graph, layer: number, declare: () => Result): Result {
  return layer === 0 ? declare() : graph.scope('glass', declare);
}

/** The distance from the camera to the farther of the two ends of the scene's bounds. */
function farDepth({ accelerator: { bounds } }: World, camera: CameraDescription): number {
  return bounds ? Math.max(...[bounds.min, bounds.max].map((end) => lengthOf(relativeTo(positionOf(camera), end)))) : 1;
}
