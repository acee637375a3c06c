import type { BuildJob } from './build-queue.js';
import type { Block, Heap } from '../heap.js';
import { relocateNodes, TRIANGLE_WORDS, type BuiltMesh, type BlasInfo, type MeshSource } from './mesh.js';
import { RECORD_WORDS } from '../nodes.js';

export interface TracedMesh {
  /** Whether its instances can be traced. */
  readonly ready: boolean;
  /** The reason why it will never be ready. */
  readonly error?: Error;
  readonly triangleCount: number;
  /** It has one while it is ready, unless no triangle can be hit. */
  readonly blas?: BlasInfo;
  /** The address of its first triangle, once it is ready. */
  readonly firstTriangle: number;
  /**
   * How many triangles are stored. Those that cannot be hit are not, and one that a bake split is stored more than
   * once.
   */
  readonly storedTriangles: number;
}

export interface Heaps {
  nodes: Heap;
  triangles: Heap;
}

/** What is left to write to a heap. */
interface Transfer {
  heap: Heap;
  recordWords: number;
  start: number;
  data: Uint32Array<ArrayBuffer>;
}

export function limitError(what: string, heap: Heap, records: string): RangeError {
  return new RangeError(
    `${what} does not fit: the traced world holds ${heap.capacity} ${records} in all, ` +
      `by this device's maxStorageBufferBindingSize`,
  );
}

/** A mesh through its stages: it is built, uploaded into the heaps, and released. */
export class StoredMesh implements TracedMesh {
  ready = false;
  error?: Error;
  readonly triangleCount: number;
  /** This is set until the build ends. */
  job?: BuildJob;
  blas?: BlasInfo;
  instanceCount = 0;
  firstNode = 0;
  firstTriangle = 0;
  storedTriangles = 0;
  readonly #heaps: Heaps;
  #built?: BuiltMesh;
  #blocks?: { nodes: Block; triangles: Block };
  #transfers: Transfer[] = [];

  constructor(heaps: Heaps, source: MeshSource, onError: () => void) {
    const { positions, parts, colors } = source;
    this.#heaps = heaps;
    this.triangleCount = parts.length;
    if (positions.length !== 9 * parts.length || colors.length !== parts.length) {
      this.error = new TypeError('A mesh needs nine coordinates, one part and one colour for each triangle');
    } else if (parts.length > heaps.triangles.capacity) {
      this.error = this.#limitError(heaps.triangles, 'triangles');
    } else {
      const done = (result: BuiltMesh | Error): void => {
        if (!this.job) return;
        this.job = undefined;
        if (result instanceof Error) {
          this.error = result;
          onError();
        } else {
          this.#built = result;
        }
      };
      this.job = { source, done };
    }
  }

  /** Uploads about `budget` more bytes of a built mesh, and returns how many it wrote. */
  upload(budget: number): number {
    const built = this.#built;
    if (!built || !(this.#blocks ?? this.#allocate(built))) return 0;
    let written = 0;
    for (const transfer of this.#transfers) {
      const { heap, recordWords, start, data } = transfer;
      const records = Math.min(data.length / recordWords, Math.ceil((budget - written) / (4 * recordWords)));
      if (records <= 0) continue;
      heap.write(start, data.subarray(0, records * recordWords));
      transfer.start += records;
      transfer.data = data.subarray(records * recordWords);
      written += 4 * records * recordWords;
    }
    if (this.#transfers.every(({ data }) => data.length === 0)) {
      this.ready = true;
      this.blas = built.blas;
      this.#built = undefined;
      this.#transfers = [];
    }
    return written;
  }

  release(): void {
    if (this.#blocks) {
      this.#heaps.nodes.free(this.#blocks.nodes);
      this.#heaps.triangles.free(this.#blocks.triangles);
    }
    this.ready = false;
    this.job = this.blas = this.#built = this.#blocks = undefined;
    this.#transfers = [];
  }

  #allocate(built: BuiltMesh): boolean {
    const heaps = this.#heaps;
    const triangles = heaps.triangles.allocate(built.triangles.length / TRIANGLE_WORDS);
    const nodes = triangles && heaps.nodes.allocate(built.nodes.length / RECORD_WORDS);
    if (!triangles || !nodes) {
      if (triangles) heaps.triangles.free(triangles);
      this.error = triangles ? this.#limitError(heaps.nodes, 'nodes') : this.#limitError(heaps.triangles, 'triangles');
      this.#built = undefined;
      return false;
    }
    relocateNodes(built.nodes, nodes.start, triangles.start);
    this.#blocks = { nodes, triangles };
    this.firstNode = nodes.start;
    this.firstTriangle = triangles.start;
    this.storedTriangles = built.triangles.length / TRIANGLE_WORDS;
    this.#transfers = [
      { heap: heaps.nodes, recordWords: RECORD_WORDS, start: nodes.start, data: built.nodes },
      { heap: heaps.triangles, recordWords: TRIANGLE_WORDS, start: triangles.start, data: built.triangles },
    ];
    return true;
  }

  #limitError(heap: Heap, records: string): RangeError {
    return limitError(`A mesh of ${this.triangleCount} triangles`, heap, records);
  }
}
