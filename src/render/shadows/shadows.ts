import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import { isSoft, type LightOrder } from '../../world/lights/lights.js';
import { ShadowRay } from '../rays/shadow_queue.gen.js';
import { traceShadowRays } from '../rays/trace-rays.gen.js';
import { NO_TILES, traceJobs } from '../rays/trace-rays.js';
import { denoise, type DenoiseSettings } from '../screen/denoise.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf } from '../screen/screen.js';
import { guessKeyShadows, KEY_TILE } from './key.gen.js';
import { traceLocalShadows } from './local.gen.js';

/** A shadow has no light of its own to go on spreading, so it is filtered less widely than bounce light. */
const SHADOW_FILTER_LEVELS = 2;

/** The key lights' part in the two traversal kernels. It has no tiles if there is no such light. */
export interface KeyShadowJobs {
  sampleTiles: Size;
  pixelTiles: Size;
  bindings: Record<'keySamples' | 'keySamplesOut' | 'pastCalmTiles' | 'calmTilesOut' | 'keyShadowsOut', PassTexture> &
    Record<'keyTiles' | 'keyTilesOut', GPUBuffer>;
}

/** A layer that is not `sampled` has every pixel traced. */
export function planKeyShadows(
  graph: Graph,
  { pixels }: Layer,
  { keyLightCount }: LightOrder,
  sampled = true,
): KeyShadowJobs {
  const size: Size = keyLightCount > 0 ? pixels.size : [1, 1];
  const tiles = tilesOf(size, KEY_TILE);
  const samples = sampled
    ? graph.scratch('key samples', 'rg32uint', tilesOf(size, 2))
    : graph.texture('no key samples', 'rg32uint', [1, 1]);
  const calm = graph.history('key calm tiles', 'r32uint', tiles);
  const keyTiles = graph.zeroedBuffer('key tiles', 4 * (1 + tiles[0] * tiles[1]));
  return {
    sampleTiles: keyLightCount > 0 ? tilesOf(size, 2 * KEY_TILE) : NO_TILES,
    pixelTiles: keyLightCount > 0 ? tiles : NO_TILES,
    bindings: {
      keySamples: samples,
      keySamplesOut: samples,
      pastCalmTiles: calm.previous,
      calmTilesOut: calm.current,
      keyShadowsOut: graph.scratch('key shadows', 'rgba8unorm', size),
      keyTiles,
      keyTilesOut: keyTiles,
    },
  };
}

/** Fills the pixels in from the samples, and lists the tiles that the shadow kernel is to trace. */
export function guessKeys(graph: Graph, { scene, pixels }: Layer, { pixelTiles, bindings }: KeyShadowJobs): void {
  if (pixelTiles !== NO_TILES) graph.pass('key shadows', guessKeyShadows, pixels.size, { ...scene, ...bindings });
}

/** Traces a layer's key shadows in a dispatch of their own. */
function traceKeyShadows(graph: Graph, layer: Layer, lights: LightOrder): KeyShadowJobs {
  const keys = planKeyShadows(graph, layer, lights, false);
  guessKeys(graph, layer, keys);
  const { threads, ...jobs } = traceJobs(graph, 'key jobs', 0, keys.pixelTiles);
  const noRays = {
    cursors: graph.buffer('no cursors', 16),
    shadowRays: graph.buffer('no shadow rays', ShadowRay.bytes),
  };
  graph.pass('key shadows', traceShadowRays, threads, { ...layer.scene, ...keys.bindings, ...jobs, ...noRays });
  return keys;
}

/** The key lights' visibility at every pixel, from the `jobs` that have run if the layer had any. Hard shadows are not filtered. */
export function keyShadows(
  graph: Graph,
  layer: Layer,
  jobs: KeyShadowJobs | undefined,
  order: LightOrder,
  filter: DenoiseSettings,
): PassTexture | undefined {
  const { lights, keyLightCount } = order;
  if (keyLightCount === 0) return undefined;
  const signal = (jobs ?? traceKeyShadows(graph, layer, order)).bindings.keyShadowsOut;
  if (!lights.slice(0, keyLightCount).some(isSoft)) return signal;
  return denoise(
    graph,
    'key shadows',
    layer.scene,
    layer.pixels,
    { signal },
    { ...filter, levels: SHADOW_FILTER_LEVELS },
  ).signal;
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
  return denoise(graph, 'local shadows', scene, cells, { signal }, { ...filter, levels: SHADOW_FILTER_LEVELS + 1 })
    .signal;
}
