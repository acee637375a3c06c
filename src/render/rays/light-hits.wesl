// Lights the pixels' rays in two steps, one on each side of the kernel that traces their shadow rays.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::batches::{BATCH_PROBES, NO_RAY, batchKind, enterRay};
import package::render::rays::light_slot::{addHitLight, lightMiss, pathTo, seedSlot, storeLitHit};
import package::render::rays::light_sum::lightSum;
import package::render::rays::queue::{SLOT_LIT, SLOT_MISS, loadHit, ownerOf, resultOf, slots, stateOf};
import package::render::rays::shadow_queue::{SHADOW_BLOCKED, SHADOW_FALLBACK, SHADOW_LINK, shadowRays};
import package::shading::packing::{packRadiance, unpackRadiance};

@compute @workgroup_size(LINEAR_GROUP)
fn shadeHits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  if (slot == NO_RAY || batchKind() == BATCH_PROBES) {
    return;
  }
  seedSlot(slot, 0u);
  if (stateOf(slot) == SLOT_MISS) {
    lightMiss(slot);
    return;
  }
  let hit = loadHit(slot);
  var left = hit;
  let bounce = addHitLight(pathTo(ownerOf(slot), hit), &left);
  if (!lightSum.isIncomplete) {
    storeLitHit(slot, hit, left, bounce);
  }
}

@compute @workgroup_size(LINEAR_GROUP)
fn sumShadowRays(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  if (slot == NO_RAY || stateOf(slot) < SLOT_LIT) {
    return;
  }
  let result = resultOf(slots[slot].body);
  var radiance = unpackRadiance(result.found.x);
  for (var link = result.shadowsOrOnward; link != 0u;) {
    let flags = shadowRays[link - 1u].flags;
    let light = unpackRadiance(shadowRays[link - 1u].ifClear);
    link = flags & SHADOW_LINK;
    if ((flags & SHADOW_FALLBACK) == 0u || (shadowRays[link - 1u].flags & SHADOW_BLOCKED) != 0u) {
      radiance += light;
    }
  }
  if (result.shadowsOrOnward != 0u) {
    slots[slot].body.x = packRadiance(radiance);
  }
}
