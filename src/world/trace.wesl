// Rays through the world with its materials: holes let them pass, and glass tints them.
import package::bvh::hit::{hitPayload, hitTriangle};
import package::bvh::traverse::{
  HIT_DROPPED, HIT_MISS, Hit, Ray, advanceTrace, beginTrace, candidateHit, commitCandidate, finishTrace, hasCandidate, trace
};
import package::materials::alpha::{ALPHA_EXACT, alphaMethodFor, stopsCheaply, wantsTruth};
import package::materials::lookup::{isClipped, testedColorAt};
import package::materials::material::{MapPoint, materials};
import package::shading::math::{FAR, maxOf};
import package::shading::packing::unpackColor;
import package::shading::random::{hash, unitFloats};
import package::world::attributes::loadAttributes;
import package::world::world::world;

// The nearest opaque surface.
const FIND_NEAREST = 0u;
// Any opaque surface.
const FIND_ANY = 1u;
// The nearest surface, glass included.
const FIND_GLASS = 2u;
// The nearest surface that scatters the ray: a blended one does so as often as it is opaque.
const FIND_SCATTERING = 3u;
// Any surface. Cut-outs and glass count, which saves their tests.
const FIND_BLOCKER = 4u;
// What lets less than this through counts as opaque.
const MIN_TRANSMITTANCE = 0.01;

struct Traced {
  hit: Hit,
  // What the glass on the way lets through.
  transmittance: vec3f,
}

fn isHit(hit: Hit) -> bool {
  return hit.instance != HIT_MISS && hit.instance != HIT_DROPPED;
}

// The share of light that passes the surface at `hit`, and the share that its opaque part stops.
fn transmittanceAt(hit: Hit) -> vec4f {
  let payload = hitPayload(hit);
  let triangle = hitTriangle(hit);
  let index = payload.x + triangle.part;
  let attributes = loadAttributes(payload.y + triangle.source, payload.w >> 8u, triangle.color, hit.barycentrics);
  let color = testedColorAt(index, attributes.color * unpackColor(payload.z), MapPoint(attributes.uvs, vec2f(0.0)));
  let coverage = color.a;
  let tint = saturate(color.rgb);
  // Blended glass has no tint of its own for what passes, so it takes its colour as far as it is opaque.
  let clear = materials[index].transmission * (1.0 - materials[index].metalness);
  return vec4f((1.0 - coverage) * mix(vec3f(1.0), tint, coverage) + coverage * clear * tint, coverage * (1.0 - clear));
}

// The share of a ray that passes `candidate`, by its material.
fn passingShare(ray: Ray, candidate: Hit, find: u32) -> vec3f {
  if (isClipped(hitPayload(candidate).x + hitTriangle(candidate).part, ray.origin + candidate.distance * ray.direction)) {
    return vec3f(1.0);
  }
  let share = transmittanceAt(candidate);
  if (find == FIND_SCATTERING && share.a > 0.0) {
    let draw = unitFloats(vec2u(hash(bitcast<u32>(ray.direction.x + candidate.barycentrics.x)))).x;
    return select(saturate(share.rgb / (1.0 - share.a)), vec3f(0.0), draw < share.a);
  }
  return share.rgb;
}

// A ray's way through the world, which a kernel can take step by step.
struct Walk {
  find: u32,
  transmittance: vec3f,
  nearestGlass: f32,
  lastGlass: f32,
  tests: u32,
}

// Cut-outs are met by the method that the thread last chose.
fn beginWalk(ray: Ray, find: u32, anyHit: bool) -> Walk {
  beginTrace(ray, anyHit);
  return Walk(find, vec3f(1.0), FAR, FAR, 0u);
}

fn stopsAt(walk: ptr<function, Walk>, candidate: Hit) -> bool {
  let triangle = hitTriangle(candidate);
  let method = alphaMethodFor(triangle.opacity);
  if (method != ALPHA_EXACT) {
    return stopsCheaply(method, triangle.opacity, candidate.barycentrics, triangle.source + (candidate.instance << 16u));
  }
  // Past a cap that the application has set, leaves count as solid.
  if ((*walk).tests >= world.maxAlphaTests && !wantsTruth()) {
    return true;
  }
  (*walk).tests++;
  let passing = passingShare(trace.ray, candidate, (*walk).find);
  let isHole = all(passing == vec3f(1.0));
  let stops = maxOf(passing) < MIN_TRANSMITTANCE || ((*walk).find == FIND_GLASS && !isHole);
  // A baked BVH may hold a triangle in several leaves, and its material may since have turned to glass.
  let isMetAgain = candidate.distance == (*walk).lastGlass || candidate.distance == (*walk).nearestGlass;
  if (!stops && !isHole && !isMetAgain) {
    (*walk).lastGlass = candidate.distance;
    (*walk).transmittance *= passing;
    (*walk).nearestGlass = min((*walk).nearestGlass, candidate.distance);
  }
  return stops;
}

// Takes one step. False when the walk is over.
fn stepWalk(walk: ptr<function, Walk>) -> bool {
  let goesOn = advanceTrace();
  if (hasCandidate() && ((*walk).find == FIND_BLOCKER || stopsAt(walk, candidateHit()))) {
    commitCandidate();
  }
  return goesOn;
}

fn endWalk(walk: Walk) -> Traced {
  let hit = finishTrace();
  // Candidates come in no order, so some of the glass may lie behind the hit. If the nearest does, all of it does.
  return Traced(hit, select(walk.transmittance, vec3f(1.0), isHit(hit) && hit.distance < walk.nearestGlass));
}

fn traceWorld(ray: Ray, find: u32) -> Traced {
  var walk = beginWalk(ray, find, find == FIND_ANY || find == FIND_BLOCKER);
  while (stepWalk(&walk)) {}
  return endWalk(walk);
}

fn isBlocked(ray: Ray) -> bool {
  return traceWorld(ray, FIND_BLOCKER).hit.instance != HIT_MISS;
}

// How much light gets along `ray`. A ray that was dropped is dark.
fn visibility(ray: Ray) -> vec3f {
  let traced = traceWorld(ray, FIND_ANY);
  return select(vec3f(0.0), traced.transmittance, traced.hit.instance == HIT_MISS);
}
