import type { Graph } from '../../gpu/graph.js';
import { BINS_PER_THREAD, countBins, fillBins, placeBins, RAY_BINS } from './binning.gen.js';
import { makeOrder, type RayBatch } from './queues.js';

/** Returns the batch's rays in the order of their bins. */
export function binRays(graph: Graph, batch: RayBatch): GPUBuffer {
  const name = `${batch.name} binning`;
  const bindings = {
    ...batch.bindings,
    rayOrder: makeOrder(graph, batch, 'binned'),
    rayBins: graph.zeroedBuffer(name, 4 * RAY_BINS),
  };
  graph.pass(name, countBins, batch.capacity, bindings);
  graph.pass(name, placeBins, RAY_BINS / BINS_PER_THREAD, bindings);
  graph.pass(name, fillBins, batch.capacity, bindings);
  return bindings.rayOrder;
}
