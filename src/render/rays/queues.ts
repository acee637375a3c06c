import type { Graph } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import type { WorldBindings } from '../../world/world.js';
import type { ScreenBindings } from '../screen/screen.js';
import { Batch, BATCH_COUNT, BATCH_DIFFUSE, BATCH_PROBES, BATCH_REFLECTIONS, Wave } from './batches.gen.js';
import { Slot } from './queue.gen.js';
import { MAX_SLOTS } from './results.gen.js';

const KINDS = { reflection: BATCH_REFLECTIONS, diffuse: BATCH_DIFFUSE, probe: BATCH_PROBES };
export type BatchKind = keyof typeof KINDS;

/** What every pass of a frame may bind. */
export type SceneBindings = WorldBindings & ScreenBindings;

export type VolumeBindings = Record<'probes' | 'probeGrid', GPUBuffer>;

/** The rays that one technique will make for one layer. */
export interface BatchPlan {
  kind: BatchKind;
  /** 0 for the opaque surfaces, and 1 for the see-through ones. */
  layer: number;
  capacity: number;
  /** Pixels between the cells that own its rays. */
  stride: number;
}

/** What a technique makes its rays with, and reads their results with. */
export interface RayBatch {
  capacity: number;
  bindings: Record<'ownBatch' | 'slots' | 'litSlots' | 'rayCounts' | 'rayCountsOut', GPUBuffer>;
}

/** The batches that go through each stage together. */
export interface RayWave {
  index: number;
  /** The most rays of each kind. */
  capacities: Record<BatchKind, number>;
  capacity: number;
  bindings: Record<'wave' | 'slots' | 'rayCounts' | 'cursors', GPUBuffer>;
}

export type RayCounts = Record<BatchKind | 'dropped', number>;

const CURSORS_BYTES = 16;

const indexOf = ({ kind, layer }: BatchPlan): number => 2 * KINDS[kind] + layer;
const capacityOf = (plans: BatchPlan[]): number => plans.reduce((sum, { capacity }) => sum + capacity, 0);

/** Packs the batches, in the order of their indices, into as few waves as hold them. */
function groupIntoWaves(plans: BatchPlan[], maxRays: number): BatchPlan[][] {
  const waves: BatchPlan[][] = [];
  for (const plan of plans.toSorted((a, b) => indexOf(a) - indexOf(b))) {
    const open = waves.find((wave) => capacityOf(wave) + plan.capacity <= maxRays);
    if (open) open.push(plan);
    else waves.push([plan]);
  }
  return waves;
}

/** The slots of all of a frame's rays. */
export class RayQueues {
  readonly waves: RayWave[];
  readonly #device: GPUDevice;
  readonly #plans: BatchPlan[];
  readonly #rayCounts: GPUBuffer;
  readonly #batches = new Map<number, RayBatch>();

  /** The most rays that one wave, and so one batch, can hold on `device`. The number after the last must fit in a link too. */
  static maxRays(device: GPUDevice): number {
    return Math.min(MAX_SLOTS - 1, Math.floor(device.limits.maxStorageBufferBindingSize / Slot.bytes));
  }

  constructor(graph: Graph, plans: BatchPlan[]) {
    this.#device = graph.device;
    this.#plans = plans;
    this.#rayCounts = graph.zeroedBuffer('ray counts', 16 * BATCH_COUNT);
    this.waves = groupIntoWaves(plans, RayQueues.maxRays(graph.device)).map((wave, i) =>
      graph.scope(`wave ${i}`, () => this.#open(graph, i, wave)),
    );
  }

  batch(kind: BatchKind, layer = 0): RayBatch {
    return this.#batches.get(2 * KINDS[kind] + layer)!;
  }

  /** Reads how many rays the frame traced. Call it before the next frame is submitted. */
  async count(): Promise<RayCounts> {
    const [counted, cursors] = await Promise.all([readBuffer(this.#device, this.#rayCounts), this.#readCursors()]);
    const offered = new Uint32Array(counted);
    const counts = { probe: 0, diffuse: 0, reflection: 0, dropped: cursors.reduce((sum, words) => sum + words[0], 0) };
    for (const plan of this.#plans) counts[plan.kind] += Math.min(plan.capacity, offered[4 * indexOf(plan)]);
    return counts;
  }

  /** Reads the most shadow rays that a wave offered to the queue. Call it before the next frame is submitted. */
  async countShadowRays(): Promise<number> {
    return Math.max(...(await this.#readCursors()).map((words) => words[2]));
  }

  #readCursors(): Promise<Uint32Array[]> {
    return Promise.all(
      this.waves.map(async ({ bindings }) => new Uint32Array(await readBuffer(this.#device, bindings.cursors))),
    );
  }

  #open(graph: Graph, number: number, plans: BatchPlan[]): RayWave {
    const capacity = capacityOf(plans);
    const slots = graph.buffer('slots', capacity * Slot.bytes);
    const rayCounts = this.#rayCounts;
    const batches = Array.from({ length: BATCH_COUNT }, (_, index) => ({
      index,
      firstSlot: 0,
      capacity: 0,
      stride: 1,
    }));
    const capacities = { probe: 0, diffuse: 0, reflection: 0 };
    for (const [i, plan] of plans.entries()) {
      const index = indexOf(plan);
      batches[index] = {
        index,
        firstSlot: capacityOf(plans.slice(0, i)),
        capacity: plan.capacity,
        stride: plan.stride,
      };
      capacities[plan.kind] += plan.capacity;
      const ownBatch = graph.uniform(`batch ${index}`, Batch, batches[index]);
      const bindings = { ownBatch, slots, litSlots: slots, rayCounts, rayCountsOut: rayCounts };
      this.#batches.set(index, { capacity: plan.capacity, bindings });
    }
    const wave = graph.uniform('batches', Wave, { batches });
    const cursors = graph.zeroedBuffer('cursors', CURSORS_BYTES);
    return { index: number, capacity, capacities, bindings: { wave, slots, rayCounts, cursors } };
  }
}
