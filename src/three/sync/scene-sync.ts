import type { Camera, Fog, FogExp2, Light, Scene, WebGPURenderer } from 'three/webgpu';
import { nextTask } from '../../util/slices.js';
import type { ParticleScene } from '../../render/particles/description.js';
import { lengthOf, relativeTo } from '../../world/description.js';
import type { FogDescription, LightDescription, WorldDescription } from '../../world/description.js';
import type { World } from '../../world/world.js';
import type { Stores } from './mesh-instance.js';
import { Environment } from './sky/environment.js';
import { describeAmbient, SceneLights } from './lights/lights.js';
import { Materials } from '../materials/materials.js';
import { rgbOf } from '../materials/kinds.js';
import { ParticleSets } from './particles/particles.js';
import { Roster } from './proxy-registry.js';
import { Rota } from './rota.js';
import { Shapes } from './geometry/geometry-cache.js';
import { Surveyor, type Survey } from './traversal.js';
import { Terrains } from './terrains.js';
import { VertexPrograms } from './geometry/vertex-programs.js';

export interface SyncedScene {
  description: WorldDescription & { particles: ParticleScene };
  survey: Survey;
  lights: Map<Light, LightDescription>;
}

/** How long a frame, and one task while loading, may spend reading geometry. */
const READ_MS_PER_FRAME = 3;
const READ_MS_PER_TASK = 12;

function describeFog(fog: Fog | FogExp2 | null): FogDescription | undefined {
  if (!fog) return undefined;
  const { near = 0, far = 1, density = 0 } = fog as Partial<Fog & FogExp2>;
  return 'density' in fog && density <= 0 ? undefined : { color: rgbOf(fog.color), near, far, density };
}

/** Follows a three.js scene, and describes it to a world. */
export class SceneSync {
  readonly #world: World;
  readonly #stores: Stores;
  readonly #environment: Environment;
  readonly #lights: SceneLights;
  readonly #terrains: Terrains;
  readonly #particles: ParticleSets;
  readonly #surveyor = new Surveyor();
  readonly #roster: Roster;

  /** `merges` false gives every mesh a tree of its own. */
  constructor(renderer: WebGPURenderer, world: World, { merges = true } = {}) {
    const { traced, tolerances } = this.#surveyor.survey;
    this.#world = world;
    this.#stores = {
      shapes: new Shapes(world),
      materials: new Materials(renderer, (fault) => world.warn(fault)),
      programs: new VertexPrograms(renderer, (fault) => world.warn(fault)),
      instances: world.instances,
      worn: new Rota(),
      waiting: new Set(),
      tolerances,
    };
    this.#roster = new Roster(traced, this.#stores, merges);
    this.#environment = new Environment(renderer);
    this.#lights = new SceneLights(renderer);
    this.#terrains = new Terrains(world);
    this.#particles = new ParticleSets(renderer, this.#stores.materials);
  }

  /** Whether geometry is still on its way into the world. */
  get pending(): boolean {
    const { shapes, programs, materials } = this.#stores;
    return shapes.pending || programs.pending || materials.pending || this.#world.accelerator.hasBacklog;
  }

  get progress(): number {
    return this.#stores.shapes.progress;
  }

  /** World matrices must be up to date. */
  update(scene: Scene, camera: Camera, occludeAmbient: boolean): SyncedScene {
    const { materials, shapes, programs, waiting, worn } = this.#stores;
    const survey = this.#surveyor.update(scene, camera);
    this.#terrains.update(this.#surveyor, camera);
    materials.beginFrame();
    shapes.read(READ_MS_PER_FRAME);
    shapes.collect();
    this.#roster.update(this.#surveyor.touched);
    for (const body of waiting) body.followShape();
    worn.visit(materials.refresh);
    shapes.advance();
    programs.advance(camera);
    const { bounds } = this.#world.accelerator;
    const lights = this.#lights.update(survey, bounds ? lengthOf(relativeTo(bounds.min, bounds.max)) : 0, camera);
    const sky = {
      ...describeAmbient(survey.lights.keys(), occludeAmbient),
      ...this.#environment.update(scene, survey),
    };
    const description = {
      lights: [...lights.values()],
      sky,
      fog: describeFog(scene.fog),
      clouds: this.#lights.describeClouds(survey.clouds),
      regions: survey.regions,
      particles: this.#particles.update(survey.particles, camera),
    };
    return { description, survey, lights };
  }

  /** Waits for the geometry that the last update found, letting other tasks run meanwhile. */
  async settle(): Promise<void> {
    await this.#stores.programs.settle();
    while (this.#stores.shapes.reading) {
      this.#stores.shapes.read(READ_MS_PER_TASK);
      await nextTask();
    }
    await Promise.all([this.#world.settle(), this.#stores.materials.settle()]);
  }

  get materialOf(): Materials['sourceOf'] {
    return this.#stores.materials.sourceOf;
  }

  dispose(): void {
    for (const owner of [this.#roster, this.#stores.shapes, this.#stores.materials, this.#environment]) owner.dispose();
  }
}
