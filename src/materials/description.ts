export type Rgb = readonly [number, number, number];

/** A texture of the application's. It must be a filterable 2D texture that gives linear values when sampled. */
export interface SourceTexture {
  texture: GPUTexture;
  /** Raised when its contents change. */
  version: number;
}

export type Wrap = 'repeat' | 'clamp' | 'mirror';

export interface MapPlacement {
  /** Three columns of two. */
  map_from_uv: readonly number[];
  wrap: readonly [u: Wrap, v: Wrap];
}

/** A material as rays see it. Colours are linear. */
export interface MaterialDescription {
  /** Raised when anything here, or a texture's version, changes. */
  version: number;
  baseColor: Rgb;
  opacity: number;
  emission: Rgb;
  metalness: number;
  roughness: number;
  /** The reflectance of the non-metal part, head on and at a grazing angle. */
  specular: number;
  specularGrazing: number;
  /** Opacity up to this is a hole; 0 for none. */
  alphaCutoff: number;
  /** Opacity lets a share of the light through. */
  blended: boolean;
  transmission: number;
  /** It gives off its base colour and reflects nothing. */
  unlit: boolean;
  colorMap?: SourceTexture;
  /** Read from red, as three's WebGPU materials do. It lies where the colour map does. */
  alphaMap?: SourceTexture;
  colorPlacement?: MapPlacement;
  emissionMap?: SourceTexture;
  /** With none, the emission map counts as its average. */
  emissionPlacement?: MapPlacement;
  /** Read from green, as its average. */
  roughnessMap?: SourceTexture;
  /** Read from blue, as its average. */
  metalnessMap?: SourceTexture;
  /** Read from red, as its average. */
  transmissionMap?: SourceTexture;
}

/** Whether some light passes it: a ray that meets it must ask how much. */
export function letsLightThrough(material: MaterialDescription): boolean {
  return material.alphaCutoff > 0 || material.blended || material.transmission > 0;
}
