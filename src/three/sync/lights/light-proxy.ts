import type { LightHandle } from '../../../engine/index.js';
import { ObjectProxy } from '../object-proxy.js';
import { describeLight, hasBeam, kindOf, type AnyLight } from './describe.js';

/** The proxy of any light. Ambient and hemisphere lights have no handle, and count as sky. */
export class LightProxy extends ObjectProxy<AnyLight> {
  protected override isAlwaysWatched = true;
  readonly kind = kindOf(this.object);
  #handle: LightHandle | undefined;

  override dispose(): void {
    if (!this.#handle) return;
    this.context.engine.removeLight(this.#handle);
    this.context.lights.delete(this.#handle);
    this.#handle = undefined;
  }

  protected override follow(isAltered: boolean, hasMoved: boolean): void {
    const { object: light, kind, check, context } = this;
    if (!this.isDrawn) return this.dispose();
    if (!kind) return void context.contents.ambientLights.push(light);
    // Plain local lights come in thousands. The others are few, and depend on their shadows, their maps and the camera.
    const described =
      kind === 'directional' || hasBeam(light) ? describeLight(light, kind, this.settings, context) : undefined;
    const { color, target } = light;
    check.addData(described).addNumber(color.r).addNumber(color.g).addNumber(color.b).addNumber(light.intensity);
    check.addNumber(light.distance).addNumber(light.decay).addNumber(light.angle).addNumber(light.penumbra);
    check.addNumber(light.width).addNumber(light.height).add(light.castShadow);
    if (target) check.addNumbers(target.matrixWorld.elements);
    if (!check.changedSoFar() && !isAltered && !hasMoved) return;
    const description = described ?? describeLight(light, kind, this.settings, context);
    if (this.#handle) context.engine.setLight(this.#handle, description);
    else context.lights.set((this.#handle = context.engine.addLight(description)), this);
  }
}
