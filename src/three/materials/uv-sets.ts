// Which sets of UVs a material's triangles carry for rays: always one, and a second where a map needs it.
import type { BufferGeometry, Material } from 'three/webgpu';
import type { AnyMaterial } from './kinds.js';

/** A layout that gives each triangle its own half of a cell in a square grid, for what differs all over a mesh. */
export interface CellGrid {
  /** The number of cells along a side, and the least number of texels that it is drawn with. */
  cells: number;
  size: number;
}

const TEXELS_PER_CELL = 16;
const [MIN_GRID_SIZE, MAX_GRID_SIZE] = [256, 1024];

/** The materials whose node graphs are drawn into cells. */
export const cellUsers = new WeakSet<Material>();

export const uvChannelOf = (material: AnyMaterial): number =>
  (material.map ?? material.alphaMap ?? material.emissiveMap ?? material.lightMap)?.channel ?? 0;

export const uvNameOf = (channel: number): string => `uv${channel || ''}`;

/** Holes matter most, then light. A map that lies on a third set counts as its average. */
export function secondUvsOf(material: AnyMaterial): number | 'cells' | undefined {
  if (cellUsers.has(material)) return 'cells';
  const first = uvChannelOf(material);
  return [material.alphaMap, material.lightMap, material.emissiveMap].find((map) => map && map.channel !== first)
    ?.channel;
}

export const triangleTotalOf = ({ index, attributes }: BufferGeometry): number =>
  Math.floor(((index ?? attributes.position)?.count ?? 0) / 3);

/** The side is a power of two, so that cells keep to whole texels in a smaller copy. */
export function cellGridOf(geometry: BufferGeometry): CellGrid {
  const cells = Math.min(MAX_GRID_SIZE / 2, 2 ** Math.ceil(Math.log2(Math.max(1, triangleTotalOf(geometry) / 2)) / 2));
  return { cells, size: Math.min(MAX_GRID_SIZE, Math.max(MIN_GRID_SIZE, TEXELS_PER_CELL * cells)) };
}

/**
 * Stores the six UVs of a triangle's half of its cell. Those for `isReading` lie a little within it, so that
 * filtering takes no texel of another triangle.
 */
export function storeCellUvs(
  { cells, size }: CellGrid,
  triangle: number,
  isReading: boolean,
  out: Float32Array,
  at: number,
): void {
  const texel = isReading ? cells / size : 0;
  const [near, far] = [0.5 * texel, Math.max(0.5 * texel, 1 - 2.5 * texel)];
  const cell = (triangle >> 1) % cells ** 2;
  for (let i = 0; i < 6; i++) {
    const within = i === 2 || i === 5 ? far : near;
    out[at + i] = ((i % 2 ? Math.floor(cell / cells) : cell % cells) + (triangle % 2 ? 1 - within : within)) / cells;
  }
}
