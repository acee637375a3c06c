// Averages a signal over frames, and shortens its memory where the signal has changed by more than its noise.
import package::render::screen::gbuffer::{isMovingAt, reprojectPixel};
import package::render::screen::guide::{Center, gridLayout, gridStride, centerAt, inPreviousCells, loadGuide, wasSameSurface};
import package::render::screen::history_offset::{MAX_EDGE_OFFSET_CELLS, MAX_OFFSET_CELLS, offsetIn, weightAtOffset, withOffset};
import package::render::screen::signal::{IS_LIGHT, NO_SAMPLE, levelOf};
import package::render::screen::view::{positionAt, view};
import package::shading::math::{TINY, bilinearWeight, cornerOffset, square};
import package::shading::random::{hash, random, randomState, seedRandom};
import package::world::changes::{changeRateAt, framesForRate};

struct Temporal { // @host
  maxFrames: f32,
  // A sample brighter than its neighbours and this many times its history is cut down to that.
  fireflyLimit: f32,
  // 1 if the sources of light have changed lately, which may show anywhere.
  expectsChange: u32,
}

const TREND_TILE = 8; // @host
// The quick average that change is judged by. Longer sees smaller changes, later.
const RECENT_FRAMES = 5.0;
// History is cut until it lags by about this share of the signal.
const TOLERATED_LAG = 0.5;
const MIN_FRAMES = 2.0;
// A history that lies more than about a cell away has less weight than this, and counts as not found.
const MIN_LIGHT_WEIGHT = 1e-6;
// Visibilities keep no offset. Where only one side has history for them, it is cut short before it is drawn out this far.
const MAX_DRIFT_CELLS = 6.0;
// Standard errors that count as a change of light: few when one is expected, and many when it is not.
const EXPECTED_CHANGE_THRESHOLD = 2.0;
const UNEXPECTED_CHANGE_THRESHOLD = 4.0;
// A tile expects a change of light for this long after a change near it, while the probes follow that.
const UNREST_FRAMES = 40.0;

var<uniform> temporal: Temporal;
var pastSignal: texture_2d<f32>;
// The light's direction, and its standard error with the history's offset.
var pastDirection: texture_2d<f32>;
// Samples of history, the root mean square of the samples' level, and its recent mean. Then light has its guiding
// lobe, and any other signal its standard error.
var pastStatistics: texture_2d<f32>;
// For each tile, sums of: recent less settled level, the larger of the two, and that difference's variance. Then the
// frames for which it still expects a change.
var pastTrend: texture_2d<f32>;
var signalOut: texture_storage_2d<rgba16float, write>;
var directionOut: texture_storage_2d<rgba16float, write>;
var statisticsOut: texture_storage_2d<rgba16float, write>;
var trendOut: texture_storage_2d<rgba32float, write>;

struct Past {
  signal: vec4f,
  direction: vec4f,
  statistics: vec4f,
  weight: f32,
  // Lobes cannot be blended, so this is that of the cell with the most weight.
  lobe: f32,
  lobeWeight: f32,
  offset: vec2f,
}

// `away` is the way to `cell` from the place that is looked for. The light is weighted by that, and any other signal by `share`.
fn addPast(past: ptr<function, Past>, cell: vec2i, away: vec2f, share: f32) {
  let statistics = textureLoad(pastStatistics, cell, 0);
  var weight = select(0.0, share, statistics.x > 0.0);
  var offset = away;
  if (IS_LIGHT) {
    let direction = textureLoad(pastDirection, cell, 0);
    offset += offsetIn(direction.w);
    weight = select(0.0, weightAtOffset(offset), statistics.x > 0.0);
    (*past).direction += weight * direction;
    (*past).lobe = select((*past).lobe, statistics.w, weight > (*past).lobeWeight);
    (*past).lobeWeight = max((*past).lobeWeight, weight);
  }
  (*past).offset += weight * offset;
  (*past).signal += weight * textureLoad(pastSignal, cell, 0);
  (*past).statistics += weight * statistics;
  (*past).weight += weight;
}

