import { Object3D, type Texture } from 'three/webgpu';

/**
 * A layer of clouds that casts shadows from directional lights and an environment's sun. It is not drawn. It lies in
 * its own plane of x and z, without end: set its height with `position.y`, and move it sideways for wind.
 */
export class CloudShadow extends Object3D {
  readonly isCloudShadow = true;
  override readonly type = 'CloudShadow';

  constructor(
    /** The share of light that passes, in red. Its u runs along x and its v along z. */
    public map: Texture | null = null,
    /** The distance after which the map repeats. */
    public size = 1,
  ) {
    super();
  }

  override copy(source: this, recursive?: boolean): this {
    return Object.assign(super.copy(source, recursive), { map: source.map, size: source.size });
  }
}
