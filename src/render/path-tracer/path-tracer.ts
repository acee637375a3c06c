import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { WorldBindings } from '../../world/world.js';
import { Reference, tracePaths } from './path-tracer.gen.js';

/** Adds `paths` for each pixel to an image that holds `frames` times as many, and returns their mean as linear radiance, premultiplied. */
export function referenceImage(
  graph: Graph,
  scene: WorldBindings & { view: GPUBuffer },
  size: Size,
  frames: number,
  paths: number,
): GPUTexture {
  const image = graph.history('reference', 'rgba32float', size);
  graph.pass('reference', tracePaths, size, {
    ...scene,
    reference: graph.uniform('reference', Reference, { samples: frames * paths, paths }),
    pastImage: image.previous,
    imageOut: image.current,
  });
  return image.current;
}