fn fetchPast(center: Center, place: vec2f, previousDepth: f32) -> Past {
  var past = Past();
  for (var corner = 0u; corner < 4u; corner++) {
    let cell = vec2i(floor(place)) + cornerOffset(corner);
    let weight = bilinearWeight(fract(place), corner);
    if (weight > 0.001 && wasSameSurface(center, previousDepth, cell)) {
      addPast(&past, cell, vec2f(cell) - place, weight);
    }
  }
  // At an edge, jitter alone swaps the surface from frame to frame. A neighbour has the history that it needs.
  if (past.weight < select(0.05, MIN_LIGHT_WEIGHT, IS_LIGHT)) {
    for (var i = 0; i < 9; i++) {
      let cell = vec2i(round(place)) + vec2i(i % 3, i / 3) - 1;
      if (wasSameSurface(center, previousDepth, cell)) {
        addPast(&past, cell, vec2f(cell) - place, 1.0);
      }
    }
  }
  let scale = 1.0 / max(past.weight, TINY);
  past.signal *= scale;
  past.direction *= scale;
  past.offset *= scale;
  past.statistics = vec4f(past.statistics.xyz * scale, past.lobe);
  return past;
}

// By what share the signal has surely changed.
fn sureChange(trend: vec3f, threshold: f32) -> f32 {
  return max(0.0, abs(trend.x) - threshold * sqrt(trend.z)) / max(trend.y, TINY);
}

// The tile alone shows small, strong changes; with its neighbours it shows wide, faint ones.
// Returns the frames of history that are allowed, and those for which a change is still expected.
fn framesAllowedAt(place: vec2f) -> vec2f {
  let last = vec2i(textureDimensions(pastTrend)) - 1;
  let tile = clamp(vec2i(place + 0.5) / TREND_TILE, vec2i(0), last);
  var around = vec3f(0.0);
  for (var i = 0; i < 9; i++) {
    around += textureLoad(pastTrend, clamp(tile + vec2i(i % 3, i / 3) - 1, vec2i(0), last), 0).xyz;
  }
  let own = textureLoad(pastTrend, tile, 0);
  let threshold = select(UNEXPECTED_CHANGE_THRESHOLD, EXPECTED_CHANGE_THRESHOLD, own.w > 0.0 || temporal.expectsChange != 0u);
  let change = max(sureChange(around, threshold), sureChange(own.xyz, threshold));
  return vec2f(clamp(TOLERATED_LAG / max(change, 1e-6), MIN_FRAMES, temporal.maxFrames), own.w);
}

// Rounds to a half float at random: always rounding one way would drain a long history.
fn ditheredHalf(value: vec4f) -> vec4f {
  return bitcast<vec4f>((bitcast<vec4u>(value) + (hash(randomState) & 0x1fffu)) & vec4u(0xffffe000u));
}

// What a cell has of the last frame, and how long that may be.
struct CellPast {
  signal: vec4f,
  direction: vec3f,
  statistics: vec4f,
  allowedFrames: f32,
  // The frames for which its tile is to expect a change.
  unrest: f32,
  offset: vec2f,
  // Whether it has just come in over the edge of the picture.
  isEntering: bool,
}

