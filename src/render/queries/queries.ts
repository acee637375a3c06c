import { Graph } from '../../gpu/graph.js';
import { pipelineFor, type Pipeline } from '../../gpu/pipelines.js';
import { readBuffer } from '../../gpu/readback.js';
import { constantsFor } from '../../gpu/scene-constants.js';
import type { Material } from '../../world/materials/material-table.js';
import type { World } from '../../world/world.js';
import { traceQueries } from './queries.gen.js';

type Triple = [number, number, number];

export interface Query {
  origin: Triple;
  /** Of unit length. */
  direction: Triple;
  far: number;
}

export interface Answer {
  hit?: { distance: number; normal: Triple; material: Material };
  transmittance: Triple;
}

/** Bounds a dispatch, and the buffers that are kept. */
const RAYS_PER_BATCH = 1 << 16;
const FLOATS = 8;
/** Past any scene, and finite when it is squared. */
const FARTHEST = 1e18;

/** Traces the application's rays through the world as it stands, apart from any frame. */
export class Queries {
  readonly #world: World;
  readonly #graph: Graph;
  #isDisposed = false;

  constructor(device: GPUDevice, world: World) {
    this.#world = world;
    this.#graph = new Graph(device);
  }

  async cast(queries: readonly Query[]): Promise<Answer[]> {
    const { device } = this.#graph;
    const pipeline = (): Pipeline =>
      pipelineFor(device, traceQueries, constantsFor(traceQueries, this.#world.constants));
    while (!pipeline().isCompiled) await pipeline().compile();
    if (this.#isDisposed) throw new Error('Rays cannot be cast: the scene is not lit');
    const batches: Promise<Answer[]>[] = [];
    for (let first = 0; first < queries.length; first += RAYS_PER_BATCH)
      batches.push(this.#castBatch(queries.slice(first, first + RAYS_PER_BATCH)));
    return (await Promise.all(batches)).flat();
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#graph.dispose();
  }

  async #castBatch(queries: readonly Query[]): Promise<Answer[]> {
    const [world, graph] = [this.#world, this.#graph];
    const rays = new Float32Array(FLOATS * queries.length);
    for (const [i, { origin, direction, far }] of queries.entries()) {
      const start = origin.map((value, axis) => value - world.origin[axis]);
      rays.set([...start, Math.min(far, FARTHEST), ...direction], FLOATS * i);
    }
    const queryResults = graph.buffer('results', rays.byteLength);
    graph.setSceneConstants(world.constants);
    graph.pass('queries', traceQueries, queries.length, {
      ...world.bindings,
      queryRays: graph.upload('rays', rays),
      queryResults,
    });
    graph.submit();
    const materials = world.materials.index();
    const results = new Float32Array(await readBuffer(graph.device, queryResults, rays.byteLength));
    return queries.map((_, i): Answer => {
      const [x, y, z, distance, r, g, b, material] = results.subarray(FLOATS * i, FLOATS * (i + 1));
      return {
        hit: material < 0 ? undefined : { distance, normal: [x, y, z], material: materials[material] },
        transmittance: [r, g, b],
      };
    });
  }
}
