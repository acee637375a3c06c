import { Graph } from '../gpu/graph.js';
import { BOX_SLACK } from './tlas/instances.js';
import { REFIT_GROUP, REFIT_JOB_WORDS, refitBvhs } from './refit.gen.js';
import { shiftBlocks } from './tlas/shift.gen.js';
import type { Heaps } from './blas/stored-mesh.js';
import type { TlasBlock } from './tlas/tlas-block.js';

export interface RefitJob {
  firstNode: number;
  levelStarts: readonly number[];
}

export type EditBindings = Record<'editedNodes' | 'editedTriangles0' | 'editedTriangles1', GPUBuffer>;

/** Lists are rounded up to this length, so that the graph seldom replaces their buffers. */
const powerOfTwoFor = (count: number): number => 2 ** Math.ceil(Math.log2(count));

/** Edits BVHs in place, on the GPU. */
export class BvhEditor {
  readonly #heaps: Heaps;
  readonly #graph: Graph;

  constructor(device: GPUDevice, heaps: Heaps) {
    this.#heaps = heaps;
    this.#graph = new Graph(device);
  }

  /** The buffers that `editing.wesl` binds. */
  get bindings(): EditBindings {
    const [editedTriangles0, editedTriangles1] = this.#heaps.triangles.buffers;
    return { editedNodes: this.#heaps.nodes.buffers[0], editedTriangles0, editedTriangles1 };
  }

  /** Translates blocks of the TLAS by `delta`, and submits that work at once. */
  shift(pieces: readonly TlasBlock[], delta: readonly number[]): void {
    const graph = this.#graph;
    const blocks = new Uint32Array(4 * powerOfTwoFor(pieces.length));
    let longest = 0;
    for (let i = 0; i < pieces.length; i++) {
      const { block, nodeCount } = pieces[i];
      blocks[4 * i] = block.start;
      blocks[4 * i + 1] = nodeCount;
      longest = Math.max(longest, (blocks[4 * i + 2] = block.count));
    }
    const growth = BOX_SLACK * delta.reduce((sum, step) => sum + Math.abs(step), 0);
    graph.pass('shift origin', shiftBlocks, [longest, pieces.length], {
      ...this.bindings,
      originShift: graph.upload('shift', Float32Array.of(...delta, growth)),
      shiftedBlocks: graph.upload('blocks', blocks),
    });
    graph.submit();
  }

  /** Adds to `graph` a pass for each stage of a refit. */
  refit(graph: Graph, stages: readonly (readonly RefitJob[])[]): void {
    stages.forEach((jobs, stage) => {
      if (jobs.length === 0) return;
      const words = new Uint32Array(REFIT_JOB_WORDS * powerOfTwoFor(jobs.length));
      jobs.forEach(({ firstNode, levelStarts }, i) => {
        words.set([firstNode, levelStarts.length - 1, ...levelStarts], i * REFIT_JOB_WORDS);
      });
      const refitJobs = graph.upload(`refit jobs ${stage}`, words);
      graph.pass('refit', refitBvhs, [REFIT_GROUP, jobs.length], { ...this.bindings, refitJobs });
    });
  }

  dispose(): void {
    this.#graph.dispose();
  }
}
