import type { Graph, History } from '../../gpu/graph.js';
import type { BatchPlan, SceneBindings } from '../rays/queues.js';
import { makeGrid, sizeOf, tilesOf, type Grid } from './screen.js';
import { TILE } from './tiles.gen.js';

/** One G-buffer's pixels: the opaque surfaces, or the nearest see-through ones. */
export interface Layer {
  /** 0 for the opaque layer and 1 for the see-through one. */
  index: number;
  /** These have the layer's own G-buffer. */
  scene: SceneBindings & { activeTiles: GPUTexture };
  /** The pass that shares out the reflection rays finds which tiles have work. */
  tiles: History;
  pixels: Grid;
  /** The cells of its diffuse light and of its local lights' shadows. */
  cells: Grid;
  /** `rgba32uint`, as the texel shader module defines it. */
  light: History;
  guide: History;
  batches: BatchPlan[];
  /** How many slots of its reflections' batch are for those. */
  reflectionRays: number;
}

export interface LayerBudget {
  stride: number;
  previousStride: number;
  /** Reflection rays for each pixel. */
  reflectionBudget: number;
  /** Further slots in their batch, for the paths through glass. */
  refractionRays?: number;
}

export function openLayer(graph: Graph, index: number, scene: SceneBindings, budget: LayerBudget): Layer {
  const size = sizeOf(scene.gbufferGeometry);
  const light = graph.historyInPlace('light', 'rgba32uint', size);
  const guide = graph.historyInPlace('pixel guide', 'r32uint', size);
  const cells = makeGrid(graph, scene, guide.previous, budget);
  const reflectionRays = Math.ceil(size[0] * size[1] * budget.reflectionBudget);
  const batches: BatchPlan[] = [
    { kind: 'diffuse', layer: index, capacity: cells.size[0] * cells.size[1], stride: budget.stride },
    { kind: 'reflection', layer: index, capacity: reflectionRays + (budget.refractionRays ?? 0), stride: 1 },
  ];
  const tiles = graph.history('active tiles', 'rg32uint', tilesOf(size, TILE));
  return {
    index,
    scene: { ...scene, activeTiles: tiles.current },
    tiles,
    pixels: makeGrid(graph, scene, guide.previous),
    cells,
    light,
    guide,
    batches,
    reflectionRays,
  };
}
