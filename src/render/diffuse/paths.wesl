// The probes are too coarse for a hit in a corner, a slot or a cove. Such a path goes on in the next frame, with the ray
// of the cell that then shows the same point, so a further bounce needs no further dispatch.
import package::shading::packing::{directionFromOctahedral, octahedralFromDirection};
import package::shading::random::random;

// A path's weight is stored as the square root of its share of this, in five or six bits.
const MAX_PATH_WEIGHT = 4.0;
const WEIGHT_STEPS = vec3f(31.0, 63.0, 31.0);

// For each ray: where its path stopped, and a word with the normal there and the path's weight. That word is 0 if it ended.
var pastPaths: texture_2d<u32>;
var pathsOut: texture_storage_2d<rgba32uint, write>;

struct OpenPath {
  position: vec3f,
  normal: vec3f,
  weight: vec3f,
}

// The weight is rounded at random, so that it is right on average.
fn packPath(path: OpenPath) -> vec4u {
  let steps = vec3u(sqrt(saturate(path.weight / MAX_PATH_WEIGHT)) * WEIGHT_STEPS + 0.999 * random());
  let weight = steps.r | (steps.g << 5u) | (steps.b << 11u);
  let normal = pack4x8snorm(vec4f(0.0, 0.0, octahedralFromDirection(path.normal)));
  return vec4u(bitcast<vec3u>(path.position), select(0u, weight | normal, weight != 0u));
}

fn unpackPath(texel: vec4u) -> OpenPath {
  let roots = vec3f((vec3u(texel.w) >> vec3u(0u, 5u, 11u)) & vec3u(WEIGHT_STEPS)) / WEIGHT_STEPS;
  return OpenPath(bitcast<vec3f>(texel.xyz), directionFromOctahedral(unpack4x8snorm(texel.w).zw), MAX_PATH_WEIGHT * roots * roots);
}
