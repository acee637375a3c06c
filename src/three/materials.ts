import { ClampToEdgeWrapping, MirroredRepeatWrapping, NormalBlending } from 'three/webgpu';
import type { Color, Material, MeshPhysicalMaterial, Texture, WebGPURenderer, Wrapping } from 'three/webgpu';
import { getOrCreate } from '../gpu/maps.js';
import type { MapPlacement, MaterialDescription, Rgb, SourceTexture, Wrap } from '../materials/description.js';
import { gpuTextureOf } from './backend.js';
import { Signature } from './signature.js';

/** Any material, with the fields that some have. */
export type AnyMaterial = Material & Partial<Omit<MeshPhysicalMaterial, keyof Material>>;

const LIT_FLAGS = ['isMeshStandardMaterial', 'isMeshLambertMaterial', 'isMeshPhongMaterial', 'isMeshToonMaterial'];
const MAPS = ['map', 'alphaMap', 'emissiveMap', 'roughnessMap', 'metalnessMap', 'transmissionMap'] as const;
const FACTORS = [
  'opacity',
  'alphaTest',
  'alphaHash',
  'transparent',
  'blending',
  'visible',
  'emissiveIntensity',
  'metalness',
  'roughness',
  'ior',
  'specularIntensity',
  'transmission',
] as const;
const COLORS = ['color', 'emissive', 'specularColor'] as const;
const BLACK: Rgb = [0, 0, 0];

/** The node forms of these materials carry the same flags. */
export const takesLight = (material: Material): boolean => LIT_FLAGS.some((flag) => flag in material);

/** Whether three draws it after the opaque ones. */
export const isSeeThrough = (material: AnyMaterial): boolean =>
  material.transparent || (material.transmission ?? 0) > 0;

/** The set of UVs that a triangle carries for its rays. */
export const uvChannelOf = (material: AnyMaterial): number =>
  (material.map ?? material.alphaMap ?? material.emissiveMap)?.channel ?? 0;

export function rgbOf(color: Color | undefined, scale = 1): Rgb {
  const channel = (value: number): number => (value * scale > 0 ? Math.min(value * scale, 1e30) : 0);
  return color ? [channel(color.r), channel(color.g), channel(color.b)] : BLACK;
}

/** What stands in for a part that is not to be seen. */
export const NOTHING: MaterialDescription = {
  version: 0,
  baseColor: BLACK,
  opacity: 0,
  emission: BLACK,
  metalness: 0,
  roughness: 1,
  specular: 0,
  specularGrazing: 0,
  alphaCutoff: 1,
  blended: false,
  transmission: 0,
  unlit: false,
};

function wrapOf(mode: Wrapping): Wrap {
  if (mode === ClampToEdgeWrapping) return 'clamp';
  return mode === MirroredRepeatWrapping ? 'mirror' : 'repeat';
}

function placementOf(texture: Texture | null | undefined, channel: number): MapPlacement | undefined {
  if (texture?.channel !== channel) return undefined;
  const m = texture.matrix.elements;
  return { map_from_uv: [m[0], m[1], m[3], m[4], m[6], m[7]], wrap: [wrapOf(texture.wrapS), wrapOf(texture.wrapT)] };
}

/** As three's physical material has it. The other materials reflect no surroundings. */
function specularOf(material: AnyMaterial): Pick<MaterialDescription, 'specular' | 'specularGrazing'> {
  if (!('isMeshStandardMaterial' in material)) return { specular: 0, specularGrazing: 0 };
  const { ior = 1.5, specularIntensity = 1, specularColor, metalness = 0 } = material;
  const tint = specularColor ? Math.max(specularColor.r, specularColor.g, specularColor.b) : 1;
  return {
    specular: Math.min(1, ((ior - 1) / (ior + 1)) ** 2 * tint) * specularIntensity,
    specularGrazing: specularIntensity + (1 - specularIntensity) * metalness,
  };
}

