import { Demand } from '../../gpu/demand.js';
import type { Graph } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import type { BatchPlan, RayBatch, SceneBindings, VolumeBindings } from '../rays/queues.js';
import type { SunMapBindings } from '../rays/sun-map.js';
import { FIRST_LOOK_BUDGETS } from '../screen/cuts.js';
import { Probe, PROBE_COUNT, PROBE_EPOCH, PROBE_TEXELS, ProbeGrid } from '../volume/grid.gen.js';
import { lengthOf, relativeTo, type Vector } from '../../world/description.js';
import type { World } from '../../world/world.js';
import { bounceProbes } from './bounce.gen.js';
import { lightProbes } from './light.gen.js';
import { placeCascades, ProbePlacement } from './place.gen.js';
import { CachePool } from './pool.gen.js';
import { PROBE_RANKS, scheduleProbes, surveyProbes } from './schedule.gen.js';
import { cacheProbeRays, makeProbeRays } from './trace.gen.js';
import { CachedRay, MAX_PROBE_JOBS, ProbeWork } from './work.gen.js';

export interface ProbeSettings {
  probeBudget: number;
  probeRays: number;
  probeDensity: number;
  probeVisibility: 'traced' | 'moments';
  probeOcclusion: number;
}

/** After a change, light takes about this many bounces to settle in a white room. */
const BUSY_FRAMES = 40;
/** Once it has, probes bounce this seldom: enough to keep those that they read in use. */
const IDLE_BOUNCE_INTERVAL = 8;
/** At a cut, and when the lights change by this share at once, the probes take several bounces a frame, so that the old light dies out soon. */
const SWITCH_RATE = 0.1;
const SWITCH_FRAMES = 10;
const SWITCH_BOUNCES = 4;
/** About this many probes take a bounce for each job of the budget. If more do, a workgroup takes several in turn. */
const BOUNCE_GROUPS_PER_JOB = 3;

/** The pool of ray caches starts with enough for a room. It grows when this share is taken, since that takes some frames. */
const FIRST_CACHES = 3072;
const POOL_FILL = 0.93;
const POOL_HEADROOM = 1.05;
/** The pool's bits come in words. */
const CACHE_STEP = 32;

export function forFirstLook(settings: ProbeSettings): ProbeSettings {
  return { ...settings, probeBudget: Math.min(FIRST_LOOK_BUDGETS * settings.probeBudget, MAX_PROBE_JOBS) };
}

/** No mix of new probes and full traces within the budget makes more rays. */
export function probeBatch({ probeBudget }: ProbeSettings): BatchPlan {
  return { kind: 'probe', layer: 0, capacity: probeBudget * PROBE_TEXELS, stride: 1 };
}

/** The probes, with the frame's jobs and their rays. */
export interface ProbeRays {
  volume: VolumeBindings;
  budget: number;
  fullRays: number;
  bounces: number;
  bindings: SceneBindings &
    VolumeBindings &
    RayBatch['bindings'] &
    Record<'probeWork' | 'probeRays' | 'probeJobs' | 'dueProbes', GPUBuffer>;
}

/** Caches what the probes' rays found, lights the scheduled probes, and gives every probe in use another bounce. */
export function updateProbes(
  graph: Graph,
  { budget, fullRays, bounces, bindings }: ProbeRays,
  sunMap: SunMapBindings,
): void {
  graph.pass('probe cache', cacheProbeRays, budget * PROBE_TEXELS, bindings);
  graph.pass('probe light', lightProbes, 2 * budget * fullRays, { ...bindings, ...sunMap });
  for (let i = 0; i < bounces; i++)
    graph.pass('probe bounce', bounceProbes, BOUNCE_GROUPS_PER_JOB * budget * PROBE_TEXELS, bindings);
}

/** Keeps the probes up to date. Make a new one whenever the graph is reset. */
export class Probes {
  /** Fixed once there is a scene, so that the grid scales and moves with it and with nothing else. */
  #basis: { anchor: Vector; unit: number } | undefined;
  #lightFrame = 0;
  #geometryFrame = 0;
  #switchFrame = -Infinity;
  #changeFrame = PROBE_EPOCH;
  readonly #cacheDemand = new Demand(FIRST_CACHES, POOL_HEADROOM);
  #cachePool: GPUBuffer | undefined;

