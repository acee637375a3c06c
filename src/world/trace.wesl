// Rays through the world with its materials: holes let them pass, and glass tints them without bending them.
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle, isInOwnCell, worldNormal};
import package::bvh::traverse::{
  HIT_DROPPED, HIT_MISS, Hit, Ray, advanceTrace, beginTrace, candidateHit, commitCandidate, finishTrace, hasCandidate, trace
};
import package::materials::alpha::{ALPHA_EXACT, alphaMethodFor, stopsCheaply, wantsTruth};
import package::materials::lookup::{isClipped, testedColorAt};
import package::materials::material::{HAS_GLASS, HAS_SOLIDS, MapPoint, materials};
import package::shading::dielectric::{bendAt, straightShare};
import package::shading::math::{FAR, maxOf};
import package::shading::microfacet::grazingWeight;
import package::shading::packing::unpackColor;
import package::shading::random::{hash, unitFloats};
import package::world::attributes::{FLAT_TRIANGLE, interpolatedNormal, loadAttributes};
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
// The same as FIND_SCATTERING, but for a solid of glass, which stops it too. The caller refracts it.
const FIND_REFRACTING = 5u;
// What lets less than this through counts as opaque.
const MIN_TRANSMITTANCE = 0.01;
// A lens that reflects a gathering ray sends it to other surroundings, which are about as bright. So the ray loses only
// this share of what is reflected.
const LENS_LOSS_SHARE = 0.25;
// Fitted to the light that a ball of glass leaves in its own shadow, from one to ten radii away.
const LENS_SPREAD = 0.55;

struct Traced {
  hit: Hit,
  // What the glass on the way lets through, and how it would have bent the ray.
  transmittance: vec3f,
  bend: vec4f,
}

fn isHit(hit: Hit) -> bool {
  return hit.instance != HIT_MISS && hit.instance != HIT_DROPPED;
}

// What becomes of the light that meets a surface.
struct Passing {
  // The share of its area that is there at all, and the share that is there and no glass.
  coverage: f32,
  opaque: f32,
  // The light that passes beside that area, and the light that its glass would pass if it reflected none.
  uncovered: vec3f,
  clear: vec3f,
  // Interpolated, in object space. It is zero on a flat triangle.
  normal: vec3f,
}

fn passingAt(hit: Hit) -> Passing {
  let payload = hitPayload(hit);
  let triangle = hitTriangle(hit);
  let index = payload.x + triangle.part;
  let attributes = loadAttributes(payload.y + triangle.source, payload.w >> 8u, triangle.color, hit.barycentrics);
  let color = testedColorAt(index, attributes.color * unpackColor(payload.z), MapPoint(attributes.uvs, vec2f(0.0)));
  let coverage = color.a;
  let tint = saturate(color.rgb);
  let clear = materials[index].transmission * (1.0 - materials[index].metalness);
  let normal = f32((attributes.normals.x & FLAT_TRIANGLE) == 0u) * interpolatedNormal(attributes.normals, hit.barycentrics);
  // A blended surface has no tint of its own for what passes, so it takes its colour as far as it is opaque.
  return Passing(coverage, coverage * (1.0 - clear), (1.0 - coverage) * mix(vec3f(1.0), tint, coverage), coverage * clear * tint, normal);
}

// A ray's way through the world, which a kernel can take step by step.
struct Walk {
  find: u32,
  transmittance: vec3f,
  nearestGlass: f32,
  lastGlass: f32,
  tests: u32,
  // Candidates come in no order. So each way out of a solid adds its absorption times its distance to the optical
  // depth, and each way in takes that off. What is entered and not left absorbs up to the ray's end.
  opticalDepth: vec3f,
  enteredAbsorption: vec3f,
  bend: vec4f,
  // What the surfaces of glass have not reflected.
  unreflected: f32,
  // The ways out of solids less the ways in, and the distance to the farthest.
  exits: f32,
  farthestSolid: f32,
}

// Notes that a straight ray crosses glass, and returns the share of light that a sheet does not absorb.
fn crossGlass(walk: ptr<function, Walk>, candidate: Hit, index: u32, storedNormal: vec3f) -> vec3f {
  let direction = trace.ray.direction;
  let isSolid = HAS_SOLIDS && materials[index].isSolid != 0u;
  var normal = hitFrame(trace.ray, candidate).faceNormal;
  let outward = sign(dot(normal, direction));
  let absorption = materials[index].absorption * outward;
  if (any(storedNormal != vec3f(0.0))) {
    let stored = worldNormal(candidate, storedNormal);
    normal = select(stored, -stored, dot(stored, normal) < 0.0);
  }
  (*walk).bend += bendAt(normal, materials[index].ior, materials[index].roughness, isSolid);
  if (isSolid) {
    (*walk).opticalDepth += absorption * candidate.distance;
    (*walk).enteredAbsorption -= absorption;
    (*walk).exits += outward;
    (*walk).farthestSolid = max((*walk).farthestSolid, candidate.distance);
  }
  (*walk).unreflected *= 1.0 - mix(materials[index].specular, materials[index].specularGrazing, grazingWeight(abs(dot(normal, direction))));
  return exp(-f32(!isSolid) * materials[index].absorption);
}

