// Blurs what is seen through frosted glass. It runs twice, and the narrow run smooths the noise of the wide one's few taps.
import package::render::glass::exit::{exitTexel, exits, glassPaths, unpackSpread};
import package::render::glass::texel::{Refracted, SAME_GLASS_GAP, packRefracted, unpackRefracted};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::tiles::{isListed, listedPixel};
import package::render::screen::view::{isInside, pixelWidthAt, view};
import package::shading::packing::unpackDirection;
import package::shading::surface::takesLight;

// The radius is this share of the angle over which the paths have spread. It shrinks as history grows.
const BLUR_SHARE = 0.12;
const MAX_BLUR_PIXELS = 32.0;
const BLUR_TAPS = 20;
const NARROW_SHARE = 0.3;
// A tap's weight falls exponentially with this times one less the cosine between the normals.
const BLUR_NORMAL_SHARPNESS = 60.0;

var unblurred: texture_2d<u32>;
var blurredOut: texture_storage_2d<rg32uint, write>;
var refractionHistoryOut: texture_storage_2d<rg32uint, write>;

fn spreadAt(pixel: vec2i) -> f32 {
  var spread = 0.0;
  for (var index = 0u; index < glassPaths.mainPerCell; index++) {
    spread = max(spread, unpackSpread(textureLoad(exits, exitTexel(pixel, index), 0).w));
  }
  return spread;
}

fn blurred(pixel: vec2i, own: Refracted, scale: f32) -> vec4f {
  let share = BLUR_SHARE * inverseSqrt(own.frames);
  let radius = scale * min(MAX_BLUR_PIXELS, share * spreadAt(pixel) * own.depth / pixelWidthAt(own.depth));
  let normal = unpackDirection(loadGeometry(pixel).y);
  let turn = 6.2832 * fract(dot(vec2f(pixel), vec2f(0.7548777, 0.5698403)));
  var sum = own.light;
  var total = 1.0;
  for (var i = 0; i < BLUR_TAPS && radius > 0.7; i++) {
    let reach = (f32(i) + 0.5) / f32(BLUR_TAPS);
    let angle = turn + 2.39996 * f32(i);
    let tap = clamp(pixel + vec2i(round(radius * sqrt(reach) * vec2f(cos(angle), sin(angle)))), vec2i(0), vec2i(view.size) - 1);
    let other = unpackRefracted(textureLoad(unblurred, tap, 0).xy);
    let geometry = loadGeometry(tap);
    // A tile with no see-through surface has not been written.
    if (takesLight(geometry) && abs(other.depth - own.depth) < SAME_GLASS_GAP * own.depth) {
      let weight = exp(-reach - BLUR_NORMAL_SHARPNESS * (1.0 - dot(normal, unpackDirection(geometry.y))));
      sum += weight * other.light;
      total += weight;
    }
  }
  return sum / total;
}

fn blurPixel(pixel: vec2i, scale: f32) {
  var own = unpackRefracted(textureLoad(unblurred, pixel, 0).xy);
  if (own.depth > 0.0) {
    own.light = blurred(pixel, own, scale);
  }
  textureStore(blurredOut, pixel, vec4u(packRefracted(own), 0u, 0u));
}

// It also keeps the light as it was, for the next frame.
@compute @workgroup_size(8, 8)
fn blurWidely(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) within: vec3u) {
  let pixel = listedPixel(group, within);
  if (isListed(group) && isInside(pixel, view.size)) {
    textureStore(refractionHistoryOut, pixel, textureLoad(unblurred, pixel, 0));
    blurPixel(pixel, 1.0);
  }
}

@compute @workgroup_size(8, 8)
fn blurNarrowly(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) within: vec3u) {
  let pixel = listedPixel(group, within);
  if (isListed(group) && isInside(pixel, view.size)) {
    blurPixel(pixel, NARROW_SHARE);
  }
}
