import { diffuseLight, type DiffuseLight, type DiffuseSettings } from '../diffuse/diffuse.js';
import type { Graph } from '../../gpu/graph.js';
import { PastLight } from '../rays/past_light.gen.js';
import type { Tracing } from '../rays/radiance.js';
import { reflectionLight, type ReflectionLight, type ReflectionSettings } from '../reflections/reflections.js';
import type { DenoiseSettings } from '../screen/denoise.js';
import { makeGrid, sizeOf, type Grid } from '../screen/screen.js';
import { keyShadows, localShadows } from '../shadows/shadows.js';
import type { LightOrder } from '../../world/lights/lights.js';
import { Compose, composeLight } from './compose.gen.js';

export interface LayerSettings extends DiffuseSettings, ReflectionSettings, Compose {
  diffuseStride: number;
}

export interface LitLayer {
  /** `rgba32uint`, as the texel shader module defines it. */
  light: GPUTexture;
  cells: Grid;
  diffuse: DiffuseLight;
  reflections: ReflectionLight;
}

/** All the light of one G-buffer's pixels. */
export function lightLayer(
  graph: Graph,
  frame: Omit<Tracing, 'past'>,
  lights: LightOrder,
  settings: LayerSettings,
  filter: DenoiseSettings,
): LitLayer {
  const { shared } = frame;
  const light = graph.texture('light', 'rgba32uint', sizeOf(shared.gbufferGeometry));
  const pastLightScale = graph.uniform('past light', PastLight, { scale: 1 / (settings.intensity || 1) });
  const tracing = { ...frame, past: { pastLight: light, pastLightScale } };
  const pixelGuide = graph.texture('pixel guide', 'rg32uint', sizeOf(light));
  const pixels = makeGrid(graph, shared, pixelGuide, 1);
  const cells = makeGrid(graph, shared, pixelGuide, settings.diffuseStride);
  const locals = localShadows(graph, shared, cells, lights, filter);
  const diffuse = diffuseLight(graph, tracing, cells, settings, filter);
  const reflections = reflectionLight(graph, tracing, pixels, settings, filter);
  const keys = keyShadows(graph, shared, pixels, lights, filter);

  const unused = graph.texture('no shadows', 'rgba16float', [1, 1]);
  const signals = {
    keyShadows: keys ?? unused,
    localShadows: locals ?? unused,
    diffuseSignal: diffuse.filtered.signal,
    diffuseDirection: diffuse.filtered.direction,
    compose: graph.uniform('compose', Compose, settings),
    lightOut: light,
    guideOut: pixelGuide,
  };
  graph.pass(
    'compose',
    composeLight,
    pixels.size,
    { ...shared, ...cells.bindings, ...reflections, ...signals },
    cells.constants,
  );
  return { light, cells, diffuse, reflections };
}
