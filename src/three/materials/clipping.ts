import type { ClippingGroup, Object3D } from 'three/webgpu';
import type { Clipping } from '../../materials/description.js';

/** The nearest ancestor that clips `object`. WebGPURenderer does not read a material's own planes. */
export function clippingGroupOf(object: Object3D | undefined): ClippingGroup | undefined {
  for (let at = object?.parent; at; at = at.parent) {
    const group = at as ClippingGroup;
    if (group.isClippingGroup && group.enabled && group.clippingPlanes.length > 0) return group;
  }
  return undefined;
}

/** The planes of `nearest` and of the groups around it. */
export function clippingOf(nearest: ClippingGroup): Clipping {
  const [union, intersection]: number[][][] = [[], []];
  for (let group: ClippingGroup | undefined = nearest; group; group = clippingGroupOf(group)) {
    const planes = group.clippingPlanes.map(({ normal, constant }) => [...normal, constant]);
    (group.clipIntersection ? intersection : union).push(...planes);
  }
  return { union, intersection };
}
