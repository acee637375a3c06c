import type { ClippingGroup, Object3D } from 'three/webgpu';
import type { Clipping } from '../../engine/index.js';

/** The nearest ancestor that may clip `object`. WebGPURenderer does not read a material's own planes. */
export function clippingGroupOf(object: Object3D): ClippingGroup | undefined {
  for (let at = object.parent; at; at = at.parent) if ('isClippingGroup' in at) return at as ClippingGroup;
  return undefined;
}

/** The planes of `nearest` and of the groups around it, if any clips. */
export function clippingOf(nearest: ClippingGroup): Clipping | undefined {
  const [union, intersection]: number[][][] = [[], []];
  for (let group: ClippingGroup | undefined = nearest; group; group = clippingGroupOf(group)) {
    const planes = group.enabled ? group.clippingPlanes.map(({ normal, constant }) => [...normal, constant]) : [];
    (group.clipIntersection ? intersection : union).push(...planes);
  }
  return union.length + intersection.length > 0 ? { union, intersection } : undefined;
}
