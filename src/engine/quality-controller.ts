import { median } from '../util/median.js';
import { firstLevel, LEVEL_COST, LOWEST_LEVEL, settingsAtLevel, type AdapterInfo } from './quality-levels.js';
import type { Settings } from './settings.js';

/** A decision takes this many frames, or on a slow GPU fewer that last as long as `DECISION_MS`. */
const DECISION_FRAMES = 16;
const MIN_DECISION_FRAMES = 5;
const DECISION_MS = 400;
/** A longer gap between frames is a pause of the application, and says nothing of their cost. */
const MAX_INTERVAL_MS = 1000;
/** The slowest frames of a decision, up to this share, are hitches and are left out. */
const HITCH_SHARE = 0.2;
/** The lighting is taken to be half of a frame, so frames are late when they come less often than twice `targetMs`. */
const FRAME_OVER_TARGET = 2;
/** Two paces within this factor of each other are the same. */
const SAME_PACE = 1.1;
/** Lighting that takes less than this share of a late frame is not why it is late. */
const BLAMELESS_SHARE = 0.1;
const MAX_STEP = 3;
/** A level that proved too dear is tried again after this long, and then after four times as long each time. */
const FIRST_RETRY_MS = 4000;
const MAX_RETRY_MS = 256_000;

/**
 * Moves between the settings and the `lowest` preset to hold a GPU time. It never gives more than the settings ask for.
 *
 * It has two clocks. Timestamps give the lighting's own time, where the device has any that work. The pace of frames is
 * always known, and holds three's passes too. It does not wait for the queue: Firefox answers that every 100 ms.
 */
export class QualityController {
  #level: number;
  #isOn = false;
  #lastFrameMs: number | undefined;
  #intervals: number[] = [];
  #gpuTimes: number[] = [];
  /** The pace that frames have at any level: the display's, the application's own limit, or that of three's passes. */
  #basePaceMs = 0;
  /** While frames are late: the dearest level that has had the best pace so far. */
  #search: { level: number; paceMs: number } | undefined;
  /** By level: when it may be tried again, and how long the wait was. */
  readonly #retries = new Map<number, { atMs: number; waitMs: number }>();

  constructor(adapter: AdapterInfo) {
    this.#level = firstLevel(adapter);
  }

  /** From 0, which is what the settings ask for, to `LOWEST_LEVEL`. */
  get level(): number {
    return this.#isOn ? this.#level : 0;
  }

  /** `settings` as they can be afforded, for a picture of `picturePixels`. */
  afford(settings: Settings, picturePixels: number): Settings {
    this.#isOn = settings.targetMs !== null && !settings.reference;
    return settingsAtLevel(settings, this.level, picturePixels);
  }

  /** Takes the lighting's time in a frame that was lit at `level`. A time of zero is a broken timestamp. */
  noteGpuTime(ms: number, level: number): void {
    if (ms > 0 && level === this.#level) this.#gpuTimes.push(ms);
  }

  /** Takes the moment at which a frame was lit. */
  noteFrame(nowMs: number, targetMs: number): void {
    const interval = nowMs - (this.#lastFrameMs ?? -Infinity);
    this.#lastFrameMs = nowMs;
    if (interval > MAX_INTERVAL_MS && this.#gpuTimes.length === 0) return;
    const count = this.#intervals.push(Math.min(interval, MAX_INTERVAL_MS));
    if (count < DECISION_FRAMES && (count < MIN_DECISION_FRAMES || sum(this.#intervals) < DECISION_MS)) return;

    // Under vertical sync frames take whole periods, so only their mean shows how many are missed.
    const usual = this.#intervals.toSorted((a, b) => a - b).slice(0, Math.ceil((1 - HITCH_SHARE) * count));
    const gpuMs = this.#gpuTimes.length > 0 ? median(this.#gpuTimes) : undefined;
    this.#intervals = [];
    this.#gpuTimes = [];
    this.#decide(nowMs, sum(usual) / usual.length, gpuMs, targetMs);
  }

  /** Tells it that a frame went by with no lighting, so that the next interval is not a frame's cost. */
  noteRest(): void {
    this.#lastFrameMs = undefined;
    this.#intervals = [];
    this.#gpuTimes = [];
  }

  #decide(nowMs: number, paceMs: number, gpuMs: number | undefined, targetMs: number): void {
    this.#basePaceMs = Math.min(this.#basePaceMs, paceMs);
    const wantedPaceMs = Math.max(FRAME_OVER_TARGET * targetMs, this.#basePaceMs);
    if (gpuMs !== undefined && gpuMs > targetMs) {
      this.#search = undefined;
      this.#stepDown(nowMs, gpuMs / targetMs);
    } else if (paceMs > SAME_PACE * wantedPaceMs) {
      this.#searchForPace(nowMs, paceMs, wantedPaceMs, gpuMs);
    } else {
      this.#search = undefined;
      const hasRoom = gpuMs === undefined || gpuMs * LEVEL_COST < targetMs;
      if (this.#level > 0 && hasRoom && nowMs >= (this.#retries.get(this.#level - 1)?.atMs ?? -Infinity)) this.#level--;
    }
  }

  /** Frames are late. Only a cheaper level tells whether the lighting is why, and what does not help is given back. */
  #searchForPace(nowMs: number, paceMs: number, wantedPaceMs: number, gpuMs: number | undefined): void {
    if (!this.#search || SAME_PACE * paceMs < this.#search.paceMs) this.#search = { level: this.#level, paceMs };
    const canHelp = this.#level < LOWEST_LEVEL && (gpuMs === undefined || gpuMs > BLAMELESS_SHARE * paceMs);
    // A missed period doubles the pace however narrowly it is missed, so a first step is a small one.
    if (canHelp) return this.#stepDown(nowMs, paceMs / wantedPaceMs / (this.#search.level === this.#level ? 2 : 1));
    this.#level = this.#search.level;
    this.#basePaceMs = this.#search.paceMs;
    this.#search = undefined;
  }

  #stepDown(nowMs: number, excess: number): void {
    const last = this.#retries.get(this.#level);
    const isRepeat = last !== undefined && nowMs < last.atMs + last.waitMs;
    const waitMs = isRepeat ? Math.min(MAX_RETRY_MS, 4 * last.waitMs) : FIRST_RETRY_MS;
    this.#retries.set(this.#level, { atMs: nowMs + waitMs, waitMs });
    const steps = Math.min(MAX_STEP, Math.max(1, Math.floor(Math.log(excess) / Math.log(LEVEL_COST))));
    this.#level = Math.min(LOWEST_LEVEL, this.#level + steps);
  }
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
