import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { Size } from '../../gpu/resources.js';
import { makeGuide } from './guide.gen.js';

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

/** The cells of a signal that has one for every `STRIDE` pixels each way. */
export interface Grid {
  size: Size;
  constants: { STRIDE: number };
  bindings: { guide: GPUTexture; previousGuide: GPUTexture };
}

export const sizeOf = ({ width, height }: PassTexture): Size => [width, height];

/** `previousGuide` is the last frame's guide to every pixel. */
export function makeGrid(graph: Graph, screen: ScreenBindings, previousGuide: GPUTexture, stride: number): Grid {
  const { width, height } = screen.gbufferGeometry;
  const size: Size = [Math.ceil(width / stride), Math.ceil(height / stride)];
  const constants = { STRIDE: stride };
  // A guide that is not read must still be bound.
  if (stride === 1) return { size, constants, bindings: { guide: screen.gbufferColor, previousGuide } };
  const guide = graph.texture('guide', 'rg32uint', size);
  graph.pass('guide', makeGuide, size, { ...screen, guideOut: guide }, constants);
  return { size, constants, bindings: { guide, previousGuide } };
}
