import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { Size } from '../../gpu/resources.js';
import { GridLayout } from './guide.gen.js';

/** The host's opaque pre-pass. The surface and G-buffer shader modules define the texels. */
export interface GBuffer {
  /** `rgba32uint` */
  gbufferGeometry: GPUTexture;
  /** `rg32uint` */
  gbufferColor: GPUTexture;
  /** `rgba16float` */
  gbufferMotion: GPUTexture;
}

export interface ScreenBindings extends GBuffer {
  view: GPUBuffer;
  changes: GPUBuffer;
}

/** The cells of a signal that has one for every so many pixels each way. */
export interface Grid {
  size: Size;
  constants: { IS_PIXEL_GRID: boolean };
  bindings: { gridLayout: GPUBuffer; guide: PassTexture; previousGuide: GPUTexture };
}

export const sizeOf = ({ width, height }: PassTexture): Size => [width, height];

/** How many squares of `side` cover `size`. */
export const tilesOf = ([width, height]: Size, side: number): Size => [
  Math.ceil(width / side),
  Math.ceil(height / side),
];

/** `previousGuide` is the last frame's guide to every pixel. With no `strides`, the cells are the pixels. */
export function makeGrid(
  graph: Graph,
  screen: ScreenBindings,
  previousGuide: GPUTexture,
  strides?: Pick<GridLayout, 'stride' | 'previousStride'>,
): Grid {
  const { stride = 1, previousStride = 1 } = strides ?? {};
  const size = tilesOf(sizeOf(screen.gbufferGeometry), stride);
  const layout = { size, previousSize: tilesOf(sizeOf(previousGuide), previousStride), stride, previousStride };
  const gridLayout = graph.uniform(strides ? 'cells' : 'pixels', GridLayout, layout);
  // The pass that makes the diffuse rays writes the cells' guide. The pixels' is not read, and must still be bound.
  const guide = strides ? graph.scratch('guide', 'rg32uint', size) : screen.gbufferColor;
  return { size, constants: { IS_PIXEL_GRID: !strides }, bindings: { gridLayout, guide, previousGuide } };
}
