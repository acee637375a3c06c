import { ClampToEdgeWrapping, MirroredRepeatWrapping, NearestFilter } from 'three/webgpu';
import type { Texture, WebGPURenderer, Wrapping } from 'three/webgpu';
import type { MapPlacement, SourceTexture, Wrap } from '../../materials/description.js';
import { gpuTextureOf } from '../internals/backend.js';
import type { Signature } from '../../util/dirty-check.js';

function wrapOf(mode: Wrapping): Wrap {
  if (mode === ClampToEdgeWrapping) return 'clamp';
  return mode === MirroredRepeatWrapping ? 'mirror' : 'repeat';
}

/** None unless it reads the set of UVs `channel`. */
export function placementOf(texture: Texture | null | undefined, channel: number): MapPlacement | undefined {
  if (texture?.channel !== channel) return undefined;
  const m = texture.matrix.elements;
  return { map_from_uv: [m[0], m[1], m[3], m[4], m[6], m[7]], wrap: [wrapOf(texture.wrapS), wrapOf(texture.wrapT)] };
}

/** three's textures as rays read them. */
export class TextureSources {
  readonly #renderer: WebGPURenderer;
  readonly #sources = new WeakMap<Texture, SourceTexture>();

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer;
  }

  /** Uploads it if it has changed. None while it has no image, or if it is not a plain 2D texture. */
  of(texture: Texture | null | undefined): SourceTexture | undefined {
    if (!texture || (texture.version === 0 && !texture.isRenderTargetTexture)) return undefined;
    let source = this.#sources.get(texture);
    if (source && source.texture === gpuTextureOf(this.#renderer, texture) && source.version === texture.version)
      return source;
    this.#renderer.initTexture(texture);
    const uploaded = gpuTextureOf(this.#renderer, texture);
    if (!uploaded || uploaded.depthOrArrayLayers > 1 || !this.#isFilterable(uploaded)) return undefined;
    if (source?.texture !== uploaded) this.#sources.set(texture, (source = { texture: uploaded, version: 0 }));
    return Object.assign(source, { version: texture.version, isPixelated: texture.magFilter === NearestFilter });
  }

  /** Adds all that decides what it shows, and where. */
  sign(signature: Signature, texture: Texture | null | undefined): void {
    const source = this.of(texture);
    signature.add(source).add(source?.version);
    if (!texture) return;
    if (texture.matrixAutoUpdate) texture.updateMatrix();
    signature.addAll(texture.matrix.elements).add(texture.wrapS).add(texture.wrapT).add(texture.channel);
  }

  #isFilterable({ format, dimension }: GPUTexture): boolean {
    if (dimension !== '2d' || /int|depth/.test(format)) return false;
    return !format.endsWith('32float') || this.#renderer.hasFeature('float32-filterable');
  }
}
