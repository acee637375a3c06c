import type { Graph, History } from '../../gpu/graph.js';
import type { Kernel, Resource } from '../../gpu/kernel.js';
import type { PassTexture } from '../../gpu/scratch.js';
import { hasSize, type Size } from '../../gpu/resources.js';
import { tilesOf, type Grid, type ScreenBindings } from './screen.js';
import { smoothen, Spatial } from './spatial.gen.js';
import { Temporal, TREND_TILE } from './temporal.gen.js';

/** Diffuse light and its direction, or four visibilities. */
export interface Signal {
  signal: PassTexture;
  direction: PassTexture;
}

type HistoryBinding =
  | keyof (ScreenBindings & Grid['bindings'])
  | 'temporal'
  | `past${'Signal' | 'Direction' | 'Statistics' | 'Trend'}`
  | `${'signal' | 'direction' | 'statistics' | 'trend'}Out`;

/** The kernel that adds a frame's samples to a history, and where it finds them. */
export interface SampleSource<Name extends string> {
  kernel: Kernel<Name>;
  bindings: Record<Exclude<NoInfer<Name>, HistoryBinding>, Resource | PassTexture>;
  isLight: boolean;
}

export interface DenoiseSettings extends Temporal {
  /** Each one widens the spatial filter two or three times. */
  levels: number;
  /** Only cells with fewer samples than this are filtered along creases. By default all are. */
  creaseSamples?: number;
}

/** Bounce light is smooth over far more cells than a shadow is. Taps that spread faster than this would leave gaps. */
const LIGHT_STEP_GROWTH = 2.6;

/** The mean over time of the signal called `name`, and how long and how noisy that is. */
export const historiesOf = (graph: Graph, name: string, { size }: Grid): Record<'signal' | 'statistics', History> => ({
  signal: graph.history(`${name} history`, 'rgba16float', size),
  statistics: graph.history(`${name} statistics`, 'rgba16float', size),
});

/** Filters a signal over time and then over space. */
export function denoise<Name extends string>(
  graph: Graph,
  name: string,
  screen: ScreenBindings,
  grid: Grid,
  { kernel, bindings, isLight }: SampleSource<Name>,
  settings: DenoiseSettings,
): Signal {
  const { size } = grid;
  const shared = { ...screen, ...grid.bindings };
  const constants = { ...grid.constants, IS_LIGHT: isLight };
  const directionSize: Size = isLight ? size : [1, 1];
  const { signal, statistics } = historiesOf(graph, name, grid);
  const direction = graph.history(`${name} direction history`, 'rgba16float', directionSize);
  const trend = graph.history(`${name} trend`, 'rgba32float', tilesOf(size, TREND_TILE));
  graph.pass(
    `${name} temporal`,
    kernel as Kernel,
    size,
    {
      ...shared,
      temporal: graph.uniform(`${name} temporal`, Temporal, settings),
      ...bindings,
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

  // The last frame's history has now been read, so the levels take turns with its three textures and a spare one.
  // A signal with no direction has its error in the same channel of its statistics.
  const spare = (): PassTexture => graph.scratch(`${name} spare`, 'rgba16float', size);
  const [first, second, third] = [signal, statistics, direction].map(({ previous }) =>
    hasSize(previous, size) ? previous : spare(),
  );
  const targets = [
    [third, spare()],
    [first, second],
  ];
  let source: PassTexture[] = [signal.current, (isLight ? direction : statistics).current];
  const { creaseSamples = Number.MAX_SAFE_INTEGER } = settings;
  for (let level = 0; level < settings.levels; level++) {
    const [signalOut, directionOut] = targets[(settings.levels - level) % 2];
    const [noisySignal, noisyDirection] = source;
    const step = Math.round((isLight ? LIGHT_STEP_GROWTH : 2) ** level);
    const spatial = graph.uniform(`${name} spatial ${step}`, Spatial, { step, creaseSamples });
    const textures = { noisySignal, noisyDirection, historyStatistics: statistics.current, signalOut, directionOut };
    graph.pass(`${name} spatial`, smoothen, size, { ...shared, ...textures, spatial }, constants);
    source = [signalOut, directionOut];
  }
  return { signal: source[0], direction: source[1] };
}
