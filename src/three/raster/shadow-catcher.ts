// A ShadowMaterial shows the share of its light that is blocked, of the lights' and the sky's together.
import { luminance, normalView, positionView } from 'three/tsl';
import type { Node, NodeBuilder } from 'three/webgpu';
import { shadowMaskOf, type DirectLight } from '../internals/lights-node.js';
import type { FragmentLight } from './indirect-light.js';

type Vec3 = Node<'vec3'>;

/** A rectangle counts as a point in its middle. */
function irradianceFrom(light: DirectLight): Vec3 {
  if (light.lightDirection) return light.lightColor.mul(normalView.dot(light.lightDirection).clamp());
  const toLight = light.lightPosition.sub(positionView);
  const facing = light.halfWidth.cross(light.halfHeight).dot(toLight.normalize()).max(0).mul(4);
  return light.lightColor.mul(facing.div(toLight.lengthSq()).min(Math.PI), normalView.dot(toLight.normalize()).clamp());
}

/** Sums the light at one fragment. */
export class ShadowCatcher {
  readonly #coverage: Node<'float'>;
  readonly #blocked: Node<'float'>;
  readonly #total: Node<'float'>;

  constructor({ diffuse: blockedSky, specular: wholeSky, coverage }: FragmentLight) {
    this.#coverage = coverage;
    this.#blocked = luminance(blockedSky).mul(Math.PI).toVar();
    this.#total = luminance(wholeSky).mul(Math.PI).toVar();
  }

  addLight(light: DirectLight, visibility: Vec3): void {
    const irradiance = irradianceFrom(light).toVar();
    this.#blocked.addAssign(luminance(irradiance.mul(visibility.oneMinus())));
    this.#total.addAssign(luminance(irradiance));
  }

  /** Darkens the mask that three has made from its shadow maps. */
  finish(builder: NodeBuilder): void {
    shadowMaskOf(builder).mulAssign(this.#blocked.div(this.#total.max(1e-20)).clamp().mul(this.#coverage).oneMinus());
  }
}
