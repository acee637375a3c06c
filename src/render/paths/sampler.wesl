// The numbers that decide a path. Those that matter most are spread evenly over the paths of a pixel.
import package::shading::random::{hash, seedRandom};
import package::shading::sobol::sobol4;

struct PathSampler {
  seed: u32,
  index: u32,
  // The surfaces that the path has scattered off.
  vertex: u32,
}

var<private> pathSampler: PathSampler;

// The paths of a pixel share their `seed`, and count up from 0 in `index`.
fn seedPath(pixel: vec2u, seed: u32, index: u32) {
  pathSampler = PathSampler(hash(pixel.x + hash(pixel.y + hash(seed))), index, 0u);
  seedRandom(pixel, hash(seed) + index);
}

// For the light samples of this vertex: the bright sky's, the choice of a light or an emitter, and a place on that.
fn lightNumbers() -> vec4f {
  return sobol4(pathSampler.index, pathSampler.seed + 2u * pathSampler.vertex + 1u);
}

// For the way on from this vertex, after which the next one begins. Two vertices share a point, so their pairs of
// directions are even too.
fn scatterNumbers() -> vec2f {
  let point = sobol4(pathSampler.index, pathSampler.seed + 2u * (pathSampler.vertex >> 1u));
  pathSampler.vertex++;
  return select(point.zw, point.xy, (pathSampler.vertex & 1u) == 1u);
}
