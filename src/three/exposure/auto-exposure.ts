import { uniform, vec4 } from 'three/tsl';
import { MathUtils, type Node, type WebGPURenderer } from 'three/webgpu';
import type { Settings } from '../../engine/index.js';
import { Adaptation } from './adaptation.js';
import { Meter } from './meter.js';
import { autoExposure } from './metering.js';

/** Multiplies the picture by what makes it well exposed. */
export class AutoExposure {
  readonly #renderer: WebGPURenderer;
  readonly #onChange: () => void;
  readonly #factor = uniform(1);
  #picture: Node<'vec4'> | undefined;
  #running: { meter: Meter; adaptation: Adaptation } | undefined;

  /** `onChange` hears of a reading that needs another frame to show. */
  constructor(renderer: WebGPURenderer, onChange: () => void) {
    this.#renderer = renderer;
    this.#onChange = onChange;
  }

  /** What the last frame was multiplied by. */
  get factor(): number {
    return this.#factor.value;
  }

  get isAtRest(): boolean {
    const adaptation = this.#running?.adaptation;
    return !adaptation || (adaptation.isAtRest && adaptation.exposure === this.factor);
  }

  /** Returns the exposed picture. Call it once. */
  expose(picture: Node<'vec4'>): Node<'vec4'> {
    this.#picture = picture;
    return picture.mul(vec4(this.#factor, this.#factor, this.#factor, 1));
  }

  /** Call it in each frame. A picture that is the last one again need not be metered. */
  update(setting: Settings['autoExposure'], seconds: number, isNewPicture: boolean): void {
    if (!setting) return this.dispose();
    const [least, most] = setting === true ? [0, Infinity] : setting;
    this.#running ??= { meter: new Meter(this.#renderer, this.#picture!), adaptation: new Adaptation() };
    const { meter, adaptation } = this.#running;
    adaptation.advance(seconds);
    this.#factor.value = adaptation.exposure;
    if (!isNewPicture) return;
    meter.read((rgb) => {
      const isBlack = rgb.every((value) => value <= 0);
      if (!isBlack && adaptation.aimAt(MathUtils.clamp(autoExposure(rgb), least, most))) this.#onChange();
    });
  }

  dispose(): void {
    this.#running?.meter.dispose();
    this.#running = undefined;
    this.#factor.value = 1;
  }
}
