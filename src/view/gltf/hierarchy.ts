import type { GltfJson } from './container.js';

/** three walks a scene by recursion, and overflows the stack at a few times this depth. */
export const MAX_NODE_DEPTH = 2000;

/** Throws if the nodes are nested too deeply, or in a circle. */
export function checkHierarchy({ nodes = [] }: GltfJson): void {
  const childrenOf = (node: number): number[] => nodes[node]?.children ?? [];
  const parentCounts = new Uint32Array(nodes.length);
  for (const node of nodes.keys()) for (const child of childrenOf(node)) parentCounts[child]++;
  let [depth, reached] = [0, 0];
  for (let level = [...nodes.keys()].filter((node) => parentCounts[node] === 0); level.length > 0; depth++) {
    reached += level.length;
    level = level.flatMap(childrenOf).filter((child) => --parentCounts[child] === 0);
  }
  if (reached < nodes.length) throw new TypeError('a node is its own ancestor');
  if (depth > MAX_NODE_DEPTH)
    throw new RangeError(`its node hierarchy is ${depth} levels deep, and the limit is ${MAX_NODE_DEPTH}`);
}
