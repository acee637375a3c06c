// The application's own rays, which see glass and test every cut-out.
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle};
import package::bvh::traverse::Ray;
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::alpha::{ALPHA_TRUTH, chooseAlphaMethod};
import package::world::trace::{FIND_GLASS, isHit, traceWorld, visibility};
import package::world::world::MASK_SEEN;

// Two vectors for each ray: its origin and length, then its direction.
var<storage, read> queryRays: array<vec4f>;
// Two for each: the hit's normal and distance, then the whole ray's transmittance and the hit's material, or -1.
var<storage, read_write> queryResults: array<vec4f>;

@compute @workgroup_size(LINEAR_GROUP)
fn traceQueries(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let at = 2u * linearIndex(id, groups);
  if (at >= arrayLength(&queryRays)) {
    return;
  }
  chooseAlphaMethod(ALPHA_TRUTH, 0.0);
  let ray = Ray(queryRays[at].xyz, queryRays[at].w, queryRays[at + 1u].xyz, MASK_SEEN);
  let hit = traceWorld(ray, FIND_GLASS).hit;
  if (!isHit(hit)) {
    queryResults[at + 1u] = vec4f(1.0, 1.0, 1.0, -1.0);
    return;
  }
  let normal = hitFrame(ray, hit).faceNormal;
  let material = hitPayload(hit).x + hitTriangle(hit).part;
  queryResults[at] = vec4f(faceForward(normal, ray.direction, normal), hit.distance);
  queryResults[at + 1u] = vec4f(visibility(ray), f32(material));
}
