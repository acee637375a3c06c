import { Box2, Mesh, Vector2, Vector3, type Camera, type Material } from 'three/webgpu';
import { BLOCK_SIDE, TraceableField, type HeightFieldSource } from '../../engine/index.js';
import { TerrainGeometry } from './terrain-geometry.js';

export interface TerrainOptions {
  /** The side of the square, which is centred on the object's origin. */
  size: number;
  /** The height over a point of the object's own space. NaN makes a hole. It is called as patches come into use. */
  height: (x: number, z: number) => number;
  /** Heights are held within these. Closer bounds save rays some work. */
  heightRange: readonly [least: number, greatest: number];
  /** Cells along a side where it is finest: a power of two from 32 to 16,384. Default 1,024. */
  segments?: number;
  /** A patch is split while the camera is within this many of its widths, from 1 to 8. Default 1.5. */
  detail?: number;
}

const MAX_SEGMENTS = 16384;
const EVERYWHERE = new Box2(new Vector2(-Infinity, -Infinity), new Vector2(Infinity, Infinity));

function checked({ size, height, heightRange, segments = 1024, detail = 1.5 }: TerrainOptions): HeightFieldSource {
  function demand(holds: boolean, name: string, expected: string, value: unknown): void {
    if (!holds) throw new RangeError(`A terrain's ${name} must be ${expected}, not ${String(value)}`);
  }
  demand(size > 0 && Number.isFinite(size), 'size', 'a number over 0', size);
  demand(typeof height === 'function', 'height', 'a function of x and z', typeof height);
  const isRange = heightRange?.length === 2 && heightRange.every(Number.isFinite) && heightRange[0] <= heightRange[1];
  demand(isRange, 'heightRange', 'the least height, then the greatest', heightRange);
  const fits = Number.isInteger(Math.log2(segments)) && segments >= BLOCK_SIDE && segments <= MAX_SEGMENTS;
  demand(fits, 'segments', `a power of two from ${BLOCK_SIDE} to ${MAX_SEGMENTS}`, segments);
  demand(detail >= 1 && detail <= 8, 'detail', 'a number from 1 to 8', detail);
  return { size, height, heightRange: [...heightRange], segments, detail };
}

const fields = new WeakMap<Terrain, TraceableField>();

export const fieldOf = (terrain: Terrain): TraceableField => fields.get(terrain)!;

/**
 * A height field that is drawn as a mesh, finer the nearer it is to the camera. Rays march over the very same surface,
 * with no triangles and no BVH to build. Its UVs span it once, as those of a plane that was turned to face up do.
 */
export class Terrain<TMaterial extends Material = Material> extends Mesh<TerrainGeometry, TMaterial> {
  readonly isTerrain = true;
  /** Whether `RTGI` calls `update` with its camera in every frame. */
  autoUpdate = true;

  constructor(options: TerrainOptions, material: TMaterial) {
    const field = new TraceableField(checked(options));
    super(new TerrainGeometry(field.source), material);
    fields.set(this, field);
    // From infinitely far it is one patch.
    field.update([Infinity, 0, 0]);
    this.geometry.show(field.patches);
  }

  /** The height of the finest surface over a point of its own space, or NaN where there is none. */
  heightAt(x: number, z: number): number {
    return fieldOf(this).heightAt(x, z);
  }

  /** Chooses the patches for a camera. */
  update(camera: Camera): void {
    fieldOf(this).update(this.worldToLocal(camera.getWorldPosition(new Vector3())).toArray());
    this.geometry.show(fieldOf(this).patches);
  }

  /** Reads `height` again after an edit: within a rectangle of x and z, or everywhere. */
  refresh({ min, max }: Box2 = EVERYWHERE): void {
    fieldOf(this).refresh(min.toArray(), max.toArray());
    this.geometry.show(fieldOf(this).patches);
  }

  override clone(recursive?: boolean): this {
    const twin = new Terrain(fieldOf(this).source, this.material);
    const { geometry } = twin;
    return Object.assign(twin.copy(this, recursive), { geometry, autoUpdate: this.autoUpdate }) as this;
  }
}
