// Puts the traced refraction in place of the guess that three makes from the picture behind the glass.
import { diffuseColor, metalness, mix, screenUV, transmission, vec4 } from 'three/tsl';
import type { Node, NodeBuilder } from 'three/webgpu';
import { refractionTexelCode } from '../../engine/index.js';
import { lightingContextOf } from '../internals/lights-node.js';
import { wgslLibrary } from './wgsl-library.js';

const refractionFn = wgslLibrary('refraction', refractionTexelCode);

/** Its first column is the light and the share of the canvas that shows through. Its second is 1 if anything was traced. */
export function refractionLookUp(): (texture: Node, depth: Node<'float'>) => Node {
  const lookUp = refractionFn(
    `fn tracedRefraction(refraction: texture_2d<u32>, uv: vec2f, depth: f32) -> mat4x4f {
      let found = refractedAt(refraction, uv * vec2f(textureDimensions(refraction)), depth);
      return mat4x4f(found.light, vec4f(f32(found.depth > 0.0)), vec4f(), vec4f());
    }`,
  );
  return (texture, depth) => lookUp(texture, screenUV, depth);
}

/** `traced` is the look-up's first column, in the picture's units. It counts where `coverage` is over 0. */
export function replaceBackdrop(builder: NodeBuilder, traced: Node<'vec4'>, coverage: Node<'float'>): void {
  const context = lightingContextOf(builder);
  const own = context.backdrop!.toVar();
  const tint = diffuseColor.rgb.mul(metalness.oneMinus(), context.lightingModel.totalScatteringDielectric!.oneMinus());
  const ours = vec4(traced.rgb.mul(tint), traced.a.mul(tint.r.add(tint.g, tint.b).div(3)).oneMinus());
  const backdrop = coverage.greaterThan(0).select(ours, own).toVar();
  context.backdrop = backdrop;
  // three has already scaled the fragment's alpha by its own backdrop's.
  const [before, after] = [own, backdrop].map(({ a }) => mix(1, a, transmission));
  diffuseColor.a.assign(before.greaterThan(0).select(diffuseColor.a.div(before), 1).mul(after));
}
