import type { Camera, Fog, FogExp2, Light, Mesh, Scene, WebGPURenderer } from 'three/webgpu';
import type { ParticleScene } from '../particles/description.js';
import { lengthOf, relativeTo } from '../world/description.js';
import type { FogDescription, InstanceDescription, LightDescription, WorldDescription } from '../world/description.js';
import type { World } from '../world/world.js';
import type { Stores } from './body.js';
import { Environment } from './environment.js';
import { follow, type Follower } from './followers.js';
import { describeAmbient, describeLights } from './lights.js';
import { Materials, rgbOf } from './materials.js';
import { findMerges, MergedMeshes } from './merged.js';
import { ParticleSets } from './particles.js';
import { Shapes } from './shapes.js';
import { surveyScene, type Survey, type TracedMeshes } from './survey.js';
import { Terrains } from './terrains.js';

export interface SyncedScene {
  description: WorldDescription & { particles: ParticleScene };
  survey: Survey;
  lights: Map<Light, LightDescription>;
}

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
  readonly #terrains: Terrains;
  readonly #particles: ParticleSets;
  readonly #followers = new Map<Mesh, Follower>();
  readonly #merged = new Set<MergedMeshes>();
  /** A mesh is merged only when it first appears: one that has left a merge is likely to change again. */
  readonly #seen = new WeakSet<Mesh>();

  constructor(renderer: WebGPURenderer, world: World) {
    this.#world = world;
    this.#stores = { shapes: new Shapes(world), materials: new Materials(renderer) };
    this.#environment = new Environment(renderer);
    this.#terrains = new Terrains(world);
    this.#particles = new ParticleSets(renderer, this.#stores.materials);
  }

  /** Whether geometry is still on its way into the world. */
  get pending(): boolean {
    return this.#stores.shapes.pending;
  }

  get progress(): number {
    return this.#stores.shapes.progress;
  }

  /** World matrices must be up to date. */
  update(scene: Scene, camera: Camera, occludeAmbient: boolean): SyncedScene {
    const survey = surveyScene(scene, camera);
    this.#terrains.update(survey.terrains, survey.traced, camera);
    this.#stores.materials.beginFrame();
    this.#stores.shapes.read();
    this.#stores.shapes.collect();
    const instances = this.#instances(new Map(survey.traced));
    const { bounds } = this.#world.accelerator;
    const lights = describeLights(survey, bounds ? lengthOf(relativeTo(bounds.min, bounds.max)) : 0);
    const sky = {
      ...describeAmbient(survey.lights.keys(), occludeAmbient),
      ...this.#environment.update(scene, survey),
    };
    const description = {
      instances,
      lights: [...lights.values()],
      sky,
      fog: describeFog(scene.fog),
      indoorBoxes: survey.indoorBoxes,
      particles: this.#particles.update(survey.particles, camera),
    };
    return { description, survey, lights };
  }

  /** Waits for the geometry that the last update found, letting other tasks run meanwhile. */
  async settle(): Promise<void> {
    while (this.#stores.shapes.reading) {
      this.#stores.shapes.read();
      await new Promise((resolve) => setTimeout(resolve));
    }
    await this.#world.settle();
  }

  dispose(): void {
    for (const owner of [...this.#followers.values(), ...this.#merged, this.#environment]) owner.dispose();
    this.#followers.clear();
    this.#merged.clear();
  }

  /** Empties `traced` of the meshes that merges take. */
  #instances(traced: TracedMeshes): InstanceDescription[] {
    const fresh = [...traced.keys()].filter((mesh) => !this.#seen.has(mesh));
    for (const mesh of fresh) this.#seen.add(mesh);
    for (const meshes of fresh.length > 1 ? findMerges(fresh, traced) : []) {
      this.#merged.add(new MergedMeshes(meshes, traced.get(meshes[0])!.castShadows, this.#stores));
    }

    const instances: InstanceDescription[] = [];
    for (const merged of this.#merged) {
      if (merged.update(traced, instances)) continue;
      for (const mesh of merged.meshes) this.#seen.delete(mesh);
      merged.dispose();
      this.#merged.delete(merged);
    }
    for (const [mesh, { castShadows }] of traced) {
      let follower = this.#followers.get(mesh);
      if (!follower) this.#followers.set(mesh, (follower = follow(mesh, this.#stores)));
      follower.update(castShadows, instances);
    }
    for (const [mesh, follower] of this.#followers) {
      if (traced.has(mesh)) continue;
      follower.dispose();
      this.#followers.delete(mesh);
    }
    return instances;
  }
}
