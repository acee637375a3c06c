import type { Graph, History } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { RayBatch } from '../rays/queues.js';
import type { OnScreenBindings } from '../rays/screen-trace.js';
import { rayDemand } from '../rays/shadow-queue.js';
import type { Layer } from '../screen/layer.js';
import { accumulateRefraction, blurRefraction, RefractionFilter } from './filter.gen.js';
import { refractPixels } from './refract.gen.js';

/** Where the paths of a frame have ended. */
export interface GlassPaths {
  exits: PassTexture;
  sideExits: PassTexture;
  history: History;
  batch: RayBatch;
}

/** The slots that there are at first, for each pixel. The queue grows to ten times that if paths ask for it. */
const FIRST_SLOT_SHARE = 0.1;
/** A texel counts its history in a byte. */
const MAX_FRAMES = 255;

/** What is seen through solid glass. A path that ends off screen takes a slot among the see-through layer's reflections. */
export class Refraction {
  readonly #queueSize = rayDemand();
  #demand: GPUBuffer | undefined;

  /** A path that finds no slot is lit by its own pixel's diffuse light, until the queue has grown. */
  slotsFor([width, height]: Size): number {
    return this.#queueSize.size(Math.ceil(FIRST_SLOT_SHARE * width * height), width * height);
  }

  followPaths(graph: Graph, glass: Layer, batch: RayBatch, onScreen: OnScreenBindings): GlassPaths {
    const { size } = glass.pixels;
    const exits = graph.scratch('glass exits', 'rgba32uint', size);
    const sideExits = graph.scratch('glass side exits', 'rg32uint', size);
    const history = graph.history('refraction history', 'rg32uint', size);
    this.#demand = graph.zeroedBuffer('glass exit slots', 4);
    graph.pass('refraction rays', refractPixels, size, {
      ...onScreen,
      ...glass.scene,
      ...batch.bindings,
      pastGlassLight: glass.light.previous,
      pastRefraction: history.previous,
      exitSlotDemand: this.#demand,
      exitsOut: exits,
      sideExitsOut: sideExits,
    });
    return { exits, sideExits, history, batch };
  }

  /** Call it once the opaque layer has its light. Returns a texture as the texel shader module defines it. */
  filter(
    graph: Graph,
    [opaque, glass]: Layer[],
    { exits, sideExits, history, batch }: GlassPaths,
    onScreen: OnScreenBindings,
    maxFrames: number,
  ): GPUTexture {
    const { size } = glass.pixels;
    const bindings = { ...onScreen, ...glass.scene, ...batch.bindings, exits, opaqueLight: opaque.light.current };
    const refraction = graph.texture('refraction', 'rg32uint', size);
    graph.pass('refraction filter', accumulateRefraction, size, {
      ...bindings,
      refractionFilter: graph.uniform('refraction filter', RefractionFilter, {
        maxFrames: Math.min(maxFrames, MAX_FRAMES),
      }),
      sideExits,
      pastRefraction: history.previous,
      refractionOut: history.current,
    });
    const blurred = graph.scratch('blurred refraction', 'rg32uint', size);
    const wide = { refractionHistory: history.current, refractionOut: blurred };
    const narrow = { refractionHistory: blurred, refractionOut: refraction };
    graph.pass('refraction filter', blurRefraction, size, { ...bindings, ...wide });
    graph.pass('refraction filter', blurRefraction, size, { ...bindings, ...narrow }, { IS_NARROW: true });
    return refraction;
  }

  /** Call it when a frame that has refraction has been submitted. */
  followDemand({ device, frame }: Graph): void {
    this.#queueSize.follow(async () => new Uint32Array(await readBuffer(device, this.#demand!))[0], frame);
  }
}
