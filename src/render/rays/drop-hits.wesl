// Stands in for `finishPaths` while that is compiling. A slot whose shadow rays found the queue full gets no light.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::batches::{BATCH_PROBES, NO_RAY, batchKind, enterRay};
import package::render::rays::queue::{Bounce, FATE_MISS, RayResult, SLOT_HIT, SLOT_MISS, packFound, slots, stateOf, storeResult};
import package::shading::math::FAR;

@compute @workgroup_size(LINEAR_GROUP)
fn dropUnlitHits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  if (slot == NO_RAY || batchKind() == BATCH_PROBES) {
    return;
  }
  let state = stateOf(slot);
  if (state == SLOT_HIT || state == SLOT_MISS) {
    let direction = select(slots[slot].body.x, slots[slot].tail.z, state == SLOT_HIT);
    storeResult(slot, RayResult(packFound(vec3f(0.0), FAR, FATE_MISS), direction, 0u), Bounce());
  }
}
