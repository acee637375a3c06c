// A three.js scene in the engine, merged and instanced just as the lighting would trace it, with no picture.
import type { WebGPURenderer } from 'three/webgpu';
import {
  Engine,
  resolveSettings,
  type BuildListener,
  type GeometryHandle,
  type GeometrySource,
} from '../engine/index.js';
import { SceneSync } from '../three/sync/scene-sync.js';
import { Warnings } from '../util/warnings.js';
import type { World } from '../world/world.js';
import type { View } from './view.js';

const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];

/** An engine that shows its world, and keeps what each of its geometries was made from. */
export class RecordingEngine extends Engine {
  declare readonly world: World;
  readonly sources = new Map<GeometryHandle, GeometrySource>();
  readonly #faults: Error[];

  constructor(device: GPUDevice) {
    const faults: Error[] = [];
    super(device, new Warnings((kind, fault) => kind === 'limit' && faults.push(fault)));
    this.#faults = faults;
  }

  override addGeometry(source: GeometrySource, onBuilt: BuildListener): GeometryHandle {
    const geometry = super.addGeometry(source, onBuilt);
    this.sources.set(geometry, source);
    return geometry;
  }

  /** Loads a scene, and throws if some of it cannot be traced. GPU space is the scene's own. */
  async load(
    { scene, camera }: Pick<View, 'scene' | 'camera'>,
    renderer: WebGPURenderer,
    options?: { merges: boolean },
  ): Promise<void> {
    const sync = new SceneSync(renderer, this, options?.merges);
    const settings = resolveSettings({});
    const eye = { world_from_view: IDENTITY, clip_from_view: IDENTITY, near: Infinity };
    scene.updateMatrixWorld(true);
    do {
      await this.scheduler.settle();
      sync.update(scene, camera, settings);
      this.beginFrame({ camera: eye, pictureSize: [1, 1], settings }, true);
      if (this.#faults.length > 0) throw this.#faults[0];
    } while (this.scheduler.pending || sync.isStale);
  }
}
