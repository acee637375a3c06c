// Kernels that trace an image's worth of given rays and take every candidate, for measuring the tracer alone.

import package::bvh::hit::hitFrame;
import package::bvh::traverse::{
  HIT_DROPPED, Hit, Ray, advanceTrace, beginTrace, commitCandidate, finishTrace, hasCandidate, traceSteps
};

struct RayBatch { // @host
  size: vec2u,
  anyHit: u32,
}

var<uniform> rayBatch: RayBatch;
var<storage, read> batchRays: array<Ray>;
// Negative where nothing was hit.
var<storage, read_write> batchDistances: array<f32>;
// For each ray, where a bounce would start and the steps taken; then the normal on the ray's side, or zero.
var<storage, read_write> batchBounces: array<vec4f>;

fn traceBatchRay(ray: Ray) -> Hit {
  beginTrace(ray, rayBatch.anyHit != 0u);
  while (advanceTrace()) {
    if (hasCandidate()) {
      commitCandidate();
    }
  }
  return finishTrace();
}

@compute @workgroup_size(8, 8)
fn traceDistances(@builtin(global_invocation_id) id: vec3u) {
  if (any(id.xy >= rayBatch.size)) {
    return;
  }
  let index = id.y * rayBatch.size.x + id.x;
  let hit = traceBatchRay(batchRays[index]);
  batchDistances[index] = select(-1.0, hit.distance, hit.instance < HIT_DROPPED);
}

@compute @workgroup_size(8, 8)
fn traceBounces(@builtin(global_invocation_id) id: vec3u) {
  if (any(id.xy >= rayBatch.size)) {
    return;
  }
  let index = id.y * rayBatch.size.x + id.x;
  let ray = batchRays[index];
  let hit = traceBatchRay(ray);
  var start = ray.origin;
  var normal = vec3f(0.0);
  if (hit.instance < HIT_DROPPED) {
    let at = hitFrame(ray, hit);
    normal = faceForward(at.faceNormal, ray.direction, at.faceNormal);
    start = at.position + normal * at.offset;
  }
  batchBounces[2u * index] = vec4f(start, f32(traceSteps()));
  batchBounces[2u * index + 1u] = vec4f(normal, 0.0);
}
