import type { AcceleratorBindings, TracedMesh } from '../bvh/accelerator.js';
import { Graph } from '../gpu/graph.js';
import type { Constants } from '../gpu/kernel.js';
import { getOrCreate } from '../util/maps.js';
import { ALPHA_BY_RAY, ALPHA_DITHERED, ALPHA_EXACT, ALPHA_SHRUNK } from '../materials/alpha.gen.js';
import { isCutOut, letsLightThrough, type MaterialDescription } from '../materials/description.js';
import { copyCount } from './instances/batch.js';
import type { InstanceDescription } from './description.js';
import type { Geometry } from './geometry.js';
import { MeasuredMesh, measureOpacities } from './opacities.gen.js';

const METHODS = { auto: ALPHA_BY_RAY, exact: ALPHA_EXACT, shrunk: ALPHA_SHRUNK, dithered: ALPHA_DITHERED };
export type AlphaMethod = keyof typeof METHODS;

export type OpacityBindings = AcceleratorBindings & {
  materials: GPUBuffer;
  materialAtlas: GPUTexture;
  atlasSampler: GPUSampler;
  triangleAttributes: GPUTexture;
};

/** What measuring needs to know of the materials. */
export interface MeasuredMaterials {
  readonly constants: Constants;
  recordIndex(instance: InstanceDescription, part: number): number;
  shapeStamp(material: MaterialDescription): string;
}

/**
 * A cut-out with fewer triangles in the scene is a fence or a wall with a window, and not foliage: where its holes
 * lie matters, so `'auto'` tests them exactly.
 */
const MIN_FOLIAGE_TRIANGLES = 64;

type Run = InstanceDescription['materials'];

/** Keeps each cut-out triangle's mean opacity in the tree, for the alpha methods that read no texture. */
export class TriangleOpacities {
  readonly #graph: Graph;
  /** One instance for each run of materials that a geometry is used with, where some let light through. */
  #uses = new Map<Geometry, Map<Run, InstanceDescription>>();
  #triangleCounts = new Map<MaterialDescription, number>();
  readonly #stamps = new WeakMap<TracedMesh, string>();
  #isStale = false;

  constructor(device: GPUDevice) {
    this.#graph = new Graph(device);
  }

  knows({ geometry, materials }: InstanceDescription): boolean {
    return this.#uses.get(geometry)?.has(materials) ?? false;
  }

  /** Takes all the instances that let some light through. */
  survey(instances: readonly InstanceDescription[]): void {
    this.#uses = new Map();
    this.#triangleCounts = new Map();
    this.#isStale = true;
    for (const instance of instances) {
      const { geometry, materials } = instance;
      const runs = getOrCreate(this.#uses, geometry, () => new Map<Run, InstanceDescription>());
      if (!runs.has(materials)) runs.set(materials, instance);
      for (const [part, material] of materials.entries()) {
        const count = this.#triangleCounts.get(material) ?? 0;
        this.#triangleCounts.set(material, count + geometry.partTriangleCounts[part] * copyCount(instance));
      }
    }
  }

  /** Measures what has changed, once `scene` holds the records of the last survey. */
  measure(sceneOf: () => OpacityBindings, materials: MeasuredMaterials, method: AlphaMethod): void {
    if (!this.#isStale) return;
    this.#isStale = false;
    const [graph, scene] = [this.#graph, sceneOf()];
    graph.sceneConstants = materials.constants;
    let passes = 0;
    for (const [{ mesh, firstAttribute }, runs] of this.#uses) {
      const [instance] = runs.values();
      const methods = instance.materials.map((_, part) => this.#methodOf([...runs.keys()], part, method));
      const stamp = methods
        .flatMap((used, part) =>
          used === ALPHA_EXACT ? [] : [part, used, materials.shapeStamp(instance.materials[part])],
        )
        .join();
      if (mesh.storedTriangles === 0 || stamp === (this.#stamps.get(mesh) ?? '')) continue;
      this.#stamps.set(mesh, stamp);
      passes++;
      graph.pass('opacities', measureOpacities, mesh.storedTriangles, {
        ...scene,
        editedTriangles0: scene.bvhTriangles0,
        editedTriangles1: scene.bvhTriangles1,
        partMethods: graph.upload(`methods ${passes}`, new Uint32Array(methods)),
        measuredMesh: graph.uniform(`mesh ${passes}`, MeasuredMesh, {
          tint: instance.tint,
          firstTriangle: mesh.firstTriangle,
          triangleCount: mesh.storedTriangles,
          firstAttribute,
          firstMaterial: materials.recordIndex(instance, 0),
        }),
      });
    }
    if (passes > 0) graph.submit();
  }

  dispose(): void {
    this.#graph.dispose();
  }

  /** Instances share their triangles, so those can hold the opacity of only one material. */
  #methodOf(runs: readonly Run[], part: number, method: AlphaMethod): number {
    const material = runs[0][part];
    const isShared = runs.some((run) => run[part] !== material && letsLightThrough(run[part]));
    const isFoliage = method !== 'auto' || this.#triangleCounts.get(material)! >= MIN_FOLIAGE_TRIANGLES;
    return isCutOut(material) && isFoliage && !isShared ? METHODS[method] : ALPHA_EXACT;
  }
}
