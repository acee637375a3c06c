import { viewOf } from '../../gpu/bind-groups.js';
import type { Graph } from '../../gpu/graph.js';
import type { GBuffer } from '../screen/screen.js';
import { reduceDepths } from './depth_pyramid.gen.js';
import type { RayWave, SceneBindings } from './queues.js';
import { traceOnScreen } from './screen-trace.gen.js';
import type { OnScreenBindings } from './screen-trace.js';

/** A step then spans at most 64 pixels. */
const PYRAMID_LEVELS = 6;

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

/** Marches the wave's rays over the depth buffer. Call it before they are traced in the world. */
export function traceWaveOnScreen(
  graph: Graph,
  wave: RayWave,
  scene: SceneBindings & OnScreenBindings,
  depthPyramid: GPUTexture,
): void {
  graph.pass('rays on screen', traceOnScreen, wave.capacity, { ...scene, ...wave.bindings, depthPyramid });
}
