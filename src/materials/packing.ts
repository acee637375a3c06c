/** A square that wants a place. */
export interface TileRequest {
  /** A power of two: more texels would show nothing more. */
  fullSize: number;
  /** Whether it is the last to be halved. */
  isFavored: boolean;
}

export interface TilePlace {
  page: number;
  x: number;
  y: number;
  size: number;
}

export interface Packing {
  pageSize: number;
  pageCount: number;
  /** The places are in the order of the requests. */
  places: TilePlace[];
}

/** Every second bit of `code`, from the lowest. */
function evenBits(code: number): number {
  let value = 0;
  for (let bit = 0; code > 0; bit++, code = Math.floor(code / 4)) value += (code % 2) << bit;
  return value;
}

/** Squares in order of falling size follow a Z curve with no gaps, and each is aligned in every mip level. */
function place(sizes: readonly number[], maxPages: number): Packing {
  const texels = sizes.reduce((sum, size) => sum + size * size, 0);
  let pageSize = sizes.reduce((largest, size) => Math.max(largest, size), 1);
  while (texels > maxPages * pageSize ** 2) pageSize *= 2;
  const places: TilePlace[] = [];
  let filled = 0;
  for (const index of [...sizes.keys()].sort((a, b) => sizes[b] - sizes[a])) {
    const code = filled % pageSize ** 2;
    const page = Math.floor(filled / pageSize ** 2);
    places[index] = { page, x: evenBits(code), y: evenBits(Math.floor(code / 2)), size: sizes[index] };
    filled += sizes[index] ** 2;
  }
  return { pageSize, pageCount: Math.max(1, Math.ceil(texels / pageSize ** 2)), places };
}

/** Halves the largest tiles until all the pages hold at most `maxTexels`, or every tile is one texel. */
export function packTiles(requests: readonly TileRequest[], maxTexels: number, maxPages: number): Packing {
  let favoredLimit = requests.reduce((largest, { fullSize }) => Math.max(largest, fullSize), 1);
  let limit = favoredLimit;
  for (;;) {
    const sizes = requests.map(({ fullSize, isFavored }) => Math.min(fullSize, isFavored ? favoredLimit : limit));
    const packing = place(sizes, maxPages);
    if (packing.pageCount * packing.pageSize ** 2 <= maxTexels || favoredLimit === 1) return packing;
    if (limit === favoredLimit) limit /= 2;
    else favoredLimit /= 2;
  }
}
