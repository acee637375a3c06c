import type { BufferGeometry, Matrix4 } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import type { SyncContext } from '../context.js';
import { keyOf } from '../geometry/keys.js';
import { partsOf, triangleCountOf, type Part } from '../geometry/read-geometry.js';
import { meshRequest } from '../geometry/requests.js';
import type { InheritedSettings } from '../object-settings.js';
import { MeshInstance } from './mesh-instance.js';
import type { PlainMeshProxy } from './plain-mesh-proxy.js';

/** A triangle's part number has 16 bits, and a part that leaves costs rays until the whole BLAS goes. */
const MAX_MERGED_MESHES = 1024;
/** This keeps one BLAS within a storage binding, and its build short. */
const MAX_MERGED_TRIANGLES = 1_000_000;

/** Meshes can be one instance if this is the same for them, and they stand in the same place. */
function familyOf({ object, settings }: PlainMeshProxy): string {
  const { castShadows, scattered, simplify, impostor, tolerance } = settings;
  return [object.parent?.id, castShadows, scattered, settings.static, simplify, impostor, tolerance].join();
}

/**
 * Sibling meshes that stand in the same place, as a glTF mesh's primitives do, in one BLAS: their boxes overlap, so
 * a BLAS each would be slow to trace. One that moves or changes on its own leaves, and its old triangles are hidden.
 */
export class MergedMeshes {
  readonly #merger: Merger;
  readonly #members = new Map<PlainMeshProxy, { parts: Part[]; key: string }>();
  /** The parts that the BLAS is built from, each with its mesh's proxy and its number among that mesh's parts. */
  readonly #parts: (Part & { proxy: PlainMeshProxy; index: number })[];
  readonly #instance: MeshInstance;
  readonly #family: string;
  readonly #key: string;
  readonly #settings: InheritedSettings;
  /** The transform that all members had under their parent when they were merged. */
  readonly #matrix: Matrix4;
  #hasMoved = false;
  #isEdited = true;

  constructor(proxies: readonly PlainMeshProxy[], context: SyncContext) {
    const [first] = proxies;
    this.#parts = proxies.flatMap((proxy) => {
      const parts = partsOf(proxy.object);
      this.#members.set(proxy, { parts, key: keyOf(parts) });
      proxy.merge = this;
      return parts.map((part, index) => ({ ...part, proxy, index }));
    });
    this.#merger = context.merger;
    this.#instance = new MeshInstance(context, first.object, this);
    this.#family = familyOf(first);
    this.#key = keyOf(this.#parts);
    this.#settings = first.settings;
    this.#matrix = first.object.matrix.clone();
  }

  get isTraced(): boolean {
    return this.#instance.isTraced;
  }

  invalidate(): void {
    this.#isEdited = true;
    this.#merger.edited.add(this);
  }

  /** Takes a member's new materials and visibility. Returns false if it has changed in a way that it must leave for. */
  keeps(proxy: PlainMeshProxy, parts: Part[]): boolean {
    const member = this.#members.get(proxy)!;
    member.parts = parts;
    this.invalidate();
    return familyOf(proxy) === this.#family && keyOf(parts) === member.key;
  }

  move(): void {
    this.#hasMoved = true;
    this.#merger.edited.add(this);
  }

  remove(proxy: PlainMeshProxy): void {
    this.#members.delete(proxy);
    // The instance may have taken its transform from this very mesh.
    this.move();
    this.invalidate();
  }

  /** Tells the engine of what all the members' proxies have found in this update. */
  flush(): void {
    if (this.#hasMoved) this.#followMove();
    if (this.#members.size > 0 && this.#isEdited) this.#describe();
    if (this.#members.size === 0) this.#instance.dispose();
    this.#hasMoved = this.#isEdited = false;
  }

  #followMove(): void {
    const members = [...this.#members.keys()];
    const leader = members.find(({ object }) => object.matrix.equals(this.#matrix)) ?? members.at(0);
    if (!leader) return;
    for (const member of members) if (!member.object.matrixWorld.equals(leader.object.matrixWorld)) member.traceAlone();
    this.#instance.move(leader.object);
  }

  #describe(): void {
    const materials = this.#parts.map(({ mesh, proxy, index }) => ({
      mesh,
      material: proxy.tracing === 'traced' ? this.#members.get(proxy)?.parts[index].material : undefined,
    }));
    const request = meshRequest(this.#parts, this.#settings);
    const isShown = materials.some(({ material }) => material);
    // Once a mesh that left has other triangles, the merged ones cannot be read again.
    const isReadable = request?.key.startsWith(this.#key);
    if (!isReadable && !this.#instance.geometry) for (const member of this.#members.keys()) member.traceAlone();
    else this.#instance.set(isReadable ? request : 'same', materials, this.#settings, isShown);
  }
}

/** Finds the new meshes that are worth one BLAS. A bake holds the BLASes of these very sets, in this order. */
export class Merger {
  /** The merges that must be flushed at the end of the update. */
  readonly edited = new Set<MergedMeshes>();
  /** At the end of the update, each of these joins a merge or is told to trace itself alone. */
  readonly offered = new Set<PlainMeshProxy>();
  /** The id of the only mesh that was seen with a geometry, or -1. A geometry that several use stays shared. */
  readonly #soleUsers = new WeakMap<BufferGeometry, number>();

  /** Notes that a mesh uses a geometry. */
  countUser(geometry: BufferGeometry, meshId: number): void {
    this.#soleUsers.set(geometry, (this.#soleUsers.get(geometry) ?? meshId) === meshId ? meshId : -1);
  }

  flush(context: SyncContext): void {
    const sets = new Map<string, { proxies: PlainMeshProxy[]; triangles: number }>();
    for (const proxy of context.merges ? this.offered : []) {
      const { object: mesh, settings } = proxy;
      const isExact = settings.simplify + settings.tolerance === 0 && !settings.impostor;
      if (!isExact || this.#soleUsers.get(mesh.geometry) !== mesh.id) continue;
      const key = `${familyOf(proxy)} ${proxy.tracing} ${mesh.matrixWorld.elements.join()}`;
      const set = getOrCreate(sets, key, () => ({ proxies: [] as PlainMeshProxy[], triangles: 0 }));
      const triangles = set.triangles + triangleCountOf(partsOf(mesh));
      if (set.proxies.length === MAX_MERGED_MESHES || triangles > MAX_MERGED_TRIANGLES) continue;
      set.proxies.push(proxy);
      set.triangles = triangles;
    }
    for (const { proxies } of sets.values()) if (proxies.length > 1) new MergedMeshes(proxies, context).flush();
    for (const proxy of this.offered) if (!proxy.merge) context.backlog.run(proxy, () => proxy.traceAlone());
    this.offered.clear();
    for (const merge of this.edited) merge.flush();
    this.edited.clear();
  }
}
