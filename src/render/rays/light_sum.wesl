// The light that a thread has found for its slot. Light that depends on a shadow ray goes into the shadow queue, or
// in a kernel that defines TRACES_SHADOWS is traced on the spot.
import package::bvh::traverse::Ray;
import package::render::rays::batches::cursors;
import package::render::rays::shadow_queue::{SHADOW_FALLBACK, SHADOW_HAS_FALLBACK, ShadowRay, shadowRays};
import package::render::rays::shadow_trace::{beginShadowWalk, isClear, lightLetThrough};
import package::shading::math::{TINY, maxOf, safeRadiance};
import package::shading::random::random;
import package::shading::packing::{packDirection, packRadiance};
import package::world::trace::{endWalk, stepWalk};

// Every shadow ray has at least this chance, which bounds the noise that its weight adds.
const MIN_CHANCE = 0.125;

struct LightSum {
  radiance: vec3f,
  lastShadowRay: u32,
  // The shadow queue had no room for one of the rays, so the slot must be lit again.
  isIncomplete: bool,
  wasLastBlocked: bool,
  // A shadow ray that decides on less light than this is cast only by chance.
  faintLevel: f32,
}

var<private> lightSum: LightSum;

fn addLight(radiance: vec3f) {
  lightSum.radiance += safeRadiance(radiance);
}

// `flags` are those of a `ShadowRay`, and stand in for the ray's mask. A ray that matters little to its pixel plays
// Russian roulette, unless it is one of a pair. The light that is certain is added either way and the rest is weighted
// by the chance, so the mean is exact, and light that is blocked never shows.
fn addShadowedLight(ray: Ray, flags: u32, ifClear: vec3f, ifBlocked: vec3f) {
  let isPaired = (flags & (SHADOW_HAS_FALLBACK | SHADOW_FALLBACK)) != 0u;
  let certain = select(min(ifClear, ifBlocked), vec3f(0.0), isPaired);
  let stake = maxOf(abs(ifClear - ifBlocked));
  let chance = select(clamp(stake / max(lightSum.faintLevel, TINY), MIN_CHANCE, 1.0), 1.0, isPaired);
  addLight(certain);
  if (isPaired || (stake > 0.0 && random() < chance)) {
    castShadowRay(ShadowRay(
      ray.origin, ray.maxDistance, packDirection(ray.direction), packRadiance(safeRadiance((ifClear - certain) / chance)),
      packRadiance(safeRadiance((ifBlocked - certain) / chance)), flags | lightSum.lastShadowRay,
    ));
  }
}

@if(!TRACES_SHADOWS)
fn castShadowRay(ray: ShadowRay) {
  let index = atomicAdd(&cursors.shadowRays, 1u);
  if (index < arrayLength(&shadowRays)) {
    shadowRays[index] = ray;
    lightSum.lastShadowRay = index + 1u;
  } else {
    lightSum.isIncomplete = true;
  }
}

@if(TRACES_SHADOWS)
fn castShadowRay(ray: ShadowRay) {
  if ((ray.flags & SHADOW_FALLBACK) == 0u || lightSum.wasLastBlocked) {
    var walk = beginShadowWalk(ray);
    while (stepWalk(&walk)) {}
    let traced = endWalk(walk);
    lightSum.radiance += lightLetThrough(ray, traced);
    lightSum.wasLastBlocked = !isClear(traced);
  }
}
