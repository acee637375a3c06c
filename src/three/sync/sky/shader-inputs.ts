import { time } from 'three/tsl';
import type { Node, Texture, WebGPURenderer } from 'three/webgpu';
import { shaderNodesOf } from '../../internals/backend.js';
import { Signature } from '../../../util/dirty-check.js';

type Input = Node & { value: unknown };

/** The uniforms and textures that the application sets in some shaders, even where a function hides them. */
export class ShaderInputs {
  /** Whether the shaders also read the clock, or a uniform that is set anew in every frame. */
  readsTime = false;
  readonly #signature = new Signature();
  #inputs: Input[] = [];

  /** Runs `draw`, and from then on follows the inputs of the shaders that it used. */
  watch(renderer: WebGPURenderer, draw: () => void): void {
    const { inputs, updated } = shaderNodesOf(renderer, draw);
    // Cameras, objects and materials have uniforms that three fills in for whatever it draws next.
    const filledIn = new Set(updated.flatMap((node) => Object.values(node) as unknown[]));
    const own = [...new Set(inputs as Input[])].filter((node) => !filledIn.has(node));
    this.#inputs = own.filter((node) => node.updateType === 'none' || 'isTextureNode' in node);
    this.readsTime = own.some((node) => node === (time as Node) || node.updateType === 'frame');
    this.changed();
  }

  /** Since the last call. */
  changed(): boolean {
    const signature = this.#signature;
    for (const { value } of this.#inputs) {
      const { isTexture, version, toArray } = Object(value) as Partial<Texture & { toArray: () => number[] }>;
      if (isTexture) signature.add(value).add(version);
      else signature.addAll(toArray?.call(value) ?? [value]);
    }
    return signature.changed();
  }
}
