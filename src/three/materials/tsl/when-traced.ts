import { Fn, nodeObject } from 'three/tsl';
import type { Node, NodeBuilder } from 'three/webgpu';

/** In a builder's context while a graph is built for rays. */
export const TRACED_CONTEXT = { isTraced: true };

/**
 * A node that is `traced` for rays and `drawn` in the picture. It replaces a part of a graph that is too dear, too
 * bright or too restless to light the scene.
 *
 * ```ts
 * material.emissiveNode = whenTraced(color(0xff8830), flames);
 * ```
 */
export function whenTraced<Type>(traced: Node<Type>, drawn: Node<Type>): Node<Type> {
  const pick = ({ context }: NodeBuilder): Node =>
    nodeObject((context as Partial<typeof TRACED_CONTEXT>).isTraced ? traced : drawn);
  return Fn(pick)() as unknown as Node<Type>;
}
