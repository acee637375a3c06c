import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import { isSoft, type LightOrder } from '../../world/lights/lights.js';
import { NO_TILES } from '../rays/trace-rays.js';
import { denoise, type DenoiseSettings } from '../screen/denoise.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf, type Grid, type ScreenBindings } from '../screen/screen.js';
import { guessKeyShadows, KEY_GROUP, KEY_TILE } from './key.gen.js';
import { accumulateShadows } from './temporal.gen.js';
import { traceLocalShadows } from './local.gen.js';

/** A shadow has no light of its own to go on spreading, so it is filtered less widely than bounce light. */
const SHADOW_FILTER_LEVELS = 2;

/** A workgroup traces four tiles at once, and seldom are more than a third of all listed. If more are, it takes several turns. */
const TILES_PER_WORKGROUP = 12;

type KeyTexture = 'keySamples' | 'keySamplesOut' | 'pastCalmTiles' | 'calmTilesOut' | 'glassTiles';

/** The key lights' part in the two traversal kernels. It has no tiles if there is no such light. */
export interface KeyShadowJobs {
  sampleTiles: Size;
  pixelTiles: Size;
  bindings: Record<KeyTexture | 'keyShadowsOut' | 'glassKeyShadowsOut', PassTexture> &
    Record<'keyTiles' | 'keyTilesOut', GPUBuffer>;
}

export function planKeyShadows(graph: Graph, layers: Layer[], { keyLightCount }: LightOrder): KeyShadowJobs {
  const size: Size = keyLightCount > 0 ? layers[0].pixels.size : [1, 1];
  const glass = layers.at(1);
  const [columns, rows] = tilesOf(size, KEY_TILE);
  const samples = graph.scratch('key samples', 'rg32uint', tilesOf(size, 2));
  const calm = graph.history('key calm tiles', 'r32uint', [columns, rows]);
  const keyTiles = graph.zeroedBuffer('key tiles', 4 * (1 + layers.length * columns * rows));
  return {
    sampleTiles: keyLightCount > 0 ? tilesOf(size, 2 * KEY_GROUP) : NO_TILES,
    pixelTiles: keyLightCount > 0 ? [columns, Math.ceil(rows / TILES_PER_WORKGROUP)] : NO_TILES,
    bindings: {
      keySamples: samples,
      keySamplesOut: samples,
      pastCalmTiles: calm.previous,
      calmTilesOut: calm.current,
      keyShadowsOut: graph.scratch('key shadows', 'rgba8unorm', size),
      glassKeyShadowsOut: graph.scratch('glass key shadows', 'rgba8unorm', glass ? size : [1, 1]),
      glassTiles: glass?.tiles.current ?? graph.texture('no glass', 'rg32uint', [1, 1]),
      keyTiles,
      keyTilesOut: keyTiles,
    },
  };
}

/** Fills the opaque pixels in from the samples, and lists the tiles that the shadow kernel is to trace. */
export function guessKeys(graph: Graph, { scene, pixels }: Layer, { pixelTiles, bindings }: KeyShadowJobs): void {
  graph.pass('key shadows', guessKeyShadows, pixelTiles === NO_TILES ? NO_TILES : pixels.size, {
    ...scene,
    ...bindings,
  });
}

function denoiseShadows(
  graph: Graph,
  name: string,
  screen: ScreenBindings,
  grid: Grid,
  visibilities: PassTexture,
  settings: DenoiseSettings,
): PassTexture {
  const source = { kernel: accumulateShadows, bindings: { visibilities }, isLight: false };
  return denoise(graph, name, screen, grid, source, settings).signal;
}

/** The key lights' visibility at every pixel of the layer, once the jobs have run. Hard shadows are not filtered. */
export function keyShadows(
  graph: Graph,
  layer: Layer,
  { bindings }: KeyShadowJobs,
  { lights, keyLightCount }: LightOrder,
  filter: DenoiseSettings,
): PassTexture | undefined {
  if (keyLightCount === 0) return undefined;
  const signal = layer.index === 0 ? bindings.keyShadowsOut : bindings.glassKeyShadowsOut;
  if (!lights.slice(0, keyLightCount).some(isSoft)) return signal;
  const settings = { ...filter, levels: SHADOW_FILTER_LEVELS };
  return (
    graph.whenCompiled(() => denoiseShadows(graph, 'key shadows', layer.scene, layer.pixels, signal, settings)) ??
    signal
  );
}

/** The share of the other lights' light that arrives, for each cell of the layer. */
export function localShadows(
  graph: Graph,
  { scene, cells }: Layer,
  { lights, keyLightCount }: LightOrder,
  filter: DenoiseSettings,
): PassTexture | undefined {
  if (lights.length === keyLightCount) return undefined;
  const signal = graph.scratch('local shadows', 'rgba16float', cells.size);
  graph.pass('local shadows', traceLocalShadows, cells.size, { ...scene, ...cells.bindings, localShadowsOut: signal });
  return denoiseShadows(graph, 'local shadows', scene, cells, signal, { ...filter, levels: SHADOW_FILTER_LEVELS + 1 });
}
