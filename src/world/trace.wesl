// Rays through the world with its materials: holes let them pass, and glass tints them.
import package::bvh::hit::{hitPayload, hitTriangle};
import package::bvh::traverse::{
  HIT_DROPPED, HIT_MISS, Hit, Ray, advanceTrace, beginTrace, candidateHit, commitCandidate, committedHit, hasCandidate
};
import package::materials::material::{materials, sampleMap};
import package::shading::math::{FAR, maxOf};
import package::shading::packing::unpackColor;
import package::shading::random::{hash, unitFloats};
import package::shading::surface::SURFACE_CHARACTER;
import package::world::attributes::loadAttributes;
import package::world::world::{DEFORMING_MASK_SHIFT, world};

// The nearest opaque surface.
const FIND_NEAREST = 0u;
// Any opaque surface.
const FIND_ANY = 1u;
// The nearest surface, glass included.
const FIND_GLASS = 2u;
// The nearest surface that scatters the ray: a blended one does so as often as it is opaque.
const FIND_SCATTERING = 3u;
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

// The share of light that passes the surface at `hit`, and the share that its opaque part stops.
fn transmittanceAt(hit: Hit) -> vec4f {
  let payload = hitPayload(hit);
  let triangle = hitTriangle(hit);
  let index = payload.x + triangle.part;
  let uv = loadAttributes(payload.y + triangle.source, hit.barycentrics).uv;
  let color = vec4f(materials[index].baseColor, materials[index].opacity) * unpackColor(triangle.color)
    * sampleMap(materials[index].colorMap, uv, 0.0);
  if (materials[index].alphaCutoff > 0.0 && color.a <= materials[index].alphaCutoff) {
    return vec4f(1.0, 1.0, 1.0, 0.0);
  }
  let coverage = select(1.0, saturate(color.a), materials[index].blended != 0u);
  let tint = saturate(color.rgb * unpackColor(payload.z).rgb);
  // Blended glass has no tint of its own for what passes, so it takes its colour as far as it is opaque.
  let clear = materials[index].transmission * (1.0 - materials[index].metalness);
  return vec4f((1.0 - coverage) * mix(vec3f(1.0), tint, coverage) + coverage * clear * tint, coverage * (1.0 - clear));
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
        let share = transmittanceAt(candidate);
        passing = share.rgb;
        if (find == FIND_SCATTERING && share.a > 0.0) {
          let draw = unitFloats(vec2u(hash(bitcast<u32>(ray.direction.x + candidate.barycentrics.x)))).x;
          passing = select(saturate(passing / (1.0 - share.a)), vec3f(0.0), draw < share.a);
        }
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

// Whether anything lies along `ray`. Cut-outs and glass count, which saves their tests.
fn isBlocked(ray: Ray) -> bool {
  beginTrace(ray, true);
  while (advanceTrace()) {
    if (hasCandidate()) {
      commitCandidate();
    }
  }
  return committedHit().instance != HIT_MISS;
}

// How much light gets along `ray`. A ray that was dropped is dark.
fn visibility(ray: Ray) -> vec3f {
  let traced = traceWorld(ray, FIND_ANY);
  return select(vec3f(0.0), traced.transmittance, traced.hit.instance == HIT_MISS);
}
