// three writes only the first target for a material with a `fragmentNode`, and WebGPU refuses a shader that leaves one out.
import { mrt, velocity } from 'three/tsl';
import type { Material, Node, NodeBuilder, NodeMaterial } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';

const standIns = new WeakMap<Material, Material>();

/** A view of `material` that writes the motion too, if it has a `fragmentNode` for one target, or else itself. */
export function withVelocity(material: Material): Material {
  const { fragmentNode } = material as Partial<NodeMaterial>;
  if (!fragmentNode || 'isOutputStructNode' in fragmentNode) return material;
  return getOrCreate(standIns, material, () => {
    const setupOutput = (builder: NodeBuilder, color: Node): Node =>
      mrt({ output: (material as NodeMaterial).setupOutput(builder, color), velocity });
    return new Proxy(material, {
      get: (_, key): unknown => (key === 'setupOutput' ? setupOutput : Reflect.get(material, key)),
    });
  });
}
