import { Graph } from '../../gpu/graph.js';
import { pipelineFor } from '../../gpu/pipelines.js';
import { readBuffer } from '../../gpu/readback.js';
import type { VolumeBindings } from '../rays/queues.js';
import { PROBE_COUNT } from '../volume/grid.gen.js';
import { LISTED_VECTORS, listProbes } from './probe-list.gen.js';

const LISTED_FLOATS = 4 * LISTED_VECTORS;

/** The probes that are in use, as the shader lists them: in GPU space, and pre-exposed. */
export async function readProbes(
  device: GPUDevice,
  volumeOf: () => VolumeBindings | undefined,
): Promise<Float32Array[]> {
  await pipelineFor(device, listProbes).compile();
  const volume = volumeOf();
  if (!volume) return [];
  const graph = new Graph(device);
  const probeList = graph.buffer('probe list', 4 * LISTED_FLOATS * PROBE_COUNT);
  graph.pass('probe list', listProbes, PROBE_COUNT, { ...volume, probeList });
  graph.submit();
  const floats = new Float32Array(await readBuffer(device, probeList).finally(() => graph.dispose()));
  const all = Array.from({ length: PROBE_COUNT }, (_, i) =>
    floats.subarray(i * LISTED_FLOATS, (i + 1) * LISTED_FLOATS),
  );
  return all.filter((probe) => probe[3] > 0);
}
