import { texture } from 'three/tsl';
import {
  DataTexture,
  ExternalTexture,
  FloatType,
  NearestFilter,
  RGBAFormat,
  RGBAIntegerFormat,
  UnsignedIntType,
} from 'three/webgpu';
import type { Texture, TextureNode } from 'three/webgpu';

/** A texture of ours that three's shaders read. Until there is one, and after, they read one texel of zeros. */
export class SharedTexture {
  readonly node: TextureNode;
  readonly #empty: DataTexture;
  /** The last two, since history alternates. */
  #wrappers: ExternalTexture[] = [];

  constructor(kind: 'uint' | 'float') {
    this.#empty =
      kind === 'uint'
        ? new DataTexture(new Uint32Array(4), 1, 1, RGBAIntegerFormat, UnsignedIntType)
        : new DataTexture(new Float32Array(4), 1, 1, RGBAFormat, FloatType);
    this.#empty.needsUpdate = true;
    this.node = texture(this.#empty);
  }

  show(source: GPUTexture | Texture | undefined): void {
    this.node.value = source && !('isTexture' in source) ? this.#wrap(source) : (source ?? this.#empty);
  }

  dispose(): void {
    for (const owned of [this.#empty, ...this.#wrappers]) owned.dispose();
  }

  #wrap(source: GPUTexture): Texture {
    const known = this.#wrappers.find(({ sourceTexture }) => sourceTexture === source);
    if (known) return known;
    const { format, type } = this.#empty;
    const image = { width: source.width, height: source.height };
    const filters = { minFilter: NearestFilter, magFilter: NearestFilter, generateMipmaps: false };
    const wrapper = Object.assign(new ExternalTexture(source), { format, type, image, ...filters });
    this.#wrappers.unshift(wrapper);
    for (const old of this.#wrappers.splice(2)) old.dispose();
    return wrapper;
  }
}
