// The passes of a still. It is drawn in tiles, and a tile in rounds, each of which has a G-buffer of its own.
import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { WorldBindings } from '../../world/world.js';
import type { GBuffer } from '../screen/screen.js';
import { Band } from './band.gen.js';
import { filterLevel, Level, raiseVariance, sumWeights, TAP_RADIUS } from './filter.gen.js';
import { gatherStill } from './gather.gen.js';
import { joinStill, splitStill } from './resolve.gen.js';
import { catchShadows } from './shadows.gen.js';
import { Sums, Tile } from './sums.gen.js';
import { traceStill } from './trace.gen.js';

const FILTER_SPACINGS = [1, 2, 4, 8];
/** How many pixels away the filter takes light from. Tiles overlap by this much. */
export const STILL_FILTER_REACH = FILTER_SPACINGS.reduce((sum, spacing) => sum + TAP_RADIUS * spacing, 0);
/** A band of rows starts at a multiple of this. */
export const STILL_BAND_ROWS = traceStill.workgroup[1];

/** One round of one tile. */
export interface Round extends Omit<Tile, 'size'> {
  /** The tile's first pixel in the whole picture, and its size, both in the picture's pixels. */
  corner: Size;
  size: Size;
  /** The same corner and size, as shares of the picture. */
  part: readonly number[];
  /** For each pixel of the G-buffer. */
  paths: number;
  hasCatchers: boolean;
  /** What the host has drawn that paths do not show: all of it, and the part that lies over the G-buffer's surfaces. */
  backdrop?: GPUTexture;
  overlay?: GPUTexture;
}

export interface StillScene extends WorldBindings {
  view: GPUBuffer;
  opaque: GBuffer;
  glass: GBuffer | undefined;
  catchers: GBuffer | undefined;
}

/** Declares the passes of one submit. It asks for every lasting texture, so that the graph keeps them all. */
export class StillPasses {
  readonly #graph: Graph;
  readonly #round: Round;
  readonly #bindings;

  constructor(graph: Graph, { opaque, glass, catchers, ...scene }: StillScene, round: Round) {
    const { size, supersampling } = round;
    const rasterSize: Size = [supersampling * size[0], supersampling * size[1]];
    const none = graph.texture('none', 'rgba16float', [1, 1]);
    const noGlass = graph.texture('no glass', 'rg32uint', [1, 1]);
    this.#graph = graph;
    this.#round = round;
    this.#bindings = {
      ...scene,
      ...opaque,
      glassGeometry: glass?.gbufferGeometry ?? noGlass,
      glassColor: glass?.gbufferColor ?? noGlass,
      glassMotion: glass?.gbufferMotion ?? none,
      catcherGeometry: catchers?.gbufferGeometry ?? noGlass,
      catcherMotion: catchers?.gbufferMotion ?? none,
      tile: graph.uniform('tile', Tile, round),
      pixelSums: graph.buffer('sums', Sums.bytes * size[0] * size[1]),
      pathMean: graph.texture('path mean', 'rgba32float', rasterSize),
      caughtShadow: round.hasCatchers ? graph.texture('caught shadow', 'rg32float', rasterSize) : none,
      backdrop: round.backdrop ?? none,
      overlay: round.overlay ?? none,
    };
  }

  /** Traces the paths of some of the G-buffer's rows. */
  trace(firstRow: number, rows: number): void {
    const graph = this.#graph;
    const { corner, supersampling, paths, hasCatchers } = this.#round;
    const { pathMean, caughtShadow } = this.#bindings;
    const band = graph.uniform('band', Band, { corner: corner.map((at) => at * supersampling), firstRow, paths });
    const bindings = { ...this.#bindings, band, meanOut: pathMean, shadowOut: caughtShadow };
    if (hasCatchers) graph.pass('caught shadows', catchShadows, [pathMean.width, rows], bindings);
    graph.pass('paths', traceStill, [pathMean.width, rows], bindings);
  }

  /** Adds the round to the sums, once all its rows are traced. */
  gather(): void {
    this.#graph.pass('gather', gatherStill, this.#round.size, this.#bindings);
  }

  /** Returns the picture of the rounds before this one, as premultiplied RGBA floats. */
  resolve(denoises: boolean): GPUTexture {
    const graph = this.#graph;
    const { size } = this.#round;
    const [lightOut, firefliesOut, transparencyOut] = ['light', 'fireflies', 'transparency'].map((name) =>
      graph.scratch(name, 'rgba32float', size),
    );
    const guide = graph.scratch('guide', 'rgba16float', size);
    const pictureOut = graph.texture('picture', 'rgba32float', size);
    graph.pass('split', splitStill, size, {
      ...this.#bindings,
      lightOut,
      firefliesOut,
      transparencyOut,
      guideOut: guide,
    });
    const filtered = (signal: PassTexture, wholeVariance?: PassTexture): PassTexture =>
      denoises ? this.#filter(signal, guide, wholeVariance) : signal;
    graph.pass('join', joinStill, size, {
      ...this.#bindings,
      light: filtered(lightOut, firefliesOut),
      fireflies: filtered(firefliesOut),
      transparency: filtered(transparencyOut, transparencyOut),
      pictureOut,
    });
    return pictureOut;
  }

  /** With no `wholeVariance` the signal has no edges to keep, so the fine levels come last and smooth what the coarse ones leave. */
  #filter(raw: PassTexture, guide: PassTexture, wholeVariance: PassTexture | undefined): PassTexture {
    const graph = this.#graph;
    const { size } = this.#round;
    const hasEdges = Number(wholeVariance !== undefined);
    let signal = raw;
    if (wholeVariance) {
      signal = graph.scratch('raised', 'rgba32float', size);
      graph.pass('variance', raiseVariance, size, { signal: raw, wholeVariance, signalOut: signal });
    }
    for (const spacing of hasEdges ? FILTER_SPACINGS : FILTER_SPACINGS.toReversed()) {
      const level = graph.uniform(`level ${spacing} ${hasEdges}`, Level, { spacing, hasEdges });
      const totals = graph.scratch('totals', 'r32float', size);
      const signalOut = graph.scratch('filtered', 'rgba32float', size);
      graph.pass('weights', sumWeights, size, { level, guide, signal, totalsOut: totals });
      graph.pass('filter', filterLevel, size, { level, guide, signal, totals, signalOut });
      signal = signalOut;
    }
    return signal;
  }
}
