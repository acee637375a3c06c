// Finds the fixture round each local light, by rays from the light. A light that is inside a solid thing, just behind
// a small one or behind a glowing panel stands for that thing's light, so nothing as near to it as that casts its shadow.
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle};
import package::bvh::traverse::Ray;
import package::materials::material::{SIDE_BACK, SIDE_BOTH, materials};
import package::shading::math::{FAR, PI, basisAround, maxOf};
import package::world::changes::changes;
import package::world::lights::lights::{LIGHT_DIRECTIONAL, LIGHT_POINT, LIGHT_RECT, Light};
import package::world::trace::{FIND_GLASS, isHit, traceWorld};
import package::world::world::MASK_SHADOWS;

struct Fixtures { // @host
  // A thing that reaches farther from the light than this is a room, unless it glows and is drawn only from outside.
  maxReach: f32,
  // Within this, a glowing or see-through surface counts whichever side of it the light is on.
  smallReach: f32,
  // Within this, any surface counts.
  tinyReach: f32,
  // 1 to look again round every light, and 0 to do so only where something has changed.
  fitsAll: u32,
  // 1 if the lights that something has moved near are to be fitted in this frame.
  fitsStale: u32,
}

// What a light was last fitted as. It holds through an edit of the light's colour or strength.
struct Fit { // @host size
  position: vec3f,
  clearance: f32,
  direction: vec3f,
  // 0 until it has been fitted, or else one of the two below.
  state: u32,
  kind: u32,
  cosOuter: f32,
}

const FIT_FRESH = 1u;
const FIT_STALE = 2u;
// A region in which this share has changed holds a thing that was added, removed or put somewhere else.
const SUDDEN_RATE = 0.5;

const FIXTURE_RAYS = 32u; // @host
// A bulb may be in a globe, and that in a lantern.
const MAX_LAYERS = 3u;
// The share of the rays that must meet a fixture for it to enclose the light. An open shade stays under it.
const ENCLOSING_SHARE = 0.85;
// The share that must meet a glowing surface for it to be a lantern or a panel. It counts twice if the light is behind it.
const GLOWING_SHARE = 0.55;
// The mean of a panel's normals is at least this long, and that of a shade's is not.
const PANEL_FLATNESS = 0.9;
// A fainter surface does not show as a lamp: its emission stands for ambient light.
const MIN_GLOW = 0.25;
// A spot's housing reaches no farther past its end than this many times its length. A wall does.
const MAX_HOUSING_WIDTH = 2.0;
// A surface that is farther than this many times the median belongs to something else.
const MAX_SPREAD = 8.0;
// The rays miss a fixture's farthest corner.
const CLEARANCE_MARGIN = 1.3;

var<uniform> fixtures: Fixtures;
var<storage, read_write> fittedLights: array<Light>;
var<storage, read_write> fits: array<Fit>;

// What one ray has met.
struct Met {
  normal: vec3f,
  distance: f32,
  isBehind: bool,
  // Whether it may be a part of a fixture, and how much it counts as a glow.
  isFixture: bool,
  glow: f32,
}

// What the rays look for, in turn: where a spot's axis enters a solid, where it leaves, how far that solid reaches from
// its middle, and then each layer round the light.
const STEP_ENTRY = 0u;
const STEP_EXIT = 1u;
const STEP_HOUSING = 2u;
const STEP_LAYERS = 3u;
const STEP_DONE = STEP_LAYERS + MAX_LAYERS;

var<workgroup> found: array<Met, FIXTURE_RAYS>;
var<workgroup> nextStep: u32;
// The distances along a spot's axis between which it is inside a solid.
var<workgroup> solid: vec2f;
var<workgroup> clearance: f32;

// Gives a light that needs no rays its last fit.
fn needsFitting(index: u32) -> bool {
  let light = fittedLights[index];
  var fit = fits[index];
  if (light.kind == LIGHT_DIRECTIONAL || light.clearance >= FAR) {
    fits[index].state = 0u;
    return false;
  }
  let isSame = all(fit.position == light.position) && all(fit.direction == light.direction) && fit.kind == light.kind && fit.cosOuter == light.cosOuter;
  var isDue = fixtures.fitsAll != 0u || fit.state == 0u || !isSame;
  for (var i = 0u; i < changes.count; i++) {
    if (distance(changes.regions[i].sphere.xyz, light.position) < changes.regions[i].sphere.w + fit.clearance) {
      fit.state = FIT_STALE;
      isDue |= changes.regions[i].rate >= SUDDEN_RATE;
    }
  }
  fits[index].state = fit.state;
  fittedLights[index].clearance = fit.clearance;
  return isDue || (fit.state == FIT_STALE && fixtures.fitsStale != 0u);
}

// A Fibonacci lattice: on the sphere, or spread as a rectangle spreads its light.
fn directionOf(light: Light, lane: u32) -> vec3f {
  let share = (f32(lane) + 0.5) / f32(FIXTURE_RAYS);
  let height = select(1.0 - 2.0 * share, sqrt(share), light.kind == LIGHT_RECT);
  let angle = 2.0 * PI * fract(f32(lane) * 0.618034 + 0.1);
  let direction = vec3f(sqrt(1.0 - height * height) * vec2f(cos(angle), sin(angle)), height);
  return select(direction.xzy, basisAround(light.direction) * direction, light.kind == LIGHT_RECT);
}

fn rayOf(light: Light, step: u32, lane: u32) -> Ray {
  let direction = select(directionOf(light, lane), light.direction, step < STEP_HOUSING);
  let along = vec3f(0.0, 1.01 * solid.x, 0.5 * (solid.x + solid.y));
  let offset = select(along[min(step, STEP_HOUSING)] * light.direction, clearance * direction, step >= STEP_LAYERS);
  return Ray(light.position + offset, FAR, direction, MASK_SHADOWS);
}

