// Sorts a batch's rays into hits, with their surfaces, and misses.
import package::bvh::layout::recordTransform;
import package::bvh::procedural::shape_hit::{isImpostorHit, isShapeHit};
import package::bvh::traverse::{HIT_DROPPED, Ray};
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::alpha::{ALPHA_DITHERED, ALPHA_EXACT, ALPHA_SHRUNK, chooseAlphaMethod};
import package::render::rays::hit_inputs::inputTexel;
import package::render::rays::on_screen::{hidesGlowFrom, refinedOnScreen, seenByRay};
import package::render::rays::queue::{
  BATCH_REFLECTIONS, FATE_WORLD_HIT, NO_RAY, QueuedRay, RayHit, batch, cellOfOwner, hitQueue, isSharp, missQueue, pushHit,
  pushMiss, rayCount, rayIndexFor, rayQueue, spreadOf
};
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::packing::unpackDirection;
import package::shading::random::evenRandom2;
import package::world::lights::emitters::{emitterDirectionDensity, gatheredShare};
import package::world::hit_surface::{HitPoint, resolveHit};
import package::world::trace::{FIND_SCATTERING, Traced, isHit, rayMask, traceWorld};
import package::world::world::MASK_SEEN;

var hitInputsOut: texture_storage_2d<rgba32float, write>;

fn chooseAlphaMethodFor(queued: QueuedRay) {
  if (batch.kind != BATCH_REFLECTIONS) {
    chooseAlphaMethod(ALPHA_SHRUNK, 0.0);
  } else if (isSharp(queued)) {
    chooseAlphaMethod(ALPHA_EXACT, 0.0);
  } else {
    chooseAlphaMethod(ALPHA_DITHERED, evenRandom2(cellOfOwner(queued.owner), view.frameSeed, 9u).x);
  }
}

fn rayOf(queued: QueuedRay) -> Ray {
  let direction = unpackDirection(queued.direction);
  return Ray(queued.origin + queued.start * direction, queued.maxDistance - queued.start, direction, rayMask(MASK_SEEN, queued.cone));
}

// Queues a miss. The caller queues a hit.
fn traceQueued(index: u32, ray: Ray) -> Traced {
  chooseAlphaMethodFor(rayQueue.items[index]);
  let traced = traceWorld(ray, FIND_SCATTERING);
  if (!isHit(traced.hit)) {
    let wasDropped = traced.hit.instance == HIT_DROPPED;
    if (wasDropped) {
      atomicAdd(&missQueue.dropped, 1u);
    }
    pushMiss(index, select(traced.transmittance, vec3f(0.0), wasDropped));
  }
  return traced;
}

fn pointSeen(index: u32, ray: Ray, traced: Traced) -> HitPoint {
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
  point.surface = seenByRay(point.surface, rayQueue.items[index]);
  return point;
}

// Returns its index in the queue.
fn queueHit(index: u32, ray: Ray, traced: Traced, point: HitPoint) -> u32 {
  let queued = rayQueue.items[index];
  let distance = queued.start + traced.hit.distance;
  let isUnderTerrain = point.isBackFace && isShapeHit(traced.hit) && !isImpostorHit(traced.hit);
  return pushHit(queued.owner, RayHit(
    point.surface, point.position, ray.direction, distance, traced.transmittance, FATE_WORLD_HIT, point.isBackFace,
    isUnderTerrain, isSharp(queued),
  ));
}

@compute @workgroup_size(LINEAR_GROUP)
fn traceRays(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = rayIndexFor(linearIndex(id, groups));
  if (index == NO_RAY) {
    return;
  }
  let ray = rayOf(rayQueue.items[index]);
  let traced = traceQueued(index, ray);
  if (isHit(traced.hit)) {
    _ = queueHit(index, ray, traced, pointSeen(index, ray, traced));
  }
}

// The same, and a sharp hit on a material with a hit shader leaves that shader's inputs.
@compute @workgroup_size(LINEAR_GROUP)
fn traceRaysForShaders(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = rayIndexFor(linearIndex(id, groups));
  if (index == NO_RAY) {
    return;
  }
  let ray = rayOf(rayQueue.items[index]);
  let traced = traceQueued(index, ray);
  if (!isHit(traced.hit)) {
    return;
  }
  var point = pointSeen(index, ray, traced);
  let queued = rayQueue.items[index];
  // A shader would bring a hidden glow back.
  let isShaded = point.shader != 0u && isSharp(queued) && !hidesGlowFrom(point.surface, queued);
  point.surface.baseColor = select(point.surface.baseColor, point.painted, isShaded);
  let place = queueHit(index, ray, traced, point);
  if (isShaded) {
    let object_from_world = recordTransform(traced.hit.instance);
    textureStore(hitInputsOut, inputTexel(place, 0u), vec4f(point.position, f32(point.shader)));
    textureStore(hitInputsOut, inputTexel(place, 1u), vec4f((point.position - object_from_world.column) * object_from_world.rows, point.uv.x));
    textureStore(hitInputsOut, inputTexel(place, 2u), vec4f(point.surface.smoothNormal, point.uv.y));
  }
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
