import { SURFACE_BAKED, SURFACE_GLOWS_ONLY, SURFACE_UNLIT, SURFACE_WRAPPED } from '../shading/surface.gen.js';
import type { Scheduler } from '../util/scheduler.js';
import { Atlas, type Tile, type TileSources } from './atlas.js';
import { TextureAverages } from './averages.js';
import { isSolid } from './description.js';
import type { Channel, Clipping, MapPlacement, MaterialDescription, Rgb, Wrap } from './description.js';
import { CHANNEL_SHEEN_ROUGHNESS, CHANNEL_SPECULAR, type FinishChannel } from './finish_maps.gen.js';
import { foldedFactor } from './finishes.js';
import {
  MAX_CLIPPING_PLANES,
  NO_PAGE,
  SIDE_BACK,
  SIDE_BOTH,
  SIDE_FRONT,
  WRAP_CLAMP,
  WRAP_MIRROR,
  WRAP_REPEAT,
} from './material.gen.js';
import type { AtlasMap, Material } from './material.gen.js';

const WRAP_MODES: Record<Wrap, number> = { repeat: WRAP_REPEAT, clamp: WRAP_CLAMP, mirror: WRAP_MIRROR };
const NO_MAP: AtlasMap = { map_from_uv: [1, 0, 0, 1, 0, 0], page: NO_PAGE, tile: 0, uvSet: 0 };
const SIDES = { front: SIDE_FRONT, back: SIDE_BACK, both: SIDE_BOTH };
const NO_PLANES = Array.from({ length: MAX_CLIPPING_PLANES }, () => [0, 0, 0, 0]);
const ONES = [1, 1, 1, 1];
const BLACK: Rgb = [0, 0, 0];
/** This stands for no limit in a float. */
const UNLIMITED = 1e30;

const times = (color: Rgb, factor: ArrayLike<number>, scale = 1): Rgb => [
  color[0] * factor[0] * scale,
  color[1] * factor[1] * scale,
  color[2] * factor[2] * scale,
];

function colorSources(material: MaterialDescription): TileSources | undefined {
  const { colorMap: color, colorPlacement, alphaPlacement, alphaCutoff, opacity } = material;
  const alpha = alphaPlacement ? undefined : material.alphaMap;
  if (!colorPlacement || !(color ?? alpha)) return undefined;
  const cutoff = material.blended || alphaPlacement || !(alphaCutoff > 0) ? 0 : Math.min(1, alphaCutoff / opacity);
  const { ignoresMapColor: ignoresColor, ignoresMapAlpha: ignoresAlpha } = material;
  return { color, alpha, ignoresColor, ignoresAlpha, wrap: colorPlacement.wrap, cutoff };
}

function alphaSources({ alphaMap, alphaPlacement }: MaterialDescription): TileSources | undefined {
  return alphaPlacement && alphaMap && { alpha: alphaMap, wrap: alphaPlacement.wrap, cutoff: 0 };
}

function lightSources({ bakedLight }: MaterialDescription): TileSources | undefined {
  const { map, placement } = bakedLight ?? {};
  return placement && map && { color: map, ignoresAlpha: true, wrap: placement.wrap, cutoff: 0 };
}

function emissionSources({ emissionMap, emissionPlacement }: MaterialDescription): TileSources | undefined {
  return emissionPlacement && emissionMap && { color: emissionMap, wrap: emissionPlacement.wrap, cutoff: 0 };
}

function twigSources({ season, alphaPlacement, colorPlacement }: MaterialDescription): TileSources | undefined {
  const placement = alphaPlacement ?? colorPlacement;
  return placement && season?.twigMap && { color: season.twigMap, wrap: placement.wrap, cutoff: 0 };
}

function channelSources({ map, placement }: Channel, index: number): TileSources | undefined {
  const ignoresAlpha = index !== CHANNEL_SHEEN_ROUGHNESS && index !== CHANNEL_SPECULAR;
  return placement && map && { color: map, ignoresAlpha, wrap: placement.wrap, cutoff: 0 };
}

function kindOf({ unlit, bakedLight, isToon }: MaterialDescription): number {
  if (unlit) return SURFACE_UNLIT;
  return bakedLight ? SURFACE_BAKED : isToon ? SURFACE_WRAPPED : 0;
}

