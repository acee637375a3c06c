import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { DiffuseLight } from '../diffuse/diffuse.js';
import type { ReflectionLight } from '../reflections/reflections.js';
import type { Layer } from '../screen/layer.js';
import { Compose, composeLight } from './compose.gen.js';

/** A layer's filtered light. A scene has no shadows of a kind of light that it lacks. */
export interface LayerSignals {
  keyShadows: PassTexture | undefined;
  localShadows: PassTexture | undefined;
  diffuse: DiffuseLight;
  reflections: ReflectionLight;
}

/** Packs all of each pixel's light into the layer's texel, and leaves the guide for the next frame's filters. */
export function compose(graph: Graph, layer: Layer, signals: LayerSignals, settings: Compose): void {
  const unused = graph.texture('no shadows', 'rgba16float', [1, 1]);
  graph.pass('compose', composeLight, layer.litTiles.threads, {
    tileList: layer.litTiles.buffer,
    ...layer.scene,
    ...layer.cells.bindings,
    ...signals.reflections,
    keyShadows: signals.keyShadows ?? unused,
    localShadows: signals.localShadows ?? unused,
    diffuseSignal: signals.diffuse.filtered.signal,
    diffuseDirection: signals.diffuse.filtered.direction,
    compose: graph.uniform('compose', Compose, settings),
    lightOut: layer.light.current,
    pixelGuideOut: layer.guide.current,
  });
}
