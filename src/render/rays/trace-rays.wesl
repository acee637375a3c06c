// The two kernels that traverse for a wave. A GPU idles while the slowest ray of a dispatch ends, so the key lights'
// rays do not get dispatches of their own: they take some workgroups of these, and fill that time.
// @define READS_BOTH_LAYERS
import package::bvh::traverse::{HIT_DROPPED, Ray};
import package::gpu::dispatch::LINEAR_GROUP;
import package::materials::alpha::{ALPHA_DITHERED, ALPHA_EXACT, ALPHA_SHRUNK, chooseAlphaMethod};
import package::materials::material::HAS_SOLIDS;
import package::render::rays::batches::{BATCH_REFLECTIONS, NO_RAY, batchKind, cursors, enterRay};
import package::render::rays::queue::{SLOT_RAY, isRefracted, isSharp, loadRay, stateOf, storeMiss, storeTraced};
import package::render::rays::shadow_queue::{SHADOW_BLOCKED, shadowRays};
import package::render::rays::shadow_trace::{beginShadowWalk, isClear, lightLetThrough};
import package::render::shadows::key::{keyTiles, sampleKeyTile, traceKeyTile};
import package::shading::packing::{packRadiance, unpackDirection};
import package::shading::random::{hash, unitFloats};
import package::world::trace::{FIND_REFRACTING, FIND_SCATTERING, Walk, endWalk, isHit, stepWalk, traceWorld};
import package::world::world::MASK_SEEN;

struct TraceJobs { // @host
  // This many workgroups trace queued rays, and the rest take tiles of the key lights' shadows.
  rayGroups: u32,
  tileColumns: u32,
  tileCount: u32,
}

var<uniform> traceJobs: TraceJobs;

// Threads take new shadow rays once in this many steps. Fewer leave less idle time, and cost the busy threads more.
const REFILL_STEPS = 16u;
// A thread takes no new ray after this many rounds of steps. There is a thread for every ray, so none is left over.
const MAX_ROUNDS = 64u;

fn traceSlot(slot: u32) {
  let ray = loadRay(slot);
  let method = select(ALPHA_SHRUNK, select(ALPHA_DITHERED, ALPHA_EXACT, isSharp(ray)), batchKind() == BATCH_REFLECTIONS);
  chooseAlphaMethod(method, select(0.0, unitFloats(vec2u(hash(ray.direction + ray.owner))).x, method == ALPHA_DITHERED));
  let direction = unpackDirection(ray.direction);
  let find = select(FIND_SCATTERING, FIND_REFRACTING, HAS_SOLIDS && method == ALPHA_EXACT && isRefracted(ray));
  let traced = traceWorld(Ray(ray.origin + ray.start * direction, ray.maxDistance - ray.start, direction, MASK_SEEN), find);
  if (isHit(traced.hit)) {
    storeTraced(slot, traced.hit, traced.transmittance);
  } else if (traced.hit.instance == HIT_DROPPED) {
    atomicAdd(&cursors.droppedRays, 1u);
    storeMiss(slot, vec3f(0.0));
  } else {
    storeMiss(slot, traced.transmittance);
  }
}

// Shadow rays differ widely in their number of steps, so a thread whose ray has ended takes the next from the queue.
// Aila and Laine 2009, "Understanding the Efficiency of Ray Traversal on GPUs".
fn drainShadowQueue() {
  let count = min(atomicLoad(&cursors.shadowRays), arrayLength(&shadowRays));
  var index = NO_RAY;
  var walk = Walk();
  for (var rounds = 0u; index != NO_RAY || rounds < MAX_ROUNDS; rounds++) {
    if (index == NO_RAY) {
      index = atomicAdd(&cursors.nextShadowRay, 1u);
      if (index >= count) {
        break;
      }
      walk = beginShadowWalk(shadowRays[index]);
    }
    var goesOn = true;
    for (var i = 0u; goesOn & (i < REFILL_STEPS); i++) {
      goesOn = stepWalk(&walk);
    }
    if (!goesOn) {
      let traced = endWalk(walk);
      shadowRays[index].ifClear = packRadiance(lightLetThrough(shadowRays[index], traced));
      shadowRays[index].flags |= select(SHADOW_BLOCKED, 0u, isClear(traced));
      index = NO_RAY;
    }
  }
}

@compute @workgroup_size(LINEAR_GROUP)
fn traceRays(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
  let group = id.x + id.y * groups.x;
  let tile = group - traceJobs.rayGroups;
  if (group < traceJobs.rayGroups) {
    let slot = enterRay(group * LINEAR_GROUP + lane);
    if (slot != NO_RAY && stateOf(slot) == SLOT_RAY) {
      traceSlot(slot);
    }
  } else if (tile < traceJobs.tileCount) {
    sampleKeyTile(vec2u(tile % traceJobs.tileColumns, tile / traceJobs.tileColumns), lane);
  }
}

@compute @workgroup_size(LINEAR_GROUP)
fn traceShadowRays(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
  let group = id.x + id.y * groups.x;
  // The tiles go first, since the queue's threads hold the whole GPU until it is empty.
  if (group >= traceJobs.tileCount) {
    drainShadowQueue();
    return;
  }
  for (var index = 4u * group + lane / 16u; index < keyTiles[0]; index += 4u * traceJobs.tileCount) {
    traceKeyTile(keyTiles[1u + index], lane);
  }
}
