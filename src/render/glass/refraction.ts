import { Demand } from '../../gpu/demand.js';
import type { Graph, History } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { RayBatch } from '../rays/queues.js';
import type { OnScreenBindings } from '../rays/screen-trace.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf } from '../screen/screen.js';
import { blurNarrowly, blurWidely } from './blur.gen.js';
import { GlassPaths } from './exit.gen.js';
import { refractPixels } from './refract.gen.js';
import { accumulateRefraction, RefractionFilter } from './temporal.gen.js';

/** Where the paths of a frame have ended. */
export interface Exits {
  glassPaths: GPUBuffer;
  exits: PassTexture;
  sideExits: PassTexture;
  history: History;
  batch: RayBatch;
}

/** There are always slots for glass over this share of the picture, and for this many times what it lately asked for. */
const LEAST_GLASS_SHARE = 0.1;
const SLOT_HEADROOM = 1.5;
/** The reflections round their rates at random, and so may take this many slots more than their share of the batch. */
const SPARE_SLOTS = 1024;
/** A texel counts its history in a byte. */
const MAX_FRAMES = 255;

/** What is seen through solid glass. The last ray of each path takes a slot among the see-through layer's reflections. */
export class Refraction {
  readonly #queueSize = new Demand(32_768, SLOT_HEADROOM);
  #demand: GPUBuffer | undefined;
  #mainPerCell = 1;

  /**
   * Call it first in a frame. A cell of 2 x 2 pixels follows two main paths if the picture has no more cells than
   * `rayBudget`, and else one. A pixel whose path finds no slot keeps its history, until the queue has grown.
   */
  slotsFor(size: Size, rayBudget: number, isCut: boolean): number {
    const [columns, rows] = tilesOf(size, 2);
    this.#mainPerCell = columns * rows <= rayBudget ? 2 : 1;
    const most = (this.#mainPerCell + 1) * columns * rows;
    if (isCut) this.#queueSize.forget();
    return SPARE_SLOTS + Math.max(this.#queueSize.size(most, most), Math.ceil(LEAST_GLASS_SHARE * most));
  }

  followPaths(graph: Graph, glass: Layer, batch: RayBatch, onScreen: OnScreenBindings): Exits {
    const { size } = glass.pixels;
    const [columns, rows] = tilesOf(size, 2);
    const exits = graph.scratch('glass exits', 'rgba32uint', [columns, this.#mainPerCell * rows]);
    const glassPaths = graph.uniform('glass paths', GlassPaths, { mainPerCell: this.#mainPerCell });
    const sideExits = graph.scratch('glass side exits', 'rgba32uint', [columns, rows]);
    const history = graph.historyInPlace('refraction history', 'rg32uint', size);
    graph.pass('refraction rays', refractPixels, glass.litTiles.threads, {
      ...onScreen,
      ...glass.scene,
      ...batch.bindings,
      glassPaths,
      tileList: glass.litTiles.buffer,
      pastGlassLight: glass.light.previous,
      pastRefraction: history.previous,
      exitsOut: exits,
      sideExitsOut: sideExits,
    });
    return { glassPaths, exits, sideExits, history, batch };
  }

  /** Call it once the slots are lit. Returns a texture as the texel shader module defines it. */
  filter(graph: Graph, glass: Layer, ends: Exits, maxFrames: number): GPUTexture {
    const { glassPaths, exits, sideExits, history, batch } = ends;
    const { size } = glass.pixels;
    const { threads, buffer: tileList } = glass.litTiles;
    const bindings = { ...glass.scene, ...batch.bindings, glassPaths, exits, tileList };
    const refraction = graph.texture('refraction', 'rg32uint', size);
    const bearings = graph.history('refraction bearings', 'r32uint', size);
    this.#demand = graph.zeroedBuffer('exit slots', 4);
    graph.pass('refraction filter', accumulateRefraction, threads, {
      ...bindings,
      refractionFilter: graph.uniform('refraction filter', RefractionFilter, {
        maxFrames: Math.min(maxFrames, MAX_FRAMES),
      }),
      sideExits,
      exitSlotDemand: this.#demand,
      pastRefraction: history.previous,
      pastBearings: bearings.previous,
      bearingsOut: bearings.current,
      accumulatedOut: refraction,
    });
    const blurred = graph.scratch('blurred refraction', 'rg32uint', size);
    const wide = { unblurred: refraction, blurredOut: blurred, refractionHistoryOut: history.current };
    const narrow = { unblurred: blurred, blurredOut: refraction };
    graph.pass('refraction blur', blurWidely, threads, { ...bindings, ...wide });
    graph.pass('refraction blur', blurNarrowly, threads, { ...bindings, ...narrow });
    return refraction;
  }

  /** Call it when a frame that has refraction has been submitted. */
  followDemand({ device, frame }: Graph): void {
    this.#queueSize.follow(async () => new Uint32Array(await readBuffer(device, this.#demand!))[0], frame);
  }
}
