import type { AcceleratorBindings, TracedMesh } from '../../bvh/accelerator.js';
import { Graph } from '../../gpu/graph.js';
import { ALPHA_BY_RAY, ALPHA_DITHERED, ALPHA_EXACT, ALPHA_SHRUNK } from '../../materials/alpha.gen.js';
import { isCutOut, letsLightThrough } from '../../materials/description.js';
import { getOrCreate } from '../../util/maps.js';
import type { Geometry } from '../geometry.js';
import { copyCount } from '../instances/instance.js';
import { MeasuredMesh, measureOpacities } from '../opacities.gen.js';
import type { Material, MaterialList, MaterialTable } from './material-table.js';

const METHODS = { auto: ALPHA_BY_RAY, exact: ALPHA_EXACT, shrunk: ALPHA_SHRUNK, dithered: ALPHA_DITHERED };

export type AlphaMethod = keyof typeof METHODS;

export type OpacityBindings = AcceleratorBindings & {
  materials: GPUBuffer;
  materialAtlas: GPUTextureView;
  atlasSampler: GPUSampler;
  triangleAttributes: GPUTexture;
};

/**
 * A cut-out with fewer triangles in the scene is a fence or a wall with a window, and not foliage: where its holes
 * lie matters, so `'auto'` tests them exactly.
 */
const MIN_FOLIAGE_TRIANGLES = 64;

/** This kernel seldom runs, so one variant serves every scene. */
export const ANY_MATERIAL = { HAS_TRANSLUCENCY: true, HAS_SEASONS: true, HAS_CLIPPING: true, HAS_SECOND_MAPS: true };

function isFoliage({ lists }: Material): boolean {
  let triangles = 0;
  for (const [{ instances }, parts] of lists) {
    for (const instance of instances) {
      for (const part of parts) triangles += instance.geometry!.partTriangleCounts[part] * copyCount(instance);
      if (triangles >= MIN_FOLIAGE_TRIANGLES) return true;
    }
  }
  return false;
}

/** Keeps each cut-out triangle's mean opacity in its BLAS, for the alpha methods that read no texture. */
export class TriangleOpacities {
  readonly #graph: Graph;
  readonly #table: MaterialTable;
  /** How many instances use each geometry with each list of materials. */
  readonly #uses = new Map<Geometry, Map<MaterialList, number>>();
  /** What was last measured into each BLAS, and what each material was like at the time. */
  readonly #meshStamps = new WeakMap<TracedMesh, string>();
  readonly #materialStamps = new WeakMap<Material, string>();
  readonly #staleGeometries = new Set<Geometry>();
  readonly #staleMaterials = new Set<Material>();
  #method: AlphaMethod = 'auto';

  constructor(device: GPUDevice, table: MaterialTable) {
    this.#graph = new Graph(device);
    this.#graph.setSceneConstants(ANY_MATERIAL);
    this.#table = table;
  }

  /** Notes that one instance more, or one fewer, uses a geometry with a list of materials. */
  countUse(geometry: Geometry, list: MaterialList, change: 1 | -1): void {
    const lists = getOrCreate(this.#uses, geometry, () => new Map<MaterialList, number>());
    const before = lists.get(list) ?? 0;
    if (before + change > 0) lists.set(list, before + change);
    else lists.delete(list);
    if (before === 0 || !lists.has(list)) this.#staleGeometries.add(geometry);
    if (lists.size === 0) this.#uses.delete(geometry);
    this.followUsers(list);
  }

  /** Notes that a list is on another number of triangles. */
  followUsers({ materials, testedParts }: MaterialList): void {
    if (testedParts !== 0) for (const material of materials) this.followMaterial(material);
  }

  followMaterial(material: Material): void {
    this.#staleMaterials.add(material);
  }

  /** Notes that a geometry has another BLAS. */
  followGeometry(geometry: Geometry): void {
    this.#staleGeometries.add(geometry);
  }

  /** Measures what has changed, once the materials' records are on the GPU. */
  update(bindingsOf: () => OpacityBindings, method: AlphaMethod): void {
    if (method !== this.#method) for (const geometry of this.#uses.keys()) this.#staleGeometries.add(geometry);
    this.#method = method;
    for (const material of this.#staleMaterials) this.#restamp(material);
    this.#staleMaterials.clear();
    let passes = 0;
    for (const geometry of this.#staleGeometries) if (this.#measure(geometry, passes, bindingsOf)) passes++;
    this.#staleGeometries.clear();
    if (passes > 0) this.#graph.submit();
  }

  dispose(): void {
    this.#graph.dispose();
  }

  /** Marks a material's geometries as stale if its holes differ, or how rays are to meet them. */
  #restamp(material: Material): void {
    const { description, lists } = material;
    if (lists.size === 0) return void this.#materialStamps.delete(material);
    const stamp = isCutOut(description)
      ? `${isFoliage(material)} ${this.#table.records.holesStamp(description)}`
      : String(letsLightThrough(description));
    if (stamp === this.#materialStamps.get(material)) return;
    this.#materialStamps.set(material, stamp);
    for (const { instances } of lists.keys())
      for (const { geometry } of instances) this.#staleGeometries.add(geometry!);
  }

  /** Adds a pass if the geometry needs one, and returns whether it did. */
  #measure(geometry: Geometry, pass: number, bindingsOf: () => OpacityBindings): boolean {
    const lists = [...(this.#uses.get(geometry)?.keys() ?? [])].filter(({ testedParts }) => testedParts !== 0);
    const { mesh, firstAttribute, secondOffset } = geometry;
    if (lists.length === 0 || mesh.storedTriangles === 0) return false;
    const [{ materials, firstRecord }] = lists;
    const methods = materials.map((_, part) => this.#methodOf(lists, part));
    const stamp = methods
      .flatMap((used, part) => (used === ALPHA_EXACT ? [] : [part, used, this.#materialStamps.get(materials[part])]))
      .join();
    if (stamp === (this.#meshStamps.get(mesh) ?? '')) return false;
    this.#meshStamps.set(mesh, stamp);
    const [graph, bindings] = [this.#graph, bindingsOf()];
    graph.pass('opacities', measureOpacities, mesh.storedTriangles, {
      ...bindings,
      editedTriangles0: bindings.bvhTriangles0,
      editedTriangles1: bindings.bvhTriangles1,
      partMethods: graph.upload(`methods ${pass}`, new Uint32Array(methods)),
      measuredMesh: graph.uniform(`mesh ${pass}`, MeasuredMesh, {
        firstTriangle: mesh.firstTriangle,
        triangleCount: mesh.storedTriangles,
        firstAttribute,
        secondOffset,
        firstMaterial: firstRecord,
      }),
    });
    return true;
  }

  /** Instances share their triangles, so those can hold the opacity of only one material. */
  #methodOf(lists: readonly MaterialList[], part: number): number {
    const material = lists[0].materials[part];
    const isShared = lists.some(
      ({ materials }) => materials[part] !== material && letsLightThrough(materials[part].description),
    );
    const isApproximate = isCutOut(material.description) && (this.#method !== 'auto' || isFoliage(material));
    return isApproximate && !isShared ? METHODS[this.#method] : ALPHA_EXACT;
  }
}
