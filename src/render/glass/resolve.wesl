// Lights the ends of the paths in and around a workgroup's pixels, and gives each pixel its own or its neighbours'.
import package::bvh::traverse::Ray;
import package::render::glass::exit::{
  EXIT_DISPERSED, EXIT_HAS_SLOT, EXIT_SEES_BACKGROUND, EXIT_SLOT, EXIT_WANTS_SLOT, NO_PATH, exitTexel, exits, pathOfPixel,
  sideExits, unpackSpread
};
import package::render::glass::motion::{NO_BEARING, bearingOf};
import package::render::glass::texel::{DEPTH_BITS, SAME_GLASS_GAP};
import package::render::rays::queue::{FATE_BITS, FATE_MISS, resultOf};
import package::render::rays::results::litSlots;
import package::render::screen::background::backgroundRadiance;
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{isInside, view};
import package::shading::math::{FAR, TINY, luminance, safeRadiance};
import package::shading::packing::{packDirection, packRadiance, unpackColor, unpackDirection, unpackRadiance};
import package::shading::surface::{depthOf, takesLight};
import package::world::world::world;

// A workgroup's 8 x 8 pixels and a border of one.
const PATCH_SIDE = 10u;
// Neighbours on two sides of a pixel that differ by this share of their light count half as much as two that agree.
const EDGE_CONTRAST = 0.03;
// Paths that have spread over this angle differ by chance, so they all count the same.
const EDGELESS_SPREAD = 0.03;
// A neighbour's weight falls exponentially with this times one less the cosine between their normals.
const NORMAL_SHARPNESS = 100.0;

// What a pixel's paths have brought in this frame. It is zero if the pixel follows none.
struct PathSample {
  // Of the see-through layer's G-buffer.
  depth: f32,
  normal: u32,
  // The main exit's last word, which is 0 if the pixel shows no solid.
  word: u32,
  main: u32,
  side: u32,
  // The share of the canvas that the main path shows, and whether that was dispersed.
  clear: f32,
  isDispersed: u32,
  // Where it ended, from this frame's camera and from the last one's.
  bearings: vec2u,
}

var<workgroup> samples: array<PathSample, 100>;
var<workgroup> groupSlotDemand: atomic<u32>;
var<storage, read_write> exitSlotDemand: atomic<u32>;

struct LitExit {
  light: vec4f,
  // The position of its last ray's hit, or with a w of 0 the direction of a miss.
  end: vec4f,
}

fn lightExit(exit: vec4u) -> LitExit {
  var lit = LitExit(vec4f(unpackRadiance(exit.x), 0.0), vec4f(0.0));
  if ((exit.z & EXIT_HAS_SLOT) == 0u) {
    return lit;
  }
  let slot = litSlots[exit.z & EXIT_SLOT];
  let result = resultOf(slot.body);
  let position = bitcast<vec3f>(slot.head.xyz);
  let direction = unpackDirection(result.direction);
  let isMiss = (result.found.y & FATE_BITS) == FATE_MISS;
  var throughput = unpackRadiance(exit.y);
  var found = unpackRadiance(result.found.x);
  if (isMiss && (exit.z & EXIT_SEES_BACKGROUND) != 0u) {
    throughput *= unpackColor(slot.tail.w).rgb;
    found = backgroundRadiance(Ray(position, FAR, direction, 0u));
    lit.light.a = (1.0 - world.background.a) * dot(throughput, vec3f(1.0 / 3.0));
  }
  return LitExit(lit.light + vec4f(safeRadiance(throughput * found), 0.0), select(vec4f(position, 1.0), vec4f(direction, 0.0), isMiss));
}

// Only the workgroup's own pixels count their slots.
fn sampleOfPixel(pixel: vec2i, isOwn: bool) -> PathSample {
  let index = pathOfPixel(pixel);
  let geometry = loadGeometry(pixel);
  if (index == NO_PATH || !isInside(pixel, view.size) || !takesLight(geometry)) {
    return PathSample();
  }
  var sample = PathSample(depthOf(geometry), geometry.y, 0u, 0u, 0u, 0.0, 0u, vec2u(NO_BEARING));
  var exit = textureLoad(exits, exitTexel(pixel, index), 0);
  for (var isMain = true; exit.w != 0u; isMain = false) {
    if (isOwn && (exit.z & EXIT_WANTS_SLOT) != 0u) {
      atomicAdd(&groupSlotDemand, 1u);
    }
    let lit = lightExit(exit);
    if (!isMain) {
      sample.side = packRadiance(lit.light.rgb);
      break;
    }
    // A path that found the queue full counts as not followed.
    if ((exit.z & (EXIT_WANTS_SLOT | EXIT_HAS_SLOT)) == EXIT_WANTS_SLOT) {
      return PathSample();
    }
    sample.word = exit.w;
    sample.main = packRadiance(lit.light.rgb);
    sample.clear = lit.light.a;
    sample.isDispersed = exit.z & EXIT_DISPERSED;
    if (any(lit.end != vec4f(0.0))) {
      let now = packDirection(bearingOf(view.pixel_from_world, lit.end));
      sample.bearings = vec2u(now, packDirection(bearingOf(view.previous_pixel_from_world, lit.end))) | vec2u(1u);
    }
    exit = select(vec4u(0u), textureLoad(sideExits, pixel >> vec2u(1u), 0), index == 0u);
  }
  return sample;
}

