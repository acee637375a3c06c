import type { Graph, History, Threads } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import { diffuseCapacity } from '../diffuse/diffuse.js';
import { RayQueues, type BatchPlan, type SceneBindings } from '../rays/queues.js';
import { makeGrid, sizeOf, tilesOf, type Grid } from './screen.js';
import { TILE } from './tiles.gen.js';

/** The tiles that have work, and the threads of a pass that has one for each of their pixels. */
export interface TileList {
  buffer: GPUBuffer;
  threads: Threads;
}

/** One G-buffer's pixels: the opaque surfaces, or the nearest see-through ones. */
export interface Layer {
  /** 0 for the opaque layer and 1 for the see-through one. */
  index: number;
  /** These have the layer's own G-buffer. */
  scene: SceneBindings & { activeTiles: GPUTexture };
  /** The pass that shares out the reflection rays finds which tiles have work. */
  tiles: History;
  litTiles: TileList;
  reflectingTiles: TileList;
  pixels: Grid;
  /** The cells of its diffuse light and of its local lights' shadows. */
  cells: Grid;
  /** `rgba32uint`, as the texel shader module defines it. */
  light: History;
  guide: History;
  batches: BatchPlan[];
  /** How many slots of its reflections' batch are for those. */
  reflectionRays: number;
  /** Whether the picture moves and has more cells than diffuse rays. Its passes then save time, since motion hides some noise. */
  savesTime: boolean;
}

export interface LayerBudget {
  stride: number;
  previousStride: number;
  /** Whether the frame starts a new view's history. */
  isFirstLook: boolean;
  /** Whether its history is of another place, or of a scene that has changed since. */
  isMoving: boolean;
  diffuseRays: number;
  reflectionRays: number;
  /** Further slots in their batch, for the paths through glass. */
  refractionRays?: number;
}

export function openLayer(graph: Graph, index: number, scene: SceneBindings, budget: LayerBudget): Layer {
  const size = sizeOf(scene.gbufferGeometry);
  const light = graph.historyInPlace('light', 'rgba32uint', size);
  const guide = graph.historyInPlace('pixel guide', 'r32uint', size);
  const cells = makeGrid(graph, scene, guide.previous, budget);
  const { reflectionRays } = budget;
  const diffuseRays = Math.min(
    diffuseCapacity(cells.size, budget.diffuseRays, budget.isFirstLook),
    RayQueues.maxRays(graph.device),
  );
  const batches: BatchPlan[] = [
    { kind: 'diffuse', layer: index, capacity: diffuseRays, stride: budget.stride },
    { kind: 'reflection', layer: index, capacity: reflectionRays + (budget.refractionRays ?? 0), stride: 1 },
  ];
  const tiles = graph.history('active tiles', 'rg32uint', tilesOf(size, TILE));
  const tileCount = tiles.current.width * tiles.current.height;
  const tileList = (name: string, groupSide: number): TileList => {
    const buffer = graph.zeroedBuffer(name, 4 * (3 + tileCount));
    const whole: Size = [TILE ** 2 / groupSide, groupSide * tileCount];
    // An indirect dispatch is checked by a small pass of the browser's own, which pays only where few tiles have work.
    return { buffer, threads: index > 0 ? { indirect: buffer, offset: 0 } : whole };
  };
  return {
    index,
    scene: { ...scene, activeTiles: tiles.current },
    tiles,
    litTiles: tileList('lit tiles', TILE / 2),
    reflectingTiles: tileList('reflecting tiles', TILE),
    pixels: makeGrid(graph, scene, guide.previous),
    cells,
    light,
    guide,
    batches,
    reflectionRays,
    savesTime: budget.isMoving && diffuseRays < cells.size[0] * cells.size[1],
  };
}
