// The truth that the real-time light is held against: one path a pixel and frame, added to a running mean.
import package::render::paths::path::tracePremultiplied;
import package::render::screen::view::{isInside, view};
import package::shading::math::safeRadiance;
import package::shading::random::{evenRandom2, seedRandom};
import package::world::world::world;

struct Reference { // @host
  // Paths that the image already holds.
  samples: u32,
}

var<uniform> reference: Reference;
var pastImage: texture_2d<f32>;
var imageOut: texture_storage_2d<rgba32float, write>;

@compute @workgroup_size(8, 8)
fn tracePaths(@builtin(global_invocation_id) id: vec3u) {
  if (!isInside(vec2i(id.xy), view.size)) {
    return;
  }
  seedRandom(id.xy, view.frameSeed);
  let p = vec3f(vec2f(id.xy) + evenRandom2(id.xy, view.frameSeed, 0u), 1.0);
  let forward = view.direction_from_pixel * p;
  let light = tracePremultiplied(view.origin_from_pixel * p + view.near * forward, normalize(forward));
  let sample = vec4f(safeRadiance(light.rgb) / world.preExposure, light.a);
  let mean = mix(textureLoad(pastImage, id.xy, 0), sample, 1.0 / f32(reference.samples + 1u));
  textureStore(imageOut, id.xy, select(mean, sample, reference.samples == 0u));
}
