// Sorts a batch's rays into hits, with their surfaces, and misses.
import package::bvh::traverse::{HIT_DROPPED, Ray};
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::rays::on_screen::refinedOnScreen;
import package::rays::queue::{
  BATCH_REFLECTIONS, FATE_WORLD_HIT, NO_RAY, RayHit, batch, hitQueue, isSharp, missQueue, pushHit, pushMiss, rayCount,
  rayIndexFor, rayQueue, spreadOf
};
import package::screen::view::{pixelWidthAt, view};
import package::shading::packing::unpackDirection;
import package::world::emitters::{emitterDirectionDensity, gatheredShare};
import package::world::hit_surface::resolveHit;
import package::world::trace::{FIND_SCATTERING, isHit, rayMask, traceWorld};
import package::world::world::MASK_SEEN;

@compute @workgroup_size(LINEAR_GROUP)
fn traceRays(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = rayIndexFor(linearIndex(id, groups));
  if (index == NO_RAY) {
    return;
  }
  let queued = rayQueue.items[index];
  let direction = unpackDirection(queued.direction);
  let ray = Ray(queued.origin + queued.start * direction, queued.maxDistance - queued.start, direction, rayMask(MASK_SEEN, queued.cone));
  let traced = traceWorld(ray, FIND_SCATTERING);
  if (!isHit(traced.hit)) {
    let wasDropped = traced.hit.instance == HIT_DROPPED;
    if (wasDropped) {
      atomicAdd(&missQueue.dropped, 1u);
    }
    pushMiss(index, select(traced.transmittance, vec3f(0.0), wasDropped));
    return;
  }
  let distance = rayQueue.items[index].start + traced.hit.distance;
  let isReflection = batch.kind == BATCH_REFLECTIONS;
  let pixelWidth = select(0.0, pixelWidthAt(length(ray.origin - view.cameraPosition) + distance), isReflection);
  var point = resolveHit(ray, traced.hit, pixelWidth + spreadOf(rayQueue.items[index]) * distance);
  if (isReflection) {
    point.surface = refinedOnScreen(point.surface, point.position);
  } else {
    let cosine = dot(point.surface.faceNormal, ray.direction);
    point.surface.emission *= gatheredShare(emitterDirectionDensity(point.emitterDensity, distance, cosine));
  }
  let hit = RayHit(point.surface, point.position, ray.direction, distance, traced.transmittance, FATE_WORLD_HIT, point.isBackFace, isSharp(rayQueue.items[index]));
  pushHit(rayQueue.items[index].owner, hit);
}

// For each kind of batch: its rays, hits, misses and dropped rays.
var<storage, read_write> rayTotals: array<vec4u, 3>;

@compute @workgroup_size(1)
fn endBatch() {
  let hits = atomicExchange(&hitQueue.count, 0u);
  let misses = atomicExchange(&missQueue.count, 0u);
  rayTotals[batch.kind] += vec4u(rayCount(), hits, misses, atomicExchange(&missQueue.dropped, 0u));
  atomicStore(&rayQueue.count, 0u);
}
