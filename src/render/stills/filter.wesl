// An edge-avoiding à-trous filter (Dammertz et al. 2010), guided by variance (Schied et al. 2017). Two pixels exchange
// light only as far as their difference could be noise, and each gains what the other loses, so no light is lost.
import package::render::screen::view::isInside;
import package::render::stills::sums::meanSquareOf;
import package::shading::math::{FAR, TINY};

struct Level { // @host
  // The distance between taps, in pixels.
  spacing: i32,
  // 0 for a signal that is all noise, which only the normals stop.
  hasEdges: f32,
}

const TAP_RADIUS = 2; // @host
// A difference of this many variances beyond the expected one has a weight of 1/e. More is smoother, and softens shadows.
const NOISE_TOLERANCE = 1.5;
// Near taps get this much more, over the cube of their spacing. A pixel that stands out after them would stay as a speck.
const NEAR_TOLERANCE = 16.0;
// Less keeps edges cleaner, and more of what stands out.
const MIN_SHARE_OF_VARIANCE = 0.2;
// Two normals whose difference has this square have a weight of 1/e. Less keeps fainter bumps, and more noise on them.
const NORMAL_TOLERANCE = 0.03;
// The taps of a level share their noise from the level before, so a level that doubles the width leaves this much of it.
const MIN_VARIANCE_LEFT = 0.25;

var<uniform> level: Level;
var guide: texture_2d<f32>;
var signal: texture_2d<f32>;
// Its alpha is the variance of the signal with its fireflies.
var wholeVariance: texture_2d<f32>;
// The sum of each pixel's weights.
var totals: texture_2d<f32>;
var totalsOut: texture_storage_2d<r32float, write>;
var signalOut: texture_storage_2d<rgba32float, write>;

const TAP_COUNT = (2 * TAP_RADIUS + 1) * (2 * TAP_RADIUS + 1);

fn tapOffset(tap: i32) -> vec2i {
  return vec2i(tap % (2 * TAP_RADIUS + 1), tap / (2 * TAP_RADIUS + 1)) - TAP_RADIUS;
}

// It is the same from either end.
fn weightBetween(pixel: vec2i, offset: vec2i) -> f32 {
  let other = pixel + level.spacing * offset;
  if (!isInside(other, textureDimensions(signal))) {
    return 0.0;
  }
  let a = textureLoad(guide, pixel, 0);
  let b = textureLoad(guide, other, 0);
  // A mean normal is short where a pixel's normals disagree, as on an edge, and is then less certain.
  let spread = max(2.0 - dot(a.xyz, a.xyz) - dot(b.xyz, b.xyz), 0.0);
  let bend = dot(a.xyz - b.xyz, a.xyz - b.xyz) / (NORMAL_TOLERANCE + spread);
  let p = textureLoad(signal, pixel, 0);
  let q = textureLoad(signal, other, 0);
  let tolerance = NOISE_TOLERANCE + NEAR_TOLERANCE / f32(level.spacing * level.spacing * level.spacing);
  // A pixel on an edge has a large variance that is not noise, so a calm neighbour's counts for more than its half.
  let variance = max(2.0 * sqrt(p.a) * sqrt(q.a), MIN_SHARE_OF_VARIANCE * (p.a + q.a));
  let step = max(meanSquareOf(p.rgb - q.rgb) / max(variance, TINY) - 1.0, 0.0) / tolerance;
  return a.w * b.w * exp(-min(0.4 * f32(dot(offset, offset)) + bend + select(0.0, step, level.hasEdges > 0.0), 80.0));
}

// A pixel whose samples have all missed the light by chance is dark and seems certain, and would stay as a speck. So no
// pixel is calmer than the fourth noisiest of the nine round it. An edge or a firefly has fewer than four of them.
@compute @workgroup_size(8, 8)
fn raiseVariance(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  let size = textureDimensions(signal);
  if (!isInside(pixel, size)) {
    return;
  }
  var noisiest = vec4f(0.0);
  for (var i = 0; i < 9; i++) {
    let variance = textureLoad(wholeVariance, clamp(pixel + vec2i(i % 3, i / 3) - 1, vec2i(0), vec2i(size) - 1), 0).a;
    noisiest = max(noisiest, min(vec4f(variance), vec4f(FAR, noisiest.xyz)));
  }
  let own = textureLoad(signal, pixel, 0);
  textureStore(signalOut, pixel, vec4f(own.rgb, max(own.a, noisiest.w)));
}

@compute @workgroup_size(8, 8)
fn sumWeights(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, textureDimensions(signal))) {
    return;
  }
  var total = 0.0;
  for (var tap = 0; tap < TAP_COUNT; tap++) {
    total += weightBetween(pixel, tapOffset(tap));
  }
  textureStore(totalsOut, pixel, vec4f(max(total, 1.0)));
}

// Dividing by the larger of two totals keeps the weights symmetric, as in the Metropolis rule.
@compute @workgroup_size(8, 8)
fn filterLevel(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, textureDimensions(signal))) {
    return;
  }
  let total = textureLoad(totals, pixel, 0).x;
  let own = textureLoad(signal, pixel, 0);
  var sum = own;
  var kept = 1.0;
  var squares = 0.0;
  for (var tap = 0; tap < TAP_COUNT; tap++) {
    let offset = tapOffset(tap);
    let weight = weightBetween(pixel, offset);
    if (weight == 0.0 || tap == TAP_COUNT / 2) {
      continue;
    }
    let other = pixel + level.spacing * offset;
    let share = weight / max(total, textureLoad(totals, other, 0).x);
    sum += share * (textureLoad(signal, other, 0) - own);
    kept -= share;
    squares += share * share;
  }
  textureStore(signalOut, pixel, vec4f(sum.rgb, max(sum.a, 0.0) * max(squares + kept * kept, MIN_VARIANCE_LEFT)));
}