// Cut-outs are met by the method that the thread last chose.
fn beginWalk(ray: Ray, find: u32, anyHit: bool) -> Walk {
  beginTrace(ray, anyHit);
  return Walk(find, vec3f(1.0), FAR, FAR, 0u, vec3f(0.0), vec3f(0.0), vec4f(0.0), 1.0, 0.0, 0.0);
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
  let index = hitPayload(candidate).x + triangle.part;
  let passing = passingAt(candidate);
  if (passing.coverage == 0.0 || isClipped(index, trace.ray.origin + candidate.distance * trace.ray.direction)) {
    return false;
  }
  var scale = 1.0;
  let refracts = HAS_SOLIDS && (*walk).find == FIND_REFRACTING;
  if ((*walk).find == FIND_SCATTERING || refracts) {
    let draw = unitFloats(vec2u(hash(bitcast<u32>(trace.ray.direction.x + candidate.barycentrics.x)))).x;
    scale = select(1.0 / (1.0 - passing.opaque), 0.0, draw < passing.opaque);
  }
  if ((*walk).find == FIND_GLASS || (refracts && materials[index].isSolid != 0u) || scale * maxOf(passing.uncovered + passing.clear) < MIN_TRANSMITTANCE) {
    return true;
  }
  // A bake keeps no cells, and the material of one of its split triangles may since have turned to glass.
  if (isInOwnCell(candidate) && candidate.distance != (*walk).lastGlass && candidate.distance != (*walk).nearestGlass) {
    var clear = passing.clear;
    if (HAS_GLASS && materials[index].transmission > 0.0) {
      clear *= crossGlass(walk, candidate, index, passing.normal);
    }
    (*walk).lastGlass = candidate.distance;
    (*walk).transmittance *= saturate(scale * (passing.uncovered + clear));
    (*walk).nearestGlass = min((*walk).nearestGlass, candidate.distance);
  }
  return false;
}

// Takes one step. False when the walk is over.
fn stepWalk(walk: ptr<function, Walk>) -> bool {
  let goesOn = advanceTrace();
  if (hasCandidate() && ((*walk).find == FIND_BLOCKER || stopsAt(walk, candidateHit()))) {
    commitCandidate();
  }
  return goesOn;
}

// A lens turns light aside, so its shadow is darker the farther that is from it, and darkest at the rim. This is the share
// that stays. The path tracer follows the light instead.
fn unscatteredShare(walk: Walk) -> f32 {
  let width = walk.farthestSolid - walk.nearestGlass;
  if (walk.find != FIND_ANY || wantsTruth() || walk.exits != 0.0 || width <= 0.0) {
    return 1.0;
  }
  let aside = LENS_SPREAD * length(walk.bend.xyz) * walk.nearestGlass / width;
  return mix(1.0 / (1.0 + aside * aside), 1.0, straightShare(vec4f(walk.bend.xyz, 0.0)));
}

fn endWalk(walk: Walk) -> Traced {
  let hit = finishTrace();
  var transmittance = walk.transmittance;
  if (HAS_GLASS) {
    let lossShare = select(1.0, mix(LENS_LOSS_SHARE, 1.0, straightShare(walk.bend)), walk.find == FIND_SCATTERING);
    transmittance *= mix(1.0, walk.unreflected, lossShare);
  }
  if (HAS_SOLIDS) {
    // A ray to the sky has left every solid, but for an open mesh, which then absorbs nothing. Sums that cancel leave a rounding error.
    let isInside = walk.enteredAbsorption * walk.nearestGlass > 1e-4 * abs(walk.opticalDepth);
    let rest = select(vec3f(0.0), walk.enteredAbsorption * hit.distance, isInside & vec3(hit.distance < 0.5 * FAR));
    transmittance *= unscatteredShare(walk) * exp(-max(walk.opticalDepth + rest, vec3f(0.0)));
  }
  // Candidates come in no order, so some of the glass may lie behind the hit. If the nearest does, all of it does.
  return Traced(hit, select(transmittance, vec3f(1.0), isHit(hit) && hit.distance < walk.nearestGlass), walk.bend);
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