interface Followed {
  description: MaterialDescription;
  signature: Signature;
  frame: number;
}

/** Follows three's materials. */
export class Materials {
  readonly #renderer: WebGPURenderer;
  readonly #followed = new WeakMap<Material, Followed>();
  readonly #sources = new WeakMap<Texture, SourceTexture>();
  readonly #alone = new WeakMap<MaterialDescription, MaterialDescription[]>();
  #frame = 0;

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer;
  }

  beginFrame(): void {
    this.#frame++;
  }

  /** The same object for the same material, up to date. */
  describe(material: AnyMaterial): MaterialDescription {
    const followed = getOrCreate(this.#followed, material, () => ({
      description: { ...NOTHING },
      signature: new Signature(),
      frame: 0,
    }));
    const { description, signature } = followed;
    if (followed.frame !== this.#frame && this.#sign(material, signature)) {
      Object.assign(description, this.#convert(material), { version: description.version + 1 });
    }
    followed.frame = this.#frame;
    return description;
  }

  /** A list that all single-part meshes of one material share, so that they share its record. */
  share(list: MaterialDescription[]): readonly MaterialDescription[] {
    return list.length === 1 ? getOrCreate(this.#alone, list[0], () => list) : list;
  }

  #sign(material: AnyMaterial, signature: Signature): boolean {
    for (const name of FACTORS) signature.add(material[name]);
    for (const name of COLORS) signature.add(material[name]?.r).add(material[name]?.g).add(material[name]?.b);
    for (const name of MAPS) {
      const texture = material[name];
      const source = this.#source(texture);
      signature.add(source).add(source?.version);
      if (texture?.matrixAutoUpdate) texture.updateMatrix();
      if (texture) signature.addAll(texture.matrix.elements).add(texture.wrapS).add(texture.wrapT).add(texture.channel);
    }
    return signature.changed();
  }

  #source(texture: Texture | null | undefined): SourceTexture | undefined {
    if (!texture || (texture.version === 0 && !texture.isRenderTargetTexture)) return undefined;
    let source = this.#sources.get(texture);
    if (source && source.texture === gpuTextureOf(this.#renderer, texture) && source.version === texture.version)
      return source;
    this.#renderer.initTexture(texture);
    const uploaded = gpuTextureOf(this.#renderer, texture);
    if (!uploaded || uploaded.depthOrArrayLayers > 1 || /int|depth/.test(uploaded.format)) return undefined;
    if (source?.texture !== uploaded) this.#sources.set(texture, (source = { texture: uploaded, version: 0 }));
    source.version = texture.version;
    return source;
  }

  #convert(material: AnyMaterial): Omit<MaterialDescription, 'version'> {
    const channel = uvChannelOf(material);
    // Additive and such blending hides nothing behind it.
    const isAbsent = !material.visible || (material.transparent && material.blending !== NormalBlending);
    return {
      ...specularOf(material),
      baseColor: rgbOf(material.color),
      opacity: isAbsent ? 0 : material.opacity,
      emission: rgbOf(material.emissive, material.emissiveIntensity),
      metalness: material.metalness ?? 0,
      roughness: material.roughness ?? 1,
      alphaCutoff: isAbsent ? 1 : material.alphaTest || (material.alphaHash ? 0.5 : 0),
      blended: material.transparent,
      transmission: material.transmission ?? 0,
      unlit: !takesLight(material),
      colorMap: this.#source(material.map),
      alphaMap: this.#source(material.alphaMap),
      colorPlacement: placementOf(material.map ?? material.alphaMap, channel),
      emissionMap: this.#source(material.emissiveMap),
      emissionPlacement: placementOf(material.emissiveMap, channel),
      roughnessMap: this.#source(material.roughnessMap),
      metalnessMap: this.#source(material.metalnessMap),
      transmissionMap: this.#source(material.transmissionMap),
    };
  }
}
