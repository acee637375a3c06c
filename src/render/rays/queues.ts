import type { Graph } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import type { ScreenBindings } from '../screen/screen.js';
import type { WorldBindings } from '../../world/world.js';
import {
  Batch,
  BATCH_DIFFUSE,
  BATCH_PROBES,
  BATCH_REFLECTIONS,
  QUEUE_HEADER_BYTES,
  QueuedHit,
  QueuedRay,
} from './queue.gen.js';
import { endBatch, traceRays } from './world-trace.gen.js';

const KINDS = { probe: BATCH_PROBES, diffuse: BATCH_DIFFUSE, reflection: BATCH_REFLECTIONS };
export type BatchName = keyof typeof KINDS;

/** A miss is two words. */
const MISS_BYTES = 8;
const TOTALS_BYTES = 16 * Object.keys(KINDS).length;

/** What every pass of a frame may bind. */
export type SceneBindings = WorldBindings & ScreenBindings;

/** The G-buffers as rays see them, whichever layer the rays come from. */
export type OnScreenBindings = Record<
  `opaque${'Geometry' | 'Color'}` | `glass${'Geometry' | 'Color' | 'Motion'}`,
  GPUTexture
>;

/** `rayOrder` is a stand-in, for stages that take every ray. */
export type Queues = Record<'rayQueue' | 'hitQueue' | 'missQueue' | 'rayTotals' | 'rayOrder', GPUBuffer>;

export type SharedBindings = SceneBindings & OnScreenBindings & Queues;

/** One kind's rays on their way through the queues. */
export interface RayBatch {
  name: BatchName;
  capacity: number;
  bindings: SharedBindings & { batch: GPUBuffer };
}

/** The most rays that one batch can hold on `device`. */
export function maxBatchRays(device: GPUDevice): number {
  return Math.floor((device.limits.maxStorageBufferBindingSize - QUEUE_HEADER_BYTES) / QueuedHit.bytes);
}

/** Batches run one after another, so they share queues the size of the largest. */
export function makeQueues(graph: Graph, capacity: number): Queues {
  const queue = (name: string, itemBytes: number): GPUBuffer =>
    graph.buffer(name, QUEUE_HEADER_BYTES + capacity * itemBytes);
  return {
    rayQueue: queue('rays', QueuedRay.bytes),
    hitQueue: queue('hits', QueuedHit.bytes),
    missQueue: queue('misses', MISS_BYTES),
    rayOrder: graph.buffer('no order', 2 * QUEUE_HEADER_BYTES),
    rayTotals: graph.zeroedBuffer('ray totals', TOTALS_BYTES),
  };
}

export function openBatch(
  graph: Graph,
  name: BatchName,
  capacity: number,
  shared: SharedBindings,
  stride = 1,
): RayBatch {
  const batch = graph.uniform(`${name} batch`, Batch, { kind: KINDS[name], capacity, stride });
  return { name, capacity, bindings: { ...shared, batch } };
}

/** An empty list of some of the batch's rays. */
export function makeOrder(graph: Graph, { name, capacity }: RayBatch, purpose: string): GPUBuffer {
  return graph.zeroedBuffer(`${name} ${purpose} order`, QUEUE_HEADER_BYTES * (1 + Math.ceil(capacity / 4)));
}

/** Traces the rays that `order` lists, or all of them, into the hit and miss queues. */
export function traceInWorld(graph: Graph, { name, capacity, bindings }: RayBatch, order?: GPUBuffer): void {
  const rayOrder = order ?? bindings.rayOrder;
  graph.pass(`${name} world trace`, traceRays, capacity, { ...bindings, rayOrder }, { HAS_ORDER: order !== undefined });
}

/** Counts the batch and empties the queues for the next. */
export function closeBatch(graph: Graph, { bindings }: RayBatch): void {
  graph.pass('count rays', endBatch, 1, bindings);
}

export type RayCounts = Record<BatchName | 'dropped', number>;

export async function readRayCounts(device: GPUDevice, rayTotals: GPUBuffer): Promise<RayCounts> {
  const totals = new Uint32Array(await readBuffer(device, rayTotals));
  return {
    probe: totals[4 * KINDS.probe],
    diffuse: totals[4 * KINDS.diffuse],
    reflection: totals[4 * KINDS.reflection],
    dropped: Object.values(KINDS).reduce((sum, kind) => sum + totals[4 * kind + 3], 0),
  };
}
