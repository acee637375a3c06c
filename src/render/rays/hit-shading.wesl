// Puts what the hit shaders worked out into the queued hits, whose base colour was only their vertices' and instance's.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::hit_inputs::{hitTexel, inputTexel};
import package::render::rays::queue::hitQueue;
import package::shading::packing::{unpackColor, unpackRadiance};
import package::shading::surface::{SURFACE_UNLIT, depthOf, packColors, surfaceGeometry, unpackSurface};

var hitInputs: texture_2d<f32>;
var hitOutputs: texture_2d<u32>;
var hitInputsOut: texture_storage_2d<rgba32float, write>;

// Screen hits take places in the queue too, and leave no inputs.
@compute @workgroup_size(LINEAR_GROUP)
fn clearHitInputs(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let texel = inputTexel(linearIndex(id, groups), 0u);
  if (all(texel < textureDimensions(hitInputsOut))) {
    textureStore(hitInputsOut, texel, vec4f(0.0));
  }
}

@compute @workgroup_size(LINEAR_GROUP)
fn mergeShadedHits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index >= atomicLoad(&hitQueue.count) || textureLoad(hitInputs, inputTexel(index, 0u), 0).w == 0.0) {
    return;
  }
  let shaded = textureLoad(hitOutputs, hitTexel(index), 0);
  let geometry = hitQueue.items[index].geometry;
  var surface = unpackSurface(geometry, hitQueue.items[index].colors);
  let isUnlit = (surface.flags & SURFACE_UNLIT) != 0u;
  let color = unpackColor(shaded.x);
  surface.emission = unpackRadiance(shaded.y) * select(vec3f(1.0), surface.baseColor, isUnlit);
  surface.baseColor *= color.rgb;
  surface.metalness = color.a;
  surface.roughness = bitcast<f32>(shaded.z);
  hitQueue.items[index].geometry = surfaceGeometry(surface, depthOf(geometry));
  hitQueue.items[index].colors = packColors(surface.baseColor, surface.metalness, surface.emission);
}
