import type { Accelerator } from '../bvh/accelerator.js';
import type { TraceableField, TracedField } from '../bvh/procedural/traced-field.js';
import type { Queue } from '../util/scheduler.js';
import { ATTRIBUTE_WORDS, AttributeStore } from './attributes.js';
import type { DeformableMeshes } from './deform/deformable-meshes.js';
import { sphereAround, type Sphere } from './dirty-regions.js';
import type { Geometry, GeometrySource } from './geometry.js';
import { proceduralSource } from './procedural-source.js';

/** Hears that a geometry's BLAS is on the GPU, or why it never will be. */
export type BuildListener = (error: Error | undefined) => void;

/** The world's geometries. It is the scheduler's queue for all that the accelerator does in the background. */
export class GeometryStore implements Queue {
  readonly attributes: AttributeStore;
  /** Whether any geometry has had them. */
  hasSecondAttributes = false;
  /** The world makes it before the first deformable geometry is added. */
  deformables: DeformableMeshes | undefined;
  readonly #accelerator: Accelerator;
  readonly #building = new Map<Geometry, BuildListener>();
  readonly #fields = new Map<Geometry, TracedField>();
  readonly #editedFields = new Set<Geometry>();
  /** They are freed once an update has taken their instances out. */
  readonly #removed: Geometry[] = [];

  constructor(device: GPUDevice, accelerator: Accelerator) {
    this.attributes = new AttributeStore(device);
    this.#accelerator = accelerator;
  }

  get loadingCount(): number {
    return this.#building.size;
  }

  get pending(): boolean {
    return this.#building.size > 0 || this.#accelerator.hasBacklog;
  }

  /** Starts to build a geometry's BLAS. Throws if the world has no room for its attributes or its rig. */
  add(source: GeometrySource, onBuilt: BuildListener): Geometry {
    const { readPart, partTriangleCounts, positions, parts, bvh, block } = source;
    const firstAttribute = this.attributes.add(source.attributes);
    const secondOffset = source.attributes.length === 2 * ATTRIBUTE_WORDS * parts.length ? parts.length : 0;
    this.hasSecondAttributes ||= secondOffset > 0;
    const blockRow = block && this.#accelerator.shapes.add(block);
    const colors = blockRow === undefined ? source.colors : Uint32Array.of(blockRow);
    const isDeformable = source.deformation !== undefined;
    const mesh = this.#accelerator.addMesh({ positions, parts, colors, bvh, deforms: isDeformable });
    const geometry: Geometry = {
      center: [0, 0, 0],
      radius: 0,
      readPart,
      partTriangleCounts,
      firstAttribute,
      secondOffset,
      mesh,
      isDeformable,
      blockRow,
      instances: new Set(),
    };
    try {
      if (isDeformable) this.deformables!.add(geometry, source);
    } catch (error) {
      this.#free(geometry);
      throw error;
    }
    this.#building.set(geometry, onBuilt);
    return geometry;
  }

  addHeightField(field: TraceableField, onBuilt: BuildListener): Geometry {
    const traced = field.traceIn(this.#accelerator.shapes);
    const geometry = this.add(proceduralSource('terrain', traced.row, traced.box), onBuilt);
    this.#fields.set(geometry, traced);
    this.#editedFields.add(geometry);
    return geometry;
  }

  /** Notes that a height field has other patches. */
  refreshHeightField(geometry: Geometry): void {
    this.#editedFields.add(geometry);
  }

  /** Builds and uploads a geometry's BLAS on the spot, if that has not been done yet. */
  finish(geometry: Geometry): void {
    if (!this.#building.has(geometry)) return;
    this.#accelerator.finishMesh(geometry.mesh);
    this.#announce(geometry);
  }

  remove(geometry: Geometry): void {
    this.#building.delete(geometry);
    this.#editedFields.delete(geometry);
    this.deformables?.remove(geometry);
    if (geometry.instances.size > 0) this.#removed.push(geometry);
    else this.#free(geometry);
  }

  step(): void {
    this.#accelerator.upload();
    for (const geometry of this.#building.keys())
      if (geometry.mesh.ready || geometry.mesh.error) this.#announce(geometry);
  }

  settle(): Promise<void> {
    return this.#accelerator.settle();
  }

  /** Uploads the new patches of height fields, and tells `onPatch` where each lies in its geometry's own space. */
  updateHeightFields(onPatch: (geometry: Geometry, patch: Sphere) => void): void {
    for (const geometry of this.#editedFields) {
      for (const box of this.#fields.get(geometry)!.update()) onPatch(geometry, sphereAround(box));
    }
    this.#editedFields.clear();
  }

  freeRemoved(): void {
    for (const geometry of this.#removed.splice(0)) this.#free(geometry);
  }

  #announce(geometry: Geometry): void {
    const onBuilt = this.#building.get(geometry)!;
    this.#building.delete(geometry);
    const { blas, error } = geometry.mesh;
    if (blas) Object.assign(geometry, sphereAround(blas.hull.box));
    onBuilt(error);
  }

  #free(geometry: Geometry): void {
    this.#accelerator.removeMesh(geometry.mesh);
    this.attributes.remove(geometry.firstAttribute);
    if (geometry.blockRow !== undefined) this.#accelerator.shapes.remove(geometry.blockRow);
    this.#fields.get(geometry)?.dispose();
    this.#fields.delete(geometry);
  }
}
