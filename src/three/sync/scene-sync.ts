import type { Camera, Scene } from 'three/webgpu';
import { LazyModule, type Settings } from '../../engine/index.js';
import { SyncContext } from './context.js';
import type { ParticleSets } from './particles/particles.js';
import { Environment, skyOf } from './sky/environment.js';
import { findSkyDomes } from './sky/sky-domes.js';
import { Surroundings } from './sky/surroundings.js';
import { Traversal } from './traversal.js';

const PARTICLES = new LazyModule('particles in reflections', () => import('./particles/particles.js'));

/** Finds the edits to a three.js scene, and passes each on to the engine. */
export class SceneSync extends SyncContext {
  readonly #traversal = new Traversal(this);
  readonly #environment = new Environment(this);
  readonly #surroundings = new Surroundings(this);
  #particles: ParticleSets | undefined;
  #frame = 0;
  #downloadCount = 0;

  /** Whether background work has brought a result that only another update can pass on. */
  get isStale(): boolean {
    return this.invalid.size + this.merger.edited.size > 0;
  }

  /**
   * World matrices must be up to date. An update between two frames does not count toward anything's interval. With more
   * than `mostNew` new objects it returns false, and must be called again before the engine begins a frame.
   */
  update(
    scene: Scene,
    camera: Camera,
    settings: Pick<Settings, 'season' | 'occludeAmbient'>,
    isFrame = true,
    mostNew = Infinity,
  ): boolean {
    const { contents, materials } = this;
    const frame = (this.#frame += Number(isFrame));
    this.camera = camera;
    this.eye.setFromMatrixPosition(camera.matrixWorld);
    materials.setting.season = settings.season;
    materials.nodes.beginUpdate();
    this.geometryPoll.begin(frame);
    for (const list of [contents.ambientLights, contents.clouds, contents.particles, contents.volumes]) list.length = 0;

    if (this.#downloadCount < this.engine.downloads.endedCount) {
      this.#downloadCount = this.engine.downloads.endedCount;
      for (const mesh of contents.awaitingCode) mesh.invalidate();
      contents.awaitingCode.clear();
    }

    // Materials that are new in this update need the sky, and the meshes that are new may decide it.
    materials.setting.sky = skyOf(scene, contents);
    if (!this.#traversal.update(scene, mostNew)) return false;
    const sky = (materials.setting.sky = skyOf(scene, contents));
    materials.update();
    for (const mesh of contents.enclosures) mesh.followCamera();
    this.#refreshInvalid();
    const skyDomes = findSkyDomes(this);
    this.#refreshInvalid();
    this.merger.flush(this);
    this.geometries.trim(frame);
    this.vertexPrograms?.update(camera, frame);
    this.#surroundings.update(scene, this.#environment.update(sky ?? skyDomes, frame), settings.occludeAmbient);
    const particles = contents.particles.length > 0 && this.engine.downloads.request(PARTICLES);
    if (particles) this.#particles ??= new particles.ParticleSets(this);
    this.#particles?.update();
    return true;
  }

  /** Frees what it has made in three. The engine frees its own. */
  dispose(): void {
    for (const owned of [...this.proxies.values(), this.materials, this.#environment]) owned.dispose();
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
