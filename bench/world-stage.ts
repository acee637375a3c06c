// A scene and its traced world, with no picture.
import { PerspectiveCamera, Scene, type Object3D, type WebGPURenderer } from 'three/webgpu';
import { deviceOf } from '../src/node/renderer.js';
import { resolveSettings, type Settings } from '../src/engine/settings.js';
import { SceneSync } from '../src/three/sync/scene-sync.js';
import { World } from '../src/world/world.js';

export class WorldStage {
  readonly scene = new Scene();
  readonly camera = new PerspectiveCamera(60, 16 / 9, 0.1, 10_000);
  readonly world: World;
  readonly #sync: SceneSync;
  readonly #queue: GPUQueue;
  readonly #settings: Settings;

  constructor(renderer: WebGPURenderer, objects: Object3D[], options: Partial<Settings> = {}) {
    this.world = new World(deviceOf(renderer));
    this.#sync = new SceneSync(renderer, this.world);
    this.#queue = deviceOf(renderer).queue;
    this.#settings = resolveSettings(options);
    this.scene.add(...objects).updateMatrixWorld();
  }

  async load(): Promise<void> {
    do {
      await this.#sync.settle();
      await this.frame();
    } while (this.#sync.pending);
  }

  /** Returns the main-thread time of following the scene and updating the world. `moved` gets its matrices first. */
  async frame(moved?: Object3D): Promise<number> {
    const { scene, camera } = this;
    moved?.updateMatrixWorld();
    camera.updateMatrixWorld();
    const start = performance.now();
    const { description } = this.#sync.update(scene, camera, true);
    this.world.update(description, { position: camera.position.toArray(), near: camera.near }, this.#settings);
    const ms = performance.now() - start;
    this.#queue.submit([]);
    await this.#queue.onSubmittedWorkDone();
    return ms;
  }

  dispose(): void {
    this.#sync.dispose();
    this.world.dispose();
  }
}
