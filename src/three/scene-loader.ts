import type { WebGPURenderer } from 'three/webgpu';
import type { Engine, FramePlan, LitFrame, Raster, Size } from '../engine/index.js';
import { nextTask, type Steps } from '../util/scheduler.js';
import { asInFrame, hasDrawn } from './internals/backend.js';
import { REHEARSED_MESHES } from './internals/draw-cache.js';
import { nothing } from './internals/overrides.js';
import { compileDraws, listPass, runInSlices, type ListedDraw, type Pass } from './internals/precompile.js';
import type { PrePass } from './raster/pre-pass.js';
import type { Subject } from './subject.js';
import type { SceneSync } from './sync/scene-sync.js';

/** A scene that changes all the time is never quite in the engine: loading ends after this many rounds regardless. */
const MAX_LOADING_ROUNDS = 7;
/** Code is several times slower until the JIT has compiled it, so the first task of a step takes only this many objects. */
const FIRST_SHARE = 32;
/** A load meets at most this many objects in one task, or a quarter as many as it knows if that is more. */
const OBJECTS_PER_TASK = 256;
/** Likewise for the meshes that get their geometries, and later their instances. */
const BACKLOG_PER_TASK = 512;

/** The steps of a frame that a load takes too. */
export interface FrameSteps {
  /** Runs `work` so that no callback of the application reads the scene again in the middle of it. */
  exclusively<Result>(work: () => Result): Result;
  withShadowMapsAsSet<Result>(work: () => Result): Result;
  /** Meets at most `mostNew` new objects, and returns whether it has met all. */
  traverse(mostNew: number): boolean;
  readScene(): void;
  beginFrame(): FramePlan;
  prePasses(): PrePass[];
  coverage(): Raster;
  /** Gives the materials a frame's textures of light. */
  show(lit: LitFrame, plan: FramePlan): void;
  hide(): void;
}

/** A task that runs `work` when its turn comes. */
function* taskOf(work: () => void): Steps {
  yield work();
}

/** Brings a scene into the engine and builds its shaders, in tasks that are short enough not to stall the page. */
export class SceneLoader {
  /** Whether the load has got so far that drawing the beauty pass builds no material's shader. */
  hasMaterialShaders = false;
  /** Whether the application has drawn a frame since the load began. */
  isWatched = false;
  readonly #renderer: WebGPURenderer;
  readonly #subject: Subject;
  readonly #engine: Engine;
  readonly #sync: SceneSync;
  readonly #frame: FrameSteps;
  readonly #disposal = new AbortController();

  constructor(renderer: WebGPURenderer, subject: Subject, engine: Engine, sync: SceneSync, frame: FrameSteps) {
    this.#renderer = renderer;
    this.#subject = subject;
    this.#engine = engine;
    this.#sync = sync;
    this.#frame = frame;
  }

  get isDisposed(): boolean {
    return this.#disposal.signal.aborted;
  }

  /**
   * Brings the scene as it is into the engine. Its maps, its BVHs and all shaders are made side by side. If frames are
   * being drawn meanwhile, it ends once they can be lit at all, and the rest of the light follows.
   */
  async load(onGeometryLoaded: () => void): Promise<void> {
    this.hasMaterialShaders = this.isWatched = false;
    this.#frame.hide();
    // These go ahead of all other shaders. Were the scene to need one first, the page would stall for its compile.
    const worldCompiled = this.#engine.compileWorld();
    // A failure is thrown below.
    worldCompiled.catch(() => {});
    await nextTask();
    if (this.isDisposed) return;
    this.#engine.scheduler.start('update', this.#sync.materials.textures.uploadMaps(this.#subject.scene));
    // Each first step runs cold code over the whole scene, so each has a task to itself.
    for (let task = 0, isTraversed = false; !isTraversed; task++) {
      isTraversed = this.#frame.traverse(this.#shareOf(task, OBJECTS_PER_TASK));
      await nextTask();
      if (this.isDisposed) return;
    }
    const { backlog, proxies } = this.#sync;
    if (proxies.size > BACKLOG_PER_TASK) backlog.hold();
    try {
      await this.#loadTraversed(worldCompiled, onGeometryLoaded);
    } finally {
      backlog.release();
    }
  }

  /** Brings the engine up to date while no frames are lit. */
  async catchUp(): Promise<void> {
    this.#readForLoad();
    await this.#settle();
    this.#engine.reset();
  }

  /** Ends a load that is under way. */
  dispose(): void {
    this.#disposal.abort();
  }

  /** Whether frames are being drawn with three's own shaders while ours are built. */
  get #isDrawnPlain(): boolean {
    return this.isWatched && !this.isDisposed && hasDrawn(this.#renderer, this.#subject.scene);
  }