fn pastOfCell(cell: vec2i) -> CellPast {
  let center = centerAt(cell * gridStride(), loadGuide(cell));
  let previous = reprojectPixel(cell * gridStride(), center.guide.depth);
  let place = inPreviousCells(previous.xy);
  var past = fetchPast(center, place, previous.z);
  let drift = max(abs(past.offset.x), abs(past.offset.y)) * f32(isMovingAt(cell * gridStride()));
  let isAtEdge = any(place < vec2f(0.0)) || any(place > vec2f(gridLayout.previousSize - 1u));
  if (IS_LIGHT && drift > select(MAX_OFFSET_CELLS, MAX_EDGE_OFFSET_CELLS, isAtEdge)) {
    past = Past();
  }
  let undrifted = select(MAX_DRIFT_CELLS / max(drift, 1e-4), temporal.maxFrames, IS_LIGHT);
  let expected = framesForRate(changeRateAt(positionAt(cell * gridStride(), center.guide.depth), vec3f(0.0), 0.0));
  let allowed = framesAllowedAt(place);
  let unrest = select(max(allowed.y - 1.0, 0.0), UNREST_FRAMES, expected < temporal.maxFrames);
  let isEntering = isAtEdge && past.statistics.x == 0.0 && view.isCut == 0u;
  return CellPast(past.signal, past.direction.xyz, past.statistics, min(min(allowed.x, expected), undrifted), unrest, past.offset, isEntering);
}

// The sums of a cell's samples of one frame. There may be none.
struct Samples {
  signal: vec4f,
  direction: vec3f,
  squares: f32,
  // This leaves out those that are the rest of an earlier sample.
  count: f32,
  // The frames that they stand for.
  interval: f32,
  // The guiding lobe of one of them, picked by their levels.
  lobe: f32,
  // The history that they make counts as this share of its samples.
  trust: f32,
}

// Returns the cell's part of its tile's trend.
fn addToHistory(cell: vec2i, past: CellPast, samples: Samples) -> vec4f {
  let batch = max(samples.count, 1.0);
  // History holds as many samples as come in the frames that it may span.
  let most = max(past.allowedFrames * batch / samples.interval, batch);
  let count = min(past.statistics.x + samples.count, most);
  let share = 1.0 / max(count, 1.0);
  let kept = 1.0 - samples.count * share;
  let signal = kept * past.signal + share * samples.signal;
  let settled = levelOf(signal);
  // No history of this length is noisier than one lone sample makes it. More is left over from a far brighter past,
  // and would pass the light's fading off as noise.
  let meanSquare = min(kept * square(past.statistics.y) + share * samples.squares, count * square(settled));
  // It stays quicker than the history, or a deep drop would fade no faster than it does.
  let recentShare = clamp(2.0 * batch * share, 1.0 / RECENT_FRAMES, 1.0) / batch;
  let recent = past.statistics.z + recentShare * (levelOf(samples.signal) - samples.count * past.statistics.z);
  let variance = max(0.0, meanSquare - square(settled));

  seedRandom(vec2u(cell), view.frameSeed);
  textureStore(signalOut, cell, ditheredHalf(signal));
  let error = select(NO_SAMPLE, sqrt(variance * share), count > 0.0);
  // Each sample's lobe is kept with the chance of its share in the history's light.
  let lobe = select(past.statistics.w, samples.lobe, random() * settled < share * levelOf(samples.signal));
  textureStore(statisticsOut, cell, vec4f(max(samples.trust * count, min(count, 1.0)), sqrt(meanSquare), recent, select(error, lobe, IS_LIGHT)));
  if (IS_LIGHT) {
    let direction = kept * past.direction + share * samples.direction;
    textureStore(directionOut, cell, vec4f(direction, withOffset(error, kept * past.offset, random())));
  }
  let change = recent - settled;
  return vec4f(change, max(recent, settled), max(variance / (2.0 * RECENT_FRAMES - 1.0), square(change)), past.unrest);
}

var<workgroup> trends: array<vec4f, 64>;

// Every thread of a workgroup of 8 x 8 cells calls it.
fn storeTrend(cell: vec2i, lane: u32, own: vec4f) {
  trends[lane] = own;
  workgroupBarrier();
  if (lane == 0u) {
    var trend = own;
    for (var i = 1u; i < 64u; i++) {
      trend = vec4f(trend.xyz + trends[i].xyz, max(trend.w, trends[i].w));
    }
    textureStore(trendOut, cell / TREND_TILE, trend);
  }
}
