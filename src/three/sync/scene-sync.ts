import type { Camera, Scene } from 'three/webgpu';
import { LazyModule, type Settings } from '../../engine/index.js';
import { SyncContext } from './context.js';
import type { ParticleSets } from './particles/particles.js';
import { Background } from './sky/background.js';
import { Environment, skyOf } from './sky/environment.js';
import { findSkyDomes } from './sky/sky-domes.js';
import { Surroundings } from './sky/surroundings.js';
import { Traversal } from './traversal.js';

type SceneSettings = Pick<Settings, 'season' | 'occludeAmbient'>;

/**
 * About this many meshes have their geometry checked in a frame. That check reads more memory than all their others
 * together, and new triangles take a few frames to build in any case.
 */
const GEOMETRIES_PER_FRAME = 256;

const VERTEX_PROGRAMS = new LazyModule('vertex programs', () => import('./geometry/vertex-programs.js'));
const PARTICLES = new LazyModule('particles in reflections', () => import('./particles/particles.js'));

/** Finds the edits to a three.js scene, and passes each on to the engine. */
export class SceneSync extends SyncContext {
  readonly #traversal = new Traversal(this);
  readonly #environment = new Environment(this);
  readonly #surroundings = new Surroundings(this);
  readonly #background = new Background(this);
  #particles: ParticleSets | undefined;

  /** Whether background work has brought a result that only another update can pass on. */
  get isStale(): boolean {
    return this.invalid.size + this.merger.edited.size > 0;
  }

  /** World matrices must be up to date. An update between two frames does not count toward anything's interval. */
  update(scene: Scene, camera: Camera, settings: SceneSettings, isFrame = true): void {
    const { contents, materials } = this;
    const frame = (this.frame += Number(isFrame));
    // An update between two frames checks every mesh, so that `converged` misses nothing.
    this.geometryInterval = (isFrame && Math.ceil(this.meshCount / GEOMETRIES_PER_FRAME)) || 1;
    this.traverse(scene, camera, settings, Infinity);
    const sky = (materials.setting.sky = skyOf(scene, contents));
    materials.update();
    for (const mesh of contents.enclosures) mesh.followCamera();
    this.#refreshInvalid();
    const skyDomes = findSkyDomes(this);
    const code = contents.awaitingCode.size > 0 && this.engine.downloads.request(VERTEX_PROGRAMS);
    if (code) {
      this.vertexPrograms = new code.VertexPrograms(this);
      for (const mesh of contents.awaitingCode) mesh.invalidate();
      contents.awaitingCode.clear();
    }
    this.#refreshInvalid();
    this.merger.flush(this);
    this.geometries.trim(frame);
    this.vertexPrograms?.update();
    this.#surroundings.update(scene, this.#environment.update(sky ?? skyDomes), settings.occludeAmbient);
    this.#background.update(scene, skyDomes.length > 0);
    const particles = contents.particles.length > 0 && this.engine.downloads.request(PARTICLES);
    if (particles) this.#particles ??= new particles.ParticleSets(this);
    this.#particles?.update();
  }

  /** The first half of an update, which a load runs ahead. Returns false if it has left out new objects past `mostNew`. */
  traverse(scene: Scene, camera: Camera, { season }: SceneSettings, mostNew: number): boolean {
    const { contents, materials } = this;
    this.camera = camera;
    this.eye.setFromMatrixPosition(camera.matrixWorld);
    materials.nodes.beginUpdate();
    this.meshCount = 0;
    for (const list of [contents.ambientLights, contents.clouds, contents.particles, contents.volumes]) list.length = 0;
    materials.setting.season = season;
    // Materials that are new in this update need the sky, and the meshes that are new may decide it.
    materials.setting.sky = skyOf(scene, contents);
    return this.#traversal.update(scene, mostNew);
  }

  /** Frees what it has made in three. The engine frees its own. */
  dispose(): void {
    for (const owned of [...this.proxies.values(), this.materials, this.#environment, this.#background])
      owned.dispose();
    this.proxies.clear();
  }

  #refreshInvalid(): void {
    for (const mesh of this.invalid) {
      try {
        mesh.refresh();
      } catch (cause) {
        mesh.fail(cause);
      }
    }
  }
}