  /** A small BVH is built within a read of the scene, which leaves nothing pending but its meshes' instances. */
  get #hasWorkLeft(): boolean {
    return this.#engine.scheduler.pending || this.#sync.isStale || this.#sync.backlog.size > 0;
  }

  async #loadTraversed(worldCompiled: Promise<void>, onGeometryLoaded: () => void): Promise<void> {
    this.#frame.exclusively(() => this.#frame.readScene());
    await nextTask();
    await this.#workOffBacklog(nothing);
    if (this.isDisposed) return;
    const plan = this.#readForLoad();
    await nextTask();
    if (this.isDisposed) return;
    const settled = this.#settle(worldCompiled);
    await Promise.all([
      worldCompiled,
      this.#compileKernels(plan),
      this.#compileMaterials(plan.size, settled),
      settled.then(onGeometryLoaded),
    ]);
    // Some of what the kernels must be able to do shows only once all is in the engine, and it may have been edited.
    // Code that is downloaded meanwhile brings kernels of its own.
    for (let downloaded = -1; !this.isDisposed && downloaded < this.#engine.downloads.endedCount;) {
      downloaded = this.#engine.downloads.endedCount;
      await Promise.all([this.#compileKernels(this.#readForLoad()), this.#settle()]);
    }
  }

  #readForLoad(): FramePlan {
    return this.#frame.exclusively(() => {
      this.#frame.readScene();
      return this.#frame.beginFrame();
    });
  }

  /** Waits for the work that reading the scene has started and reads it again, until that starts no more. */
  async #settle(worldCompiled?: Promise<void>): Promise<void> {
    const { scheduler } = this.#engine;
    for (let round = 0; round < MAX_LOADING_ROUNDS && this.#hasWorkLeft; round++) {
      await Promise.all([scheduler.settle(), worldCompiled]);
      // With many meshes, the end of the builds and the reading are each a long task.
      await nextTask();
      await this.#workOffBacklog(() => this.#readForLoad());
      if (this.isDisposed) return;
      this.#readForLoad();
      if (scheduler.pending) await nextTask();
    }
  }

  /** How many objects a step takes in its `task`, counted from 0: twice as many as in the last, up to a limit. */
  #shareOf(task: number, perTask: number): number {
    return Math.min(FIRST_SHARE * 2 ** task, Math.max(perTask, this.#sync.proxies.size / 4));
  }

  /** Each task does a share of the meshes' waiting work, and then calls `after`. */
  async #workOffBacklog(after: () => unknown): Promise<void> {
    const { backlog } = this.#sync;
    for (let task = 0; backlog.size > 0 && !this.isDisposed; task++) {
      this.#frame.exclusively(() => backlog.workOff(this.#shareOf(task, BACKLOG_PER_TASK)));
      after();
      await nextTask();
    }
  }

  /** Materials get their textures of light at once, so that the first lit frame need not bind them to every mesh. */
  async #compileKernels(plan: FramePlan): Promise<void> {
    const [opaque, glass, catchers] = this.#frame.prePasses().map((prePass) => prePass.allocate(plan.size));
    const empty = this.#engine.compile({ ...this.#frame.coverage(), opaque, glass, catchers }, this.isWatched);
    this.#frame.show(empty, plan);
    // A failure is thrown below, or else by the frame that asks for the kernel.
    empty.compiled.catch(() => {});
    await empty.canLight;
    if (!this.isWatched) await empty.compiled;
  }

  /** A BVH takes longer in its workers than a shader in the driver, so this waits until the triangles have been read. */
  async #compileMaterials(size: Size, settled: Promise<void>): Promise<void> {
    const { scheduler } = this.#engine;
    await Promise.race([settled, new Promise<void>((resolve) => scheduler.start('update', taskOf(resolve)))]);
    await runInSlices(compileDraws(this.#renderer, this.#listDraws(size)), this.#disposal.signal);
    if (this.#sync.contents.lit.size > REHEARSED_MESHES && this.#isDrawnPlain) await this.#rehearse(size);
    this.hasMaterialShaders = true;
  }

  *#listDraws(size: Size): Generator<ListedDraw, void> {
    const [renderer, subject] = [this.#renderer, this.#subject];
    const list = (pass: Pass): ListedDraw[] => asInFrame(renderer, () => listPass(renderer, pass));
    yield* list(() => this.#frame.withShadowMapsAsSet(() => subject.compileAsync(renderer)));
    for (const prePass of this.#frame.prePasses())
      yield* list(() => prePass.render(subject.scene, subject.camera, size, 1));
    if (this.#isDrawnPlain) yield* subject.listPresenting?.() ?? [];
  }

  async #rehearse(size: Size): Promise<void> {
    const { scene, camera } = this.#subject;
    const prePasses = this.#frame.prePasses().map((prePass) => prePass.rehearse(scene, camera, size));
    for (const steps of [...prePasses, this.#subject.rehearse?.()]) {
      do await nextTask();
      while (
        steps &&
        !this.isDisposed &&
        !this.#frame.exclusively(() => asInFrame(this.#renderer, () => steps.next().done))
      );
    }
  }
}
