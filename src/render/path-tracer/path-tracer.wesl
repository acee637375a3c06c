// The truth that the real-time light is held against: each frame's paths, added to a running mean.
import package::render::paths::path::{beginPath, stepPath};
import package::render::paths::sampler::seedPath;
import package::render::paths::state::path;
import package::render::screen::view::{isInside, view};
import package::shading::math::safeRadiance;
import package::shading::random::evenRandom2;
import package::world::world::world;

struct Reference { // @host
  // The paths of each pixel that the image already holds, and those to add.
  samples: u32,
  paths: u32,
}

var<uniform> reference: Reference;
var pastImage: texture_2d<f32>;
var imageOut: texture_storage_2d<rgba32float, write>;

fn beginSample(pixel: vec2u, index: u32) {
  // It stays the same while the image gathers paths.
  let seed = view.frameSeed - reference.samples / reference.paths;
  seedPath(pixel, seed, index);
  let p = vec3f(vec2f(pixel) + evenRandom2(pixel, seed + index, 0u), 1.0);
  let forward = view.direction_from_pixel * p;
  beginPath(view.origin_from_pixel * p + view.near * forward, normalize(forward));
}

@compute @workgroup_size(8, 8)
fn tracePaths(@builtin(global_invocation_id) id: vec3u) {
  if (!isInside(vec2i(id.xy), view.size)) {
    return;
  }
  var sum = vec4f(0.0);
  var goesOn = false;
  for (var done = 0u; done < reference.paths; done += u32(!goesOn)) {
    if (!goesOn) {
      beginSample(id.xy, reference.samples + done);
    }
    goesOn = stepPath();
    sum += select(vec4f(safeRadiance(path.radiance) / world.preExposure, path.alpha), vec4f(0.0), goesOn);
  }
  let added = sum / f32(reference.paths);
  let mean = mix(textureLoad(pastImage, id.xy, 0), added, f32(reference.paths) / f32(reference.samples + reference.paths));
  textureStore(imageOut, id.xy, select(mean, added, reference.samples == 0u));
}
