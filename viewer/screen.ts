// What reaches the canvas: the lit picture, whatever it is compared with, and the exposure.
import { pass, renderOutput, screenUV, uniform } from 'three/tsl';
import {
  FloatType,
  NeutralToneMapping,
  NoToneMapping,
  RenderPipeline,
  RenderTarget,
  SRGBColorSpace,
} from 'three/webgpu';
import type { Node, PassNode, WebGPURenderer } from 'three/webgpu';
import { autoExposure } from '../src/cli/tone.js';
import { RTGI } from '../src/index.js';

export const COMPARISONS = ['nothing', 'plain three.js', 'path tracer'] as const;
export type Comparison = (typeof COMPARISONS)[number];

/** Rows of this many float pixels are read back with no padding. */
const METER_SIZE = [64, 36] as const;
/** Smaller changes are not followed, or the picture would never come to rest. */
const METER_DEAD_STOPS = 0.2;
const ADAPTATION_SECONDS = 0.35;
const RESTING_STOPS = 0.02;

export class Screen {
  /** Where the comparison ends, from 0 to 1. */
  readonly split = uniform(0.5);
  /** Over what the meter chooses. */
  stops = 0;
  readonly #renderer: WebGPURenderer;
  readonly #gi: RTGI;
  readonly #pipeline: RenderPipeline;
  readonly #meter: RenderPipeline;
  readonly #meterTarget = new RenderTarget(...METER_SIZE, { type: FloatType, depthBuffer: false });
  #other: RTGI | PassNode | undefined;
  #comparison: Comparison = 'nothing';
  #metered: number | undefined;
  #adapted = 0;
  #isFixed = false;
  #isMetering = false;

  constructor(renderer: WebGPURenderer, gi: RTGI) {
    this.#renderer = renderer;
    this.#gi = gi;
    this.#pipeline = Object.assign(new RenderPipeline(renderer), { outputColorTransform: false });
    this.#meter = Object.assign(new RenderPipeline(renderer, gi.outputNode), { outputColorTransform: false });
    this.rebuild();
  }

  get converged(): boolean {
    const isAdapted = Math.abs((this.#metered ?? this.#adapted) - this.#adapted) < RESTING_STOPS;
    return isAdapted && this.#gi.converged && (!(this.#other instanceof RTGI) || this.#other.converged);
  }

  compareWith(comparison: Comparison): void {
    const { scene, camera, settings } = this.#gi;
    this.#comparison = comparison;
    this.#other?.dispose();
    this.#other = undefined;
    if (comparison === 'plain three.js') this.#other = pass(scene, camera, { samples: 4 });
    if (comparison === 'path tracer')
      this.#other = new RTGI(this.#renderer, scene, camera, {
        ...settings,
        debug: null,
        timing: false,
        reference: true,
      });
    this.rebuild();
  }

  /** For another scene or camera. With no `exposure` the picture is metered. */
  restart(exposure: number | undefined): void {
    this.#metered = undefined;
    this.#isFixed = exposure !== undefined;
    this.#adapted = Math.log2(exposure ?? 1);
    this.compareWith(this.#comparison);
  }

  /** After a debug view has come or gone: those are not light, and are not tone mapped. */
  rebuild(): void {
    const shown = (node: Node, isLight = true): Node<'vec4'> =>
      renderOutput(node, isLight ? NeutralToneMapping : NoToneMapping, SRGBColorSpace) as unknown as Node<'vec4'>;
    const ours = shown(this.#gi.outputNode, !this.#gi.settings.debug);
    const other = this.#other instanceof RTGI ? this.#other.outputNode : this.#other;
    this.#pipeline.outputNode = other ? screenUV.x.step(this.split).mix(shown(other), ours) : ours;
    this.#pipeline.needsUpdate = true;
  }

  draw(seconds: number): void {
    this.#adapted += ((this.#metered ?? this.#adapted) - this.#adapted) * (1 - Math.exp(-seconds / ADAPTATION_SECONDS));
    this.#renderer.toneMappingExposure = 2 ** (this.#adapted + this.stops);
    this.#pipeline.render();
    if (!this.#isFixed && !this.#isMetering && !this.#gi.settings.debug) void this.#measure();
  }

  async #measure(): Promise<void> {
    const renderer = this.#renderer;
    const { scene } = this.#gi;
    this.#isMetering = true;
    renderer.setRenderTarget(this.#meterTarget);
    this.#meter.render();
    renderer.setRenderTarget(null);
    // It fails only when the device is lost, which the viewer hears of anyway.
    const rgba = await renderer.readRenderTargetPixelsAsync(this.#meterTarget, 0, 0, ...METER_SIZE).catch(() => {});
    if (!rgba) return;
    this.#isMetering = false;
    if (scene !== this.#gi.scene) return;
    const stops = Math.log2(autoExposure((rgba as Float32Array).filter((_, i) => i % 4 < 3)));
    if (this.#metered === undefined) this.#adapted = stops;
    if (Math.abs(stops - (this.#metered ?? Infinity)) > METER_DEAD_STOPS) this.#metered = stops;
  }
}
