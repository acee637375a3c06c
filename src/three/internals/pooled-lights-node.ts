import { directPointLight } from 'three/tsl';
import { LightsNode, type Light, type Node, type NodeBuilder } from 'three/webgpu';
import { lightingContextOf } from './lights-node.js';

/** One light as a shader sees it. `lightVector` points to the light, in view space. */
export interface PointLightNodes {
  color: Node<'vec3'>;
  lightVector: Node<'vec3'>;
  cutoffDistance: Node<'float'>;
  decayExponent: Node<'float'>;
}

/** Adds a light to the material's sums. `like` is a light whose traced shadow it shares. */
export type ShadeLight = (light: PointLightNodes, like: Light) => void;

/** A LightsNode that leaves some lights to three, and shades the others, the pool, in code of its own. */
export abstract class PooledLightsNode extends LightsNode {
  /** The lights that three writes into the shader one by one. */
  protected abstract unrolledLights(): Light[];
  /** Numbers that change when the pool's code must. There are none for an empty pool. */
  protected abstract poolKeys(): number[];
  protected abstract shadePool(shade: ShadeLight): void;

  override getBuiltinLights(): Light[] {
    return this.unrolledLights();
  }

  override customCacheKey(): number {
    const keys = [this.id, ...this.poolKeys()];
    return keys.reduce((hash, key) => (Math.imul(hash, 31) + key) | 0, super.customCacheKey() | 0);
  }

  override setupLights(builder: NodeBuilder, lightNodes: Parameters<LightsNode['setupLights']>[1]): void {
    if (this.poolKeys().length === 0) return super.setupLights(builder, lightNodes);
    // The sums must be declared outside the pool's loops.
    const { reflectedLight } = lightingContextOf(builder);
    reflectedLight.directDiffuse.toStack();
    reflectedLight.directSpecular.toStack();
    super.setupLights(builder, lightNodes);
    this.shadePool((light, like) =>
      this.setupDirectLight(builder, { light: like } as unknown as Node, directPointLight(light as never) as never),
    );
  }
}
