import type { Graph } from '../../gpu/graph.js';
import type { VolumeBindings } from '../rays/queues.js';
import type { OnScreenBindings } from '../rays/screen-trace.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf } from '../screen/screen.js';
import { INNER_STRIDE, keepInnerLight, lightInnerSurfaces } from './inner.gen.js';

/** A light texel for each cell, and the depth that it is for, in the place that the G-buffer's geometry has it. */
export type InnerLight = Record<'light' | 'geometry', GPUTexture>;

const fromTo = (
  from: InnerLight,
  to: InnerLight,
): Record<`pastInner${'Light' | 'Guide'}` | `inner${'Light' | 'Guide'}Out`, GPUTexture> => ({
  pastInnerLight: from.light,
  pastInnerGuide: from.geometry,
  innerLightOut: to.light,
  innerGuideOut: to.geometry,
});

/** Lights what lies behind the nearest see-through surfaces. Call it once the opaque layer has its light. */
export function innerLight(
  graph: Graph,
  [opaque, glass]: Layer[],
  shared: OnScreenBindings & VolumeBindings,
): InnerLight {
  const size = tilesOf(glass.pixels.size, INNER_STRIDE);
  const [now, past] = ['inner', 'past inner'].map((name) => ({
    light: graph.texture(`${name} light`, 'rgba32uint', size),
    geometry: graph.texture(`${name} guide`, 'r32uint', size),
  }));
  const scene = { ...shared, ...glass.scene, opaqueLight: opaque.light.current };
  graph.pass('inner light', lightInnerSurfaces, size, { ...scene, ...fromTo(past, now) });
  graph.pass('inner light', keepInnerLight, size, fromTo(now, past));
  return now;
}
