// Finds where the last frame showed what a pixel of glass shows now. Each pixel keeps the bearing, from the camera, of the
// point on which its main path ended, and Newton's method looks for that point's bearing among the last frame's.
import package::render::screen::view::{inPreviousPixels, isInside, view};
import package::shading::math::{TINY, bilinearWeight, cornerOffset};
import package::shading::packing::unpackDirection;

const NO_BEARING = 0u;
const SEARCH_STEPS = 3;
// A step goes no farther than this many pixels, since the bearings' slopes hold only nearby.
const MAX_STEP_PIXELS = 16.0;
// The search has ended once a step is this short.
const FOUND_PIXELS = 0.7;

var pastBearings: texture_2d<u32>;

// `end` is a position, or with a w of 0 a direction.
fn bearingOf(pixel_from_world: mat4x4f, end: vec4f) -> vec3f {
  let p = pixel_from_world * end;
  return normalize(vec3f((p.xy - 0.5 * vec2f(view.size) * p.w) * (view.pixelWidth.x + view.pixelWidth.y), p.z + TINY));
}

// The way from `place` to where the last frame's bearings, carried on as they slope there, reach `bearing`. It is
// infinitely long if they are not known.
fn newtonStep(place: vec2f, bearing: vec3f) -> vec2f {
  let first = floor(place - 0.5);
  var found = vec3f(0.0);
  var slopes = mat2x3f();
  for (var i = 0u; i < 4u; i++) {
    let texel = vec2i(first) + cornerOffset(i);
    let word = textureLoad(pastBearings, texel, 0).x;
    if (word == NO_BEARING || !isInside(texel, textureDimensions(pastBearings))) {
      return vec2f(1e9);
    }
    let past = unpackDirection(word);
    let side = vec2f(cornerOffset(i)) - 0.5;
    found += bilinearWeight(place - 0.5 - first, i) * past;
    slopes += mat2x3f(side.x * past, side.y * past);
  }
  let normal = transpose(slopes) * slopes;
  let along = (bearing - found) * slopes;
  return vec2f(normal[1].y * along.x - normal[0].y * along.y, normal[0].x * along.y - normal[0].y * along.x) / max(determinant(normal), TINY);
}

// Starts at `guess`, and returns the pixel coordinates with a z of 1. If it finds none, it returns `guess` and 0.
fn searchBearing(guess: vec2f, bearing: vec3f) -> vec3f {
  var place = inPreviousPixels(guess);
  for (var i = 0; i < SEARCH_STEPS; i++) {
    let step = newtonStep(place, bearing);
    let pixels = length(step);
    if (pixels < FOUND_PIXELS) {
      return vec3f((place + step) / inPreviousPixels(vec2f(1.0)), 1.0);
    }
    if (pixels > 1e6) {
      break;
    }
    place += step * min(1.0, MAX_STEP_PIXELS / pixels);
  }
  return vec3f(guess, 0.0);
}