function mapOf(tile: Tile | undefined, placement: MapPlacement | undefined): AtlasMap {
  if (!tile || !placement) return NO_MAP;
  const wrap = WRAP_MODES[placement.wrap[0]] | (WRAP_MODES[placement.wrap[1]] << 2);
  const bits = wrap | (Math.log2(tile.size) << 4) | (tile.x << 8) | (tile.y << 20);
  return {
    map_from_uv: placement.map_from_uv,
    page: tile.page,
    tile: bits >>> 0,
    uvSet: Number(placement.isOnSecondUvs ?? 0),
  };
}

function planesOf(
  clipping: Clipping | undefined,
  origin: ArrayLike<number>,
): Pick<Material, 'planes' | 'planeCount' | 'unionPlaneCount'> {
  if (!clipping) return { planes: NO_PLANES, planeCount: 0, unionPlaneCount: 0 };
  const planes = [...clipping.union, ...clipping.intersection]
    .slice(0, MAX_CLIPPING_PLANES)
    .map(([x, y, z, constant]) => [x, y, z, constant + x * origin[0] + y * origin[1] + z * origin[2]]);
  const unionPlaneCount = Math.min(planes.length, clipping.union.length);
  return { planes: [...planes, ...NO_PLANES], planeCount: planes.length, unionPlaneCount };
}

/** What a record holds that its material alone does not decide. */
export interface RecordContext {
  /** What GPU positions are relative to. */
  origin: ArrayLike<number>;
  /** The number of the material's hit shader. */
  shader: number;
  /** The number of its run of finish channels. */
  finish: number;
}

/** Turns material descriptions into hit records, and keeps the atlas and the averages that those need. */
export class MaterialRecords {
  readonly atlas: Atlas;
  readonly averages: TextureAverages;
  readonly sampler: GPUSampler;

  constructor(device: GPUDevice, scheduler: Scheduler) {
    this.sampler = device.createSampler({ magFilter: 'linear', minFilter: 'linear', mipmapFilter: 'linear' });
    this.averages = new TextureAverages(device, scheduler);
    this.atlas = new Atlas(device, this.averages);
  }

  /** Takes the atlas's tiles for a material's maps. The caller releases each. */
  acquireTiles(material: MaterialDescription, channels: readonly Channel[]): Tile[] {
    const wanted = [colorSources, alphaSources, emissionSources, lightSources, twigSources].map((of) => of(material));
    wanted.push(...channels.map(channelSources));
    return wanted.filter((sources) => sources !== undefined).map((sources) => this.atlas.acquire(sources));
  }

