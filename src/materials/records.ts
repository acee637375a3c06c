import { SURFACE_UNLIT } from '../shading/surface.gen.js';
import { Atlas, type LayerSources } from './atlas.js';
import { TextureAverages } from './averages.js';
import type { MapPlacement, MaterialDescription, Rgb, Wrap } from './description.js';
import { NO_LAYER, WRAP_CLAMP, WRAP_MIRROR, WRAP_REPEAT, type AtlasMap, type Material } from './material.gen.js';

const WRAP_MODES: Record<Wrap, number> = { repeat: WRAP_REPEAT, clamp: WRAP_CLAMP, mirror: WRAP_MIRROR };
const NO_MAP: AtlasMap = { map_from_uv: [1, 0, 0, 1, 0, 0], layer: NO_LAYER, wrap: 0 };
const ONES = [1, 1, 1, 1];

const times = (color: Rgb, factor: ArrayLike<number>): Rgb => [
  color[0] * factor[0],
  color[1] * factor[1],
  color[2] * factor[2],
];

function colorSources({ colorMap, alphaMap, colorPlacement }: MaterialDescription): LayerSources | undefined {
  return colorPlacement && (colorMap ?? alphaMap) ? { color: colorMap, alpha: alphaMap } : undefined;
}

function emissionSources({ emissionMap, emissionPlacement }: MaterialDescription): LayerSources | undefined {
  return emissionPlacement && emissionMap ? { color: emissionMap } : undefined;
}

/** Turns material descriptions into hit records, and keeps the atlas and the averages that those need. */
export class MaterialRecords {
  readonly atlas: Atlas;
  readonly averages: TextureAverages;
  readonly sampler: GPUSampler;

  constructor(device: GPUDevice) {
    const filters = { magFilter: 'linear', minFilter: 'linear', mipmapFilter: 'linear' } as const;
    const clamping = device.createSampler(filters);
    this.sampler = device.createSampler({ ...filters, addressModeU: 'repeat', addressModeV: 'repeat' });
    this.atlas = new Atlas(device, clamping);
    this.averages = new TextureAverages(device, clamping);
  }

  /** Brings the atlas up to date. Cut-outs get layers first, since an average cannot stand in for their shape. */
  prepare(materials: Iterable<MaterialDescription>, atlasBudgetBytes: number): void {
    const byNeed = [...materials].toSorted((a, b) => Number(b.alphaCutoff > 0) - Number(a.alphaCutoff > 0));
    const wanted = byNeed.flatMap((material) => [colorSources(material) ?? [], emissionSources(material) ?? []]);
    this.atlas.update(wanted.flat(), atlasBudgetBytes);
  }

  /** The radiance that it gives off, averaged over its map. */
  meanEmission(material: MaterialDescription): Rgb {
    return material.unlit
      ? times(material.baseColor, this.averages.of(material.colorMap).covered)
      : times(material.emission, this.averages.of(material.emissionMap).plain);
  }

  record(material: MaterialDescription, emitterDensity: number): Material {
    const { averages } = this;
    const colorMap = this.#map(colorSources(material), material.colorPlacement);
    const emissionMap = this.#map(emissionSources(material), material.emissionPlacement);
    const unmapped = colorMap.layer === NO_LAYER;
    const color = unmapped ? averages.of(material.colorMap).covered : ONES;
    const baseColor = times(material.baseColor, color);
    const emission = emissionMap.layer === NO_LAYER ? this.meanEmission(material) : material.emission;
    return {
      baseColor,
      opacity: material.opacity * color[3] * (unmapped ? averages.of(material.alphaMap).plain[0] : 1),
      emission: material.unlit ? baseColor : emission,
      emitterDensity,
      metalness: material.metalness * averages.of(material.metalnessMap).plain[2],
      roughness: material.roughness * averages.of(material.roughnessMap).plain[1],
      specular: material.specular,
      specularGrazing: material.specularGrazing,
      alphaCutoff: material.alphaCutoff,
      blended: Number(material.blended),
      transmission: material.transmission * averages.of(material.transmissionMap).plain[0],
      flags: material.unlit ? SURFACE_UNLIT : 0,
      colorMap,
      emissionMap: material.unlit ? colorMap : emissionMap,
    };
  }

  dispose(): void {
    this.atlas.dispose();
    this.averages.dispose();
  }

  #map(sources: LayerSources | undefined, placement: MapPlacement | undefined): AtlasMap {
    if (!sources || !placement) return NO_MAP;
    const wrap = WRAP_MODES[placement.wrap[0]] | (WRAP_MODES[placement.wrap[1]] << 2);
    return { map_from_uv: placement.map_from_uv, layer: this.atlas.layerOf(sources), wrap };
  }
}
