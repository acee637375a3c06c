// The one record that every hit reads. Maps other than colour, alpha, emission and light are folded into its factors as averages.

const NO_PAGE = -1; // @host
const WRAP_REPEAT = 0u; // @host
const WRAP_CLAMP = 1u; // @host
const WRAP_MIRROR = 2u; // @host
const MAX_CLIPPING_PLANES = 8u; // @host
const MAX_SEAM_LEVEL = 2.0;
// The sides of its triangles that the raster draws.
const SIDE_FRONT = 0u; // @host
const SIDE_BACK = 1u; // @host
const SIDE_BOTH = 2u; // @host

// Whether any mesh has second attributes, or any material an alpha map of its own or baked light.
override HAS_SECOND_MAPS = false;
// Whether any material transmits light, and whether any of those is a solid.
override HAS_GLASS = false;
override HAS_SOLIDS = false;

struct AtlasMap { // @host
  map_from_uv: mat3x2f,
  page: i32,
  // The wrap mode along u in bits 0-1 and along v in bits 2-3, the logarithm of the tile's size in bits 4-7, and
  // its corner in two times twelve bits.
  tile: u32,
  // 0 if it lies on a triangle's first UVs, and 1 on its second.
  uvSet: u32,
}

// Where a point lies on both sets of UVs, and how wide a ray's cone is there in each.
struct MapPoint {
  uvs: vec4f,
  footprints: vec2f,
}

struct Material { // @host
  baseColor: vec3f,
  opacity: f32,
  // Opacity up to this is a hole.
  alphaCutoff: f32,
  // 1 if opacity lets a share of the light through.
  blended: u32,
  transmission: f32,
  // The share of its leaves that have fallen.
  fallen: f32,
  colorMap: AtlasMap,
  // How many planes clip it, and how many of the first of those do so each by itself.
  planeCount: u32,
  unionPlaneCount: u32,
  metalness: f32,
  roughness: f32,
  emission: vec3f,
  // The chance, for each unit of its area, that emitter sampling picks a point of this material. 0 if it never does.
  emitterDensity: f32,
  specular: f32,
  specularGrazing: f32,
  // The surface flags of a hit.
  flags: u32,
  maxEmission: f32,
  emissionMap: AtlasMap,
  // The hit shader that works out its surface in sharp reflections, or 0.
  shader: u32,
  // The share of the diffuse light that comes out at the back, and its colour, with 1 in alpha for the base's.
  translucency: f32,
  translucencyColor: vec4f,
  // This is the mean of the colour map, outside its holes.
  meanColor: vec3f,
  // `seasonalColor` takes this as it is.
  seasonLook: vec4f,
  twigMap: AtlasMap,
  // Its alpha, where that does not lie as the colour map does.
  alphaMap: AtlasMap,
  // The radiance of a white surface under its baked light is this times the light map. An unlit one's colour is scaled by it.
  bakedLight: vec3f,
  side: u32,
  lightMap: AtlasMap,
  // What its glass absorbs for each unit of length. For a sheet it is the optical depth of the whole.
  absorption: vec3f,
  ior: f32,
  // 1 if its glass fills the mesh.
  isSolid: u32,
  dispersion: f32,
  // Which run of finish channels is its own, counted from 1. 0 if it has none.
  finish: u32,
  skyGain: f32,
  planes: array<vec4f, 8>,
}

var<storage, read> materials: array<Material>;
var materialAtlas: texture_2d_array<f32>;
var atlasSampler: sampler;

fn wrapped(x: f32, mode: u32) -> f32 {
  let mirrored = 1.0 - abs(1.0 - 2.0 * fract(0.5 * x));
  return select(select(x, mirrored, mode == WRAP_MIRROR), fract(x), mode == WRAP_REPEAT);
}

fn tileSize(map: AtlasMap) -> f32 {
  return f32(1u << ((map.tile >> 4u) & 15u));
}

// Where `uv` lies in the tile, in texels.
fn placeInTile(map: AtlasMap, uv: vec2f) -> vec2f {
  let p = map.map_from_uv * vec3f(uv, 1.0);
  return tileSize(map) * vec2f(wrapped(p.x, map.tile & 3u), wrapped(p.y, (map.tile >> 2u) & 3u));
}

fn readTile(map: AtlasMap, place: vec2f, level: f32) -> vec4f {
  let at = (vec2f(vec2u((map.tile >> 8u) & 4095u, map.tile >> 20u)) + place) / f32(textureDimensions(materialAtlas).x);
  return textureSampleLevel(materialAtlas, atlasSampler, at, map.page, level);
}

fn uvOn(map: AtlasMap, point: MapPoint) -> vec2f {
  return select(point.uvs.xy, point.uvs.zw, HAS_SECOND_MAPS && map.uvSet != 0u);
}

fn sampleMapAt(map: AtlasMap, point: MapPoint) -> vec4f {
  return sampleMap(map, uvOn(map, point), select(point.footprints.x, point.footprints.y, HAS_SECOND_MAPS && map.uvSet != 0u));
}

// Linear colour at full sharpness; white where there is no map.
fn sampleMapSharply(map: AtlasMap, point: MapPoint) -> vec4f {
  if (map.page == NO_PAGE) {
    return vec4f(1.0);
  }
  return readTile(map, clamp(placeInTile(map, uvOn(map, point)), vec2f(0.5), vec2f(tileSize(map) - 0.5)), 0.0);
}

// The same for a ray whose cone is `uvFootprint` wide, in UV units.
fn sampleMap(map: AtlasMap, uv: vec2f, uvFootprint: f32) -> vec4f {
  if (map.page == NO_PAGE) {
    return vec4f(1.0);
  }
  let size = tileSize(map);
  let stretch = sqrt(abs(determinant(mat2x2f(map.map_from_uv[0], map.map_from_uv[1]))));
  let level = log2(clamp(uvFootprint * stretch * size, 1.0, size));
  let place = placeInTile(map, uv);
  // Half a texel of the coarser level keeps the filter out of the next tile.
  let margin = min(0.5 * exp2(ceil(level)), 0.5 * size);
  let within = clamp(place, vec2f(margin), vec2f(size - margin));
  let texel = readTile(map, within, level);
  // A map that repeats blends into its other edge, where the ray is sharp enough to show a seam.
  let repeats = (vec2u(map.tile, map.tile >> 2u) & vec2u(3u)) == vec2u(WRAP_REPEAT);
  let beyond = select(vec2f(0.0), abs(place - within) / (2.0 * margin), repeats);
  let share = max(beyond.x, beyond.y);
  if (share > 0.0 && level < MAX_SEAM_LEVEL) {
    return mix(texel, readTile(map, select(within, size - within, beyond == vec2f(share)), level), share);
  }
  return texel;
}
