import { time } from 'three/tsl';
import type { Node, Texture, WebGPURenderer } from 'three/webgpu';
import { DirtyCheck } from '../../util/dirty-check.js';
import { sameItems } from '../../util/maps.js';
import { ownInputsOf, shadersUsedBy, type Shader } from '../internals/backend.js';

type Input = Node & { value: unknown };

/** The uniforms and textures that the application sets in some shaders, even where a function hides them. */
export class ShaderInputs {
  /** Whether the shaders also read the clock, or a uniform that is set anew in every frame. */
  readsTime = false;
  readonly #check = new DirtyCheck();
  #shaders: Shader[] = [];
  #inputs: Input[] = [];

  /** Runs `draw`, and from then on follows the inputs of the shaders that it used. */
  watch(renderer: WebGPURenderer, draw: () => void): void {
    const shaders = shadersUsedBy(renderer, draw);
    if (!sameItems(shaders, this.#shaders)) {
      const own = ownInputsOf(shaders) as Input[];
      this.#shaders = shaders;
      this.#inputs = own.filter((node) => node.updateType === 'none' || 'isTextureNode' in node);
      this.readsTime = own.some((node) => node === (time as Node) || node.updateType === 'frame');
    }
    this.changed();
  }

  /** Whether any input differs from what it was at the last call of either method. */
  changed(): boolean {
    const check = this.#check;
    for (const { value } of this.#inputs) {
      const { isTexture, version, toArray } = Object(value) as Partial<Texture & { toArray: () => number[] }>;
      if (isTexture) check.add(value).addNumber(version);
      else check.addAll(toArray?.call(value) ?? [value]);
    }
    return check.changed();
  }
}
