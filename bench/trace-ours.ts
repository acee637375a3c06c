// Our closest-hit kernel, through the same step API as the lighting's.
import type { Accelerator } from '../src/bvh/accelerator.js';
import { RayBatch, traceBounces, traceDistances } from '../src/bvh/ray-batch.gen.js';
import { Graph } from '../src/gpu/graph.js';
import { readBuffer } from '../src/gpu/readback.js';
import type { Size } from '../src/gpu/resources.js';
import type { Words } from '../src/gpu/struct.js';
import type { Contender } from './trace-rival.js';

export class OurContender implements Contender {
  readonly #graph: Graph;
  readonly #accelerator: Accelerator;
  readonly #rayBytes: number;
  readonly #size: Size;

  constructor(device: GPUDevice, accelerator: Accelerator, rays: Words, size: Size) {
    this.#graph = new Graph(device);
    this.#graph.timing = true;
    this.#graph.upload('rays', rays.u32);
    this.#accelerator = accelerator;
    this.#rayBytes = rays.u32.byteLength;
    this.#size = size;
  }

  async time(leadIn: number): Promise<number> {
    for (let i = 0; i <= leadIn; i++) this.#run(traceDistances, 4 * this.#size[0] * this.#size[1]);
    const [{ ms }] = await this.#graph.times();
    return ms;
  }

  async distances(): Promise<Float32Array> {
    const output = this.#run(traceDistances, 4 * this.#size[0] * this.#size[1]);
    return new Float32Array(await readBuffer(this.#graph.device, output));
  }

  /** Eight floats a ray, as `traceBounces` writes them. */
  async bounces(): Promise<Float32Array> {
    return new Float32Array(await readBuffer(this.#graph.device, this.#run(traceBounces, this.#rayBytes)));
  }

  #run(kernel: typeof traceDistances | typeof traceBounces, outputBytes: number): GPUBuffer {
    const graph = this.#graph;
    const output = graph.buffer('output', outputBytes);
    graph.pass<string, string>('trace', kernel, this.#size, {
      ...this.#accelerator.bindings,
      rayBatch: graph.uniform('batch', RayBatch, { size: this.#size, anyHit: 0 }),
      batchRays: graph.buffer('rays', this.#rayBytes),
      batchDistances: output,
      batchBounces: output,
    });
    graph.submit();
    return output;
  }
}
