import type { BuildListener, Engine, GeometryHandle, TraceableField } from '../../../engine/index.js';
import { getOrCreate, include } from '../../../util/maps.js';
import type { Steps, Task } from '../../../util/scheduler.js';
import type { MeshInstance } from '../meshes/mesh-instance.js';
import type { PoseReader } from './pose-reader.js';
import type { ReadGeometry } from './read-geometry.js';

export interface GeometryRequest {
  /** Requests with the same key share one geometry. */
  key: string;
  triangleCount: number;
  /** Returns a height field, or the steps that read triangles from the attributes that the meshes have now. */
  read(engine: Engine): TraceableField | Steps<ReadGeometry>;
}

export class CachedGeometry {
  state: 'unloaded' | 'loading' | 'built' | 'failed' = 'unloaded';
  handle: GeometryHandle | undefined;
  error: Error | undefined;
  task: Task | undefined;
  pose: PoseReader | undefined;
  partCount = 1;
  /** How far the traced surface may be from the mesh's own. */
  coarseness = 0;
  readonly users = new Set<MeshInstance>();
  readonly shownUsers = new Set<MeshInstance>();

  constructor(
    readonly key: string,
    readonly triangleCount: number,
  ) {}
}

/** A geometry whose meshes have left the scene is kept for this many frames, in case they come back. */
const IDLE_FRAMES = 600;
const MAX_IDLE_TRIANGLES = 500_000;
/** Hidden meshes are built and kept up to this many triangles, unless they would crowd the shown ones out of the world. */
const MAX_SPARE_TRIANGLES = 2_000_000;
const MAX_TRIANGLES_WITH_SPARES = 4_500_000;

/** Brings three's geometries into the engine in the background, and keeps each there while it is used. */
export class GeometryCache {
  readonly #engine: Engine;
  readonly #byKey = new Map<string, CachedGeometry>();
  /** The loaded geometries that only hidden meshes use, oldest first. */
  readonly #spare = new Set<CachedGeometry>();
  /** The loaded geometries that nothing uses, oldest first, each with the frame in which it was last used. */
  readonly #idle = new Map<CachedGeometry, number>();
  #idleTriangles = 0;
  #spareTriangles = 0;
  #triangles = 0;
  #frame = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  acquire(request: GeometryRequest, user: MeshInstance): CachedGeometry {
    const { key, triangleCount } = request;
    const cached = getOrCreate(this.#byKey, key, () => new CachedGeometry(key, triangleCount));
    this.#wake(cached);
    cached.users.add(user);
    return cached;
  }

  /** Starts to load a geometry if it is not loaded. An urgent one is built before this returns. */
  load(cached: CachedGeometry, request: GeometryRequest, isUrgent: boolean): void {
    if (cached.state === 'unloaded') {
      cached.state = 'loading';
      this.#triangles += cached.triangleCount;
      cached.task = this.#engine.scheduler.start('loading', this.#build(cached, request.read(this.#engine)));
    }
    if (!isUrgent || cached.state !== 'loading') return;
    cached.task!.finish();
    if (cached.handle) this.#engine.finishGeometry(cached.handle);
  }

  /** Notes whether a user is shown. */
  followUser(cached: CachedGeometry, user: MeshInstance): void {
    include(cached.shownUsers, user, user.isShown && cached.users.has(user));
    this.#setSpare(cached, cached.state !== 'unloaded' && cached.users.size > 0 && cached.shownUsers.size === 0);
  }

  /** `mayReturn` is false for a geometry that an edit has replaced. */
  release(cached: CachedGeometry, user: MeshInstance, mayReturn: boolean): void {
    if (!cached.users.delete(user)) return;
    this.followUser(cached, user);
    if (cached.users.size > 0) return;
    // A height field has no triangles, and like a posed mesh it serves only its one user.
    if (!mayReturn || cached.state !== 'built' || cached.triangleCount === 0 || cached.pose) return this.#drop(cached);
    this.#idle.set(cached, this.#frame);
    this.#idleTriangles += cached.triangleCount;
  }

  /** At the end of each update, frees what has been idle for too long and what there is no room for. */
  trim(frame: number): void {
    this.#frame = frame;
    for (const [cached, usedAt] of this.#idle) {
      if (frame - usedAt < IDLE_FRAMES && this.#idleTriangles <= MAX_IDLE_TRIANGLES) break;
      this.#drop(cached);
    }
    for (const cached of this.#spare) {
      if (this.#spareTriangles <= MAX_SPARE_TRIANGLES && this.#triangles <= MAX_TRIANGLES_WITH_SPARES) break;
      this.#unload(cached);
      for (const user of cached.users) user.followGeometry();
    }
  }

  *#build(cached: CachedGeometry, source: TraceableField | Steps<ReadGeometry>): Steps {
    const onBuilt: BuildListener = (error) => {
      Object.assign(cached, { state: error ? 'failed' : 'built', error, task: undefined });
      for (const user of cached.users) user.followBuild();
    };
    try {
      if (!('next' in source)) return void (cached.handle = this.#engine.addHeightField(source, onBuilt));
      const read = yield* source;
      const { poseReader: pose, error: coarseness, partTriangleCounts } = read;
      Object.assign(cached, { pose, coarseness, partCount: partTriangleCounts.length });
      cached.handle = this.#engine.addGeometry(read, onBuilt);
    } catch (error) {
      onBuilt(error as Error);
    }
  }

  #setSpare(cached: CachedGeometry, isSpare: boolean): void {
    if (include(this.#spare, cached, isSpare)) this.#spareTriangles += (isSpare ? 1 : -1) * cached.triangleCount;
  }

  #wake(cached: CachedGeometry): void {
    if (this.#idle.delete(cached)) this.#idleTriangles -= cached.triangleCount;
  }

  #unload(cached: CachedGeometry): void {
    if (cached.state !== 'unloaded') this.#triangles -= cached.triangleCount;
    cached.task?.cancel();
    if (cached.handle) this.#engine.removeGeometry(cached.handle);
    Object.assign(cached, { state: 'unloaded', handle: undefined, error: undefined, task: undefined, pose: undefined });
    this.#setSpare(cached, false);
  }

  #drop(cached: CachedGeometry): void {
    this.#wake(cached);
    this.#unload(cached);
    this.#byKey.delete(cached.key);
  }
}
