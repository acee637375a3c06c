// Lights the ends of the paths through glass, averages them over time, and blurs what is seen through frosted glass.
import package::render::glass::exit::{
  EXIT_BACKGROUND, EXIT_DISPERSED, EXIT_KIND_SHIFT, EXIT_PIXEL, EXIT_SLOT, EXIT_TARGET, choicesAt, exits, pastRefractedAt, sideExits,
  spreadOfExit
};
import package::render::glass::on_screen::radianceOfPixel;
import package::render::glass::texel::{DEPTH_BITS, Refracted, SAME_GLASS_GAP, packRefracted, unpackRefracted};
import package::render::rays::queue::resultOf;
import package::render::rays::results::litSlots;
import package::render::screen::gbuffer::{loadGeometry, reprojectPixel};
import package::render::screen::view::{isInside, pixelCenter, pixelWidthAt, positionAt, project, view};
import package::shading::dielectric::hueColor;
import package::shading::math::{TINY, maxOf, safeRadiance};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::random::{random, seedRandom};
import package::world::world::world;

struct RefractionFilter { // @host
  maxFrames: f32,
}

// Nothing says how a refracted image moves, so history is this short while it does: in clear glass, and in frosted.
const MOVING_FRAMES = vec2f(1.0, 12.0);
const FROSTED_SPREAD = 0.1;
// Frosted history lags the line of sight by at most this share of the angle over which its paths spread.
const MAX_LAG_SHARE = 0.05;
const MIN_MOTION_PIXELS = 0.05;
// The blur's radius is this share of the angle over which the paths have spread. It shrinks as history grows.
const BLUR_SHARE = 0.1;
const MAX_BLUR_PIXELS = 32.0;
const BLUR_TAPS = 20;
// The blur runs twice, and its narrow run smooths the noise of the wide one's few taps.
override IS_NARROW = false;
const NARROW_SHARE = 0.3;

var<uniform> refractionFilter: RefractionFilter;
var refractionHistory: texture_2d<u32>;
var refractionOut: texture_storage_2d<rg32uint, write>;

// `end` is a path's throughput and its exit word.
fn lightAtEnd(end: vec2u) -> vec4f {
  let kind = end.y >> EXIT_KIND_SHIFT;
  let throughput = unpackRadiance(end.x);
  var found = vec3f(0.0);
  if (kind == EXIT_SLOT) {
    found = unpackRadiance(resultOf(litSlots[end.y & EXIT_TARGET].body).found.x);
  } else if (kind == EXIT_PIXEL) {
    found = radianceOfPixel(end.y & EXIT_TARGET);
  }
  let clear = f32(kind == EXIT_BACKGROUND) * (1.0 - world.background.a) * dot(throughput, vec3f(1.0 / 3.0));
  return vec4f(safeRadiance(throughput * found), clear);
}

fn accumulated(pixel: vec2i, exit: vec4u) -> Refracted {
  let depth = bitcast<f32>(exit.w & DEPTH_BITS);
  let previous = reprojectPixel(pixel, depth);
  let past = pastRefractedAt(previous);
  // A camera that circles the glass leaves its surface in place, and moves what is behind it.
  let parallax = project(view.previous_pixel_from_world, positionAt(pixel, 2.0 * depth)).xy - project(view.previous_pixel_from_world, positionAt(pixel, depth)).xy;
  let frosting = saturate(spreadOfExit(exit) / FROSTED_SPREAD);
  var maxFrames = min(refractionFilter.maxFrames, max(f32(exit.w & 255u), frosting * MOVING_FRAMES.y));
  if (distance(previous.xy, pixelCenter(pixel).xy) + length(parallax) > MIN_MOTION_PIXELS) {
    let turn = length(parallax) * pixelWidthAt(depth) / depth;
    let unsmeared = max(MAX_LAG_SHARE * spreadOfExit(exit) / max(turn, TINY), 2.0);
    maxFrames = min(maxFrames, min(mix(MOVING_FRAMES.x, MOVING_FRAMES.y, frosting), unsmeared));
  }
  let frames = min(round(past.frames) + 1.0, floor(maxFrames));
  // A path of one hue speaks only for its own colours.
  let weights = select(vec3f(1.0), hueColor(choicesAt(vec2u(pixel)).y), (exit.z & EXIT_DISPERSED) != 0u && frames > 3.0);
  var now = vec4f(unpackRadiance(exit.x), 0.0);
  for (var i = 0; i < 2; i++) {
    now += lightAtEnd(select(textureLoad(sideExits, pixel, 0).xy, exit.yz, i == 0));
  }
  var light = mix(past.light, now, vec4f(weights, 1.0) / frames);
  // Dither of about one step of the packed form, or a long history would stall between steps.
  light += (random() - 0.5) * vec4f(vec3f(exp2(floor(log2(maxOf(light.rgb) + TINY)) - 8.0)), 1.0 / 128.0);
  return Refracted(light, depth, frames);
}

@compute @workgroup_size(8, 8)
fn accumulateRefraction(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let exit = textureLoad(exits, pixel, 0);
  var texel = vec2u(0u);
  if (exit.w != 0u) {
    seedRandom(id.xy, view.frameSeed);
    texel = packRefracted(accumulated(pixel, exit));
  }
  textureStore(refractionOut, pixel, vec4u(texel, 0u, 0u));
}

fn blurred(pixel: vec2i, own: Refracted) -> vec4f {
  let share = BLUR_SHARE * inverseSqrt(own.frames);
  let radius = select(1.0, NARROW_SHARE, IS_NARROW) * min(MAX_BLUR_PIXELS, share * spreadOfExit(textureLoad(exits, pixel, 0)) * own.depth / pixelWidthAt(own.depth));
  let normal = unpackDirection(loadGeometry(pixel).y);
  let turn = 6.2832 * fract(dot(vec2f(pixel), vec2f(0.7548777, 0.5698403)));
  var sum = own.light;
  var total = 1.0;
  for (var i = 0; i < BLUR_TAPS && radius > 0.7; i++) {
    let reach = (f32(i) + 0.5) / f32(BLUR_TAPS);
    let angle = turn + 2.39996 * f32(i);
    let tap = clamp(pixel + vec2i(round(radius * sqrt(reach) * vec2f(cos(angle), sin(angle)))), vec2i(0), vec2i(view.size) - 1);
    let other = unpackRefracted(textureLoad(refractionHistory, tap, 0).xy);
    if (abs(other.depth - own.depth) < SAME_GLASS_GAP * own.depth) {
      let weight = exp(-reach - 20.0 * (1.0 - dot(normal, unpackDirection(loadGeometry(tap).y))));
      sum += weight * other.light;
      total += weight;
    }
  }
  return sum / total;
}

@compute @workgroup_size(8, 8)
fn blurRefraction(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  var own = unpackRefracted(textureLoad(refractionHistory, pixel, 0).xy);
  if (own.depth > 0.0) {
    own.light = blurred(pixel, own);
  }
  textureStore(refractionOut, pixel, vec4u(packRefracted(own), 0u, 0u));
}
