// The one record that every hit reads. Maps other than colour and emission are folded into its factors as averages.

const NO_LAYER = -1; // @host
const WRAP_REPEAT = 0u; // @host
const WRAP_CLAMP = 1u; // @host
const WRAP_MIRROR = 2u; // @host

struct AtlasMap { // @host
  map_from_uv: mat3x2f,
  layer: i32,
  // The mode along u in bits 0-1, and along v in bits 2-3.
  wrap: u32,
}

struct Material { // @host
  baseColor: vec3f,
  opacity: f32,
  emission: vec3f,
  // The chance, for each unit of its area, that emitter sampling picks a point of this material. 0 if it never does.
  emitterDensity: f32,
  metalness: f32,
  roughness: f32,
  specular: f32,
  specularGrazing: f32,
  // Opacity up to this is a hole.
  alphaCutoff: f32,
  // 1 if opacity lets a share of the light through.
  blended: u32,
  transmission: f32,
  // The surface flags of a hit.
  flags: u32,
  colorMap: AtlasMap,
  emissionMap: AtlasMap,
}

var<storage, read> materials: array<Material>;
var materialAtlas: texture_2d_array<f32>;
var atlasSampler: sampler;

fn wrapped(x: f32, mode: u32, halfTexel: f32) -> f32 {
  let mirrored = 1.0 - abs(1.0 - 2.0 * fract(0.5 * x));
  return select(clamp(select(x, mirrored, mode == WRAP_MIRROR), halfTexel, 1.0 - halfTexel), x, mode == WRAP_REPEAT);
}

// `uvFootprint` is the width of the ray's cone in UV units. Linear colour; white where there is no map.
fn sampleMap(map: AtlasMap, uv: vec2f, uvFootprint: f32) -> vec4f {
  if (map.layer == NO_LAYER) {
    return vec4f(1.0);
  }
  let size = f32(textureDimensions(materialAtlas).x);
  let stretch = sqrt(abs(determinant(mat2x2f(map.map_from_uv[0], map.map_from_uv[1]))));
  let texels = clamp(uvFootprint * stretch * size, 1.0, size);
  let p = map.map_from_uv * vec3f(uv, 1.0);
  let at = vec2f(wrapped(p.x, map.wrap & 3u, 0.5 * texels / size), wrapped(p.y, map.wrap >> 2u, 0.5 * texels / size));
  let texel = textureSampleLevel(materialAtlas, atlasSampler, at, map.layer, log2(texels));
  return vec4f(texel.rgb * texel.rgb, texel.a);
}
