// How many rays a cell gets. One that has just come into view wants several at once, and one with a long history few.
// The frame's budget is shared out by those wants, which a sample of the cells estimates.
import package::render::diffuse::links::{CellRays, MAX_CELL_RAYS, cellRaysAt, pastDiffuseLinks, rayTexel};
import package::render::diffuse::paths::pastPaths;
import package::render::screen::gbuffer::{isMovingAt, loadGeometry, reprojectPixel};
import package::render::screen::guide::{centerAt, gridSize, gridStride, inPreviousCells, packGuide, wasSameSurface};
import package::render::screen::view::{positionAt, view};
import package::shading::random::{hash, unitFloats};
import package::shading::surface::takesLight;
import package::world::changes::{changeRateAt, framesForRate};

struct DiffuseRates { // @host
  // The rays that the frame aims for, over its cells.
  budget: f32,
  // 0 in a frame in which the last one's positions do not hold.
  resumesPaths: u32,
}

// A cell wants about this many rays in a frame, over the samples that it has.
const SAMPLES_AT_FULL_RATE = 24.0;
// Every cell gets at least this many rays in a frame.
const MIN_RATE = 0.25;
// A moving cell asks for at least this many, and gets them if the budget allows.
const MOVING_RATE = 0.5;
// With fewer samples than this, a cell relies on its neighbours.
const YOUNG_SAMPLES = 4.0;
const SURVEYED_CELLS = 4096u; // @host
// Rates are added up in fixed point.
const RATE_STEPS = 64.0;

var<uniform> diffuseRates: DiffuseRates;
// The last frame's statistics of the diffuse light, with the samples of history in x and the guiding lobe in w.
var pastDiffuseStatistics: texture_2d<f32>;
// Over the surveyed cells: the rays that they must have, and those that they want besides.
var<storage, read_write> diffuseDemandOut: array<atomic<u32>, 2>;
var<uniform> diffuseDemand: vec4u;

// What the last frame left for the point that a cell shows.
struct PastCell {
  // Where it was, which may be off screen.
  cell: vec2i,
  // How many samples of its history still hold.
  samples: f32,
  // The packed path that is to go on, whose w is 0 if there is none.
  path: vec4u,
}

fn pastCellOf(pixel: vec2i, geometry: vec4u) -> PastCell {
  let center = centerAt(pixel, packGuide(geometry));
  let previous = reprojectPixel(pixel, center.guide.depth);
  let cell = vec2i(round(inPreviousCells(previous.xy)));
  if (!wasSameSurface(center, previous.z, cell)) {
    return PastCell(cell, 0.0, vec4u(0u));
  }
  let allowed = framesForRate(changeRateAt(positionAt(pixel, center.guide.depth), vec3f(0.0), 0.0));
  var past = PastCell(cell, min(textureLoad(pastDiffuseStatistics, cell, 0).x, 2.0 * allowed), vec4u(0u));
  let rays = cellRaysAt(pastDiffuseLinks, cell);
  if (rays.count == 1u && diffuseRates.resumesPaths != 0u) {
    past.path = textureLoad(pastPaths, rayTexel(rays.first), 0);
  }
  return past;
}

// Motion hides some noise, so a long history wants fewer rays while it moves over the screen than when it stands still.
fn wantedRate(past: PastCell, isMoving: bool) -> f32 {
  return clamp(SAMPLES_AT_FULL_RATE / (past.samples + 1.5), select(1.0, MOVING_RATE, isMoving), f32(MAX_CELL_RAYS));
}

@compute @workgroup_size(64)
fn surveyDiffuseRates(@builtin(global_invocation_id) id: vec3u) {
  let place = vec2f((f32(id.x) + 0.5) / f32(SURVEYED_CELLS), fract(f32(id.x) * 0.618034));
  let pixel = vec2i(place * vec2f(gridSize())) * gridStride();
  let geometry = loadGeometry(pixel);
  if (!takesLight(geometry)) {
    return;
  }
  let past = pastCellOf(pixel, geometry);
  let rates = select(vec2f(MIN_RATE, wantedRate(past, isMovingAt(pixel)) - MIN_RATE), vec2f(1.0, 0.0), past.path.w != 0u);
  atomicAdd(&diffuseDemandOut[0], u32(RATE_STEPS * rates.x));
  atomicAdd(&diffuseDemandOut[1], u32(RATE_STEPS * rates.y));
}

// The cell's rays in this frame, before they have slots.
fn raysDue(cell: vec2u, past: PastCell, isMoving: bool) -> CellRays {
  let demand = vec2f(diffuseDemand.xy) / (RATE_STEPS * f32(SURVEYED_CELLS));
  let generosity = saturate((diffuseRates.budget - demand.x) / max(demand.y, 1e-6));
  let rate = mix(MIN_RATE, wantedRate(past, isMoving), generosity);
  // The cells of a workgroup round their rates and take their turns together, so that their rays go into the queue together.
  let group = hash((cell.x >> 3u) + 4096u * (cell.y >> 3u));
  let u = unitFloats(vec2u(hash(group + (view.frameSeed >> 4u)))).x;
  var rays = CellRays(0u, max(u32(rate + u), 1u), 1u, past.path.w != 0u);
  if (rate < 1.0) {
    let rare = select(2u, 4u, rate < 0.5);
    rays.interval = select(rare, rare / 2u, u < rate * f32(rare) - 1.0);
  }
  let phase = select(group, ((cell.x ^ cell.y) & 1u) + 2u * (cell.y & 1u), past.samples < YOUNG_SAMPLES);
  rays.count = select(rays.count * u32((view.frameSeed + phase) % rays.interval == 0u), 1u, rays.isContinued);
  return rays;
}
