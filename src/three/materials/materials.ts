import { NormalBlending } from 'three/webgpu';
import type { Material, Mesh, Object3D, WebGPURenderer } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import type { Clipping, MaterialDescription } from '../../materials/description.js';
import { MAX_CLIPPING_PLANES } from '../../materials/material.gen.js';
import { clippingGroupOf, clippingOf } from './clipping.js';
import { Graphs, type GraphSurface } from './tsl/node-materials.js';
import { rgbOf, safeRgb, takesLight, uvChannelOf, type AnyMaterial } from './kinds.js';
import { nameOf, settingsOf, type MaterialSettings } from './settings.js';
import { Signature } from '../../util/dirty-check.js';
import { followStyle, type Style } from './styles.js';
import { placementOf, TextureSources } from './texture-sources.js';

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

/** What stands in for a part that is not to be seen. */
export const NOTHING: MaterialDescription = {
  version: 0,
  baseColor: [0, 0, 0],
  opacity: 0,
  emission: [0, 0, 0],
  metalness: 0,
  roughness: 1,
  specular: 0,
  specularGrazing: 0,
  alphaCutoff: 1,
  blended: false,
  transmission: 0,
  unlit: false,
};

type Fields = Omit<MaterialDescription, 'version'>;

/** As three's physical material has it. The other materials reflect no surroundings. */
function specularOf(material: AnyMaterial): Pick<Fields, 'specular' | 'specularGrazing'> {
  if (!('isMeshStandardMaterial' in material)) return { specular: 0, specularGrazing: 0 };
  const { ior = 1.5, specularIntensity = 1, specularColor, metalness = 0 } = material;
  const tint = specularColor ? Math.max(specularColor.r, specularColor.g, specularColor.b) : 1;
  return {
    specular: Math.min(1, ((ior - 1) / (ior + 1)) ** 2 * tint) * specularIntensity,
    specularGrazing: specularIntensity + (1 - specularIntensity) * metalness,
  };
}

/** A value of the user's takes the place of the map too. A cut-out keeps its holes unless its opacity is given. */
function overridden(fields: Fields, { traced = {} }: MaterialSettings): Fields {
  const { color, emissive, roughness, metalness, opacity } = traced;
  const result = { ...fields };
  const tint = fields.unlit ? (emissive ?? color) : color;
  if (tint) Object.assign(result, { baseColor: safeRgb(tint), ignoresMapColor: true });
  if (emissive) Object.assign(result, { emission: safeRgb(emissive), emissionMap: undefined });
  if (roughness !== undefined) Object.assign(result, { roughness, roughnessMap: undefined });
  if (metalness !== undefined) Object.assign(result, { metalness, metalnessMap: undefined });
  if (opacity !== undefined)
    Object.assign(result, {
      opacity,
      blended: opacity < 1,
      alphaCutoff: 0,
      alphaMap: undefined,
      ignoresMapAlpha: true,
    });
  return result;
}

/** A material as it is on some meshes: its clipping and its nodes may differ from one to the next. */
interface Variant {
  description: MaterialDescription;
  signature: Signature;
  frame: number;
  material: AnyMaterial;
  /** The last that it was described for. */
  mesh?: Mesh;
  /** It serves that mesh alone. */
  isPerMesh?: boolean;
  refreshedVersion: number;
}

/** Follows three's materials. */
export class Materials {
  readonly #renderer: WebGPURenderer;
  readonly #textures: TextureSources;
  readonly #graphs: Graphs;
  readonly #variants = new WeakMap<Material, WeakMap<Object3D | Material, Variant>>();
  readonly #described = new WeakMap<MaterialDescription, Variant>();
  readonly #alone = new WeakMap<MaterialDescription, MaterialDescription[]>();
  readonly #warned = new Set<string>();
  readonly #onWarning: (fault: Error) => void;
  #frame = 0;

  constructor(renderer: WebGPURenderer, onWarning: (fault: Error) => void) {
    this.#renderer = renderer;
    this.#onWarning = onWarning;
    this.#textures = new TextureSources(renderer);
    this.#graphs = new Graphs(renderer, this.#textures, this.#warn);
  }

  /** Whether a hit shader is still being compiled. */
  get pending(): boolean {
    return this.#graphs.pending;
  }

  beginFrame(): void {
    this.#frame++;
    this.#graphs.beginFrame();
  }

