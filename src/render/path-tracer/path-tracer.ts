import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { WorldBindings } from '../../world/world.js';
import { Reference, tracePaths } from './path-tracer.gen.js';

/** Adds one path a pixel to an image that holds `samples` of them, and returns their mean as linear radiance, premultiplied. */
export function referenceImage(
  graph: Graph,
  scene: WorldBindings & { view: GPUBuffer },
  size: Size,
  samples: number,
): GPUTexture {
  const image = graph.history('reference', 'rgba32float', size);
  graph.pass('reference', tracePaths, size, {
    ...scene,
    reference: graph.uniform('reference', Reference, { samples }),
    pastImage: image.previous,
    imageOut: image.current,
  });
  return image.current;
}
