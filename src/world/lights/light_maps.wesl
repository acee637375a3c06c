// Textures that shape light: spots' images and photometric profiles, and the shadows of clouds.
import package::shading::math::{bilinearWeight, cornerOffset};
import package::shading::packing::unpackRadiance;

override HAS_LIGHT_MAPS = false;

const LIGHT_MAP_SIZE = 256; // @host

struct Sunlight { // @host
  // To the clouds' texture in x and z, and to the height over their plane in y.
  clouds_from_world: mat4x3f,
  // How far from a point, toward the sun, its shadow map holds all casters: dot(plane, (point, 1)).
  mappedReach: vec4f,
  // 0 if there are none.
  cloudMap: u32,
}

var<uniform> sunlight: Sunlight;
// Packed radiance. The maps stand one under another, and are numbered from 1.
var lightMaps: texture_2d<u32>;

fn lightMapAt(map: u32, uv: vec2f, repeats: vec2<bool>) -> vec3f {
  let place = select(saturate(uv), fract(uv), repeats) * f32(LIGHT_MAP_SIZE) - 0.5;
  var sum = vec3f(0.0);
  for (var corner = 0u; corner < 4u; corner++) {
    let near = vec2i(floor(place)) + cornerOffset(corner);
    let texel = select(clamp(near, vec2i(0), vec2i(LIGHT_MAP_SIZE - 1)), near & vec2i(LIGHT_MAP_SIZE - 1), repeats);
    sum += bilinearWeight(fract(place), corner) * unpackRadiance(textureLoad(lightMaps, texel + vec2i(0, i32(map - 1u) * LIGHT_MAP_SIZE), 0).x);
  }
  return sum;
}

// What the clouds let through to `position`, of light from infinitely far along `direction`.
fn cloudTransmittance(position: vec3f, direction: vec3f) -> f32 {
  if (!HAS_LIGHT_MAPS || sunlight.cloudMap == 0u) {
    return 1.0;
  }
  let start = sunlight.clouds_from_world * vec4f(position, 1.0);
  let way = sunlight.clouds_from_world * vec4f(direction, 0.0);
  if (start.y * way.y >= 0.0) {
    return 1.0;
  }
  return saturate(lightMapAt(sunlight.cloudMap, start.xz - way.xz * (start.y / way.y), vec2(true)).r);
}
