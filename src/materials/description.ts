export type Rgb = readonly [number, number, number];

export type Wrap = 'repeat' | 'clamp' | 'mirror';

/** A texture of the application's. It must be a filterable 2D texture that gives linear values when sampled. */
export interface SourceTexture {
  texture: GPUTexture;
  /** The host raises it when the contents change, and then sets whatever uses the texture again. */
  version: number;
  /** Its texels show as squares from near by. */
  isPixelated?: boolean;
  /** A texel holds a sum of colours, and their number in alpha. One with none takes the mean of the rest. */
  isSummed?: boolean;
}

export interface MapPlacement {
  /** A matrix of three columns of two numbers. */
  map_from_uv: readonly number[];
  wrap: readonly [u: Wrap, v: Wrap];
  /** Whether it lies on the triangles' second set of UVs. */
  isOnSecondUvs?: boolean;
}

/** Light that a surface brings with it, in place of the bounce light that rays would find. */
export interface BakedLight {
  /** The radiance of a white surface under it. An unlit material's colour is multiplied by it. */
  radiance: Rgb;
  map?: SourceTexture;
  /** With none, the map counts as its average. */
  placement?: MapPlacement;
}

/** Light that a thin sheet scatters out of its other side. */
export interface Translucency {
  /** The share of the diffuse light that comes out there. */
  share: number;
  /** What colour it takes; with none, the base colour. */
  color?: Rgb;
  /** Rays use the average of its alpha channel. */
  shareMap?: SourceTexture;
  /** Rays use its average. */
  colorMap?: SourceTexture;
}

/** What lies behind a surface that has transmission. */
export interface Glass {
  ior: number;
  /** Whether it fills the mesh. Otherwise it is a thin sheet, which bends nothing. */
  isSolid: boolean;
  /** The coefficient of Beer's law, for each unit of length in the world. For a sheet, it is times the thickness. */
  absorption: Rgb;
  /** 20 over the Abbe number. */
  dispersion: number;
}

/** A factor times a map. With no placement, the map counts as its average. */
export interface Channel {
  factor: number | readonly number[];
  map?: SourceTexture;
  placement?: MapPlacement;
}

/** The shader module of finish maps says what each channel's factor and map mean. */
export type Finish = Partial<
  Record<
    | `coat${'' | 'Roughness' | 'Normal'}`
    | `sheen${'' | 'Roughness'}`
    | `specular${'' | 'Tint'}`
    | 'normal'
    | 'anisotropy'
    | 'iridescence'
    | 'film',
    Channel
  >
>;

/** Vegetation at one time of the year. */
export interface Season {
  /** A leaf's colour becomes `tint` times its luminance, plus `kept` times itself. */
  tint: Rgb;
  kept: number;
  /** The share of a cut-out's leaves that have not fallen. */
  leaves: number;
  /** Its green is the alpha with no leaves, and it lies where the alpha map does. With none, leaves are what is green. */
  twigMap?: SourceTexture;
}

/** A plane is (x, y, z, constant) in absolute world coordinates, and cuts away its negative side. */
export interface Clipping {
  /** Each of these planes cuts by itself. */
  union: readonly (readonly number[])[];
  /** These planes cut only where all of them do. */
  intersection: readonly (readonly number[])[];
}

export interface HitShaderInput {
  /** The hits to shade are those with this number. */
  id: number;
  inputs: GPUTexture;
  /** What the positions in `inputs` are relative to. */
  origin: ArrayLike<number>;
  /** What emission is to be multiplied by. */
  preExposure: number;
}

/** Works out a material's surface at hits. The shader module of hit inputs defines the textures. */
export interface HitShader {
  /** The `rgba32uint` texture that `run` writes, at this size. All of a world's shaders share it. */
  outputs(width: number, height: number): GPUTexture;
  /** Submits the work, and leaves the texels of other hits as they are. */
  run(input: HitShaderInput): void;
}

/** A material as rays see it. Colours are linear. */
export interface MaterialDescription {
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
  /** Light wraps round to its far side, in the two steps of toon shading. */
  isToon?: boolean;
  /** The side of its triangles that the raster draws: by default, both. Rays meet both in any case. */
  side?: 'front' | 'back' | 'both';
  colorMap?: SourceTexture;
  /** Read from red, as three's WebGPU materials do. */
  alphaMap?: SourceTexture;
  /** With none, the alpha map lies where the colour map does. */
  alphaPlacement?: MapPlacement;
  /** The colour map counts as white, or as opaque. */
  ignoresMapColor?: boolean;
  ignoresMapAlpha?: boolean;
  colorPlacement?: MapPlacement;
  emissionMap?: SourceTexture;
  /** With none, the emission map counts as its average. */
  emissionPlacement?: MapPlacement;
  /** Rays use the average of its green channel. */
  roughnessMap?: SourceTexture;
  /** Rays use the average of its blue channel. */
  metalnessMap?: SourceTexture;
  /** Rays use the average of its red channel. */
  transmissionMap?: SourceTexture;
  /** Where the path tracer reads those three maps. It too takes the average of one that has no placement. */
  placements?: Partial<Record<'roughness' | 'metalness' | 'transmission', MapPlacement>>;
  /** With none, what transmits is a clear sheet. */
  glass?: Glass;
  finish?: Finish;
  /** Its emission shows in the picture and in mirrors, and lights nothing. */
  glowsOnly?: boolean;
  /** Brighter emission is scaled down to this. */
  maxEmission?: number;
  bakedLight?: BakedLight;
  /** How many times as bright the sky is for it in mirrors. At 0, both its lobes reflect `bakedLight` in place of the scene. */
  skyGain?: number;
  translucency?: Translucency;
  season?: Season;
  clipping?: Clipping;
  /** Sharp reflections take their surface from it, in place of all the above. */
  hitShader?: HitShader;
}

/** A material that no ray meets. */
export const INVISIBLE: MaterialDescription = {
  baseColor: [0, 0, 0],
  opacity: 0,
  emission: [0, 0, 0],
  metalness: 0,
  roughness: 1,
  specular: 0,
  specularGrazing: 0,
  alphaCutoff: 1,
  blended: false,
  transmission: 0,
  unlit: false,
};

/** The textures of a material whose averages its record depends on. */
export function texturesOf(material: MaterialDescription): SourceTexture[] {
  const { colorMap, alphaMap, emissionMap, roughnessMap, metalnessMap, transmissionMap, translucency } = material;
  const maps = [colorMap, alphaMap, emissionMap, roughnessMap, metalnessMap, transmissionMap];
  return [...maps, material.bakedLight?.map, translucency?.shareMap, translucency?.colorMap].filter(
    (map) => map !== undefined,
  );
}

/** Whether some light passes it: a ray that meets it must ask how much. */
export function letsLightThrough(material: MaterialDescription): boolean {
  return material.alphaCutoff > 0 || material.blended || material.transmission > 0 || material.clipping !== undefined;
}

/** Whether rays refract at it. */
export const isSolid = (material: MaterialDescription): boolean =>
  material.transmission > 0 && material.glass?.isSolid === true;

/** Whether each point of it is either a hole or solid, and always the same one. */
export function isCutOut(material: MaterialDescription): boolean {
  return material.alphaCutoff > 0 && !material.blended && material.transmission === 0 && !material.clipping;
}