fn look(light: Light, ray: Ray) -> Met {
  let hit = traceWorld(ray, FIND_GLASS).hit;
  if (!isHit(hit)) {
    return Met(vec3f(0.0), FAR, false, false, 0.0);
  }
  let index = hitPayload(hit).x + hitTriangle(hit).part;
  let normal = hitFrame(ray, hit).faceNormal;
  let isAway = dot(normal, ray.direction) > 0.0;
  let reach = length(ray.origin - light.position + hit.distance * ray.direction);
  var met = Met(select(normal, -normal, isAway), reach, isAway != (materials[index].side == SIDE_BACK), false, 0.0);
  let glows = maxOf(materials[index].emission) >= MIN_GLOW;
  let isOneSided = materials[index].side != SIDE_BOTH;
  if (light.kind == LIGHT_RECT) {
    // It may well stand just outside a window or face a wall, so only a glowing panel counts.
    met.isFixture = glows && reach < min(fixtures.smallReach, fixtures.maxReach);
    met.glow = f32(met.isFixture);
  } else if (reach > fixtures.maxReach) {
    // It does not count as a glow, so it must enclose the light, as a star does.
    met.isFixture = glows && met.isBehind && isOneSided;
  } else {
    let isSpecial = glows || materials[index].blended != 0u || materials[index].transmission > 0.0;
    // The inside of a plain mesh that is drawn on both sides may be a room, unless it is too small for one.
    let isInside = met.isBehind && (isSpecial || isOneSided || reach < 0.5 * fixtures.smallReach);
    met.isFixture = isInside || reach < select(fixtures.tinyReach, fixtures.smallReach, isSpecial);
    met.glow = f32(glows && met.isFixture) * select(1.0, 2.0, met.isBehind);
  }
  return met;
}

// How far the solid reaches from the light, if it is a housing: small, compact, and hardly farther off than it is long.
fn housingReach() -> f32 {
  var farthest = 0.0;
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    farthest = max(farthest, select(FAR, found[i].distance, found[i].isBehind));
  }
  let depth = solid.y - solid.x;
  let most = min(min(fixtures.smallReach, fixtures.maxReach), solid.y + MAX_HOUSING_WIDTH * depth);
  return select(0.0, farthest, solid.x < depth && farthest < most);
}

fn fixtureDistance(i: u32) -> f32 {
  return select(FAR, found[i].distance, found[i].isFixture);
}

// How far the fixture reaches that the rays have met, or 0 if they have met none.
fn fixtureReach() -> f32 {
  var count = 0u;
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    count += u32(found[i].isFixture);
  }
  var median = FAR;
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    var rank = 0u;
    for (var j = 0u; j < FIXTURE_RAYS; j++) {
      rank += u32(fixtureDistance(j) <= fixtureDistance(i));
    }
    median = select(median, min(median, fixtureDistance(i)), 2u * rank >= count);
  }
  var farthest = 0.0;
  var fixtureRays = 0.0;
  // The sum of the glowing surfaces' normals, and of how much each counts.
  var glow = vec4f(0.0);
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    if (fixtureDistance(i) < min(FAR, MAX_SPREAD * median)) {
      farthest = max(farthest, found[i].distance);
      fixtureRays += 1.0;
      glow += found[i].glow * vec4f(found[i].normal, 1.0);
    }
  }
  // A lantern's cap and base close it, though they do not glow.
  var nearRays = 0.0;
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    nearRays += f32(found[i].distance <= CLEARANCE_MARGIN * farthest);
  }
  let glows = glow.w >= GLOWING_SHARE * f32(FIXTURE_RAYS);
  let encloses = select(fixtureRays, nearRays, glows) >= ENCLOSING_SHARE * f32(FIXTURE_RAYS);
  return select(0.0, farthest, encloses || (glows && length(glow.xyz) > PANEL_FLATNESS * glow.w));
}

// Takes in what the rays of `step` have met, and returns the step that comes next.
fn advance(step: u32) -> u32 {
  if (step < STEP_HOUSING) {
    solid[step] = found[0].distance;
    return select(STEP_LAYERS, step + 1u, found[0].distance < fixtures.smallReach && found[0].isBehind == (step == STEP_EXIT));
  }
  if (step == STEP_HOUSING) {
    clearance = CLEARANCE_MARGIN * housingReach();
    return STEP_LAYERS;
  }
  let reach = fixtureReach();
  clearance = max(clearance, CLEARANCE_MARGIN * reach);
  return select(STEP_DONE, step + 1u, reach > 0.0 && clearance < fixtures.maxReach);
}

// A workgroup takes one light. All steps share one loop, so that the kernel holds one copy of traversal.
@compute @workgroup_size(FIXTURE_RAYS)
fn fitLights(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let light = fittedLights[id.x];
  if (lane == 0u) {
    let isSpot = light.kind == LIGHT_POINT && light.cosOuter >= -1.0;
    nextStep = select(STEP_DONE, select(STEP_LAYERS, STEP_ENTRY, isSpot), needsFitting(id.x));
  }
  var step = workgroupUniformLoad(&nextStep);
  if (step == STEP_DONE) {
    return;
  }
  for (; step < STEP_DONE; step = workgroupUniformLoad(&nextStep)) {
    found[lane] = look(light, rayOf(light, step, lane));
    workgroupBarrier();
    if (lane == 0u) {
      nextStep = advance(step);
    }
  }
  if (lane == 0u) {
    fittedLights[id.x].clearance = clearance;
    fits[id.x] = Fit(light.position, clearance, light.direction, FIT_FRESH, light.kind, light.cosOuter);
  }
}
