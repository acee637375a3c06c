import type { Camera, Light, Material, Object3D, Scene, WebGPURenderer } from 'three/webgpu';
import type { Engine, LightHandle, MaterialHandle, Settings } from '../../engine/index.js';
import { skyGainOf } from '../materials/own-sky.js';
import { SyncContext, type SceneContents } from './context.js';
import { Merger } from './meshes/merged-meshes.js';
import type { ObjectProxy } from './object-proxy.js';
import { ParticleSets } from './particles/particles.js';
import { skyOf } from './sky/environment.js';
import { findSkyDomes } from './sky/sky-domes.js';
import { Surroundings } from './sky/surroundings.js';
import { Traversal } from './traversal.js';

/** Finds the edits to a three.js scene, and passes each on to the engine. */
export class SceneSync {
  readonly #context: SyncContext;
  readonly #traversal: Traversal;
  readonly #surroundings: Surroundings;
  readonly #particles: ParticleSets;
  #frame = 0;

  /** With `merges` false, every mesh gets a BLAS of its own. */
  constructor(renderer: WebGPURenderer, engine: Engine, { merges = true } = {}) {
    const context = (this.#context = new SyncContext(renderer, engine, new Merger(merges)));
    this.#traversal = new Traversal(context);
    this.#surroundings = new Surroundings(context);
    this.#particles = new ParticleSets(context);
  }

  get contents(): SceneContents {
    return this.#context.contents;
  }

  /** The proxy of the scene. */
  get root(): ObjectProxy | undefined {
    return this.#traversal.root;
  }

  /** Whether background work has brought a result that only another update can pass on. */
  get isStale(): boolean {
    return this.#context.invalid.size + this.#context.merger.edited.size > 0;
  }

  proxyOf(object: Object3D): ObjectProxy | undefined {
    return this.#traversal.proxyOf(object);
  }

  lightOf(handle: LightHandle): Light {
    return this.#context.lights.byHandle.get(handle)!.object;
  }

  /** See `skyGainOf`. */
  skyGainOf(material: Material): number {
    return skyGainOf(material, this.#context.materials.setting.sky);
  }

  materialOf(handle: MaterialHandle): Material {
    return this.#context.materials.byHandle.get(handle)!;
  }

  /** Uploads a scene's maps in the background, so that the updates of its load do not wait for them. */
  uploadMaps(scene: Scene): void {
    this.#context.engine.scheduler.start('update', this.#context.materials.textures.uploadMaps(scene));
  }

  /** World matrices must be up to date. An update between two frames does not count toward anything's interval. */
  update(scene: Scene, camera: Camera, settings: Pick<Settings, 'season' | 'occludeAmbient'>, isFrame = true): void {
    const context = this.#context;
    const { contents, materials } = context;
    const frame = (this.#frame += Number(isFrame));
    context.camera = camera;
    context.eye.setFromMatrixPosition(camera.matrixWorld);
    materials.setting.season = settings.season;
    materials.nodes.beginUpdate();
    context.geometryPoll.begin(frame);
    for (const list of [contents.ambientLights, contents.clouds, contents.particles, contents.volumes]) list.length = 0;

    // Materials that are new in this update need the sky, and the meshes that are new may decide it.
    materials.setting.sky = skyOf(scene, contents);
    this.#traversal.update(scene);
    const sky = (materials.setting.sky = skyOf(scene, contents));
    materials.update();
    for (const mesh of contents.enclosures) mesh.followCamera();
    this.#refreshInvalid();
    const skyDomes = findSkyDomes(context);
    this.#refreshInvalid();
    context.merger.flush(context);
    context.geometries.trim(frame);
    context.vertexPrograms.update(camera, frame);
    this.#surroundings.update(scene, sky ?? skyDomes, settings.occludeAmbient, frame);
    this.#particles.update();
  }

  /** Frees what it has made in three. The engine frees its own. */
  dispose(): void {
    for (const owned of [this.#traversal, this.#context.materials, this.#surroundings]) owned.dispose();
  }

  #refreshInvalid(): void {
    for (const mesh of this.#context.invalid) {
      try {
        mesh.refresh();
      } catch (cause) {
        mesh.fail(cause);
      }
    }
  }
}
