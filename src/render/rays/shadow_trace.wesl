// How a queued shadow ray meets the world.
import package::bvh::traverse::{HIT_MISS, Ray};
import package::materials::alpha::{ALPHA_DITHERED, ALPHA_EXACT, chooseAlphaMethod};
import package::render::rays::shadow_queue::{SHADOW_EXACT, SHADOW_TO_PROBE, ShadowRay};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::random::{hash, unitFloats};
import package::world::trace::{FIND_ANY, FIND_BLOCKER, Traced, Walk, beginWalk};
import package::world::world::{MASK_SEEN, MASK_SHADOWS};

fn beginShadowWalk(ray: ShadowRay) -> Walk {
  let noise = unitFloats(vec2u(hash(ray.direction ^ bitcast<u32>(ray.origin.x + ray.origin.y + ray.origin.z)))).x;
  chooseAlphaMethod(select(ALPHA_DITHERED, ALPHA_EXACT, (ray.flags & SHADOW_EXACT) != 0u), noise);
  let isToProbe = (ray.flags & SHADOW_TO_PROBE) != 0u;
  let mask = select(MASK_SHADOWS, MASK_SEEN, isToProbe);
  return beginWalk(Ray(ray.origin, ray.maxDistance, unpackDirection(ray.direction), mask), select(FIND_ANY, FIND_BLOCKER, isToProbe), true);
}

// A ray that was dropped counts as blocked.
fn isClear(traced: Traced) -> bool {
  return traced.hit.instance == HIT_MISS;
}

fn lightLetThrough(ray: ShadowRay, traced: Traced) -> vec3f {
  return select(unpackRadiance(ray.ifBlocked), traced.transmittance * unpackRadiance(ray.ifClear), isClear(traced));
}
