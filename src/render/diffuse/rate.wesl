// How many rays a cell gets. It wants them by how noisy its tile is, and many more while its history is short: a sample
// that comes early serves for as long as the point stays in view. The frame's budget is shared out by those wants, which
// a sample of the cells estimates.
import package::render::diffuse::links::{CellRays, MAX_CELL_RAYS};
import package::render::diffuse::past_cell::{PastCell, pastCellOf};
import package::render::screen::cell_pixel::pixelOfCell;
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::{gridSize, gridStride};
import package::render::screen::view::view;
import package::shading::math::square;
import package::shading::random::{GOLDEN_STEP, hash, unitFloats};
import package::shading::surface::takesLight;

struct DiffuseRates { // @host
  // The rays that the frame aims for, over its cells.
  budget: f32,
  // 0 in a frame in which the last one's positions do not hold.
  resumesPaths: u32,
}

// A cell starts between this many paths in a frame and this many.
const MIN_RATE = 0.125;
const MAX_RATE = 24.0;
// A new cell wants this many times a settled one's rays besides, and half of that once it has this many samples.
const NEW_CELL_RATE = 14.0;
const HALF_RATE_SAMPLES = 6.0;
// Rays go in proportion to the noise, within this range. A lower power of it leaves blotches in the noisiest places.
const NOISE_RANGE = vec2f(0.3, 12.0);
// With budget to spare, a cell gets at most this many times what it wants.
const MAX_GENEROSITY = 1.5;
// With fewer samples than this, a cell relies on its neighbours.
const YOUNG_SAMPLES = 4.0;
const SURVEYED_CELLS = 8192u; // @host
// Rates are added up in fixed point.
const RATE_STEPS = 64.0;

var<uniform> diffuseRates: DiffuseRates;
// Over the surveyed cells: the rays that they must have, and those that they want besides.
var<storage, read_write> diffuseDemandOut: array<atomic<u32>, 2>;
var<uniform> diffuseDemand: vec4u;

// The new rays that a cell wants beyond the least.
fn wantedRate(past: PastCell) -> f32 {
  let youth = NEW_CELL_RATE / (1.0 + square(past.samples / HALF_RATE_SAMPLES));
  return clamp(past.noise, NOISE_RANGE.x, NOISE_RANGE.y) * (1.0 + youth);
}

@compute @workgroup_size(64)
fn surveyDiffuseRates(@builtin(global_invocation_id) id: vec3u) {
  // The places change, so that the estimate is not too low in frame after frame.
  let place = vec2f((f32(id.x) + 0.5) / f32(SURVEYED_CELLS), unitFloats(vec2u((id.x + view.frameSeed) * GOLDEN_STEP)).x);
  let cell = vec2u(place * vec2f(gridSize()));
  let geometry = loadGeometry(pixelOfCell(cell));
  if (!takesLight(geometry)) {
    return;
  }
  let past = pastCellOf(vec2i(cell) * gridStride(), geometry, diffuseRates.resumesPaths != 0u);
  atomicAdd(&diffuseDemandOut[0], u32(RATE_STEPS * (MIN_RATE + f32(countOneBits(past.openPaths)))));
  atomicAdd(&diffuseDemandOut[1], u32(RATE_STEPS * wantedRate(past)));
}

// The cell's rays in this frame, before they have slots.
fn raysDue(cell: vec2u, past: PastCell) -> CellRays {
  let demand = vec2f(diffuseDemand.xy) / (RATE_STEPS * f32(SURVEYED_CELLS));
  let generosity = clamp((diffuseRates.budget - demand.x) / max(demand.y, 1e-6), 0.0, MAX_GENEROSITY);
  let rate = min(MIN_RATE + generosity * wantedRate(past), MAX_RATE);
  // The cells of a workgroup round their rates and take their turns together, so that their rays go into the queue together.
  let group = hash((cell.x >> 3u) + 4096u * (cell.y >> 3u));
  let u = unitFloats(vec2u(hash(group + (view.frameSeed >> 4u)))).x;
  var rays = CellRays(0u, max(u32(rate + u), 1u), 1u);
  if (rate < 1.0) {
    let rare = select(select(2u, 4u, rate < 0.5), 8u, rate < 0.25);
    rays.interval = select(rare, rare / 2u, u < rate * f32(rare) - 1.0);
  }
  let phase = select(group, ((cell.x ^ cell.y) & 1u) + 2u * (cell.y & 1u) + 2u * ((cell.x ^ cell.y) & 2u), past.samples < YOUNG_SAMPLES);
  rays.count = min(rays.count * u32((view.frameSeed + phase) % rays.interval == 0u) + countOneBits(past.openPaths), MAX_CELL_RAYS);
  return rays;
}