  /** The radiance with which it lights the scene, averaged over its map. */
  meanEmission(material: MaterialDescription): Rgb {
    // Rays alone find an unlit surface under a light map, which emitter sampling does not read.
    if (material.glowsOnly || (material.unlit && material.bakedLight)) return BLACK;
    const emission = material.unlit
      ? times(material.baseColor, this.#meanColor(material))
      : times(material.emission, this.averages.of(material.emissionMap).plain);
    return times(emission, ONES, Math.min(1, (material.maxEmission ?? UNLIMITED) / Math.max(...emission)) || 0);
  }

  /** A string that differs whenever the holes of a cut-out do. */
  holesStamp(material: MaterialDescription): string {
    const { opacity, alphaCutoff, colorPlacement, alphaPlacement, season } = material;
    const tiles = [colorSources, alphaSources, twigSources].map((of) => this.#tile(of(material))?.stamp);
    const shedding = season && season.leaves < 1 ? [season.leaves, material.baseColor] : [];
    const means = tiles[0] ? [] : [this.#meanColor(material)[3], this.averages.of(material.alphaMap).plain[0]];
    return [
      opacity,
      alphaCutoff,
      colorPlacement?.map_from_uv,
      alphaPlacement?.map_from_uv,
      tiles,
      means,
      shedding,
    ].join();
  }

  record(material: MaterialDescription, emitterDensity: number, context: RecordContext): Material {
    const { averages } = this;
    const { season, colorPlacement, alphaPlacement, unlit } = material;
    const colorTile = this.#tile(colorSources(material));
    const emissionTile = this.#tile(emissionSources(material));
    const covered = this.#meanColor(material);
    const baseColor = times(material.baseColor, colorTile ? ONES : covered, colorTile?.brightness);
    const alphaTile = this.#tile(alphaSources(material));
    const meanAlpha = colorTile || alphaTile ? 1 : averages.of(material.alphaMap).plain[0];
    const opacity = material.opacity * (colorTile ? 1 : covered[3]) * meanAlpha;
    const emissionMean = emissionTile ? ONES : averages.of(material.emissionMap).plain;
    const colorMap = mapOf(colorTile, colorPlacement);
    const meanColor = times([1, 1, 1], colorTile ? covered : ONES, 1 / (colorTile?.brightness ?? 1));
    return {
      baseColor,
      opacity,
      emission: unlit ? baseColor : times(material.emission, emissionMean, emissionTile?.brightness),
      emitterDensity,
      maxEmission: Math.min(UNLIMITED, material.maxEmission ?? UNLIMITED),
      metalness: material.metalness * averages.of(material.metalnessMap).plain[2],
      roughness: material.roughness * averages.of(material.roughnessMap).plain[1],
      specular: material.specular,
      specularGrazing: material.specularGrazing,
      alphaCutoff: colorTile?.holdsCoverage && opacity > 0 ? 0.5 * opacity : material.alphaCutoff,
      blended: Number(material.blended),
      transmission: material.transmission * averages.of(material.transmissionMap).plain[0],
      flags: kindOf(material) | (material.glowsOnly ? SURFACE_GLOWS_ONLY : 0),
      side: SIDES[material.side ?? 'both'],
      colorMap,
      alphaMap: mapOf(alphaTile, alphaPlacement),
      meanColor,
      emissionMap: unlit ? colorMap : mapOf(emissionTile, material.emissionPlacement),
      seasonLook: season ? [...season.tint, season.kept] : [0, 0, 0, 1],
      fallen: season && material.alphaCutoff > 0 ? 1 - season.leaves : 0,
      twigMap: mapOf(this.#tile(twigSources(material)), alphaPlacement ?? colorPlacement),
      shader: context.shader,
      finish: context.finish,
      absorption: material.glass?.absorption ?? BLACK,
      ior: material.glass?.ior ?? 1.5,
      isSolid: Number(isSolid(material)),
      dispersion: material.glass?.dispersion ?? 0,
      skyGain: material.skyGain ?? 1,
      ...this.#bakedLight(material),
      ...this.#translucency(material),
      ...planesOf(material.clipping, context.origin),
    };
  }

  channelRecord(channel: Channel, index: number): FinishChannel {
    const tile = this.#tile(channelSources(channel, index));
    const mean = tile ? ONES : this.averages.of(channel.map).plain;
    return { factor: foldedFactor(channel, index, mean), map: mapOf(tile, channel.placement) };
  }

  dispose(): void {
    this.atlas.dispose();
    this.averages.dispose();
  }

  /** The mean colour of the colour map, and its mean alpha. */
  #meanColor({ colorMap, ignoresMapColor, ignoresMapAlpha }: MaterialDescription): number[] {
    const { covered, plain } = this.averages.of(colorMap);
    const color = ignoresMapAlpha ? plain : covered;
    return [...times([1, 1, 1], ignoresMapColor ? ONES : color), ignoresMapAlpha ? 1 : covered[3]];
  }

  #tile(sources: TileSources | undefined): Tile | undefined {
    return sources && this.atlas.tileOf(sources);
  }

  #bakedLight(material: MaterialDescription): Pick<Material, 'bakedLight' | 'lightMap'> {
    const { radiance = [1, 1, 1] as const, map, placement } = material.bakedLight ?? {};
    const tile = this.#tile(lightSources(material));
    return {
      bakedLight: times(radiance, tile ? ONES : this.averages.of(map).plain, tile?.brightness),
      lightMap: mapOf(tile, placement),
    };
  }

  #translucency({ translucency }: MaterialDescription): Pick<Material, 'translucency' | 'translucencyColor'> {
    if (!translucency) return { translucency: 0, translucencyColor: ONES };
    const color = times(translucency.color ?? [1, 1, 1], this.averages.of(translucency.colorMap).plain);
    return {
      translucency: translucency.share * this.averages.of(translucency.shareMap).plain[3],
      translucencyColor: [...color, Number(!translucency.color)],
    };
  }
}
