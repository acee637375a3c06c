import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { SceneBindings } from '../rays/queues.js';
import { denoise, type DenoiseSettings } from '../screen/denoise.js';
import type { Grid } from '../screen/screen.js';
import { isSoft, type LightOrder } from '../../world/lights/lights.js';
import { traceKeyShadows } from './key.gen.js';
import { traceLocalShadows } from './local.gen.js';

/** A shadow has no light of its own to go on spreading, so it is filtered less widely than bounce light. */
const SHADOW_FILTER_LEVELS = 2;

/** The key lights' visibility at every pixel. Hard shadows are exact and are not filtered. */
export function keyShadows(
  graph: Graph,
  scene: SceneBindings,
  pixels: Grid,
  { lights, keyLightCount }: LightOrder,
  filter: DenoiseSettings,
): PassTexture | undefined {
  if (keyLightCount === 0) return undefined;
  const signal = graph.scratch('key shadows', 'rgba8unorm', pixels.size);
  graph.pass('key shadows', traceKeyShadows, pixels.size, { ...scene, keyShadowsOut: signal });
  if (!lights.slice(0, keyLightCount).some(isSoft)) return signal;
  return denoise(graph, 'key shadows', scene, pixels, { signal }, { ...filter, levels: SHADOW_FILTER_LEVELS }).signal;
}

/** The share of the other lights' light that arrives, for each cell of `grid`. */
export function localShadows(
  graph: Graph,
  scene: SceneBindings,
  grid: Grid,
  { lights, keyLightCount }: LightOrder,
  filter: DenoiseSettings,
): PassTexture | undefined {
  if (lights.length === keyLightCount) return undefined;
  const signal = graph.scratch('lamp shadows', 'rgba16float', grid.size);
  graph.pass('lamp shadows', traceLocalShadows, grid.size, { ...scene, localShadowsOut: signal }, grid.constants);
  return denoise(graph, 'lamp shadows', scene, grid, { signal }, { ...filter, levels: SHADOW_FILTER_LEVELS + 1 })
    .signal;
}
