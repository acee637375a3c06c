// What an engine says of its scene in each frame. Colours are linear, and places are in world space.

/** Three numbers. */
export type Triple = readonly number[];

declare const brand: unique symbol;
/** What `addMesh` gives. */
export interface Mesh {
  readonly [brand]: true;
}

/** A glTF metallic-roughness material, as rays see it. */
export interface Material {
  /** Default white. */
  color?: Triple;
  /** Multiplies `color` and `opacity`, and repeats. A filterable 2D texture, which is read once. */
  colorMap?: GPUTexture;
  /** Radiance. Default black. */
  emission?: Triple;
  /** Default 1. */
  roughness?: number;
  /** Default 0. */
  metalness?: number;
  /** Under 1, a share of the light passes. Default 1. */
  opacity?: number;
  /** Makes it a cut-out, with holes where the opacity is no more than this. */
  alphaCutoff?: number;
}

/** Keep the same object from frame to frame, and edit it: a new one counts as a change. So it is with materials. */
export interface Instance {
  mesh: Mesh;
  material: Material;
  /** Sixteen numbers, column-major. */
  world_from_object: ArrayLike<number>;
}

/** `color` is in lux for a directional light, and in candela for the others. */
export interface Light {
  kind: 'directional' | 'point' | 'spot';
  color: Triple;
  /** Of a point or a spot. */
  position?: Triple;
  /** The way that the light of a directional or a spot travels. */
  direction?: Triple;
  /** Where a point or a spot has faded out. By default it never has. */
  range?: number;
  /** The half angles, in radians, between which a spot fades out. Default 0 and a quarter of pi. */
  cone?: readonly [inner: number, outer: number];
  /** Softens its shadows: its radius, or the tangent of a directional light's angular radius. Default 0. */
  radius?: number;
}

/** All that rays can meet. */
export interface Scene {
  instances: readonly Instance[];
  lights?: readonly Light[];
  /** A radiance, or an equirectangular texture of it, with +Y at the top, which is read once. Default black. */
  sky?: Triple | GPUTexture;
}