  /** The same object for the same material, up to date. With a `mesh`, it is the material as that mesh shows it. */
  describe(material: AnyMaterial, mesh?: Mesh): MaterialDescription {
    const group = clippingGroupOf(mesh);
    const graph = mesh && this.#graphs.of(material, mesh);
    const variants = getOrCreate(this.#variants, material, () => new WeakMap<Object3D | Material, Variant>());
    const variant = getOrCreate(variants, graph?.isPerMesh ? mesh! : (group ?? material), () =>
      this.#newVariant(material),
    );
    variant.mesh = mesh;
    variant.isPerMesh = graph?.isPerMesh;
    const { description, signature } = variant;
    if (variant.frame === this.#frame) return description;
    variant.frame = this.#frame;

    const settings = settingsOf(material);
    const style = followStyle(material, this.#renderer, settings);
    const clipping = group && clippingOf(group);
    const surface = graph?.surface;
    this.#sign(signature, material, settings, style);
    if (
      signature
        .add(surface)
        .add(clipping && JSON.stringify(clipping))
        .changed()
    ) {
      const fields = overridden(this.#convert(material, settings, style, surface), settings);
      Object.assign(description, fields, this.#absence(material), { clipping, version: description.version + 1 });
      if (clipping) this.#checkPlanes(clipping, material);
    }
    return description;
  }

  readonly sourceOf = (description: MaterialDescription): Material => this.#described.get(description)!.material;

  /** Brings a description up to date. True if it has changed since the last call. */
  readonly refresh = (description: MaterialDescription): boolean => {
    const variant = this.#described.get(description);
    if (!variant) return false;
    const before = variant.refreshedVersion;
    this.describe(variant.material, variant.mesh);
    variant.refreshedVersion = description.version;
    return description.version !== before;
  };

  /** Frees what only this description needs, once nothing wears it. It may be described again. */
  release(description: MaterialDescription): void {
    const variant = this.#described.get(description);
    if (!variant?.isPerMesh) return;
    this.#graphs.release(variant.material, variant.mesh!);
    variant.frame = -1;
  }

  /** A list that all single-part meshes of one material share, so that they share its record. */
  share(list: MaterialDescription[]): readonly MaterialDescription[] {
    return list.length === 1 ? getOrCreate(this.#alone, list[0], () => list) : list;
  }

  /** Waits for the hit shaders and the averages that are under way. */
  settle(): Promise<void> {
    return this.#graphs.settle();
  }

  dispose(): void {
    this.#graphs.dispose();
  }

  readonly #warn = (message: string): void => {
    if (!this.#warned.has(message)) this.#onWarning(new Error(message));
    this.#warned.add(message);
  };

  #newVariant(material: AnyMaterial): Variant {
    const description = { ...NOTHING };
    const variant = { description, signature: new Signature(), frame: -1, material, refreshedVersion: 1 };
    this.#described.set(description, variant);
    return variant;
  }

  #checkPlanes({ union, intersection }: Clipping, material: Material): void {
    if (union.length + intersection.length <= MAX_CLIPPING_PLANES) return;
    this.#warn(`Rays heed only ${MAX_CLIPPING_PLANES} of the planes that clip the material ${nameOf(material)}`);
  }

  #sign(
    signature: Signature,
    material: AnyMaterial,
    settings: MaterialSettings,
    { season, translucency }: Style,
  ): void {
    for (const name of FACTORS) signature.add(material[name]);
    for (const name of COLORS) signature.add(material[name]?.r).add(material[name]?.g).add(material[name]?.b);
    for (const name of MAPS) this.#textures.sign(signature, material[name]);
    if (material.userData.rtgi) signature.add(JSON.stringify([settings, season]));
    if (!translucency) return;
    signature.add(translucency.share).addAll(translucency.color ?? []);
    for (const map of [translucency.shareMap, translucency.colorMap]) this.#textures.sign(signature, map);
  }

  /** Additive and such blending hides nothing behind it. */
  #absence(material: Material): Partial<Fields> {
    const isAbsent = !material.visible || (material.transparent && material.blending !== NormalBlending);
    return isAbsent ? { opacity: 0, alphaCutoff: 1 } : {};
  }

  #convert(material: AnyMaterial, settings: MaterialSettings, style: Style, surface?: GraphSurface): Fields {
    const textures = this.#textures;
    const channel = uvChannelOf(material);
    const { season, translucency } = style;
    return {
      ...specularOf(material),
      baseColor: rgbOf(material.color),
      opacity: material.opacity,
      emission: rgbOf(material.emissive, material.emissiveIntensity),
      metalness: material.metalness ?? 0,
      roughness: material.roughness ?? 1,
      alphaCutoff: material.alphaTest || (material.alphaHash ? 0.5 : 0),
      blended: material.transparent,
      transmission: material.transmission ?? 0,
      unlit: !takesLight(material),
      colorMap: textures.of(material.map),
      alphaMap: textures.of(material.alphaMap),
      ignoresMapColor: false,
      ignoresMapAlpha: false,
      colorPlacement: placementOf(material.map ?? material.alphaMap, channel),
      emissionMap: textures.of(material.emissiveMap),
      emissionPlacement: placementOf(material.emissiveMap, channel),
      roughnessMap: textures.of(material.roughnessMap),
      metalnessMap: textures.of(material.metalnessMap),
      transmissionMap: textures.of(material.transmissionMap),
      glowsOnly: settings.emitsLight === false,
      maxEmission: settings.maxEmission,
      season: season && { ...season, twigMap: textures.of(style.twigMap) },
      translucency: translucency && {
        ...translucency,
        shareMap: textures.of(translucency.shareMap),
        colorMap: textures.of(translucency.colorMap),
      },
      hitShader: undefined,
      ...surface,
    };
  }
}
