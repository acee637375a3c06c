// Blends fragments that come in any order. McGuire and Bavoil 2013, "Weighted Blended Order-Independent Transparency",
// within each of a few slices of the ray; the slices are then blended in order, so that smoke dims only what is behind it.
import package::shading::math::{TINY, luminance};

// More follow sorted blending more closely, and take more registers.
const SLICES = 16;
// The first slices are at most this share of the first fragment's distance. They widen to hold all the others.
const FINEST_SLICE = 1.0 / 1024.0;
// A white fragment weighs this much more than a black one in its slice. More shows fire through thicker smoke,
// and makes the mixture brighter than sorting would.
const LUMINANCE_WEIGHT = 0.25;

struct Slice {
  // Colour times weight, and weight.
  covering: vec4f,
  // Added light, and optical depth.
  rest: vec4f,
}

// The slice of distance d is floor(d / sliceWidth), and is kept at that modulo SLICES.
var<private> slices: array<Slice, SLICES>;
var<private> sliceWidth: f32;
// The least and the greatest distance so far.
var<private> sliceSpan: vec2f;

// What a ray gathered: its radiance is `light` plus `transmittance` times what lies behind.
struct Blended {
  light: vec3f,
  transmittance: f32,
  // This is the distance to the particles that show most.
  distance: f32,
}

fn sliceAt(distance: f32) -> i32 {
  return i32(distance / sliceWidth);
}

fn powerOfTwoBelow(x: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) & 0x7f800000u);
}

// Widths are powers of two, so each old slice lies within one new one.
fn makeRoomFor(distance: f32) {
  if (sliceWidth == 0.0) {
    sliceWidth = powerOfTwoBelow(max(distance * FINEST_SLICE, TINY));
    sliceSpan = vec2f(distance);
  }
  let span = vec2f(min(sliceSpan.x, distance), max(sliceSpan.y, distance));
  var width = sliceWidth;
  while (floor(span.y / width) - floor(span.x / width) >= f32(SLICES)) {
    width *= 2.0;
  }
  if (width > sliceWidth) {
    var merged = array<Slice, SLICES>();
    for (var old = sliceAt(sliceSpan.x); old <= sliceAt(sliceSpan.y); old++) {
      let slot = i32((f32(old) + 0.5) * sliceWidth / width) % SLICES;
      merged[slot].covering += slices[old % SLICES].covering;
      merged[slot].rest += slices[old % SLICES].rest;
    }
    slices = merged;
    sliceWidth = width;
  }
  sliceSpan = span;
}

// `opticalDepth` is -log(1 - alpha) of a fragment that covers, and `added` the light of one that does not.
// A weight of optical depth alone gives the mean over every order.
fn addFragment(distance: f32, color: vec3f, opticalDepth: f32, added: vec3f) {
  makeRoomFor(distance);
  let slot = sliceAt(distance) % SLICES;
  let weight = opticalDepth * (1.0 + LUMINANCE_WEIGHT * saturate(luminance(color)));
  slices[slot].covering += weight * vec4f(color, 1.0);
  slices[slot].rest += vec4f(added, opticalDepth);
}

// Once for each thread.
fn blendFragments() -> Blended {
  var blended = Blended(vec3f(0.0), 1.0, 0.0);
  if (sliceWidth == 0.0) {
    return blended;
  }
  var shown = TINY;
  for (var index = sliceAt(sliceSpan.x); index <= sliceAt(sliceSpan.y); index++) {
    let slice = slices[index % SLICES];
    let depth = slice.rest.a;
    let opacity = 1.0 - exp(-depth);
    // Added light is spread evenly through the slice. The series avoids 0 / 0.
    let escaping = select(1.0 - 0.5 * depth, opacity / max(depth, TINY), depth > 0.01);
    let light = slice.covering.rgb * (opacity / max(slice.covering.a, TINY)) + slice.rest.rgb * escaping;
    let showing = blended.transmittance * (opacity + luminance(light));
    shown += showing;
    blended.distance += showing * clamp((f32(index) + 0.5) * sliceWidth, sliceSpan.x, sliceSpan.y);
    blended.light += blended.transmittance * light;
    blended.transmittance *= 1.0 - opacity;
  }
  blended.distance /= shown;
  return blended;
}
