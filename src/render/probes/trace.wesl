// Sends the scheduled probes' rays into the queues, and caches what comes out.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::probes::work::{
  CachedRay, JOB_FULL_TRACE, JOB_ROUGH_TRACE, PROBE_RAYS, RAY_BACK_FACE, RAY_GLOSSY, RAY_HIT, RAY_MIRROR, RAY_THROUGH,
  RAY_UNDER_TERRAIN, cacheIndex, jobAt, packSkyGain, probeRayDirection, probeRaySeed, probeRays, probeWork
};
import package::render::rays::batches::{NO_RAY, ownSlot};
import package::render::rays::mirror::{isGlossyMetal, isPerfectMirror};
import package::render::rays::queue::{SLOT_HIT, loadHit, makeRay, ownerOf, pushRay, stateOf, transmittanceOf};
import package::render::rays::shade::matteAlbedo;
import package::shading::math::FAR;
import package::shading::packing::{octahedralFromDirection, packColor, packRadiance};
import package::shading::random::unitFloats;
import package::shading::translucency::{Face, HAS_TRANSLUCENCY, isTranslucent, pickFace};
import package::render::volume::grid::{PROBE_TEXELS, probePosition, probeSpacing, probes};

// About the angle between a probe's rays.
const PROBE_RAY_SPREAD = 0.2;
// The farthest that a half float holds, in spacings.
const MAX_CACHED_DISTANCE = 60000.0;

@compute @workgroup_size(PROBE_TEXELS)
fn makeProbeRays(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) texel: u32) {
  let probe = jobAt(group.x) & 0xffffu;
  let task = jobAt(group.x) - probe;
  if (task != JOB_ROUGH_TRACE && task != JOB_FULL_TRACE) {
    return;
  }
  let count = select(PROBE_TEXELS, probeWork.fullRays, task == JOB_FULL_TRACE);
  for (var ray = texel; ray < count; ray += PROBE_TEXELS) {
    let direction = probeRayDirection(probe, ray, count);
    _ = pushRay(makeRay(probePosition(probe), probe * PROBE_RAYS + ray, direction, FAR, PROBE_RAY_SPREAD, 1.0));
  }
  if (texel == 0u) {
    probes[probe].rayCount = count;
    probes[probe].tracedFrame = probeWork.now;
  }
}

fn packShape(normal: vec3f, distance: f32) -> u32 {
  return pack4x8snorm(vec4f(octahedralFromDirection(normal), 0.0, 0.0)) | pack2x16float(vec2f(0.0, min(distance, MAX_CACHED_DISTANCE)));
}

@compute @workgroup_size(LINEAR_GROUP)
fn cacheProbeRays(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = ownSlot(linearIndex(id, groups));
  if (slot == NO_RAY) {
    return;
  }
  let owner = ownerOf(slot);
  if (stateOf(slot) == SLOT_HIT) {
    let hit = loadHit(slot);
    var face = Face(false, vec3f(1.0));
    if (HAS_TRANSLUCENCY && isTranslucent(hit.surface.flags)) {
      face = pickFace(hit.surface.flags, unitFloats(vec2u(probeRaySeed(owner / PROBE_RAYS, owner % PROBE_RAYS + PROBE_RAYS))).x);
    }
    probeRays[cacheIndex(owner / PROBE_RAYS, owner % PROBE_RAYS)] = CachedRay(
      packRadiance(hit.transmittance * hit.surface.emission), 0u,
      packColor(hit.transmittance * matteAlbedo(hit) * face.weight, 0.0) | packSkyGain(hit.surface.skyGain),
      packShape(hit.surface.faceNormal * select(1.0, -1.0, face.isBack), hit.distance / probeSpacing(owner / PROBE_RAYS)),
      RAY_HIT | select(0u, RAY_BACK_FACE, hit.isBackFace) | select(0u, RAY_THROUGH, face.isBack)
        | select(0u, RAY_UNDER_TERRAIN, hit.isUnderTerrain)
        | select(0u, select(RAY_GLOSSY, RAY_GLOSSY | RAY_MIRROR, isPerfectMirror(hit.surface.roughness)), isGlossyMetal(hit.surface)),
    );
  } else {
    probeRays[cacheIndex(owner / PROBE_RAYS, owner % PROBE_RAYS)] = CachedRay(0u, 0u, packColor(transmittanceOf(slot), 0.0), packShape(vec3f(0.0, 0.0, 1.0), FAR), 0u);
  }
}
