// A scene and its traced world, with no picture.
import { setImmediate } from 'node:timers/promises';
import { PerspectiveCamera, Scene, type Object3D, type WebGPURenderer } from 'three/webgpu';
import { Engine } from '../src/engine/engine.js';
import { deviceOf } from '../src/node/renderer.js';
import { resolveSettings, type Settings } from '../src/engine/settings.js';
import { SceneSync } from '../src/three/sync/scene-sync.js';
import type { World } from '../src/world/world.js';

/**
 * Dawn's binding waits for the GPU by polling, and leaves a native function in the old heap at each poll. A wait in every
 * frame would make more lasting garbage than the scene does, and the frames would be charged with collecting it.
 */
const FRAMES_PER_WAIT = 128;

class OpenEngine extends Engine {
  declare readonly world: World;
}

export class WorldStage {
  readonly scene = new Scene();
  readonly camera = new PerspectiveCamera(60, 16 / 9, 0.1, 10_000);
  readonly world: World;
  readonly #engine: OpenEngine;
  readonly #sync: SceneSync;
  readonly #queue: GPUQueue;
  readonly #settings: Settings;
  #frames = 0;

  constructor(renderer: WebGPURenderer, objects: Object3D[], options: Partial<Settings> = {}) {
    this.#engine = new OpenEngine(deviceOf(renderer));
    this.world = this.#engine.world;
    this.#sync = new SceneSync(renderer, this.#engine);
    this.#queue = deviceOf(renderer).queue;
    this.#settings = resolveSettings(options);
    this.scene.add(...objects).updateMatrixWorld();
  }

  async load(): Promise<void> {
    await this.#engine.compileWorld();
    do {
      await this.#engine.scheduler.settle();
      await this.frame(undefined, true);
    } while (this.#engine.scheduler.pending);
  }

  /** Returns the main-thread time of following the scene and updating the world. `moved` gets its matrices first. */
  async frame(moved?: Object3D, isLoading = false): Promise<number> {
    const { scene, camera } = this;
    moved?.updateMatrixWorld();
    camera.updateMatrixWorld();
    const start = performance.now();
    const settings = this.#settings;
    const view = {
      world_from_view: [...camera.matrixWorld.elements],
      clip_from_view: camera.projectionMatrix.elements,
      near: camera.near,
    };
    this.#sync.update(scene, camera, settings);
    this.#engine.beginFrame({ camera: view, pictureSize: [1920, 1080], settings }, isLoading);
    const ms = performance.now() - start;
    this.#queue.submit([]);
    await (++this.#frames % FRAMES_PER_WAIT === 0 ? this.#queue.onSubmittedWorkDone() : setImmediate());
    return ms;
  }

  dispose(): void {
    this.#sync.dispose();
    this.#engine.dispose();
  }
}
