// Resamples a texture of the application's into one of the light maps. It filters by hand, since 32-bit floats
// cannot be sampled without an optional feature.
import package::shading::math::{bilinearWeight, cornerOffset, safeRadiance};
import package::shading::packing::packRadiance;
import package::world::lights::light_maps::LIGHT_MAP_SIZE;

// The most samples each way that are averaged for a texel.
const MAX_TAPS = 8u;

struct LightMapCopy { // @host
  map: u32,
  // A profile's first and last columns are at 0 and 180 degrees off the axis, and its first row is at 0 round it.
  isProfile: u32,
}

var<uniform> lightMapCopy: LightMapCopy;
var lightMapSource: texture_2d<f32>;
var lightMapsOut: texture_storage_2d<r32uint, write>;

fn sourceAt(uv: vec2f) -> vec3f {
  let size = vec2i(textureDimensions(lightMapSource));
  let isProfile = lightMapCopy.isProfile != 0u;
  let place = select(uv * vec2f(size) - 0.5, uv * vec2f(size - vec2i(1, 0)), isProfile);
  var sum = vec3f(0.0);
  for (var corner = 0u; corner < 4u; corner++) {
    let near = vec2i(floor(place)) + cornerOffset(corner);
    let texel = clamp(vec2i(near.x, select(near.y, near.y % size.y, isProfile)), vec2i(0), size - 1);
    sum += bilinearWeight(fract(place), corner) * safeRadiance(textureLoad(lightMapSource, texel, 0).rgb);
  }
  return sum;
}

@compute @workgroup_size(8, 8)
fn copyLightMap(@builtin(global_invocation_id) id: vec3u) {
  let taps = clamp(textureDimensions(lightMapSource) / u32(LIGHT_MAP_SIZE), vec2u(1u), vec2u(MAX_TAPS));
  var sum = vec3f(0.0);
  for (var i = 0u; i < taps.x * taps.y; i++) {
    sum += sourceAt((vec2f(id.xy) + (vec2f(vec2u(i % taps.x, i / taps.x)) + 0.5) / vec2f(taps)) / f32(LIGHT_MAP_SIZE));
  }
  let texel = id.xy + vec2u(0u, (lightMapCopy.map - 1u) * u32(LIGHT_MAP_SIZE));
  textureStore(lightMapsOut, texel, vec4u(packRadiance(sum / f32(taps.x * taps.y))));
}
