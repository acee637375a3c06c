// Finishes the few slots that the queues leave: reflections that go on from a mirror or through glass, and those whose shadow rays found
// the queue full. A thread traces what it needs as it goes, which is slow and needs no memory.
// @define TRACES_SHADOWS
import package::bvh::traverse::{HIT_MISS, Ray};
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::alpha::{ALPHA_EXACT, chooseAlphaMethod};
import package::materials::material::HAS_SOLIDS;
import package::render::glass::boundary::{beginGlassPath, refractsAt};
import package::render::rays::batches::{BATCH_PROBES, BATCH_REFLECTIONS, NO_RAY, batchKind, enterRay};
import package::render::rays::light_slot::{addReflectedLight, hitLighting, lightSlot, pathFrom, seedSlot};
import package::render::rays::light_sum::{LightSum, addLight, lightSum};
import package::render::rays::queue::{
  Bounce, FATE_WORLD_HIT, RayHit, SLOT_BOUNCE, SLOT_LIT, bounceOf, goesOn, ownerOf, resultOf, slots, stateOf, storeResult
};
import package::render::screen::view::pixelWidthAt;
import package::shading::math::FAR;
import package::shading::packing::{packRadiance, unpackDirection, unpackRadiance};
import package::shading::random::random;
import package::world::hit_surface::resolveHit;
import package::world::sky::sky::skyRadiance;
import package::world::trace::{FIND_NEAREST, FIND_REFRACTING, isHit, traceWorld};
import package::world::world::MASK_SEEN;

// The queue is seldom full, and fewer threads find that out sooner.
const OVERFLOW_SLOTS_PER_THREAD = 8u; // @host

// `cursors`, whose z is the number of shadow rays that were offered to the queue.
var<uniform> finalCursors: vec4u;

@compute @workgroup_size(LINEAR_GROUP)
fn lightOverflow(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  if (finalCursors.z <= hitLighting.shadowCapacity) {
    return;
  }
  for (var i = 0u; i < OVERFLOW_SLOTS_PER_THREAD; i++) {
    let slot = enterRay(linearIndex(id, groups) + i * groups.x * groups.y * LINEAR_GROUP);
    if (slot != NO_RAY && batchKind() != BATCH_PROBES && stateOf(slot) < SLOT_LIT) {
      lightSum = LightSum();
      let lit = lightSlot(slot);
      storeResult(slot, lit.result, lit.bounce);
    }
  }
}

@compute @workgroup_size(LINEAR_GROUP)
fn followBounces(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  if (slot == NO_RAY || batchKind() != BATCH_REFLECTIONS || stateOf(slot) != SLOT_BOUNCE) {
    return;
  }
  seedSlot(slot, 1u);
  let first = resultOf(slots[slot].body);
  var position = bitcast<vec3f>(slots[slot].head.xyz);
  var distance = bitcast<f32>(first.found.y);
  var path = pathFrom(ownerOf(slot), position, unpackDirection(first.direction), distance);
  addLight(unpackRadiance(first.found.x));
  var glass = beginGlassPath(Ray(), random(), 1.0);
  for (var bounce = bounceOf(slots[slot].tail); goesOn(bounce);) {
    path.length += distance;
    path.throughput = bounce.throughput;
    // A way on through glass, which has no lobe, is not counted as a bounce.
    path.hits += u32(!HAS_SOLIDS || bounce.alpha > 0.0);
    let ray = Ray(position, FAR, bounce.direction, MASK_SEEN);
    chooseAlphaMethod(ALPHA_EXACT, 0.0);
    let traced = traceWorld(ray, select(FIND_NEAREST, FIND_REFRACTING, HAS_SOLIDS));
    if (!isHit(traced.hit)) {
      addLight(f32(traced.hit.instance == HIT_MISS) * path.throughput * traced.transmittance * skyRadiance(ray.direction));
      break;
    }
    distance = traced.hit.distance;
    let point = resolveHit(ray, traced.hit, pixelWidthAt(path.depth + path.length + distance) + bounce.alpha * distance);
    position = point.position;
    if (HAS_SOLIDS) {
      glass.ray = ray;
      glass.throughput = path.throughput;
      if (refractsAt(&glass, point, distance)) {
        position = glass.ray.origin;
        bounce = Bounce(glass.ray.direction, glass.throughput * traced.transmittance, 0.0);
        continue;
      }
      path.throughput = glass.throughput;
    }
    bounce = addReflectedLight(path, RayHit(point.surface, position, ray.direction, distance, traced.transmittance, FATE_WORLD_HIT, false, false, true));
  }
  slots[slot].body.x = packRadiance(lightSum.radiance);
}
