import type { Graph } from '../../gpu/graph.js';
import type { HitShading } from '../../world/materials/material-table.js';
import type { KeyShadowJobs } from '../shadows/shadows.js';
import { mergeShadedHits } from './hit-shading.gen.js';
import { HITS_PER_ROW, INPUT_ROWS } from './hit_inputs.gen.js';
import type { RayWave, SceneBindings } from './queues.js';
import { resolveHits } from './resolve-hits.gen.js';
import type { OnScreenBindings } from './screen-trace.js';
import { traceRays } from './trace-rays.gen.js';
import { NO_TILES, traceJobs } from './trace-rays.js';

/** Turns each of the wave's rays into a miss, or into a hit with its surface. The first wave also samples the key shadows. */
export function findHits(
  graph: Graph,
  wave: RayWave,
  keys: KeyShadowJobs,
  scene: SceneBindings & OnScreenBindings,
  { shaders, frame }: HitShading,
): void {
  const { capacity } = wave;
  const bindings = { ...scene, ...wave.bindings };
  const { threads, ...jobs } = traceJobs(
    graph,
    `ray jobs ${wave.index}`,
    capacity,
    wave.index === 0 ? keys.sampleTiles : NO_TILES,
  );
  graph.pass('rays in the world', traceRays, threads, { ...bindings, ...keys.bindings, ...jobs });

  const shaded = graph.sceneConstants.HAS_HIT_SHADERS && shaders.length > 0 ? wave.capacities.reflection : 0;
  if (shaded === 0) {
    const hitInputsOut = graph.texture('no hit inputs', 'rgba32float', [1, 1]);
    return graph.pass('hits resolve', resolveHits, capacity, { ...bindings, hitInputsOut });
  }
  const [width, height] = [Math.min(shaded, HITS_PER_ROW), Math.ceil(shaded / HITS_PER_ROW)];
  const inputs = graph.texture(`hit inputs ${wave.index}`, 'rgba32float', [width, INPUT_ROWS * height]);
  graph.pass('hits resolve', resolveHits, capacity, { ...bindings, hitInputsOut: inputs });
  graph.whenCompiled(() => {
    graph.interlude(() => shaders.forEach((shader, index) => shader.run({ ...frame, id: index + 1, inputs })));
    const hitOutputs = shaders[0].outputs(width, height);
    graph.pass('hits resolve', mergeShadedHits, shaded, { ...bindings, hitInputs: inputs, hitOutputs });
  });
}