// Every thread of the workgroup whose first pixel is `corner` calls it once.
fn loadSamples(corner: vec2i, lane: u32) {
  for (var i = lane; i < PATCH_SIDE * PATCH_SIDE; i += 64u) {
    let offset = vec2i(vec2u(i % PATCH_SIDE, i / PATCH_SIDE)) - 1;
    samples[i] = sampleOfPixel(corner + offset, isInside(offset, vec2u(8u)));
  }
  workgroupBarrier();
  if (lane == 0u && atomicLoad(&groupSlotDemand) > 0u) {
    atomicAdd(&exitSlotDemand, atomicLoad(&groupSlotDemand));
  }
}

fn sampleAt(within: vec2i) -> PathSample {
  return samples[dot(within + 1, vec2i(1, i32(PATCH_SIDE)))];
}

// This frame's light through a pixel. Its depth is 0 if the pixel shows no solid.
struct Resolved {
  light: vec4f,
  // The range of the light around it.
  low: vec3f,
  high: vec3f,
  depth: f32,
  spread: f32,
  maxFrames: f32,
  // Whether it followed a path of its own, and whether that had one hue.
  isOwn: bool,
  isDispersed: bool,
  // Zero if they are not known.
  bearing: vec3f,
  pastBearing: vec3f,
  // Whether no path was followed from its surface nearby.
  isUnknown: bool,
}

// `within` is the pixel's place in its workgroup.
fn resolveRefraction(pixel: vec2i, within: vec2i) -> Resolved {
  let geometry = loadGeometry(pixel);
  let depth = depthOf(geometry);
  let own = sampleAt(within);
  let isOwn = own.depth > 0.0;
  if (!takesLight(geometry) || (isOwn && own.word == 0u)) {
    return Resolved();
  }
  let normal = unpackDirection(geometry.y);
  var now = Resolved(vec4f(0.0), vec3f(FAR), vec3f(0.0), 0.0, 0.0, FAR, isOwn, own.isDispersed != 0u, vec3f(0.0), vec3f(0.0), false);
  var side = vec4f(0.0);
  var sideRange = mat2x3f(vec3f(FAR), vec3f(0.0));
  var total = 0.0;
  var votes = 0;
  for (var i = 0; i < 9; i++) {
    let offset = vec2i(i % 3, i / 3) - 1;
    let sample = sampleAt(within + offset);
    if (abs(sample.depth - depth) >= SAME_GLASS_GAP * depth) {
      continue;
    }
    votes += select(-1, 1, sample.word != 0u);
    if (sample.word == 0u) {
      continue;
    }
    let main = unpackRadiance(sample.main);
    let facing = exp(NORMAL_SHARPNESS * (dot(normal, unpackDirection(sample.normal)) - 1.0)) + 1e-4;
    now.low = min(now.low, main);
    now.high = max(now.high, main);
    now.maxFrames = min(now.maxFrames, f32(sample.word & 255u));
    if (pathOfPixel(pixel + offset) == 0u) {
      let light = unpackRadiance(sample.side);
      side += facing * vec4f(light, 1.0);
      sideRange = mat2x3f(min(sideRange[0], light), max(sideRange[1], light));
    }
    if (isOwn && i != 4) {
      continue;
    }
    // The pair that lies along an edge of the image agrees, and counts most.
    let opposite = sampleAt(within - offset);
    let pair = vec2f(luminance(main), luminance(unpackRadiance(opposite.main)));
    let spread = unpackSpread(sample.word);
    let weight = facing / mix(EDGE_CONTRAST + abs(pair.x - pair.y) / (pair.x + pair.y + TINY), 0.3, saturate(spread / EDGELESS_SPREAD));
    now.light += weight * vec4f(main, sample.clear);
    now.depth += weight * bitcast<f32>(sample.word & DEPTH_BITS) / sample.depth;
    now.spread += weight * spread;
    if (sample.bearings.x != NO_BEARING) {
      now.bearing += weight * unpackDirection(sample.bearings.x);
      now.pastBearing += weight * unpackDirection(sample.bearings.y);
    }
    total += weight;
  }
  if (total == 0.0 || (!isOwn && votes < 0)) {
    var none = Resolved();
    none.isUnknown = votes == 0;
    return none;
  }
  now.light = now.light / total + vec4f(side.rgb / max(side.a, TINY), 0.0);
  now.low += min(sideRange[0], sideRange[1]);
  now.high += sideRange[1];
  now.depth *= depth / total;
  now.spread /= total;
  now.bearing /= max(length(now.bearing), TINY);
  now.pastBearing /= max(length(now.pastBearing), TINY);
  return now;
}
