// Light changes quickly across a crease and slowly along it, so a cell beside one is like few of a filter's usual taps.
// The taps that land on the other surface tell which way the crease runs.
import package::render::screen::guide::Guide;
import package::render::screen::view::{pixelCenter, view};
import package::shading::math::TINY;

// Two surfaces make a crease if the squared sine between their normals is over this, which is 23 degrees.
const MIN_SQUARED_SINE = 0.15;

struct Crease {
  direction: vec3f,
  // One over the gap in depth to the other surface, or 0 if none has been found.
  nearness: f32,
}

// Returns the crease between `own` and `other` if that surface is nearer in depth than the one of `crease`, and else
// `crease`. A surface that is far off in depth may only lie behind a silhouette.
fn nearerCrease(crease: Crease, own: Guide, other: Guide) -> Crease {
  let direction = cross(own.normal, other.normal);
  let nearness = 1.0 / (abs(other.depth - own.depth) + 0.01 * own.depth);
  if (other.depth > 0.0 && dot(direction, direction) > MIN_SQUARED_SINE && nearness > crease.nearness) {
    return Crease(direction, nearness);
  }
  return crease;
}

// The unit vector on screen that runs beside the crease from `pixel`.
fn alongCrease(crease: Crease, pixel: vec2i) -> vec2f {
  let ahead = view.pixel_from_world * vec4f(crease.direction, 0.0);
  let along = ahead.xy - ahead.w * pixelCenter(pixel).xy;
  return along / max(length(along), TINY);
}
