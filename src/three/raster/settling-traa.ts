import TRAANode from 'three/addons/tsl/display/TRAANode.js';
import { float, Fn, If, ivec2, mix, safeHalfFloat, uniform, uv, vec2, vec4 } from 'three/tsl';
import type { Node, NodeBuilder, TextureNode } from 'three/webgpu';
import { resolveOf } from '../internals/traa.js';

/** A frame's share of a still pixel. Less would round away in a history of half floats. */
const STILL_WEIGHT = 0.04;
/** How far history outside its neighbours' range is pulled in. Less is less biased, and slower to drop a change. */
const CLAMP_PULL = 0.5;
/** A pixel that moves less than this many pixels in a frame stands still. */
const STILL_PIXELS = 0.01;
/** The neighbours lie on two rings. With one, a gap that is narrower than a pixel too often shows in none of them. */
const NEIGHBORS = [1, 2].flatMap((radius) =>
  [0, 1, 2, 3, 5, 6, 7, 8].map((i) => [radius * ((i % 3) - 1), radius * (Math.floor(i / 3) - 1)]),
);

/**
 * three's temporal anti-aliasing, made unbiased for a picture that stands still. Against ghosts, three clips history
 * to one standard deviation of the neighbours and favours dark samples, which closes the gaps in foliage and dims
 * small bright things. A still pixel takes the plain mean, kept only within its neighbours' range.
 */
export class SettlingTRAA extends TRAANode {
  /** Whether this frame shows the same scene from the same place as the last, as far as is known. */
  isStill = (): boolean => false;

  override setup(builder: NodeBuilder): Node | null | undefined {
    const output = super.setup(builder);
    const { material, history } = resolveOf(this);
    const whileMoving = material.fragmentNode as Node<'vec4'>;
    const [beauty, velocity] = [this.beautyNode, this.velocityNode] as TextureNode[];
    const isStill = uniform(0).onRenderUpdate(() => Number(this.isStill()));
    material.fragmentNode = Fn(() => {
      const color = vec4(whileMoving).toVar();
      If(isStill.greaterThan(0), () => {
        const size = vec2(beauty.size(0 as never) as Node<'uvec2'>).toVar();
        const pixel = ivec2(uv().mul(size)).toVar();
        const speedAt = (at: Node<'ivec2'>): Node<'float'> => velocity.load(at).xy.mul(size, 0.5).length();
        const current = vec4(safeHalfFloat(beauty.load(pixel))).toVar();
        const [low, high, speed] = [vec4(current).toVar(), vec4(current).toVar(), float(0).toVar()];
        speed.assign(speedAt(pixel));
        for (const [x, y] of NEIGHBORS) {
          const neighbor = ivec2(vec2(pixel).add(vec2(x, y)).clamp(vec2(0), size.sub(1))).toVar();
          const sample = vec4(safeHalfFloat(beauty.load(neighbor))).toVar();
          low.assign(low.min(sample));
          high.assign(high.max(sample));
          if (Math.abs(x * y) === 1) speed.assign(speed.max(speedAt(neighbor)));
        }
        If(speed.lessThan(STILL_PIXELS), () => {
          const past = vec4(safeHalfFloat(history.load(pixel))).toVar();
          color.assign(mix(mix(past, past.clamp(low, high), CLAMP_PULL), current, STILL_WEIGHT));
        });
      });
      return color;
    })();
    return output;
  }
}
