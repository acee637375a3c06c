// Chooses the probes' spacing from how much of the world the camera sees, and scrolls the cascades after it.
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{pixelWidthAt, positionAt, view};
import package::shading::surface::{depthOf, takesLight};
import package::render::volume::grid::{CASCADE_COUNT, CASCADE_PROBES, CASCADE_SIZE, Cascade, ProbeGrid};

struct ProbePlacement { // @host
  anchor: vec3f,
  // Any length of the scene's. Spacings are this times powers of two.
  unit: f32,
  boundsMin: vec3f,
  // Finest spacings to the height of the view, at the depth of what it shows.
  density: f32,
  boundsMax: vec3f,
  tracesVisibility: u32,
  occlusionStrength: f32,
}

// How fast the spacing follows the view, and how far it may stray, in powers of two, before a cascade is replaced.
const LEVEL_RATE = 0.04;
const LEVEL_SLACK = 0.9;
const SAMPLES_PER_SIDE = 32u;
const PLACE_GROUP = 256u;

var<uniform> probePlacement: ProbePlacement;
var<storage, read_write> placedGrid: ProbeGrid;

var<workgroup> depthSums: array<vec2f, PLACE_GROUP>;

fn cascadeAt(level: i32, focus: vec3f) -> Cascade {
  let spacing = ldexp(probePlacement.unit, level);
  let anchor = probePlacement.anchor;
  // Probes outside the scene would be wasted, so the cascade keeps within a cell or two of its bounds.
  let lowest = floor((probePlacement.boundsMin - anchor) / spacing) - 1.0;
  let highest = ceil((probePlacement.boundsMax - anchor) / spacing) + 2.0 - vec3f(CASCADE_SIZE);
  let centered = floor((focus - anchor) / spacing + 0.01) + 1.0 - vec3f(CASCADE_SIZE / 2);
  let firstCell = vec3i(clamp(centered, min(lowest, highest), max(lowest, highest)));
  let firstSlot = firstCell - CASCADE_SIZE * vec3i(floor((vec3f(firstCell) + 0.5) / vec3f(CASCADE_SIZE)));
  // A level keeps its probes when the finest level changes.
  return Cascade(firstCell, spacing, firstSlot, (u32(level + 1000) % CASCADE_COUNT) * CASCADE_PROBES);
}

fn followView(depth: f32) {
  let viewHeight = pixelWidthAt(depth) * f32(min(view.size.x, view.size.y));
  let level = log2(viewHeight / (probePlacement.density * probePlacement.unit));
  let isNew = placedGrid.isPlaced == 0u;
  let isCut = isNew || view.isCut != 0u || abs(level - placedGrid.wantedLevel) > 3.0;
  placedGrid.wantedLevel = select(mix(placedGrid.wantedLevel, level, LEVEL_RATE), level, isCut);
  if (isNew || abs(placedGrid.wantedLevel - f32(placedGrid.finestLevel)) > LEVEL_SLACK) {
    placedGrid.finestLevel = i32(round(placedGrid.wantedLevel));
  }
  // A long lens or an orthographic camera stands far from what it shows, so the cascades go ahead of it.
  placedGrid.lead = select(mix(placedGrid.lead, max(0.0, depth - 1.5 * viewHeight), LEVEL_RATE), max(0.0, depth - 1.5 * viewHeight), isCut);
  placedGrid.isPlaced = 1u;
}

@compute @workgroup_size(PLACE_GROUP)
fn placeCascades(@builtin(local_invocation_index) lane: u32) {
  var sum = vec2f(0.0);
  for (var i = 0u; i < SAMPLES_PER_SIDE * SAMPLES_PER_SIDE; i += PLACE_GROUP) {
    let sample = vec2u((i + lane) % SAMPLES_PER_SIDE, (i + lane) / SAMPLES_PER_SIDE);
    let geometry = loadGeometry(vec2i((vec2f(sample) + 0.5) * vec2f(view.size) / f32(SAMPLES_PER_SIDE)));
    if (takesLight(geometry)) {
      sum += vec2f(log2(depthOf(geometry)), 1.0);
    }
  }
  depthSums[lane] = sum;
  for (var half = PLACE_GROUP / 2u; half > 0u; half /= 2u) {
    workgroupBarrier();
    if (lane < half) {
      sum += depthSums[lane + half];
      depthSums[lane] = sum;
    }
  }
  if (lane != 0u) {
    return;
  }
  if (sum.y > 0.0) {
    followView(exp2(sum.x / sum.y));
  }
  let focus = positionAt(vec2i(view.size / 2u), placedGrid.lead);
  for (var i = 0u; i < CASCADE_COUNT; i++) {
    placedGrid.cascades[i] = cascadeAt(placedGrid.finestLevel + i32(i), focus);
  }
  placedGrid.anchor = probePlacement.anchor;
  placedGrid.tracesVisibility = probePlacement.tracesVisibility;
  placedGrid.occlusionStrength = probePlacement.occlusionStrength;
}
