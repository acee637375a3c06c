// Finds the fixture round each local light, by rays from the light. A light that is inside a solid thing, or
// behind a glowing surface, stands for that thing's light, so nothing as near to it as that thing casts its shadow.
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle};
import package::bvh::traverse::Ray;
import package::materials::material::{SIDE_BACK, SIDE_BOTH, materials};
import package::shading::math::{FAR, PI, basisAround, maxOf};
import package::world::changes::changes;
import package::world::lights::lights::{LIGHT_DIRECTIONAL, LIGHT_RECT, Light};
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
}

const FIXTURE_RAYS = 32u; // @host
// A bulb may be in a globe, and that in a lantern.
const MAX_LAYERS = 3u;
// The share of the rays that must meet a fixture for it to enclose the light. An open shade stays under it.
const ENCLOSING_SHARE = 0.85;
// The same for a glowing surface in front of the light, which counts twice if the light is behind it.
const GLOWING_SHARE = 0.55;
// A surface that is farther than this many times the median belongs to something else.
const MAX_SPREAD = 8.0;
// The rays miss a fixture's farthest corner.
const CLEARANCE_MARGIN = 1.3;

var<uniform> fixtures: Fixtures;
var<storage, read_write> fittedLights: array<Light>;

// For each ray: how far off it met what may be a fixture, or FAR, and how much that counts as a glow.
var<workgroup> found: array<vec2f, FIXTURE_RAYS>;
var<workgroup> clearance: f32;
var<workgroup> goesOn: bool;

fn needsFitting(light: Light) -> bool {
  var isTouched = fixtures.fitsAll != 0u || light.isFitted == 0u;
  for (var i = 0u; i < changes.count; i++) {
    isTouched |= distance(changes.regions[i].sphere.xyz, light.position) < changes.regions[i].sphere.w + light.clearance;
  }
  return isTouched && light.kind != LIGHT_DIRECTIONAL && light.clearance < FAR;
}

// A Fibonacci lattice: on the sphere, or spread as a rectangle spreads its light.
fn directionOf(light: Light, lane: u32) -> vec3f {
  let share = (f32(lane) + 0.5) / f32(FIXTURE_RAYS);
  let height = select(1.0 - 2.0 * share, sqrt(share), light.kind == LIGHT_RECT);
  let angle = 2.0 * PI * fract(f32(lane) * 0.618034 + 0.1);
  let direction = vec3f(sqrt(1.0 - height * height) * vec2f(cos(angle), sin(angle)), height);
  return select(direction.xzy, basisAround(light.direction) * direction, light.kind == LIGHT_RECT);
}

fn lookFrom(light: Light, lane: u32, start: f32) -> vec2f {
  let direction = directionOf(light, lane);
  let ray = Ray(light.position + start * direction, FAR, direction, MASK_SHADOWS);
  let hit = traceWorld(ray, FIND_GLASS).hit;
  if (!isHit(hit)) {
    return vec2f(FAR, 0.0);
  }
  let index = hitPayload(hit).x + hitTriangle(hit).part;
  let reach = start + hit.distance;
  let isBehind = (dot(hitFrame(ray, hit).faceNormal, direction) > 0.0) != (materials[index].side == SIDE_BACK);
  let glows = maxOf(materials[index].emission) > 0.0;
  if (light.kind == LIGHT_RECT) {
    // It may well stand just outside a window or face a wall, so only a glowing panel counts.
    return select(vec2f(FAR, 0.0), vec2f(reach, 1.0), glows && reach < min(fixtures.smallReach, fixtures.maxReach));
  }
  if (reach > fixtures.maxReach) {
    // It does not count as a glow, so it must enclose the light, as a star does.
    return vec2f(select(FAR, reach, glows && isBehind && materials[index].side != SIDE_BOTH), 0.0);
  }
  let isSpecial = glows || materials[index].blended != 0u || materials[index].transmission > 0.0;
  // The inside of a plain mesh that is drawn on both sides may be a room, unless it is too small for one.
  let isInside = isBehind && (isSpecial || materials[index].side != SIDE_BOTH || reach < 0.5 * fixtures.smallReach);
  if (isInside || reach < select(fixtures.tinyReach, fixtures.smallReach, isSpecial)) {
    return vec2f(reach, f32(glows) * select(1.0, 2.0, isBehind));
  }
  return vec2f(FAR, 0.0);
}

// How far the fixture reaches that the rays have met, or 0 if they have met none.
fn fixtureReach() -> f32 {
  var count = 0u;
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    count += u32(found[i].x < FAR);
  }
  var median = FAR;
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    var rank = 0u;
    for (var j = 0u; j < FIXTURE_RAYS; j++) {
      rank += u32(found[j].x <= found[i].x);
    }
    median = select(median, min(median, found[i].x), 2u * rank >= count);
  }
  var farthest = 0.0;
  var shares = vec2f(0.0);
  for (var i = 0u; i < FIXTURE_RAYS; i++) {
    if (found[i].x < min(FAR, MAX_SPREAD * median)) {
      farthest = max(farthest, found[i].x);
      shares += vec2f(1.0, found[i].y) / f32(FIXTURE_RAYS);
    }
  }
  return select(0.0, farthest, any(shares >= vec2f(ENCLOSING_SHARE, GLOWING_SHARE)));
}

// A workgroup takes one light.
@compute @workgroup_size(FIXTURE_RAYS)
fn fitLights(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let light = fittedLights[id.x];
  if (lane == 0u) {
    goesOn = needsFitting(light);
  }
  if (!workgroupUniformLoad(&goesOn)) {
    return;
  }
  for (var layer = 0u; layer < MAX_LAYERS && workgroupUniformLoad(&goesOn); layer++) {
    found[lane] = lookFrom(light, lane, clearance);
    workgroupBarrier();
    if (lane == 0u) {
      let reach = fixtureReach();
      clearance = max(clearance, CLEARANCE_MARGIN * reach);
      goesOn = reach > 0.0 && clearance < fixtures.maxReach;
    }
  }
  if (lane == 0u) {
    fittedLights[id.x].clearance = clearance;
    fittedLights[id.x].isFitted = 1u;
  }
}
