import { BufferAttribute, BufferGeometry, Mesh, Sphere, Vector3, type Camera } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import { TracedField } from '../../bvh/procedural/traced-field.js';
import type { GeometrySource } from '../../world/geometry.js';
import { shapeSource, sphereAround } from '../../world/shape-source.js';
import type { World } from '../../world/world.js';
import type { Surveyor } from './traversal.js';
import { fieldOf, type Terrain } from '../objects/terrain.js';

/** A patch at another level of detail is nearly the same surface. */
const PATCH_CHANGE_RATE = 0.002;

const sources = new WeakMap<BufferGeometry, GeometrySource>();

/** What the world is to hold for the geometry of a terrain's stand-in. */
export const terrainSourceOf = (geometry: BufferGeometry): GeometrySource | undefined => sources.get(geometry);

interface Followed {
  field: TracedField;
  /** In no scene. It goes the way of any mesh, and so brings the terrain's place, material and settings to the world. */
  standIn: Mesh;
}

/** Keeps the patches of a scene's terrains in the world. */
export class Terrains {
  readonly #world: World;
  readonly #followed = new Map<Terrain, Followed>();

  constructor(world: World) {
    this.#world = world;
  }

  /** Moves each terrain's patches after the camera, and has a stand-in traced in its place. */
  update(surveyor: Surveyor, camera: Camera): void {
    const { terrains } = surveyor.survey;
    for (const [terrain, { field, standIn }] of this.#followed) {
      if (terrains.get(terrain)) continue;
      surveyor.trace(standIn, undefined);
      field.dispose();
      this.#followed.delete(terrain);
    }
    for (const [terrain, settings] of terrains) {
      if (terrain.autoUpdate) terrain.update(camera);
      if (!settings) continue;
      const { field, standIn } = getOrCreate(this.#followed, terrain, () => this.#follow(terrain));
      for (const box of field.update()) {
        const { center, radius } = sphereAround(box);
        const place = new Sphere(new Vector3(...center), radius).applyMatrix4(terrain.matrixWorld);
        this.#world.disturb({ center: place.center.toArray(), radius: place.radius, rate: PATCH_CHANGE_RATE });
      }
      standIn.material = terrain.material;
      surveyor.trace(standIn, settings);
    }
  }

  #follow(terrain: Terrain): Followed {
    const field = new TracedField(fieldOf(terrain), this.#world.accelerator.shapes);
    const source = shapeSource('terrain', field.row, field.box);
    const geometry = new BufferGeometry().setAttribute('position', new BufferAttribute(source.positions, 3));
    sources.set(geometry, source);
    const { name, matrixWorld } = terrain;
    return { field, standIn: Object.assign(new Mesh(geometry), { name, matrixWorld, parent: terrain }) };
  }
}
