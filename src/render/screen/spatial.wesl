// One level of an edge-avoiding à-trous filter that is led by the noise that is left.
// Schied et al. 2017, "Spatiotemporal Variance-Guided Filtering".
import package::render::screen::crease::{Crease, alongCrease, nearerCrease};
import package::render::screen::guide::{Center, gridStride, centerAt, gridSize, likeness, loadGuide, unpackGuide};
import package::render::screen::signal::{IS_LIGHT, NO_SAMPLE, levelOf};
import package::render::screen::view::{isInside, view};
import package::shading::math::{PI, TINY, square};
import package::shading::surface::SURFACE_VEGETATION;

struct Spatial { // @host
  // Cells between taps.
  step: i32,
  // Cells with fewer samples than this also take taps along a crease. No others turn their taps.
  creaseSamples: f32,
}

// Differences within this many standard errors are taken for noise. More is smoother, and blurs more.
const NOISE_TOLERANCE = 5.0;
// A tap whose opposite does not bear it out gets this share of that.
const LONE_TOLERANCE = 0.65;
// With fewer samples than this, a cell's own estimate of its noise means little.
const YOUNG_SAMPLES = 6.0;
// How open a cell is has far less noise than its light, and shows contact shadows in a young cell too. Cells count as
// equally open within the first of these, and the second over the root of the samples that they have averaged.
const OPENNESS_TOLERANCE = 0.03;
const OPENNESS_NOISE = 1.2;
// With fewer samples than this, taps in rows and columns would leave streaks. So they turn from frame to frame.
const TURNING_SAMPLES = 20.0;
// A tap whose surface gives it less weight than this is taken to lie on another surface.
const OTHER_SURFACE_WEIGHT = 0.01;
// Taps this many cells apart keep detail in a young cell too, by the noise that the finer levels found.
const WIDE_STEP = 6;
// A cell in foliage stands for several leaves and has the light of one. So taps up to this many cells away count there
// even if their light differs by as much as it is.
const FOLIAGE_STEP = 3;
const DISOCCLUSION_TAPS = 16;
const DISOCCLUSION_RADIUS_CELLS = 8.0;

var<uniform> spatial: Spatial;
var noisySignal: texture_2d<f32>;
// The light's direction if it has one, and the level's standard error in w.
var noisyDirection: texture_2d<f32>;
// Samples of history in x.
var historyStatistics: texture_2d<f32>;
var signalOut: texture_storage_2d<rgba16float, write>;
var directionOut: texture_storage_2d<rgba16float, write>;

struct Sums {
  signal: vec4f,
  direction: vec3f,
  variance: f32,
  weight: f32,
  crease: Crease,
}

struct Filtered {
  center: Center,
  cell: vec2i,
  level: f32,
  error: f32,
  // How much of the weights that keep detail applies: none in a new cell, which has no detail to keep.
  maturity: f32,
  // In the first level, the share of its own light that a young cell's error is taken to be at least.
  youth: f32,
  openness: f32,
  opennessNoise: f32,
  seeksCreases: bool,
}

fn errorOf(signal: vec4f, direction: vec4f, youth: f32) -> f32 {
  return max(direction.w, youth * levelOf(signal));
}

struct Tap {
  signal: vec4f,
  direction: vec4f,
  guideTexel: vec2u,
  // By the surfaces alone.
  weight: f32,
  // From the centre's level and openness, and the part of those which noise can explain.
  difference: vec2f,
  noise: vec2f,
}

fn tapAt(own: Filtered, offset: vec2i) -> Tap {
  let cell = own.cell + offset;
  let texel = select(vec2u(0u), loadGuide(cell), isInside(cell, gridSize()));
  let alike = likeness(own.center, cell * gridStride(), texel, length(vec2f(offset * gridStride())));
  let signal = textureLoad(noisySignal, cell, 0);
  var direction = textureLoad(noisyDirection, cell, 0);
  if (alike <= 0.0 || direction.w == NO_SAMPLE) {
    return Tap(vec4f(0.0), vec4f(0.0), texel, 0.0, vec2f(0.0), vec2f(1.0));
  }
  direction.w = errorOf(signal, direction, own.youth);
  // The same for both cells of a pair, so that what one gives the other takes, and no light is lost.
  let noise = NOISE_TOLERANCE * sqrt(0.5 * (square(direction.w) + square(own.error))) + 0.002 * own.level + TINY;
  let difference = vec2f(levelOf(signal) - own.level, f32(IS_LIGHT) * (signal.a - own.openness));
  let isFoliage = IS_LIGHT && spatial.step <= FOLIAGE_STEP && own.center.guide.kind == SURFACE_VEGETATION;
  let slack = f32(isFoliage) * vec2f(own.level + levelOf(signal), 1.0);
  return Tap(signal, direction, texel, alike, difference, vec2f(noise, own.opennessNoise) + slack);
}

fn closeness(own: Filtered, difference: vec2f, noise: vec2f) -> f32 {
  let apart = min(abs(difference) / noise, vec2f(10.0));
  return exp(-own.maturity * square(apart.x) - square(apart.y));
}

