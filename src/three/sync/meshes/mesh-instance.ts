import { Matrix4, type Mesh } from 'three/webgpu';
import type { Copies, CopyRange, GeometryHandle, InstanceHandle } from '../../../engine/index.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { isImmaterial, type AnyMaterial } from '../../materials/kinds.js';
import type { MaterialVariant } from '../../materials/material-proxy.js';
import type { SyncContext } from '../context.js';
import type { CachedGeometry, GeometryRequest } from '../geometry/geometry-cache.js';
import { DEFAULT_OBJECT_SETTINGS, nameOf, type InheritedSettings } from '../object-settings.js';

/** A part of the geometry has this material, as it is on this mesh. With none it is hidden. */
export interface PartMaterial {
  mesh: Mesh;
  material: AnyMaterial | undefined;
}

const ONE_COPY = { count: 1, matrices: new Matrix4().elements };

function largestScaleOf({ count, matrices }: Copies): number {
  const matrix = new Matrix4();
  let largest = 0;
  for (let i = 0; i < count; i++)
    largest = Math.max(largest, matrix.fromArray(matrices, 16 * i).getMaxScaleOnAxis() || 0);
  return largest;
}

/** One instance in the engine, with its geometry and its materials. It keeps its last geometry until the next is built. */
export class MeshInstance {
  /** Whether rays are to meet it. One that is not shown only keeps its geometry ready. */
  isShown = false;
  readonly #context: SyncContext;
  readonly #owner: { invalidate(): void };
  #placedBy: Mesh;
  #handle: InstanceHandle | undefined;
  readonly #check = new DirtyCheck();
  #current: CachedGeometry | undefined;
  #next: CachedGeometry | undefined;
  /** Whether the triangles changed again while the next geometry was being built. */
  #isOutdated = false;
  #materials: (MaterialVariant | undefined)[] = [];
  #settings = DEFAULT_OBJECT_SETTINGS;
  #copies: Copies | undefined;
  #largestScale: number | undefined;

  /** It takes the transform of `mesh`. The `owner` is invalidated when it must call `set` again. */
  constructor(context: SyncContext, mesh: Mesh, owner: { invalidate(): void }) {
    this.#context = context;
    this.#placedBy = mesh;
    this.#owner = owner;
  }

  get isTraced(): boolean {
    return this.#handle !== undefined;
  }

  get geometry(): GeometryHandle | undefined {
    return (this.#current ?? this.#next)?.handle;
  }

  /** How far its traced vertices are from the mesh's own, in its largest copy. */
  get coarseness(): number {
    if (!this.#current?.coarseness) return 0;
    return this.#current.coarseness * (this.#largestScale ??= largestScaleOf(this.#copies ?? ONE_COPY));
  }

  /** With no `request` it has no triangles. An urgent request is built before this returns. */
  set(
    request: GeometryRequest | 'same' | undefined,
    parts: readonly PartMaterial[],
    settings: InheritedSettings,
    isShown: boolean,
    isUrgent = false,
  ): void {
    const { materials, geometries } = this.#context;
    const old = this.#materials;
    const acquire = ({ mesh, material }: PartMaterial): MaterialVariant | undefined =>
      material && (settings.trace === 'always' || !isImmaterial(material))
        ? materials.acquire(material, mesh)
        : undefined;
    this.#materials = isShown ? parts.map(acquire) : [];
    for (const variant of old) if (variant) variant.proxy.release(variant);
    this.#settings = settings;
    this.isShown = isShown && request !== undefined;

    if (request && request !== 'same') {
      const latest = this.#next ?? this.#current;
      // A build that is under way is not given up, or a mesh that is edited in every frame would never get one.
      this.#isOutdated = request.key !== latest?.key && this.#next?.state === 'loading';
      if (request.key !== latest?.key && !this.#isOutdated) {
        if (this.#next) geometries.release(this.#next, this, false);
        this.#next = request.key === this.#current?.key ? undefined : geometries.acquire(request, this);
      }
      if (!this.#isOutdated) geometries.load((this.#next ?? this.#current)!, request, isUrgent);
    }
    for (const cached of [this.#current, this.#next]) if (cached) geometries.followUser(cached, this);
    this.followGeometry();
  }

  followBuild(): void {
    this.#context.backlog.run(this, () => this.followGeometry());
  }

  /** Takes over the next geometry once its build has ended. */
  followGeometry(): void {
    this.#context.backlog.cancel(this);
    const next = this.#next;
    if (next?.state === 'built' || next?.state === 'failed') {
      if (this.#current) this.#context.geometries.release(this.#current, this, false);
      [this.#current, this.#next] = [next, undefined];
    }
    if (this.#isOutdated && this.#next?.state !== 'loading') this.#owner.invalidate();
    this.#describe();
    this.followPose();
  }

  followPose(): void {
    const { handle, pose } = this.#current ?? {};
    if (this.#handle && pose?.update()) this.#context.engine.setPose(handle!, pose.pose);
  }

  /** Takes the transform of its mesh again, or from now on that of another. */
  move(mesh = this.#placedBy): void {
    if (mesh !== this.#placedBy) this.#placedBy = mesh;
    // A test for truth would read the handle, which is seldom in the cache.
    if (this.#handle !== undefined) this.#context.engine.setTransform(this.#handle, mesh.matrixWorld.elements);
  }

  /** With no `copies` it is placed once. */
  setCopies(copies: Copies | undefined, edited?: readonly CopyRange[]): void {
    this.#copies = copies ?? (this.#copies && ONE_COPY);
    this.#largestScale = undefined;
    if (this.#handle && this.#copies) this.#context.engine.setCopies(this.#handle, this.#copies, edited);
  }

  dispose(): void {
    this.#isOutdated = false;
    this.set(undefined, [], this.#settings, false);
    for (const cached of [this.#current, this.#next]) if (cached) this.#context.geometries.release(cached, this, true);
  }

  #describe(): void {
    const { engine } = this.#context;
    const cached = this.isShown ? this.#current : undefined;
    if (cached?.error) {
      const message = `${nameOf(this.#placedBy)} is drawn but not traced: ${cached.error.message}`;
      engine.warnings.report('limit', new Error(message, { cause: cached.error }));
    }
    if (cached?.state !== 'built') {
      if (this.#handle) engine.removeInstance(this.#handle);
      this.#handle = undefined;
      return;
    }
    const description = {
      geometry: cached.handle!,
      // While the next geometry is built, the current one may have more parts than the mesh now has.
      materials: Array.from({ length: cached.partCount }, (_, part) => this.#materials[part]?.handle),
      castsShadows: this.#settings.castShadows,
      scattered: this.#settings.scattered,
      streamed: this.#settings.static,
    };
    const hasChanged = this.#check.addData(description).changed();
    if (!this.#handle) {
      this.#handle = engine.addInstance(description, this.#placedBy.matrixWorld.elements);
      if (this.#copies) engine.setCopies(this.#handle, this.#copies);
    } else if (hasChanged) {
      engine.setInstance(this.#handle, description);
    }
  }
}
