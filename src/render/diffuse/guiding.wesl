// Draws a share of the diffuse rays toward where the cells around found their light, and weights all rays by both ways
// of drawing them. Each cell has kept one of its rays' directions, by the light that they brought, so the lobes of a
// workgroup are a kernel estimate of its incoming light. Hey and Purgathofer 2002, "Importance Sampling with
// Hemispherical Particle Footprints".
import package::render::diffuse::lobe::{NO_LOBE, lobeDirection};
import package::shading::math::{PI, TINY, basisAround, square};
import package::shading::sampling::sampleCosine;

const GUIDING_CELLS = 64u;
// The rest are cosine-distributed, which bounds the noise where the lobes mislead.
const MAX_GUIDED_SHARE = 0.6;
const MIN_GUIDED_SHARE = 0.1;
// A few cells are weak evidence, so this many more are taken to have found even light.
const UNGUIDED_CELLS = 2.0;
// A lobe's density falls as 1 / (spread + 1 - cosine)^2. This is a quarter of its peak at 0.2 radians. Its long tail
// covers the parts of a bright patch that no cell has found.
const LOBE_SPREAD = 0.02;

struct GuidingCell {
  normal: vec3f,
  weight: f32,
  direction: vec3f,
  // The weight, or 0 if the cell has no lobe.
  lobeWeight: f32,
}

var<workgroup> guidingCells: array<GuidingCell, GUIDING_CELLS>;

// A thread calls it for its own cell, and then waits at a barrier.
fn shareLobe(lane: u32, lobe: f32, normal: vec3f, weight: f32) {
  guidingCells[lane] = GuidingCell(normal, weight, lobeDirection(lobe), select(weight, 0.0, lobe == NO_LOBE));
}

// A cell says little of the light on a surface that faces another way.
fn relevance(cell: GuidingCell, normal: vec3f) -> f32 {
  return square(square(saturate(dot(cell.normal, normal))));
}

// The workgroup's lobes as a surface sees them.
struct Guiding {
  normal: vec3f,
  // The share of the rays that are guided.
  share: f32,
  // The weights of the eight rows of cells, each added to those before it.
  lowRows: vec4f,
  highRows: vec4f,
}

fn guideAround(normal: vec3f) -> Guiding {
  var guiding = Guiding(normal, 0.0, vec4f(0.0), vec4f(0.0));
  var total = UNGUIDED_CELLS;
  for (var row = 0u; row < 8u; row++) {
    var sum = 0.0;
    for (var column = 0u; column < 8u; column++) {
      let cell = guidingCells[8u * row + column];
      sum += relevance(cell, normal) * cell.lobeWeight;
      total += relevance(cell, normal) * cell.weight;
    }
    guiding.lowRows += select(vec4f(0.0), vec4f(sum), vec4u(row) <= vec4u(0u, 1u, 2u, 3u));
    guiding.highRows += select(vec4f(0.0), vec4f(sum), vec4u(row) <= vec4u(4u, 5u, 6u, 7u));
  }
  guiding.share = min(guiding.highRows.w / total, MAX_GUIDED_SHARE);
  return guiding;
}

fn sampleLobes(guiding: Guiding, u: vec2f) -> vec3f {
  var rest = guiding.highRows.w * min(u.x, 0.99999);
  let low = guiding.lowRows <= vec4f(rest);
  let high = guiding.highRows <= vec4f(rest);
  let passed = max(select(vec4f(0.0), guiding.lowRows, low), select(vec4f(0.0), guiding.highRows, high));
  rest -= max(max(passed.x, passed.y), max(passed.z, passed.w));
  let first = 8u * dot(vec4u(low) + vec4u(high), vec4u(1u));
  var axis = guiding.normal;
  var turn = 0.0;
  for (var column = 0u; column < 8u; column++) {
    let cell = guidingCells[first + column];
    let weight = relevance(cell, guiding.normal) * cell.lobeWeight;
    if (weight > 0.0 && rest >= 0.0) {
      axis = cell.direction;
      turn = rest / weight;
    }
    rest -= weight;
  }
  let q = 2.0 * u.y / (LOBE_SPREAD + 2.0);
  let cosine = 1.0 - LOBE_SPREAD * q / (1.0 - q);
  return basisAround(axis) * vec3f(sqrt(saturate(1.0 - square(cosine))) * vec2f(cos(2.0 * PI * turn), sin(2.0 * PI * turn)), cosine);
}

fn lobesDensity(guiding: Guiding, direction: vec3f) -> f32 {
  var sum = 0.0;
  for (var i = 0u; i < GUIDING_CELLS; i++) {
    let cell = guidingCells[i];
    sum += relevance(cell, guiding.normal) * cell.lobeWeight / square(LOBE_SPREAD + 1.0 - dot(direction, cell.direction));
  }
  return sum * LOBE_SPREAD * (LOBE_SPREAD + 2.0) / (4.0 * PI * guiding.highRows.w);
}

// Returns a direction, and the cosine's density over the density with which it was drawn.
fn sampleGuided(guiding: Guiding, u: vec2f) -> vec4f {
  let share = guiding.share;
  if (share < MIN_GUIDED_SHARE) {
    return vec4f(sampleCosine(guiding.normal, u), 1.0);
  }
  var direction: vec3f;
  if (u.x < share) {
    direction = sampleLobes(guiding, vec2f(u.x / share, u.y));
  } else {
    direction = sampleCosine(guiding.normal, vec2f((u.x - share) / (1.0 - share), u.y));
  }
  let cosineDensity = saturate(dot(direction, guiding.normal)) / PI;
  return vec4f(direction, cosineDensity / max(mix(cosineDensity, lobesDensity(guiding, direction), share), TINY));
}
