// Views of a material that three takes for materials of their own, and that follow every edit to the real one.
import { mrt, vec2 } from 'three/tsl';
import type { Material, Node, NodeBuilder, NodeMaterial } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import { screenVelocity } from './velocity.js';

const withMotion = new WeakMap<Material, Material>();
const plainViews = new WeakMap<Material, Material>();
const PLAIN = Symbol('plain');

const viewOf = (material: Material, overrides: Record<PropertyKey, unknown>): Material =>
  new Proxy(material, {
    get: (_, key): unknown => Reflect.get(Object.hasOwn(overrides, key) ? overrides : material, key),
  });

/** Whether it is a view from `asPlain`, to which our shaders must add nothing. */
export const isPlain = (material: Material | null): boolean => Boolean(material && Reflect.get(material, PLAIN));

/**
 * A view of `material` that writes the motion too, if it has a `fragmentNode` for one target, or else itself. three
 * writes only the first target for such a material, and WebGPU refuses a shader that leaves one out.
 */
export function withVelocity(material: Material): Material {
  const { fragmentNode } = material as Partial<NodeMaterial>;
  if (!fragmentNode || 'isOutputStructNode' in fragmentNode) return material;
  const setupOutput = (builder: NodeBuilder, color: Node): Node =>
    mrt({
      output: (material as NodeMaterial).setupOutput(builder, color),
      velocity: isPlain(material) ? vec2(0) : screenVelocity(),
    });
  return getOrCreate(withMotion, material, () => viewOf(material, { setupOutput }));
}

/** A view of `material` with shaders of its own, for when the device refuses those that hold our additions. */
export function asPlain(material: Material): Material {
  const customProgramCacheKey = (): string => `${material.customProgramCacheKey()} plain`;
  return withVelocity(
    getOrCreate(plainViews, material, () => viewOf(material, { [PLAIN]: true, customProgramCacheKey })),
  );
}
