// Puts what the hit shaders worked out into the queued hits, whose base colour was only their vertices' and instance's.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::hit_inputs::{hitTexel, inputTexel};
import package::render::rays::batches::{BATCH_REFLECTIONS, NO_RAY, batchKind, enterRay};
import package::render::rays::queue::{hitGeometry, hitSurface, slots};
import package::shading::packing::{unpackColor, unpackRadiance};
import package::shading::surface::{SURFACE_UNLIT, depthOf, kindOf, packColors};

var hitInputs: texture_2d<f32>;
var hitOutputs: texture_2d<u32>;

@compute @workgroup_size(LINEAR_GROUP)
fn mergeShadedHits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  if (slot == NO_RAY || batchKind() != BATCH_REFLECTIONS || textureLoad(hitInputs, inputTexel(slot, 0u), 0).w == 0.0) {
    return;
  }
  let shaded = textureLoad(hitOutputs, hitTexel(slot), 0);
  let geometry = slots[slot].body;
  var surface = hitSurface(slots[slot]);
  let isUnlit = kindOf(surface.flags) == SURFACE_UNLIT;
  let color = unpackColor(shaded.x);
  surface.emission = unpackRadiance(shaded.y) * select(vec3f(1.0), surface.baseColor, isUnlit);
  surface.baseColor *= color.rgb;
  surface.metalness = color.a;
  surface.roughness = bitcast<f32>(shaded.z);
  slots[slot].body = hitGeometry(surface, depthOf(geometry), 0.0);
  slots[slot].tail = vec4u(packColors(surface.baseColor, surface.metalness, surface.emission), slots[slot].tail.zw);
}
