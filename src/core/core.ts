import { resolveSettings, SurfaceEngine } from '../engine/index.js';
import type { CameraDescription, Settings, SurfaceLight, Surfaces } from '../engine/index.js';
import { sourceOf, type MeshData } from './mesh.js';
import { SceneSync } from './scene-sync.js';
import type { Light, Mesh, Scene } from './scene.js';

/** These options are about how three.js draws. */
const NOT_FOR_CORE = [
  'antialias',
  'autoExposure',
  'debug',
  'maxPixels',
  'occludeAmbient',
  'reference',
  'referenceSamples',
  'refine',
  'season',
  'shadowMaps',
  'timing',
] as const;

/** The options are those of `RTGI`. */
export type Options = Partial<Omit<Settings, (typeof NOT_FOR_CORE)[number]>>;

export interface Camera {
  /** Sixteen numbers, column-major: a rotation and a translation. The camera looks along its -Z. */
  world_from_view: ArrayLike<number>;
  /** Perspective or orthographic, as the surfaces were drawn: with any jitter. Its depth row is not read. */
  clip_from_view: ArrayLike<number>;
  near: number;
}

/** The light of a frame. */
export interface LightTextures extends SurfaceLight {
  /** Up to two of the scene's lights, chosen for their brightness. */
  keyLights: Light[];
}

function settingsOf(options: Options): Settings {
  const foreign = NOT_FOR_CORE.find((name) => name in options);
  if (foreign) throw new TypeError(`There is no option "${foreign}" in three-rtgi/core`);
  return resolveSettings(options);
}

function describeCamera({ world_from_view, clip_from_view, near }: Camera): CameraDescription {
  const [pose, lens] = [Array.from(world_from_view), Array.from(clip_from_view)];
  if (pose.length !== 16 || lens.length !== 16 || ![...pose, ...lens, near].every(Number.isFinite))
    throw new TypeError('A camera needs two matrices of 16 finite numbers, and a near');
  return { world_from_view: pose, clip_from_view: lens, near };
}

/** The lighting for any WebGPU engine: meshes and a G-buffer go in, and textures of light come out. */
export class RTGICore {
  readonly #engine: SurfaceEngine;
  readonly #sync: SceneSync;
  #options: Options;
  #settings: Settings;
  #isDisposed = false;

  /** The device needs no optional feature or raised limit. Throws if an option is wrong. */
  constructor(device: GPUDevice, options: Options = {}) {
    this.#settings = settingsOf(options);
    this.#options = { ...options };
    this.#engine = new SurfaceEngine(device);
    this.#sync = new SceneSync(this.#engine);
  }

  /** Changes options from the next frame on. If one is wrong it throws, and none changes. */
  set(options: Options): void {
    const all = { ...this.#options, ...options };
    this.#settings = settingsOf(all);
    this.#options = all;
  }

  /** Builds a mesh's BVH in a worker. Rejects if the arrays are wrong, or the mesh is over a limit. */
  async addMesh(data: MeshData): Promise<Mesh> {
    let result: { error: Error | undefined } | undefined;
    const geometry = this.#live.addGeometry(sourceOf(data), (error) => (result = { error }));
    while (!result) await this.#live.scheduler.settle();
    if (!result.error) return this.#sync.addMesh(geometry);
    this.#engine.removeGeometry(geometry);
    throw result.error;
  }

  /** Frees a mesh. No later frame may have an instance of it. */
  removeMesh(mesh: Mesh): void {
    if (!this.#isDisposed) this.#sync.removeMesh(mesh);
  }

  /** Submits a frame's passes. Call it once those that draw `surfaces` are submitted. Throws if an argument is wrong. */
  render(scene: Scene, camera: Camera, surfaces: Surfaces): LightTextures {
    const engine = this.#live;
    const eye = describeCamera(camera);
    this.#sync.update(scene);
    const { keyLights, ...textures } = engine.lightSurfaces(eye, surfaces, this.#settings);
    return { ...textures, keyLights: keyLights.map((handle) => this.#sync.lightOf(handle)) };
  }

  /** Frees all that it holds, at any moment. The device is left as it was. */
  dispose(): void {
    this.#isDisposed = true;
    this.#engine.dispose();
  }

  get #live(): SurfaceEngine {
    if (this.#isDisposed) throw new Error('This RTGICore has been disposed');
    return this.#engine;
  }
}
