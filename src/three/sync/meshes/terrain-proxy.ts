import { fieldOf, type Terrain } from '../../objects/terrain.js';
import type { GeometryRequest } from '../geometry/geometry-cache.js';
import { MeshInstance } from './mesh-instance.js';
import { PlainMeshProxy } from './plain-mesh-proxy.js';

/** The proxy of a Terrain. Rays march over its height field, and meet none of the triangles that three draws. */
export class TerrainProxy extends PlainMeshProxy<Terrain> {
  protected override mayMerge = false;

  override traceAlone(): void {
    const { object: terrain, context, settings, tracing } = this;
    const request: GeometryRequest = { key: `terrain ${terrain.id}`, triangleCount: 0, read: () => fieldOf(terrain) };
    this.instance ??= new MeshInstance(context, terrain, this);
    this.instance.set(request, [{ mesh: terrain, material: terrain.material }], settings, tracing === 'traced');
  }

  protected override follow(isAltered: boolean, hasMoved: boolean): void {
    const { object: terrain, context } = this;
    if (terrain.autoUpdate && (this.isDrawn || this.settings.trace === 'always')) terrain.update(context.camera);
    super.follow(isAltered, hasMoved);
    const geometry = this.instance?.geometry;
    if (this.check.add(fieldOf(terrain).patches).changedSoFar() && geometry)
      context.engine.refreshHeightField(geometry);
  }
}
