// Finds the pixel that showed a point of the world in the last frame, whose light is then known with no ray.
import package::render::screen::guide::unpackPixelGuide;
import package::render::screen::view::{inPreviousPixels, isInside, pixelWidthAt, project, toEyeAt, view};
import package::shading::surface::kindOf;

const NO_PIXEL = vec2i(-1);
// A pixel that sees its surface more nearly edge on covers too much of it to stand for one point.
const MIN_COSINE = 0.12;
// The guide's depths are rounded by up to this share.
const GUIDE_ROUNDING = 0.001;

// The last frame's guide to the opaque layer's pixels.
var pastOpaqueGuide: texture_2d<u32>;

// It is in the last frame's textures, or NO_PIXEL. The point's surface has `normal` and `flags`.
fn pastPixelOf(position: vec3f, normal: vec3f, flags: u32) -> vec2i {
  let place = project(view.previous_pixel_from_world, position);
  let pixel = vec2i(floor(inPreviousPixels(place.xy)));
  if (view.isCut != 0u || place.z < view.near || !isInside(pixel, view.previousSize)) {
    return NO_PIXEL;
  }
  let word = textureLoad(pastOpaqueGuide, pixel, 0).x;
  let seen = unpackPixelGuide(word);
  let cosine = dot(normal, toEyeAt(vec2i(place.xy)));
  let slack = 1.5 * pixelWidthAt(place.z) / max(cosine, MIN_COSINE) + GUIDE_ROUNDING * place.z;
  let isThere = word != 0u && cosine > MIN_COSINE && seen.kind == kindOf(flags) && abs(seen.depth - place.z) < slack && dot(seen.normal, normal) > 0.8;
  return select(NO_PIXEL, pixel, isThere);
}
