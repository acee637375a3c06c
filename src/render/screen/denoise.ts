import type { Graph, History } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import { hasSize, type Size } from '../../gpu/resources.js';
import { sizeOf, tilesOf, type Grid, type ScreenBindings } from './screen.js';
import { smoothen, Spatial } from './spatial.gen.js';
import { accumulate, Temporal, TREND_TILE } from './temporal.gen.js';

/** Diffuse light, which has a direction, or four visibilities. */
export interface Signal {
  signal: PassTexture;
  direction?: PassTexture;
}

export interface DenoiseSettings extends Temporal {
  /** Each one widens the spatial filter two or three times. */
  levels: number;
}

/** Bounce light is smooth over far more cells than a shadow is. Taps that spread faster than this would leave gaps. */
const LIGHT_STEP_GROWTH = 2.6;

/** How long and how noisy the history of the signal called `name` is. */
export const statisticsOf = (graph: Graph, name: string, { size }: Grid): History =>
  graph.history(`${name} statistics`, 'rgba16float', size);

/** Filters `raw` over time and then over space. */
export function denoise(
  graph: Graph,
  name: string,
  screen: ScreenBindings,
  grid: Grid,
  raw: Signal,
  settings: DenoiseSettings,
): Required<Signal> {
  const { size } = grid;
  const shared = { ...screen, ...grid.bindings };
  const constants = { ...grid.constants, IS_LIGHT: raw.direction !== undefined };
  const directionSize: Size = raw.direction ? size : [1, 1];
  const signal = graph.history(`${name} history`, 'rgba16float', size);
  const direction = graph.history(`${name} direction history`, 'rgba16float', directionSize);
  const statistics = statisticsOf(graph, name, grid);
  const trend = graph.history(`${name} trend`, 'rgba32float', tilesOf(size, TREND_TILE));
  graph.pass(
    `${name} temporal`,
    accumulate,
    size,
    {
      ...shared,
      temporal: graph.uniform(`${name} temporal`, Temporal, settings),
      rawSignal: raw.signal,
      rawDirection: raw.direction ?? raw.signal,
      pastSignal: signal.previous,
      pastDirection: direction.previous,
      pastStatistics: statistics.previous,
      pastTrend: trend.previous,
      signalOut: signal.current,
      directionOut: direction.current,
      statisticsOut: statistics.current,
      trendOut: trend.current,
    },
    constants,
  );

  // The last frame's history has now been read, so the levels take turns with it and one spare set.
  // A signal with no direction has its error in the same channel of its statistics.
  const histories = [signal, raw.direction ? direction : statistics];
  const spareFor = ({ current }: History): PassTexture =>
    graph.scratch(`${name} spare`, 'rgba16float', sizeOf(current));
  const spent = histories.map((history) =>
    hasSize(history.previous, sizeOf(history.current)) ? history.previous : spareFor(history),
  );
  const targets = [histories.map(spareFor), spent];
  let source: PassTexture[] = histories.map(({ current }) => current);
  for (let level = 0; level < settings.levels; level++) {
    const [signalOut, directionOut] = targets[(settings.levels - level) % 2];
    const [noisySignal, noisyDirection] = source;
    const step = Math.round((raw.direction ? LIGHT_STEP_GROWTH : 2) ** level);
    const spatial = graph.uniform(`spatial ${step}`, Spatial, { step });
    const textures = { noisySignal, noisyDirection, historyStatistics: statistics.current, signalOut, directionOut };
    graph.pass(`${name} spatial`, smoothen, size, { ...shared, ...textures, spatial }, constants);
    source = [signalOut, directionOut];
  }
  return { signal: source[0], direction: source[1] };
}
