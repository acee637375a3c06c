import { viewOf } from '../gpu/bind-groups.js';
import { Graph } from '../gpu/graph.js';
import { getOrCreate } from '../util/maps.js';
import { textureBytes } from '../gpu/resources.js';
import type { TextureAverages } from './averages.js';
import { Bake, bakeTile, shrinkTile, SOURCE_NONE, SOURCE_PLAIN, SOURCE_SUMMED } from './bake.gen.js';
import type { SourceTexture, Wrap } from './description.js';
import { packTiles, type TilePlace, type TileRequest } from './packing.js';

/** What one tile shows: colour and alpha, from either texture or both. */
export interface TileSources {
  color?: SourceTexture;
  alpha?: SourceTexture;
  /** `color` counts as white, or as opaque. */
  ignoresColor?: boolean;
  ignoresAlpha?: boolean;
  wrap: readonly [u: Wrap, v: Wrap];
  /** The alpha up to which a cut-out is a hole; 0 for what is none. */
  cutoff: number;
}

export interface Tile extends TilePlace {
  /** Its colours times this are the source's. */
  brightness: number;
  /** Its alpha is the share of each texel that passes the cutoff. A mean of alphas would thin or thicken the shape. */
  holdsCoverage: boolean;
  /** A string that differs whenever its texels do. It is empty until they are drawn. */
  stamp: string;
  readonly key: string;
  readonly sources: TileSources;
  readonly request: TileRequest;
  users: number;
}

/** Rays rarely resolve more, even in a mirror. */
const MAX_TILE_SIZE = 1024;
/** A smaller texture is enlarged, and more so if its texels show as squares, whose edges must stay sharp. */
const MIN_TILE_SIZE = 16;
const MIN_PIXELATED_TILE_SIZE = 128;
/** Four bytes a texel, and a third more for the mip levels. */
const BYTES_PER_TEXEL = 16 / 3;
const ADDRESS_MODES: Record<Wrap, GPUAddressMode> = {
  repeat: 'repeat',
  clamp: 'clamp-to-edge',
  mirror: 'mirror-repeat',
};
const WHITE = [1, 1, 1];
const NO_PLACE: TilePlace = { page: 0, x: 0, y: 0, size: 0 };

const sideOf = (source?: SourceTexture): number => Math.max(source?.texture.width ?? 1, source?.texture.height ?? 1);
const sourceSize = ({ color, alpha }: TileSources): number => Math.max(sideOf(color), sideOf(alpha));

function fullSizeOf(sources: TileSources): number {
  const least = (sources.color ?? sources.alpha)!.isPixelated ? MIN_PIXELATED_TILE_SIZE : MIN_TILE_SIZE;
  return Math.min(MAX_TILE_SIZE, Math.max(least, 2 ** Math.ceil(Math.log2(sourceSize(sources)))));
}

function kindOf(source: SourceTexture | undefined): number {
  if (!source) return SOURCE_NONE;
  return source.isSummed ? SOURCE_SUMMED : SOURCE_PLAIN;
}

/** The textures that hits read: a square tile each on the pages of an array, as large as a memory budget allows. */
export class Atlas {
  #texture!: GPUTexture;
  /** What shaders read. It decodes sRGB before it filters, so a blend of texels has their mean light. */
  view!: GPUTextureView;
  readonly #graph: Graph;
  readonly #averages: TextureAverages;
  readonly #samplers = new Map<string, GPUSampler>();
  readonly #ids = new WeakMap<SourceTexture, number>();
  #lastId = 0;
  /** A tile that nothing uses keeps its place until another takes it, so that showing a mesh again draws nothing. */
  readonly #tiles = new Map<string, Tile>();
  readonly #unused = new Set<Tile>();
  readonly #stale = new Set<Tile>();
  #budgetBytes = 0;

  constructor(device: GPUDevice, averages: TextureAverages) {
    this.#graph = new Graph(device);
    this.#averages = averages;
    this.#allocate(1, 1);
  }

  get bytes(): number {
    return textureBytes(this.#texture);
  }

  /** Returns the tile that shows `sources`. The next update gives it a place, and draws it if its textures changed. */
  acquire(sources: TileSources): Tile {
    const key = this.#keyOf(sources);
    const tile = getOrCreate(this.#tiles, key, (): Tile => {
      // A shadow shows a cut-out's outline more sharply than a reflection shows a colour.
      const request = { fullSize: fullSizeOf(sources), isFavored: sources.cutoff > 0 };
      return { ...NO_PLACE, brightness: 1, holdsCoverage: false, stamp: '', key, sources, request, users: 0 };
    });
    tile.users++;
    this.#unused.delete(tile);
    this.#stale.add(tile);
    return tile;
  }

  release(tile: Tile): void {
    if (--tile.users > 0) return;
    this.#stale.delete(tile);
    this.#unused.add(tile);
  }

