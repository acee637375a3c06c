import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { VolumeBindings } from '../rays/queues.js';
import type { OnScreenBindings } from '../rays/screen-trace.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf, type GBuffer } from '../screen/screen.js';
import { lightHiddenCatchers } from './catcher.gen.js';
import { INNER_STRIDE, keepInnerLight, lightInnerSurfaces } from './inner.gen.js';

/** A light texel for each cell, and the depth that it is for, in the place that the G-buffer's geometry has it. */
export type InnerLight = Record<'light' | 'geometry', GPUTexture>;

type InnerBindings = Record<`pastInner${'Light' | 'Guide'}` | `inner${'Light' | 'Guide'}Out`, GPUTexture>;

const fromTo = (from: InnerLight, to: InnerLight): InnerBindings => ({
  pastInnerLight: from.light,
  pastInnerGuide: from.geometry,
  innerLightOut: to.light,
  innerGuideOut: to.geometry,
});

/** Has `light` declare its pass, and copies the result to its history. */
function withHistory(
  graph: Graph,
  name: string,
  glass: Layer,
  light: (size: Size, bindings: InnerBindings) => void,
): InnerLight {
  const size = tilesOf(glass.pixels.size, INNER_STRIDE);
  const [now, past] = [name, `past ${name}`].map((prefix) => ({
    light: graph.texture(`${prefix} light`, 'rgba32uint', size),
    geometry: graph.texture(`${prefix} guide`, 'r32uint', size),
  }));
  light(size, fromTo(past, now));
  graph.pass(`${name} light`, keepInnerLight, size, fromTo(now, past));
  return now;
}

/** Lights what lies behind the nearest see-through surfaces. Call it once the opaque layer has its light. */
export function innerLight(
  graph: Graph,
  [opaque, glass]: Layer[],
  shared: OnScreenBindings & VolumeBindings,
): InnerLight {
  const scene = { ...shared, ...glass.scene, opaqueLight: opaque.light.current };
  return withHistory(graph, 'inner', glass, (size, bindings) =>
    graph.pass('inner light', lightInnerSurfaces, size, { ...scene, ...bindings }),
  );
}

/** Finds the shadows on `catchers` where they lie between the two layers. */
export function hiddenCatcherLight(
  graph: Graph,
  glass: Layer,
  catchers: GBuffer,
  onScreen: OnScreenBindings,
): InnerLight {
  return withHistory(graph, 'catcher', glass, (size, bindings) =>
    graph.pass('catcher light', lightHiddenCatchers, size, { ...glass.scene, ...onScreen, ...catchers, ...bindings }),
  );
}
