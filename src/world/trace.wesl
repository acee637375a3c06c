// Rays through the world with its materials: holes let them pass, and glass tints them.
import package::bvh::hit::{hitPayload, hitTriangle};
import package::bvh::traverse::{
  HIT_DROPPED, HIT_MISS, Hit, Ray, advanceTrace, beginTrace, candidateHit, commitCandidate, committedHit, hasCandidate
};
import package::materials::material::{materials, sampleMap};
import package::shading::math::{FAR, maxOf};
import package::shading::packing::unpackColor;
import package::shading::surface::SURFACE_CHARACTER;
import package::world::attributes::loadAttributes;
import package::world::world::{DEFORMING_MASK_SHIFT, world};

// The nearest opaque surface.
const FIND_NEAREST = 0u;
// Any opaque surface.
const FIND_ANY = 1u;
// The nearest surface, glass included.
const FIND_GLASS = 2u;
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

// The mask for a ray of `purpose` that starts on a surface with `flags`.
fn rayMask(purpose: u32, flags: u32) -> u32 {
  return purpose | select(purpose << DEFORMING_MASK_SHIFT, 0u, (flags & SURFACE_CHARACTER) != 0u);
}

// The share of light that passes the surface at `hit`.
fn transmittanceAt(hit: Hit) -> vec3f {
  let payload = hitPayload(hit);
  let triangle = hitTriangle(hit);
  let index = payload.x + triangle.part;
  let uv = loadAttributes(payload.y + triangle.source, hit.barycentrics).uv;
  let color = vec4f(materials[index].baseColor, materials[index].opacity) * unpackColor(triangle.color)
    * sampleMap(materials[index].colorMap, uv, 0.0);
  if (materials[index].alphaCutoff > 0.0 && color.a <= materials[index].alphaCutoff) {
    return vec3f(1.0);
  }
  let coverage = select(1.0, saturate(color.a), materials[index].blended != 0u);
  let tint = saturate(color.rgb * unpackColor(payload.z).rgb);
  // Blended glass has no tint of its own for what passes, so it takes its colour as far as it is opaque.
  return (1.0 - coverage) * mix(vec3f(1.0), tint, coverage)
    + coverage * materials[index].transmission * (1.0 - materials[index].metalness) * tint;
}

fn traceWorld(ray: Ray, find: u32) -> Traced {
  var transmittance = vec3f(1.0);
  var nearestGlass = FAR;
  var tests = 0u;
  beginTrace(ray, find == FIND_ANY);
  while (advanceTrace()) {
    if (hasCandidate()) {
      let candidate = candidateHit();
      var passing = vec3f(0.0);
      // Past the cap, leaves count as solid: a ray that has met that many is unlikely to get out.
      if (tests < world.maxAlphaTests) {
        passing = transmittanceAt(candidate);
      }
      tests++;
      let isHole = all(passing == vec3f(1.0));
      if (maxOf(passing) < MIN_TRANSMITTANCE || (find == FIND_GLASS && !isHole)) {
        commitCandidate();
      } else if (!isHole) {
        transmittance *= passing;
        nearestGlass = min(nearestGlass, candidate.distance);
      }
    }
  }
  let hit = committedHit();
  // Candidates come in no order, so some of the glass may lie behind the hit. If the nearest does, all of it does.
  return Traced(hit, select(transmittance, vec3f(1.0), isHit(hit) && hit.distance < nearestGlass));
}

// How much light gets along `ray`. A ray that was dropped is dark.
fn visibility(ray: Ray) -> vec3f {
  let traced = traceWorld(ray, FIND_ANY);
  return select(vec3f(0.0), traced.transmittance, traced.hit.instance == HIT_MISS);
}