  /** Places the cascades, picks the frame's jobs, and makes their rays. */
  castRays(
    graph: Graph,
    world: World,
    scene: SceneBindings,
    batch: RayBatch,
    settings: ProbeSettings,
    isCut: boolean,
  ): ProbeRays {
    const { probeBudget: budget, probeRays: fullRays } = settings;
    const volume = {
      probes: graph.buffer(`probes of ${fullRays} rays`, PROBE_COUNT * Probe.bytes),
      probeGrid: graph.buffer('probe grid', ProbeGrid.bytes),
    };
    const jobs = graph.zeroedBuffer('probe jobs', 4 * MAX_PROBE_JOBS);
    const dueProbes = graph.zeroedBuffer('due probes', 4 * (1 + PROBE_COUNT));
    const cacheCount = CACHE_STEP * Math.ceil(this.#cacheDemand.size(FIRST_CACHES, PROBE_COUNT) / CACHE_STEP);
    const work = { ...this.#work(world, PROBE_EPOCH + graph.frame, settings), cacheCount };
    this.#cachePool = graph.zeroedBuffer('probe cache pool', CachePool.bytes);
    const bindings = {
      ...scene,
      ...batch.bindings,
      ...volume,
      placedGrid: volume.probeGrid,
      probePlacement: graph.uniform('probe placement', ProbePlacement, this.#placement(world, settings)),
      probeWork: graph.uniform('probe work', ProbeWork, work),
      cachePool: this.#cachePool,
      probeRays: graph.resizableBuffer('probe rays', cacheCount * fullRays * CachedRay.bytes),
      rankCounts: graph.zeroedBuffer('probe ranks', 8 * PROBE_RANKS),
      dueProbes,
      dueProbesOut: dueProbes,
      probeJobs: jobs,
      probeJobsOut: jobs,
    };
    graph.pass('probe schedule', placeCascades, 1, bindings);
    graph.pass('probe schedule', surveyProbes, PROBE_COUNT, bindings);
    graph.pass('probe schedule', scheduleProbes, PROBE_COUNT, bindings);
    graph.pass('probe rays', makeProbeRays, budget * PROBE_TEXELS, bindings);
    if (isCut || world.lights.changeRate > SWITCH_RATE) this.#switchFrame = graph.frame;
    const bounces = graph.frame - this.#switchFrame < SWITCH_FRAMES ? SWITCH_BOUNCES : 1;
    return { volume, budget, fullRays, bounces, bindings };
  }

  /** Call it when a frame has been submitted. */
  followDemand({ device, frame }: Graph): void {
    const read = async (): Promise<number> =>
      new Uint32Array(await readBuffer(device, this.#cachePool!))[0] / POOL_FILL;
    this.#cacheDemand.follow(read, frame);
  }

  #placement({ accelerator: { bounds }, origin }: World, settings: ProbeSettings): ProbePlacement {
    const size = bounds ? lengthOf(relativeTo(bounds.min, bounds.max)) : 0;
    if (size > 0) this.#basis ??= { anchor: origin, unit: size };
    return {
      anchor: relativeTo(origin, this.#basis?.anchor ?? origin),
      unit: this.#basis?.unit ?? 1,
      boundsMin: relativeTo(origin, bounds?.min ?? origin),
      boundsMax: relativeTo(origin, bounds?.max ?? origin),
      density: settings.probeDensity,
      tracesVisibility: Number(settings.probeVisibility === 'traced'),
      occlusionStrength: settings.probeOcclusion,
    };
  }

  #work(
    { changes }: World,
    now: number,
    { probeBudget: budget, probeRays: fullRays }: ProbeSettings,
  ): Omit<ProbeWork, 'cacheCount'> {
    if (changes.lights) this.#lightFrame = now;
    if (changes.regions.length > 0) this.#geometryFrame = now;
    if (changes.anything) this.#changeFrame = now;
    return {
      now,
      budget,
      fullRays,
      lightFrame: this.#lightFrame,
      geometryFrame: this.#geometryFrame,
      bounceInterval: now - this.#changeFrame < BUSY_FRAMES ? 1 : IDLE_BOUNCE_INTERVAL,
    };
  }
}
