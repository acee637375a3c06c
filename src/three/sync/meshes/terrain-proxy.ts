import { fieldOf, type Terrain } from '../../objects/terrain.js';
import { MeshInstance } from './mesh-instance.js';
import { MeshProxy } from './mesh-proxy.js';

/** The proxy of a Terrain. Rays march over its height field, and meet none of the triangles that three draws. */
export class TerrainProxy extends MeshProxy<Terrain> {
  #instance: MeshInstance | undefined;

  override get isWatched(): boolean {
    return true;
  }

  protected override get ownTolerance(): number {
    return 0;
  }

  protected override follow(isAltered: boolean, hasMoved: boolean): void {
    const { object: terrain, context } = this;
    if (terrain.autoUpdate && (this.isDrawn || this.settings.trace === 'always')) terrain.update(context.camera);
    super.follow(isAltered, hasMoved);
    const geometry = this.#instance?.geometry;
    if (this.check.add(fieldOf(terrain).patches).changedSoFar() && geometry)
      context.engine.refreshHeightField(geometry);
  }

  protected override trace(): void {
    const { object: terrain, context, settings, tracing } = this;
    if (tracing === 'none') {
      this.#instance?.dispose();
      this.#instance = undefined;
      return;
    }
    const request = { key: `terrain ${terrain.id}`, triangleCount: 0, heightField: fieldOf(terrain) };
    this.#instance ??= new MeshInstance(context, terrain, this);
    this.#instance.set(request, [{ mesh: terrain, material: terrain.material }], settings, tracing === 'traced');
  }

  protected override move(): void {
    this.#instance?.move();
  }
}
