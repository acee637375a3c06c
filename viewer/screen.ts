// What reaches the canvas: the lit picture, whatever it is compared with, and the exposure.
import { pass, screenUV, toneMappingExposure, uniform, vec4 } from 'three/tsl';
import { FloatType, RenderPipeline, RenderTarget, Vector3 } from 'three/webgpu';
import type { Node, WebGPURenderer } from 'three/webgpu';
import { RTGI } from '../src/index.js';
import { backgroundColor, displayColor } from '../src/view/display.js';
import { autoExposure } from '../src/three/exposure/metering.js';
import { fittingLightScale } from '../src/view/light-scale.js';
import type { Stage } from '../src/view/stage.js';
import type { Conditions, Content } from './content.js';

export const COMPARISONS = ['nothing', 'plain three.js', 'path tracer'] as const;
export type Comparison = (typeof COMPARISONS)[number];

/** The meter reads a picture of this size. */
const METER_SIZE = [64, 36] as const;
/** Smaller changes are not followed, or the picture would never come to rest. */
const METER_DEAD_STOPS = 0.2;
const ADAPTATION_SECONDS = 0.35;
const RESTING_STOPS = 0.02;

type Look = Pick<Conditions, 'toneMapping' | 'background' | 'backgroundColor'>;

export class Screen {
  /** Where the comparison ends, from 0 to 1. */
  readonly split = uniform(0.5);
  /** The stops to add to the exposure that the meter chooses. */
  stops = 0;
  readonly #renderer: WebGPURenderer;
  readonly #gi: RTGI;
  readonly #look: Look;
  readonly #behind = uniform(new Vector3());
  readonly #pipeline: RenderPipeline;
  readonly #meter: RenderPipeline;
  readonly #meterTarget = new RenderTarget(...METER_SIZE, { type: FloatType, depthBuffer: false });
  #stage: Stage | undefined;
  #other: RTGI | ReturnType<typeof pass> | undefined;
  #mattes: ReturnType<Stage['withoutSky']>[] = [];
  #comparison: Comparison = 'nothing';
  #metered: number | undefined;
  #adapted = 0;
  #isFixed = false;
  #isMetering = false;

  /** Call `rebuild` when the tone mapping or the kind of background in `look` has changed. */
  constructor(renderer: WebGPURenderer, gi: RTGI, look: Look) {
    this.#renderer = renderer;
    this.#gi = gi;
    this.#look = look;
    [this.#pipeline, this.#meter] = [0, 1].map(() =>
      Object.assign(new RenderPipeline(renderer), { outputColorTransform: false }),
    );
  }

  get converged(): boolean {
    const isAdapted = Math.abs((this.#metered ?? this.#adapted) - this.#adapted) < RESTING_STOPS;
    return isAdapted && this.#gi.converged && (!(this.#other instanceof RTGI) || this.#other.converged);
  }

  /** What the scene's light is multiplied by before tone mapping. */
  get exposure(): number {
    return 2 ** (this.#adapted + this.stops);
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

  /** Starts on other content. If that has no exposure of its own, the picture is metered. */
  restart({ exposure, stage }: Content): void {
    this.#stage = stage;
    this.#metered = undefined;
    this.#isFixed = exposure !== undefined;
    this.#adapted = Math.log2(exposure ?? 1);
    this.compareWith(this.#comparison);
  }

  /** Also call it after a debug view has come or gone: those are not light, and are not tone mapped. */
  rebuild(): void {
    const { toneMapping, background } = this.#look;
    for (const matte of this.#mattes.splice(0)) matte.dispose();
    const lightOf = (source: RTGI | Node): Node<'vec4'> => {
      if (!(source instanceof RTGI)) return source as Node<'vec4'>;
      if (!source.settings.reference || background === 'sky' || !this.#stage) return source.outputNode;
      this.#mattes.push(this.#stage.withoutSky(source.outputNode));
      return this.#mattes.at(-1)!.node;
    };
    const shown = (light: Node<'vec4'>): Node<'vec4'> => {
      const exposure = toneMappingExposure as unknown as Node<'float'>;
      const color = displayColor(light, exposure, toneMapping, background === 'colour' ? this.#behind : background);
      // A canvas takes premultiplied colours.
      return vec4(color.rgb.mul(color.a), color.a);
    };
    const light = lightOf(this.#gi);
    const ours = this.#gi.settings.debug
      ? displayColor(this.#gi.outputNode, uniform(1), 'linear', 'sky')
      : shown(light);
    this.#pipeline.outputNode = this.#other ? screenUV.x.step(this.split).mix(shown(lightOf(this.#other)), ours) : ours;
    this.#meter.outputNode = light;
    this.#pipeline.needsUpdate = this.#meter.needsUpdate = true;
  }

  draw(seconds: number): void {
    this.#adapted += ((this.#metered ?? this.#adapted) - this.#adapted) * (1 - Math.exp(-seconds / ADAPTATION_SECONDS));
    this.#renderer.toneMappingExposure = this.exposure / (this.#stage?.lightScale ?? 1);
    this.#behind.value.setFromColor(backgroundColor(this.#look.backgroundColor)!);
    this.#pipeline.render();
    if (this.#stage && !this.#isMetering && !this.#gi.settings.debug) void this.#measure(this.#stage);
  }

  async #measure(stage: Stage): Promise<void> {
    const renderer = this.#renderer;
    this.#isMetering = true;
    renderer.setRenderTarget(this.#meterTarget);
    this.#meter.render();
    renderer.setRenderTarget(null);
    // It fails only when the device is lost, which the viewer is told of anyway.
    const rgba = await renderer.readRenderTargetPixelsAsync(this.#meterTarget, 0, 0, ...METER_SIZE).catch(() => {});
    if (!rgba) return;
    this.#isMetering = false;
    if (stage !== this.#stage) return;
    const rgb = (rgba as Float32Array).filter((_, i) => i % 4 < 3);
    const { lightScale } = stage;
    stage.lightScale = fittingLightScale(lightScale, rgb);
    if (stage.lightScale !== lightScale)
      for (const each of [this.#gi, this.#other]) if (each instanceof RTGI) each.reset();
    if (this.#isFixed) return;
    const stops = Math.log2(autoExposure(rgb) * lightScale);
    if (this.#metered === undefined) this.#adapted = stops;
    if (Math.abs(stops - (this.#metered ?? Infinity)) > METER_DEAD_STOPS) this.#metered = stops;
  }
}
