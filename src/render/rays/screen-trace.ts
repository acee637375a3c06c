import type { Graph } from '../../gpu/graph.js';
import type { GBuffer } from '../screen/screen.js';

/** The G-buffers as rays see them, whichever layer the rays come from. */
export type OnScreenBindings = Record<
  `opaque${'Geometry' | 'Color'}` | `glass${'Geometry' | 'Color' | 'Motion'}`,
  GPUTexture
>;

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
