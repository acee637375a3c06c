import type { Settings } from '../engine/settings.js';
import { LazyModule } from '../gpu/downloads.js';
import type { Graph } from '../gpu/graph.js';
import type { Size } from '../gpu/resources.js';
import { lengthOf, relativeTo } from '../world/description.js';
import type { World } from '../world/world.js';
import { compose } from './compose/compose.js';
import { castDiffuseRays, filterDiffuse } from './diffuse/diffuse.js';
import type { FirstLightInput } from './first-light/first-light.js';
import type { InnerLight } from './glass/inner-light.js';
import type { Refraction } from './glass/refraction.js';
import type { ParticleView } from './particles/view.js';
import { forFirstLook, probeBatch, Probes, updateProbes } from './probes/probes.js';
import { findHits } from './rays/find-hits.js';
import { lightHits } from './rays/light-hits.js';
import { RayQueues, type VolumeBindings } from './rays/queues.js';
import { onScreenBindings } from './rays/screen-trace.js';
import { rayDemand } from './rays/shadow-queue.js';
import { MIN_CELLS_FOR_SUN_MAP, updateSunMap } from './rays/sun-map.js';
import {
  castReflectionRays,
  filterReflections,
  shadeMirroredContacts,
  type ReflectionRays,
} from './reflections/reflections.js';
import type { Layer } from './screen/layer.js';
import { inLayerScope, Layers } from './screen/layers.js';
import type { GBuffer } from './screen/screen.js';
import type { Stillness } from './screen/stillness.js';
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

/** What the last frame showed: nothing that holds, the G-buffer before this one, or this very one. */
export type Past = 'none' | 'moved' | 'same';

/** How a frame stands to those before it. */
export interface Moment {
  past: Past;
  /** Whether it starts a new view's history. */
  isFirstLook: boolean;
  /** Whether the last frame lacked a shader, so that an edit shows only in this one or later. */
  wasIncomplete: boolean;
  stillness: Stillness;
}

const PATH_TRACER = new LazyModule('the path tracer', () => import('./path-tracer/path-tracer.js'));
const DEBUG_IMAGES = new LazyModule('debug views', () => import('./debug/debug.js'));
export const SCREEN_TRACE = new LazyModule('the screen trace', () => import('./rays/screen-passes.js'));
const REFRACTION = new LazyModule('solid glass', () => import('./glass/refraction.js'));
const INNER_LIGHT = new LazyModule('stacked see-through surfaces', () => import('./glass/inner-light.js'));

/** The passes of a frame, and what they keep for the next. Make a new one whenever the graph is reset. */
export class FramePasses {
  /** These three are of the last real-time frame that was declared. */
  volume: VolumeBindings | undefined;
  queues: RayQueues | undefined;
  firstLightInput: FirstLightInput | undefined;
  readonly #graph: Graph;
  readonly #world: World;
  readonly #probes = new Probes();
  readonly #layers = new Layers();
  readonly #shadowDemand = rayDemand();
  #refraction: Refraction | undefined;
  #reflections: ReflectionRays[] = [];
  #previous: { camera: CameraDescription; size: Size } | undefined;

  constructor(graph: Graph, world: World) {
    this.#graph = graph;
    this.#world = world;
  }

  /** The whole frame, in order. */
  declare(input: FrameInput, particles: ParticleView, settings: Settings, moment: Moment): FrameOutput | undefined {
    const { past, isFirstLook, stillness } = moment;
    const world = this.#world;
    const { downloads } = world;
    const { opaque, glass } = input;
    const graph = this.#graph;
    const tracesScreen = settings.screenTrace === 'auto' ? Boolean(input.hasUntraced) : settings.screenTrace;
    graph.setSceneConstants({
      ...world.constants,
      HAS_HIT_SHADERS: world.hitShading.shaders.length > 0,
      HAS_SHORT_RAYS: Math.min(settings.diffuseRayLength, settings.reflectionRayLength) < Infinity,
      HAS_COMPRESSION: settings.reflectionCompression < 1,
      HAS_UNSEEN_SURFACES: tracesScreen && Boolean(glass ?? input.hasHidden),
      HAS_HORIZON_OCCLUSION: !tracesScreen && Boolean(input.hasUntraced),
    });
    const viewed = { ...world.bindings, view: this.#view(input, settings, moment) };
    const fitsAll = !this.#previous || moment.wasIncomplete || world.changes.cameOrWent;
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
    if (past === 'none') this.#layers.forgetDemands();
    const layers = this.#layers.open(graph, scene, glass, settings, {
      refractionSlots: refractor?.slotsFor(input.size, settings.diffuseBudget, past === 'none') ?? 0,
      isFirstLook,
      isMoving: stillness.pictureFrames === 0 && past === 'moved',
    });
    const probeSettings = isFirstLook ? forFirstLook(settings) : settings;
    const queues = (this.queues = new RayQueues(graph, [
      probeBatch(probeSettings),
      ...layers.flatMap(({ batches }) => batches),
    ]));
    this.firstLightInput = { scene, constants: graph.sceneConstants, light: layers[0].light.current };
    const eachLayer = <Result>(declare: (layer: Layer) => Result): Result[] =>
      layers.map((layer) => inLayerScope(graph, layer.index, () => declare(layer)));

    // Every technique makes its rays.
    const probes = this.#probes.castRays(graph, world, scene, queues.batch('probe'), probeSettings, past === 'none');
    const volume = (this.volume = probes.volume);
    const rays = eachLayer((layer) => {
      // This goes first, since it finds the tiles that take light.
      const batch = queues.batch('reflection', layer.index);
      const reflections = castReflectionRays(graph, layer, batch, volume, particles, settings, filter);
      const diffuse = castDiffuseRays(graph, layer, queues.batch('diffuse', layer.index), volume, {
        rayLength: settings.diffuseRayLength,
        resumesPaths: !world.changes.rebased,
      });
      return { diffuse, reflections };
    });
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
      // This needs its slots before the reflections' passes add to them.
      if (layer.index === 1 && glassPaths)
        refraction = graph.whenCompiled(() => refractor!.filter(graph, layer, glassPaths, filter.maxFrames));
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

  /** Call it when the frame has been submitted. */
  noteSubmitted({ camera, size }: FrameInput): void {
    this.#previous = { camera, size };
  }

  /** Call it when a real-time frame that is shown has been submitted. It sizes the queues of the frames to come. */
  followDemands({ refraction }: FrameOutput): void {
    const graph = this.#graph;
    this.#shadowDemand.follow(() => this.queues!.countShadowRays(), graph.frame);
    this.#probes.followDemand(graph);
    this.#layers.followDemands(this.#reflections, graph.frame);
    if (refraction) this.#refraction!.followDemand(graph);
  }

  #view({ camera, size }: FrameInput, { seed, intensity }: Settings, { past, stillness }: Moment): GPUBuffer {
    const { frame } = this.#graph;
    const previous = this.#previous ?? { camera, size };
    const view = viewUniform(camera, previous.camera, this.#world.origin, size, {
      frameIndex: frame,
      frameSeed: frame + 7919 * seed,
      stillFrames: stillness.sceneFrames,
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
