// Finishes the few slots that the queues leave: reflections that go on from a mirror or through glass, and those whose shadow rays found
// the queue full. A thread traces what it needs as it goes, which is slow and needs no memory.
// @define TRACES_SHADOWS
import package::bvh::traverse::{HIT_MISS, Ray};
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::alpha::{ALPHA_EXACT, chooseAlphaMethod};
import package::materials::material::HAS_SOLIDS;
import package::render::glass::boundary::{beginGlassPath, refractsAt};
import package::render::rays::batches::{BATCH_PROBES, BATCH_REFLECTIONS, NO_RAY, batchKind, enterRay};
import package::render::rays::light_slot::{HAS_SHORT_RAYS, addHitLight, hitLighting, lightMiss, pathTo, seedSlot, storeLitHit};
import package::render::rays::light_sum::{addLight, lightSum};
import package::render::rays::onward::{OnwardSum, addOnwardRay, storeOnward};
import package::render::rays::queue::{
  Bounce, SLOT_BOUNCE, SLOT_HIT, SLOT_MISS, bounceOf, goesOn, loadHit, makeHit, ownerOf, resultOf, slots, stateOf
};
import package::render::screen::view::pixelWidthAt;
import package::shading::math::{FAR, TINY, luminance};
import package::shading::packing::{packRadiance, unpackDirection, unpackRadiance};
import package::shading::random::random;
import package::world::hit_surface::resolveHit;
import package::world::sky::sky::skyRadiance;
import package::world::trace::{FIND_NEAREST, FIND_REFRACTING, isHit, traceWorld};
import package::world::world::MASK_SEEN;

// `cursors`, whose z is the number of shadow rays that were offered to the queue.
var<uniform> finalCursors: vec4u;

fn finishPath(slot: u32) {
  let isLit = stateOf(slot) == SLOT_BOUNCE;
  var hit = loadHit(slot);
  var bounce = Bounce();
  if (isLit) {
    let first = resultOf(slots[slot].body);
    hit.direction = unpackDirection(first.direction);
    hit.distance = bitcast<f32>(first.found.y);
    bounce = bounceOf(slots[slot].tail);
    addLight(unpackRadiance(first.found.x));
  }
  seedSlot(slot, 1u);
  var glass = beginGlassPath(Ray(), random(), 1.0);
  seedSlot(slot, u32(isLit));
  var path = pathTo(ownerOf(slot), hit);
  let firstLength = path.depth + hit.distance;
  var firstLight = luminance(lightSum.radiance);
  var onward = OnwardSum();
  for (var isFirst = !isLit; isFirst || goesOn(bounce); isFirst = false) {
    if (!isFirst) {
      path.length += hit.distance;
      path.throughput = bounce.throughput;
      // A way on through glass, which has no lobe, is not counted as a bounce.
      path.hits += u32(!HAS_SOLIDS || bounce.alpha > 0.0);
      let ray = Ray(hit.position, FAR, bounce.direction, MASK_SEEN);
      chooseAlphaMethod(ALPHA_EXACT, 0.0);
      let traced = traceWorld(ray, select(FIND_NEAREST, FIND_REFRACTING, HAS_SOLIDS));
      addOnwardRay(&onward, hit.direction, bounce, select(FAR, traced.hit.distance, isHit(traced.hit)) / firstLength);
      if (!isHit(traced.hit)) {
        addLight(f32(traced.hit.instance == HIT_MISS) * path.throughput * traced.transmittance * skyRadiance(ray.direction));
        break;
      }
      let distance = traced.hit.distance;
      let point = resolveHit(ray, traced.hit, pixelWidthAt(path.depth + path.length + distance) + bounce.alpha * distance);
      hit = makeHit(point.surface, point.position, ray.direction, distance);
      hit.transmittance = traced.transmittance;
      hit.isSharp = true;
      hit.isFlat = point.isFlat;
      if (HAS_SOLIDS) {
        glass.ray = ray;
        glass.throughput = path.throughput;
        if (refractsAt(&glass, point, distance)) {
          hit.position = glass.ray.origin;
          bounce = Bounce(glass.ray.direction, glass.throughput * traced.transmittance, 0.0, false, 0u);
          continue;
        }
        path.throughput = glass.throughput;
      }
    }
    var left = hit;
    bounce = addHitLight(path, &left);
    if (isFirst) {
      storeLitHit(slot, hit, left, bounce);
      // A diffuse path goes on in the next frame.
      if (batchKind() != BATCH_REFLECTIONS) {
        return;
      }
      seedSlot(slot, 1u);
      firstLight = luminance(lightSum.radiance);
    }
  }
  slots[slot].body.x = packRadiance(lightSum.radiance);
  storeOnward(slot, onward, saturate(1.0 - firstLight / max(luminance(lightSum.radiance), TINY)));
}

@compute @workgroup_size(LINEAR_GROUP)
fn finishPaths(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  let isReflection = batchKind() == BATCH_REFLECTIONS;
  if (slot == NO_RAY || batchKind() == BATCH_PROBES || (!isReflection && finalCursors.z <= hitLighting.shadowCapacity)) {
    return;
  }
  let state = stateOf(slot);
  if (HAS_SHORT_RAYS && state == SLOT_MISS) {
    seedSlot(slot, 0u);
    lightMiss(slot);
  } else if (state == SLOT_HIT || (state == SLOT_BOUNCE && isReflection)) {
    finishPath(slot);
  }
}
