import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { Size } from '../../gpu/resources.js';
import type { Grid, ScreenBindings } from './screen.js';
import { smoothen, Spatial } from './spatial.gen.js';
import { accumulate, Temporal, TREND_TILE } from './temporal.gen.js';

/** Diffuse light, which has a direction, or four visibilities. */
export interface Signal {
  signal: PassTexture;
  direction?: PassTexture;
}

export interface DenoiseSettings extends Temporal {
  /** Each one doubles the spatial filter's width. */
  levels: number;
}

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
  const statistics = graph.history(`${name} statistics`, 'rgba16float', size);
  const trend = graph.history(`${name} trend`, 'rgba32float', [
    Math.ceil(size[0] / TREND_TILE),
    Math.ceil(size[1] / TREND_TILE),
  ]);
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

  // The last frame's history has now been read, so the levels take turns with it and one spare set,
  // and end on the history, which no other pass writes.
  const spare = [
    graph.scratch(`${name} spare`, 'rgba16float', size),
    graph.scratch(`${name} spare direction`, 'rgba16float', directionSize),
    graph.scratch(`${name} spare statistics`, 'rgba16float', size),
  ];
  const targets = [spare, [signal.previous, direction.previous, statistics.previous]];
  let source: PassTexture[] = [signal.current, direction.current, statistics.current];
  for (let level = 0; level < settings.levels; level++) {
    const [signalOut, directionOut, statisticsOut] = targets[(settings.levels - level) % 2];
    const [noisySignal, noisyDirection, noisyStatistics] = source;
    const spatial = graph.uniform(`spatial ${level}`, Spatial, { step: 1 << level });
    const textures = { noisySignal, noisyDirection, noisyStatistics, signalOut, directionOut, statisticsOut };
    graph.pass(`${name} spatial`, smoothen, size, { ...shared, ...textures, spatial }, constants);
    source = [signalOut, directionOut, statisticsOut];
  }
  return { signal: source[0], direction: source[1] };
}