  /** Draws the tiles that are new or changed. Returns whether it had to lay all of them out again. */
  update(budgetBytes: number): boolean {
    if (this.#stale.size === 0 && budgetBytes === this.#budgetBytes) return false;
    const mustRepack =
      budgetBytes !== this.#budgetBytes || [...this.#stale].some((tile) => tile.size === 0 && !this.#reusePlace(tile));
    if (mustRepack) this.#repack(budgetBytes);
    let drawn = 0;
    for (const tile of this.#stale) {
      const { key, sources } = tile;
      const bake = this.#describeBake(sources, tile);
      const stamp = [key, sources.color?.version, sources.alpha?.version, JSON.stringify(bake)].join();
      if (stamp === tile.stamp) continue;
      Object.assign(tile, { brightness: bake.brightness, holdsCoverage: bake.cutoff > 0, stamp });
      this.#draw(sources, this.#graph.uniform(`tile ${drawn++}`, Bake, bake), tile.size);
    }
    this.#stale.clear();
    if (drawn > 0) this.#graph.submit();
    return mustRepack;
  }

  tileOf(sources: TileSources): Tile | undefined {
    return this.#tiles.get(this.#keyOf(sources));
  }

  dispose(): void {
    this.#texture.destroy();
    this.#graph.dispose();
  }

  /** Gives a new tile the place of an unused one that asked for the same, and returns whether there was one. */
  #reusePlace(tile: Tile): boolean {
    for (const old of this.#unused) {
      const { page, x, y, size, request } = old;
      if (size === 0 || request.fullSize !== tile.request.fullSize || request.isFavored !== tile.request.isFavored)
        continue;
      Object.assign(tile, { page, x, y, size });
      this.#unused.delete(old);
      return this.#tiles.delete(old.key);
    }
    return false;
  }

  #repack(budgetBytes: number): void {
    this.#budgetBytes = budgetBytes;
    for (const { key } of this.#unused) this.#tiles.delete(key);
    this.#unused.clear();
    const tiles = [...this.#tiles.values()];
    const requests = tiles.map(({ request }) => request);
    const { maxTextureArrayLayers } = this.#graph.device.limits;
    const { pageSize, pageCount, places } = packTiles(requests, budgetBytes / BYTES_PER_TEXEL, maxTextureArrayLayers);
    const isResized = pageSize !== this.#texture.width || pageCount !== this.#texture.depthOrArrayLayers;
    if (isResized) {
      this.#texture.destroy();
      this.#allocate(pageSize, pageCount);
    }
    tiles.forEach((tile, i) => this.#stale.add(Object.assign(tile, places[i], isResized && { stamp: '' })));
  }

  #keyOf({ color, alpha, wrap, cutoff, ignoresColor, ignoresAlpha }: TileSources): string {
    const idOf = (source?: SourceTexture): number =>
      source ? getOrCreate(this.#ids, source, () => ++this.#lastId) : 0;
    return [
      idOf(color),
      idOf(alpha),
      ...wrap,
      cutoff,
      !ignoresColor,
      !ignoresAlpha,
      (color ?? alpha)!.isPixelated,
    ].join();
  }

  #describeBake(sources: TileSources, { page, x, y, size }: TilePlace): Bake {
    const { color, alpha } = sources;
    const meanOf = (source?: SourceTexture): ArrayLike<number> =>
      source?.isSummed ? this.#averages.of(source).plain : WHITE;
    return {
      corner: [x, y],
      page,
      size,
      pageSize: this.#texture.width,
      ignored: [sources.ignoresColor, sources.ignoresAlpha].map((is) => Number(is ?? 0)),
      colorKind: kindOf(color),
      alphaKind: kindOf(alpha),
      meanColor: meanOf(color),
      meanAlpha: meanOf(alpha)[0],
      brightness:
        !sources.ignoresColor && color?.texture.format.includes('float')
          ? Math.max(1, this.#averages.of(color).peak)
          : 1,
      cutoff: sourceSize(sources) > size ? sources.cutoff : 0,
    };
  }

  #allocate(size: number, pages: number): void {
    this.#texture = this.#graph.device.createTexture({
      label: 'material atlas',
      format: 'rgba8unorm',
      viewFormats: ['rgba8unorm-srgb'],
      size: [size, size, pages],
      mipLevelCount: Math.log2(size) + 1,
      usage: GPUTextureUsage.STORAGE_BINDING | GPUTextureUsage.TEXTURE_BINDING,
    });
    // An sRGB format cannot be stored to.
    this.view = this.#texture.createView({
      dimension: '2d-array',
      format: 'rgba8unorm-srgb',
      usage: GPUTextureUsage.TEXTURE_BINDING,
    });
  }

  #samplerFor({ color, alpha, wrap }: TileSources): GPUSampler {
    const descriptor: GPUSamplerDescriptor = {
      magFilter: (color ?? alpha)!.isPixelated ? 'nearest' : 'linear',
      minFilter: 'linear',
      mipmapFilter: 'linear',
      addressModeU: ADDRESS_MODES[wrap[0]],
      addressModeV: ADDRESS_MODES[wrap[1]],
    };
    return getOrCreate(this.#samplers, JSON.stringify(descriptor), () => this.#graph.device.createSampler(descriptor));
  }

  #draw(sources: TileSources, bake: GPUBuffer, size: number): void {
    const { color, alpha } = sources;
    const level = (index: number): GPUTextureView => viewOf(this.#texture, '2d-array', index);
    this.#graph.pass('bake', bakeTile, [size, size], {
      bake,
      bakeSource: (color ?? alpha)!.texture,
      bakeAlphaSource: (alpha ?? color)!.texture,
      bakeSampler: this.#samplerFor(sources),
      atlasLevel: level(0),
    });
    for (let i = 1; size >> i > 0; i++) {
      const levels = { finerLevel: level(i - 1), atlasLevel: level(i) };
      this.#graph.pass('shrink', shrinkTile, [size >> i, size >> i], { bake, ...levels });
    }
  }
}
