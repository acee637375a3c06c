// Blends the particles on each reflection ray over what the ray found.
import package::render::particles::gather::{ParticleRay, gatherParticles};
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::batches::{NO_RAY, ownSlot};
import package::render::rays::onward::dropOnward;
import package::render::rays::queue::{cellOfOwner, ownerOf, resultOf, slots};
import package::render::screen::gbuffer::{loadGeometry, rayOriginAt};
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::brdf::ggxAlpha;
import package::shading::math::{TINY, luminance, safeRadiance};
import package::shading::packing::{packRadiance, unpackDirection, unpackRadiance};
import package::shading::surface::{depthOf, roughnessOf};

// The last bits of a ray's length hold its fate. The queues leave the highest one free.
const FATE_MASK = 3u;
const FATE_PARTICLES = 3u;
// Particles that make more of a ray's radiance than this are its fate. Less leaves fainter trails, and more noise.
const MIN_FATE_SHARE = 0.02;
// Particles that bring the length under this share of the hit's distance hide what lies beyond that hit.
const NEARER_SHARE = 0.8;

fn showsParticles(result: vec2u) -> bool {
  return (result.y & FATE_MASK) == FATE_PARTICLES;
}

fn withParticles(pixel: vec2i, direction: vec3f, result: vec2u) -> vec2u {
  let geometry = loadGeometry(pixel);
  let depth = depthOf(geometry);
  let hitDistance = bitcast<f32>(result.y);
  let width = vec2f(pixelWidthAt(depth), view.pixelWidth.y + 0.5 * ggxAlpha(roughnessOf(geometry)));
  let blended = gatherParticles(
    ParticleRay(rayOriginAt(pixel, geometry), direction, hitDistance, depth, width),
  );
  if (blended.distance == 0.0) {
    return result;
  }
  let radiance = safeRadiance(blended.light + blended.transmittance * unpackRadiance(result.x));
  // The filters blur and reproject by the length, so it moves toward the particles as far as they make the radiance.
  // Parallax goes with the inverse of the whole path, which also gives the sky's endless rays a finite weight.
  let share = saturate(max(1.0 - blended.transmittance, luminance(blended.light) / max(luminance(radiance), TINY)));
  let path = 1.0 / mix(1.0 / (depth + hitDistance), 1.0 / (depth + blended.distance), share);
  let distance = max(min(path - depth, hitDistance), blended.distance);
  let fate = select(result.y & FATE_MASK, FATE_PARTICLES, share > MIN_FATE_SHARE);
  return vec2u(packRadiance(radiance), (bitcast<u32>(distance) & ~FATE_MASK) | fate);
}

@compute @workgroup_size(LINEAR_GROUP)
fn reflectParticles(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = ownSlot(linearIndex(id, groups));
  if (slot != NO_RAY) {
    let result = resultOf(slots[slot].body);
    let found = withParticles(vec2i(cellOfOwner(ownerOf(slot))), unpackDirection(result.direction), result.found);
    slots[slot].body = vec4u(found, slots[slot].body.zw);
    if (bitcast<f32>(found.y) < NEARER_SHARE * bitcast<f32>(result.found.y)) {
      dropOnward(slot);
    }
  }
}
