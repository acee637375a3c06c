// How a still is cut into tiles, and a tile's samples into rounds.
import { STILL_FILTER_REACH, type Size } from '../../engine/index.js';

/** With its margins, a tile has at most this many pixels a side. Larger ones take more memory, and fewer raster passes. */
const MAX_TILE_SIDE = 600;
/** So many positions of the G-buffer in a pixel are enough for smooth edges. Further samples reuse a G-buffer. */
const ROUNDS_FOR_EDGES = 16;
const MAX_PATHS_PER_ROUND = 4;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** A tile's place along one axis. It draws from `start` on, and the picture keeps what lies from `from` up to `to`. */
export interface Span {
  start: number;
  from: number;
  to: number;
}

export interface Tiling {
  /** All tiles have the same size, so that they share their textures. */
  size: Size;
  tiles: [x: Span, y: Span][];
}

/** Neighbours overlap by twice the filter's reach. The picture's own edges need no margin. */
function spansAlong(length: number): { side: number; spans: Span[] } {
  const overlap = 2 * STILL_FILTER_REACH;
  const count = Math.max(1, Math.ceil((length - overlap) / (MAX_TILE_SIDE - overlap)));
  const stride = Math.ceil((length - overlap) / count);
  const side = stride + overlap;
  const seam = (i: number): number => (i === 0 ? 0 : i === count ? length : i * stride + STILL_FILTER_REACH);
  const spans = Array.from({ length: count }, (_, i) => ({
    start: Math.min(i * stride, length - side),
    from: seam(i),
    to: seam(i + 1),
  }));
  return { side, spans };
}

export function tilingOf([width, height]: Size): Tiling {
  const [across, down] = [spansAlong(width), spansAlong(height)];
  return {
    size: [across.side, down.side],
    tiles: down.spans.flatMap((y) => across.spans.map((x): [Span, Span] => [x, y])),
  };
}

export interface Sampling {
  rounds: number;
  /** The G-buffer has this many pixels for each of the still's, each way, which keeps textures sharp. */
  supersampling: number;
  /** For each pixel of the G-buffer, in each round. */
  paths: number;
}

/** At least `samples` for each pixel. A round has one point of the lens, so depth of field wants as many as it can get. */
export function samplingOf(samples: number, hasLens: boolean): Sampling {
  const supersampling = hasLens || samples < 4 ? 1 : 2;
  const each = Math.ceil(samples / supersampling ** 2);
  const paths = hasLens ? 1 : Math.max(1, Math.min(MAX_PATHS_PER_ROUND, Math.floor(each / ROUNDS_FOR_EDGES)));
  return { rounds: Math.ceil(each / paths), supersampling, paths };
}

/** Where in a pixel, from -0.5 to 0.5, a round samples. The rounds lie on a lattice whose mean is the pixel's centre. */
export function jitterOf(round: number, rounds: number): Size {
  const fromMiddle = round - (rounds - 1) / 2;
  return [fromMiddle / rounds, fromMiddle * GOLDEN_RATIO - Math.round(fromMiddle * GOLDEN_RATIO)];
}

/** Where on a disc of radius 1 a round samples: a point of Vogel's spiral. */
export function lensPointOf(round: number, rounds: number): Size {
  const [radius, angle] = [Math.sqrt((round + 0.5) / rounds), 2 * Math.PI * round * GOLDEN_RATIO];
  return [radius * Math.cos(angle), radius * Math.sin(angle)];
}
