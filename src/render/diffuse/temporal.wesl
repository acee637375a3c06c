// Adds each cell's samples to its history.
import package::render::diffuse::links::{cellRaysAt, diffuseLinks};
import package::render::diffuse::lobe::NO_LOBE;
import package::render::diffuse::sample::loadSample;
import package::render::screen::guide::{gridSize, loadGuide};
import package::render::screen::temporal::{CellPast, Samples, addToHistory, pastOfCell, storeTrend, temporal};
import package::render::screen::signal::levelOf;
import package::render::screen::view::view;
import package::shading::math::square;
import package::shading::random::{random, seedRandom};

// A cell with fewer samples does not know what is usual for it.
const MIN_FIREFLY_SAMPLES = 8.0;
// A corner that has just come into the picture takes its light from the probes, which are too coarse there. So its first
// samples count as this share of their number, and soon give way. A cell is a corner if its openness is this far under 1.
const ENTERING_CORNER_TRUST = 0.2;
const CORNER_CLOSENESS = 0.1;

// What to scale a sample by, so that a lone outlier does not show for the rest of the history.
fn fireflyScale(cell: vec2i, level: f32, past: CellPast) -> f32 {
  var limit = temporal.fireflyLimit * levelOf(past.signal);
  if (level <= limit || past.statistics.x < MIN_FIREFLY_SAMPLES) {
    return 1.0;
  }
  for (var i = 0; i < 25; i++) {
    let rays = cellRaysAt(diffuseLinks, clamp(cell + vec2i(i % 5, i / 5) - 2, vec2i(0), vec2i(gridSize()) - 1));
    if (i != 12 && rays.count > 0u) {
      limit = max(limit, levelOf(loadSample(rays.first).signal));
    }
  }
  return min(1.0, limit / level);
}

fn samplesOf(cell: vec2i, past: CellPast) -> Samples {
  let rays = cellRaysAt(diffuseLinks, cell);
  var samples = Samples(vec4f(0.0), vec3f(0.0), 0.0, 0.0, f32(rays.interval), NO_LOBE, 1.0);
  seedRandom(vec2u(cell), ~view.frameSeed);
  for (var i = 0u; i < rays.count; i++) {
    let sample = loadSample(rays.first + i);
    let scale = fireflyScale(cell, levelOf(sample.signal), past);
    samples.signal += vec4f(scale * sample.signal.rgb, sample.signal.a);
    if (random() * levelOf(samples.signal) < scale * levelOf(sample.signal)) {
      samples.lobe = sample.lobe;
    }
    samples.direction += scale * sample.flow;
    samples.squares += square(scale * levelOf(sample.signal));
    samples.count += f32(!sample.isContinued);
  }
  if (past.isEntering) {
    samples.trust = mix(1.0, ENTERING_CORNER_TRUST, saturate((1.0 - samples.signal.a / max(samples.count, 1.0)) / CORNER_CLOSENESS));
  }
  return samples;
}

@compute @workgroup_size(8, 8)
fn accumulateDiffuse(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let cell = vec2i(id.xy);
  var trend = vec4f(0.0);
  if (all(id.xy < gridSize()) && loadGuide(cell).x != 0u) {
    let past = pastOfCell(cell);
    trend = addToHistory(cell, past, samplesOf(cell, past));
  }
  storeTrend(cell, lane, trend);
}
