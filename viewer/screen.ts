// What reaches the canvas: the lit picture, whatever it is compared with, and the exposure.
import { pass, screenUV, toneMappingExposure, uniform, vec4 } from 'three/tsl';
import { RenderPipeline, Vector3 } from 'three/webgpu';
import type { Node, WebGPURenderer } from 'three/webgpu';
import { RTGI } from '../src/index.js';
import { backgroundColor, displayColor } from '../src/view/display.js';
import { Adaptation } from '../src/three/exposure/adaptation.js';
import { Meter } from '../src/three/exposure/meter.js';
import { autoExposure } from '../src/three/exposure/metering.js';
import { fittingLightScale } from '../src/view/light-scale.js';
import type { Stage } from '../src/view/stage.js';
import type { Conditions, Content } from './content.js';

export const COMPARISONS = ['nothing', 'three.js alone', 'path tracer'] as const;
export type Comparison = (typeof COMPARISONS)[number];

type Look = Pick<Conditions, 'toneMapping' | 'background' | 'backgroundColor'>;

export class Screen {
  /** Where the comparison ends, from 0 to 1. */
  readonly split = uniform(0.5);
  /** The stops to add to the exposure that the meter chooses. */
  stops = 0;
  /** While true, the meter changes neither the exposure nor the scale of the scene's light. */
  isHeld = false;
  readonly #renderer: WebGPURenderer;
  readonly #gi: RTGI;
  readonly #look: Look;
  readonly #behind = uniform(new Vector3());
  readonly #pipeline: RenderPipeline;
  #meter: Meter | undefined;
  #stage: Stage | undefined;
  #other: RTGI | ReturnType<typeof pass> | undefined;
  #comparison: Comparison = 'nothing';
  #adaptation = new Adaptation();
  #isFixed = false;
  /** Whether a reading of the meter has yet to show. */
  #isStale = false;

  /** Call `rebuild` when the tone mapping or the kind of background in `look` has changed. */
  constructor(renderer: WebGPURenderer, gi: RTGI, look: Look) {
    this.#renderer = renderer;
    this.#gi = gi;
    this.#look = look;
    this.#pipeline = Object.assign(new RenderPipeline(renderer), { outputColorTransform: false });
  }

  get converged(): boolean {
    return (
      !this.#isStale &&
      this.#adaptation.isAtRest &&
      this.#gi.converged &&
      (!(this.#other instanceof RTGI) || this.#other.converged)
    );
  }

  /** What the scene's light is multiplied by before tone mapping. */
  get exposure(): number {
    return this.#adaptation.exposure * 2 ** this.stops;
  }

  compareWith(comparison: Comparison): void {
    const { scene, camera, settings } = this.#gi;
    this.#comparison = comparison;
    this.#other?.dispose();
    this.#other = undefined;
    if (comparison === 'three.js alone') this.#other = pass(scene, camera, { samples: 4 });
    if (comparison === 'path tracer')
      this.#other = new RTGI(this.#renderer, scene, camera, {
        ...settings,
        debug: null,
        timing: false,
        refine: false,
        reference: true,
      });
    this.rebuild();
  }

  /** Starts on other content. If that has no exposure of its own, the picture is metered. */
  restart({ exposure, stage }: Content): void {
    this.#stage = stage;
    this.#isFixed = exposure !== undefined;
    this.#adaptation = new Adaptation(exposure);
    this.compareWith(this.#comparison);
  }

  /** Also call it after a debug view has come or gone: those are not light, and are not tone mapped. */
  rebuild(): void {
    const { toneMapping, background } = this.#look;
    const lightOf = (source: RTGI | Node): Node<'vec4'> =>
      source instanceof RTGI ? source.outputNode : (source as Node<'vec4'>);
    const shown = (light: Node<'vec4'>): Node<'vec4'> => {
      const exposure = toneMappingExposure as unknown as Node<'float'>;
      const color = displayColor(light, exposure, toneMapping, background === 'colour' ? this.#behind : background);
      // A canvas takes premultiplied colours.
      return vec4(color.rgb.mul(color.a), color.a);
    };
    const light = this.#gi.outputNode;
    const ours = this.#gi.settings.debug
      ? displayColor(this.#gi.outputNode, uniform(1), 'linear', 'sky')
      : shown(light);
    this.#pipeline.outputNode = this.#other ? screenUV.x.step(this.split).mix(shown(lightOf(this.#other)), ours) : ours;
    this.#pipeline.needsUpdate = true;
    this.#meter?.dispose();
    this.#meter = new Meter(this.#renderer, light);
  }

  draw(seconds: number): void {
    const stage = this.#stage;
    this.#isStale = false;
    this.#adaptation.advance(seconds);
    this.#renderer.toneMappingExposure = this.exposure / (stage?.lightScale ?? 1);
    this.#behind.value.setFromColor(backgroundColor(this.#look.backgroundColor)!);
    this.#pipeline.render();
    if (stage && !this.#gi.settings.debug) this.#meter!.read((rgb) => this.#follow(stage, rgb));
  }

  #follow(stage: Stage, rgb: Float32Array): void {
    if (this.isHeld) return;
    const { lightScale } = stage;
    stage.lightScale = fittingLightScale(lightScale, rgb);
    if (stage.lightScale !== lightScale)
      for (const each of [this.#gi, this.#other]) if (each instanceof RTGI) each.reset();
    const isAimedAnew = !this.#isFixed && this.#adaptation.aimAt(autoExposure(rgb) * lightScale);
    this.#isStale ||= isAimedAnew || stage.lightScale !== lightScale;
  }
}
