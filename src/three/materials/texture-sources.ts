import { ClampToEdgeWrapping, MirroredRepeatWrapping, NearestFilter } from 'three/webgpu';
import type { Material, Mesh, Scene, Texture, WebGPURenderer, Wrapping } from 'three/webgpu';
import type { MapPlacement, MaterialDescription, SourceTexture, Wrap } from '../../engine/index.js';
import { gpuTextureOf } from '../internals/backend.js';
import type { DirtyCheck } from '../../util/dirty-check.js';
import type { Steps } from '../../util/scheduler.js';
import type { AnyMaterial } from './kinds.js';
import { secondUvsOf, uvChannelOf } from './uv-sets.js';

function wrapOf(mode: Wrapping): Wrap {
  if (mode === ClampToEdgeWrapping) return 'clamp';
  return mode === MirroredRepeatWrapping ? 'mirror' : 'repeat';
}

/** Where a texture lies on a material's triangles, if they carry the set of UVs that it reads. */
export function placementOf(texture: Texture | null | undefined, material: AnyMaterial): MapPlacement | undefined {
  const isOnSecondUvs = texture?.channel !== uvChannelOf(material);
  if (!texture || (isOnSecondUvs && texture.channel !== secondUvsOf(material))) return undefined;
  if (texture.matrixAutoUpdate) texture.updateMatrix();
  const m = texture.matrix.elements;
  const wrap = [wrapOf(texture.wrapS), wrapOf(texture.wrapT)] as const;
  return { map_from_uv: [m[0], m[1], m[3], m[4], m[6], m[7]], wrap, isOnSecondUvs };
}

/** An alpha map shares the colour map's tile if it lies in the same place, or if there is none. */
export function placeColorAndAlpha(
  color: MapPlacement | undefined,
  alpha: MapPlacement | undefined,
): Pick<MaterialDescription, 'colorPlacement' | 'alphaPlacement'> {
  const isApart = color && JSON.stringify(color) !== JSON.stringify(alpha);
  return { colorPlacement: color ?? alpha, alphaPlacement: isApart ? alpha : undefined };
}

const hasImage = (texture: Texture): boolean => texture.version > 0 || texture.isRenderTargetTexture;

function mapsOf(scene: Scene): Texture[] {
  const materials = new Set<Material>();
  scene.traverseVisible((object) => {
    for (const material of [(object as Partial<Mesh>).material].flat()) if (material) materials.add(material);
  });
  const values = [...materials].flatMap((material): unknown[] => Object.values(material)) as (Texture | null)[];
  return values.filter((value): value is Texture =>
    Boolean(value?.isTexture && value.version > 0 && !value.isRenderTargetTexture),
  );
}

/** three's textures as rays read them. */
export class TextureSources {
  readonly #renderer: WebGPURenderer;
  readonly #sources = new WeakMap<Texture, SourceTexture & { isFilterable: boolean }>();
  /** Maps that wait their turn to be uploaded. Until then rays do without them. */
  readonly #queued = new Set<Texture>();

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer;
  }

  /** Returns a task that uploads the maps of a scene's materials, one a step. three would do all at once. */
  uploadMaps(scene: Scene): Steps {
    for (const map of mapsOf(scene)) if (!gpuTextureOf(this.#renderer, map)) this.#queued.add(map);
    return this.#uploadQueued();
  }

  /** Uploads a texture if it is new, changed or disposed, so that what this returns is never a destroyed one. */
  uploaded(texture: Texture | null | undefined): SourceTexture | undefined {
    if (!texture || !hasImage(texture)) return undefined;
    let source = this.#sources.get(texture);
    if (!source || source.texture !== gpuTextureOf(this.#renderer, texture) || source.version !== texture.version) {
      this.#renderer.initTexture(texture);
      const uploaded = gpuTextureOf(this.#renderer, texture);
      if (!uploaded) return undefined;
      if (source?.texture !== uploaded) {
        this.#sources.set(
          texture,
          (source = { texture: uploaded, version: 0, isFilterable: this.#isFilterable(uploaded) }),
        );
      }
      source.version = texture.version;
      source.isPixelated = texture.magFilter === NearestFilter;
    }
    return source;
  }

  /** Does the same for a material's map, which must be a plain 2D texture for rays to read it. */
  of(texture: Texture | null | undefined): SourceTexture | undefined {
    const source = this.#unlessQueued(texture);
    return source && this.#sources.get(texture!)!.isFilterable ? source : undefined;
  }

  /** Adds all that decides what a texture shows, and where. */
  addTo(check: DirtyCheck, texture: Texture): void {
    const { offset, repeat, center } = texture;
    check.add(this.#unlessQueued(texture)).addNumber(texture.version).addNumber(texture.channel);
    check.addNumber(texture.wrapS).addNumber(texture.wrapT);
    if (!texture.matrixAutoUpdate) return void check.addNumbers(texture.matrix.elements);
    check.addNumber(offset.x).addNumber(offset.y).addNumber(repeat.x).addNumber(repeat.y);
    check.addNumber(center.x).addNumber(center.y).addNumber(texture.rotation);
  }

  *#uploadQueued(): Steps {
    for (const map of this.#queued) {
      this.#queued.delete(map);
      this.#renderer.initTexture(map);
      yield;
    }
  }

  #unlessQueued(texture: Texture | null | undefined): SourceTexture | undefined {
    return texture && this.#queued.has(texture) ? undefined : this.uploaded(texture);
  }

  #isFilterable({ format, dimension, depthOrArrayLayers }: GPUTexture): boolean {
    if (dimension !== '2d' || depthOrArrayLayers > 1 || /int|depth/.test(format)) return false;
    return !format.endsWith('32float') || this.#renderer.hasFeature('float32-filterable');
  }
}
