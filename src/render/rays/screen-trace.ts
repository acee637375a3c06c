import { viewOf } from '../../gpu/bind-groups.js';
import type { Graph } from '../../gpu/graph.js';
import type { GBuffer } from '../screen/screen.js';
import { reduceDepths } from './depth_pyramid.gen.js';

/** The G-buffers as rays see them, whichever layer the rays come from. */
export type OnScreenBindings = Record<
  `opaque${'Geometry' | 'Color'}` | `glass${'Geometry' | 'Color' | 'Motion'}`,
  GPUTexture
>;

/** A step then spans at most 64 pixels. */
const PYRAMID_LEVELS = 6;

export function onScreenBindings(graph: Graph, opaque: GBuffer, glass: GBuffer | undefined): OnScreenBindings {
  const empty = graph.texture('no glass', 'rg32uint', [1, 1]);
  return {
    opaqueGeometry: opaque.gbufferGeometry,
    opaqueColor: opaque.gbufferColor,
    glassGeometry: glass?.gbufferGeometry ?? empty,
    glassColor: glass?.gbufferColor ?? empty,
    glassMotion: (glass ?? opaque).gbufferMotion,
  };
}

export function makeDepthPyramid(
  graph: Graph,
  { gbufferGeometry: opaqueGeometry, gbufferMotion }: GBuffer,
): GPUTexture {
  const span = 2 ** PYRAMID_LEVELS;
  // Padded, so that every level halves exactly.
  const [width, height] = [opaqueGeometry.width, opaqueGeometry.height].map(
    (side) => (Math.ceil(side / span) * span) / 2,
  );
  const pyramid = graph.texture('depth pyramid', 'r32float', [width, height], PYRAMID_LEVELS);
  for (let level = 0; level < PYRAMID_LEVELS; level++) {
    const finerDepths = level > 0 ? viewOf(pyramid, '2d', level - 1) : gbufferMotion;
    const resources = { opaqueGeometry, finerDepths, depthsOut: viewOf(pyramid, '2d', level) };
    graph.pass('depth pyramid', reduceDepths, [width >> level, height >> level], resources, {
      IS_FIRST_LEVEL: level === 0,
    });
  }
  return pyramid;
}
