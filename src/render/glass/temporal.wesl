// Adds this frame's light through glass to its history, which follows the refracted image and not the surface.
import package::render::glass::exit::{choicesAt, framesPerPath, pastRefractedAt};
import package::render::glass::motion::{NO_BEARING, searchBearing};
import package::render::glass::resolve::{Resolved, loadSamples, resolveRefraction};
import package::render::glass::texel::{Refracted, packRefracted};
import package::render::screen::gbuffer::{loadGeometry, reprojectPixel};
import package::render::screen::tiles::{isListed, listedPixel};
import package::render::screen::view::{isInside, pixelCenter, pixelWidthAt, positionAt, project, view};
import package::shading::dielectric::hueColor;
import package::shading::math::{TINY, maxOf};
import package::shading::packing::packDirection;
import package::shading::random::{random, seedRandom};
import package::shading::surface::depthOf;

struct RefractionFilter { // @host
  maxFrames: f32,
}

// The longest history of a moving image: one whose last place was found, one whose was not, and a frosted one.
const FOLLOWED_FRAMES = 6.0;
const LOST_FRAMES = 1.0;
const FROSTED_FRAMES = 12.0;
// An image is wholly frosted once its paths have spread over this angle, and its ends are too scattered to follow from this share of it.
const FULL_FROST_SPREAD = 0.1;
const MAX_FOLLOWED_FROSTING = 0.05;
// Frosted history lags the line of sight by at most this share of the angle over which its paths spread.
const MAX_LAG_SHARE = 0.05;
const MIN_MOTION_PIXELS = 0.05;
// In a history of up to this many frames, the neighbours' light has this weight in a pixel that followed no path. In a longer one it has none.
const SHORT_FRAMES = 8.0;
const BORROWED_WEIGHT = 0.5;

var<uniform> refractionFilter: RefractionFilter;
var accumulatedOut: texture_storage_2d<rg32uint, write>;
var bearingsOut: texture_storage_2d<r32uint, write>;

fn accumulated(pixel: vec2i, now: Resolved) -> Refracted {
  let depth = now.depth;
  var previous = reprojectPixel(pixel, depth);
  // A camera that circles the glass leaves its surface in place, and moves what is behind it.
  let parallax = project(view.previous_pixel_from_world, positionAt(pixel, 2.0 * depth)).xy - project(view.previous_pixel_from_world, positionAt(pixel, depth)).xy;
  let isMoving = distance(previous.xy, pixelCenter(pixel).xy) + length(parallax) > MIN_MOTION_PIXELS;
  let frosting = saturate(now.spread / FULL_FROST_SPREAD);
  var maxFrames = min(refractionFilter.maxFrames, max(now.maxFrames, frosting * FROSTED_FRAMES));
  if (isMoving) {
    var found = vec3f(previous.xy, 0.0);
    if (frosting < MAX_FOLLOWED_FROSTING && any(now.pastBearing != vec3f(0.0))) {
      found = searchBearing(previous.xy, now.pastBearing);
    }
    previous = vec3f(found.xy, previous.z);
    let turn = length(parallax) * pixelWidthAt(depth) / depth;
    let unsmeared = max(MAX_LAG_SHARE * now.spread / max(turn, TINY), 2.0);
    maxFrames = min(maxFrames, select(min(mix(LOST_FRAMES, FROSTED_FRAMES, frosting), unsmeared), FOLLOWED_FRAMES, found.z > 0.0));
  }
  var past = pastRefractedAt(previous);
  let frames = min(round(past.frames) + 1.0, floor(maxFrames));
  if (isMoving) {
    past.light = vec4f(mix(clamp(past.light.rgb, now.low, now.high), past.light.rgb, frosting), past.light.a);
  }
  let borrowed = mix(BORROWED_WEIGHT * f32(frames <= SHORT_FRAMES), 1.0, frosting);
  let share = select(select(borrowed, mix(f32(framesPerPath()), 1.0, borrowed), now.isOwn) / frames, 1.0, frames <= 1.0);
  // A path of one hue speaks only for its own colours.
  let weights = select(vec3f(1.0), hueColor(choicesAt(pixel).y), now.isDispersed && frames > SHORT_FRAMES);
  var light = mix(past.light, now.light, saturate(vec4f(weights, 1.0) * share));
  // Dither of about one step of the packed form, or a long history would stall between steps.
  light += (random() - 0.5) * vec4f(vec3f(exp2(floor(log2(maxOf(light.rgb) + TINY)) - 8.0)), 1.0 / 128.0) * f32(share > 0.0);
  return Refracted(light, depth, frames);
}

@compute @workgroup_size(8, 8)
fn accumulateRefraction(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) within: vec3u, @builtin(local_invocation_index) lane: u32) {
  if (!isListed(group)) {
    return;
  }
  loadSamples(listedPixel(group, vec3u(0u)), lane);
  let pixel = listedPixel(group, within);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let now = resolveRefraction(pixel, vec2i(within.xy));
  var texel = vec2u(0u);
  if (now.depth > 0.0) {
    seedRandom(vec2u(pixel), view.frameSeed);
    texel = packRefracted(accumulated(pixel, now));
  } else if (now.isUnknown) {
    let depth = depthOf(loadGeometry(pixel));
    let past = pastRefractedAt(reprojectPixel(pixel, depth));
    texel = packRefracted(Refracted(past.light, select(0.0, depth, past.depth > 0.0), round(past.frames)));
  }
  textureStore(accumulatedOut, pixel, vec4u(texel, 0u, 0u));
  textureStore(bearingsOut, pixel, vec4u(select(NO_BEARING, packDirection(now.bearing) | 1u, any(now.bearing != vec3f(0.0)))));
}
