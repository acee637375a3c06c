import { median } from '../util/median.js';
import type { Settings } from './settings.js';

/** What each step down leaves of the settings. The first steps keep all history; later ones resize what is lit. */
const STEPS = [
  { reflections: 1, probes: 1, extraStride: 0, pixels: 1 },
  { reflections: 0.6, probes: 0.75, extraStride: 0, pixels: 1 },
  { reflections: 0.35, probes: 0.5, extraStride: 0, pixels: 1 },
  { reflections: 0.35, probes: 0.5, extraStride: 1, pixels: 1 },
  { reflections: 0.35, probes: 0.4, extraStride: 1, pixels: 0.7 },
  { reflections: 0.35, probes: 0.3, extraStride: 1, pixels: 0.5 },
  { reflections: 0.35, probes: 0.25, extraStride: 1, pixels: 0.35 },
  { reflections: 0.35, probes: 0.25, extraStride: 1, pixels: 0.25 },
];

/** A decision takes the median of this many frames, so that a hitch moves nothing. */
const FRAMES_PER_DECISION = 15;
/** No step up costs more than this factor, so one is taken only when that still fits. */
const STEP_COST = 1.5;
const MIN_REFLECTION_BUDGET = 0.04;
const MIN_PROBE_BUDGET = 16;

/** Moves the ray and probe budgets to hold a GPU time. It never gives more than the settings ask for. */
export class QualityController {
  #step = 0;
  #times: number[] = [];

  /** `settings` as they can be afforded, for a picture of `picturePixels`. */
  afford(settings: Settings, picturePixels: number): Settings {
    if (settings.targetMs === null) this.#step = 0;
    if (this.#step === 0) return settings;
    const { reflections, probes, extraStride, pixels } = STEPS[this.#step];
    return {
      ...settings,
      reflectionBudget: Math.max(MIN_REFLECTION_BUDGET, reflections * settings.reflectionBudget),
      probeBudget: Math.max(MIN_PROBE_BUDGET, Math.round(probes * settings.probeBudget)),
      diffuseStride: settings.diffuseStride + extraStride,
      maxPixels: Math.ceil(pixels * Math.min(settings.maxPixels, picturePixels)),
    };
  }

  note(ms: number, targetMs: number): void {
    if (this.#times.push(ms) < FRAMES_PER_DECISION) return;
    const usualMs = median(this.#times);
    this.#times = [];
    if (usualMs > targetMs) this.#step = Math.min(STEPS.length - 1, this.#step + (usualMs > 2 * targetMs ? 2 : 1));
    else if (usualMs * STEP_COST < targetMs) this.#step = Math.max(0, this.#step - 1);
  }
}
