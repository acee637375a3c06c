import type { Graph } from '../../gpu/graph.js';
import type { HitShading } from '../../world/material-table.js';
import { clearHitInputs, mergeShadedHits } from './hit-shading.gen.js';
import { HITS_PER_ROW, INPUT_ROWS } from './hit_inputs.gen.js';
import type { RayBatch } from './queues.js';
import { traceRaysForShaders } from './world-trace.gen.js';

/** As `traceInWorld`, and then each hit shader fills in the sharp hits of its material. */
export function traceAndShade(graph: Graph, batch: RayBatch, shading: HitShading, order?: GPUBuffer): void {
  const { name, capacity } = batch;
  const { shaders, frame } = shading;
  const [width, height] = [Math.min(capacity, HITS_PER_ROW), Math.ceil(capacity / HITS_PER_ROW)];
  const inputs = graph.texture(`${name} hit inputs`, 'rgba32float', [width, INPUT_ROWS * height]);
  const bindings = {
    ...batch.bindings,
    rayOrder: order ?? batch.bindings.rayOrder,
    hitInputs: inputs,
    hitInputsOut: inputs,
    hitOutputs: shaders[0].outputs(width, height),
  };
  graph.pass(`${name} hit shaders`, clearHitInputs, capacity, bindings);
  graph.pass(`${name} world trace`, traceRaysForShaders, capacity, bindings, { HAS_ORDER: order !== undefined });
  graph.interlude(() => shaders.forEach((shader, index) => shader.run({ ...frame, id: index + 1, inputs })));
  graph.pass(`${name} hit shaders`, mergeShadedHits, capacity, bindings);
}