fn addTap(sums: ptr<function, Sums>, tap: Tap, weight: f32) {
  (*sums).signal += weight * tap.signal;
  if (IS_LIGHT) {
    (*sums).direction += weight * tap.direction.xyz;
  }
  (*sums).variance += square(weight * tap.direction.w);
  (*sums).weight += weight;
}

// Adds the taps on both sides. On an even slope they differ from the centre in opposite ways, and together they are right.
fn addTapPair(sums: ptr<function, Sums>, own: Filtered, offset: vec2i, kernel: f32) {
  let a = tapAt(own, offset);
  let b = tapAt(own, -offset);
  let together = min(a.weight, b.weight) * closeness(own, a.difference + b.difference, a.noise + b.noise) * f32(IS_LIGHT);
  addTap(sums, a, kernel * max(together, a.weight * closeness(own, a.difference, LONE_TOLERANCE * a.noise)));
  addTap(sums, b, kernel * max(together, b.weight * closeness(own, b.difference, LONE_TOLERANCE * b.noise)));
  if (own.seeksCreases && min(a.weight, b.weight) < OTHER_SURFACE_WEIGHT) {
    let other = unpackGuide(select(b.guideTexel, a.guideTexel, a.weight < b.weight || b.guideTexel.x == 0u));
    (*sums).crease = nearerCrease((*sums).crease, own.center.guide, other);
  }
}

// Turns a ring of taps, whose pattern repeats every quarter turn, by steps of the golden ratio.
fn ringTurn(samples: f32) -> mat2x2f {
  let isTurned = IS_LIGHT && spatial.step > 1 && samples < min(TURNING_SAMPLES, spatial.creaseSamples);
  let angle = select(0.0, 0.5 * PI * fract(0.618034 * f32((view.frameIndex * u32(spatial.step)) & 1023u)), isTurned);
  return mat2x2f(cos(angle), sin(angle), -sin(angle), cos(angle));
}

@compute @workgroup_size(8, 8)
fn smoothen(@builtin(global_invocation_id) id: vec3u) {
  let cell = vec2i(id.xy);
  if (!isInside(cell, gridSize())) {
    return;
  }
  let texel = loadGuide(cell);
  if (texel.x == 0u) {
    return;
  }
  let signal = textureLoad(noisySignal, cell, 0);
  let direction = textureLoad(noisyDirection, cell, 0);
  let samples = max(textureLoad(historyStatistics, cell, 0).x, 1.0);
  let isFilled = f32(direction.w != NO_SAMPLE);
  let maturity = isFilled * select(saturate((samples - 2.0) / YOUNG_SAMPLES), 1.0, spatial.step >= WIDE_STEP);
  let youth = select(0.0, (1.0 - maturity) * inverseSqrt(samples), IS_LIGHT && spatial.step == 1);
  let opennessNoise = select(1e4, OPENNESS_TOLERANCE + OPENNESS_NOISE * inverseSqrt(samples) / f32(spatial.step), isFilled > 0.0);
  let own = Filtered(
    centerAt(cell * gridStride(), texel), cell, levelOf(signal), errorOf(signal, direction, youth), square(maturity), youth, signal.a,
    opennessNoise, IS_LIGHT && samples < spatial.creaseSamples,
  );

  var sums = Sums(signal, direction.xyz, square(own.error), isFilled, Crease());
  let turn = ringTurn(samples);
  // The light's first level is a box, or the next level's taps would show as a grid.
  let kernel = select(vec2f(0.75, 0.55), vec2f(1.0), IS_LIGHT && spatial.step == 1);
  let right = f32(spatial.step) * turn[0];
  let down = f32(spatial.step) * turn[1];
  // The four pairs are written out, since a loop over them is slower.
  addTapPair(&sums, own, vec2i(round(-right - down)), kernel.y);
  addTapPair(&sums, own, vec2i(round(-down)), kernel.x);
  addTapPair(&sums, own, vec2i(round(right - down)), kernel.y);
  addTapPair(&sums, own, vec2i(round(-right)), kernel.x);
  if (sums.crease.nearness > 0.0) {
    addTapPair(&sums, own, vec2i(round(f32(spatial.step + 1) * alongCrease(sums.crease, cell * gridStride()))), 1.0);
  }
  // A surface that has just come into view has one or two samples, so it borrows from a wide disc as well.
  if (IS_LIGHT && spatial.step == 1 && samples < 3.5) {
    for (var i = 0; i < DISOCCLUSION_TAPS; i++) {
      let angle = 2.39996 * f32(i) + 6.2832 * fract(dot(vec2f(cell), vec2f(0.7548777, 0.5698403)));
      let distance = DISOCCLUSION_RADIUS_CELLS * sqrt((f32(i) + 1.0) / f32(DISOCCLUSION_TAPS));
      let tap = tapAt(own, vec2i(round(distance * vec2f(cos(angle), sin(angle)))));
      addTap(&sums, tap, 0.5 * tap.weight);
    }
  }
  let scale = 1.0 / max(sums.weight, TINY);
  textureStore(signalOut, cell, sums.signal * scale);
  textureStore(directionOut, cell, vec4f(sums.direction * scale, select(NO_SAMPLE, sqrt(sums.variance) * scale, sums.weight > 0.0)));
}
