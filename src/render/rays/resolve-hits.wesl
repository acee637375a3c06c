// Reads the surface at each hit that traversal found.
import package::bvh::layout::recordTransform;
import package::bvh::procedural::shape_hit::{isImpostorHit, isShapeHit};
import package::bvh::traverse::{Hit, Ray};
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::material::HAS_SOLIDS;
import package::render::glass::boundary::isSolidAt;
import package::render::rays::batches::{BATCH_REFLECTIONS, NO_RAY, batchKind, enterRay};
import package::render::rays::hit_inputs::inputTexel;
import package::render::rays::mirror::lobeShare;
import package::render::rays::on_screen::{hidesGlowFrom, refinedOnScreen, seenByRay};
import package::render::rays::queue::{
  FATE_GLASS, FATE_WORLD_HIT, OWNER_DISTORTED, QueuedRay, SLOT_TRACED, densityOf, isRefracted, isSharp, loadRay, loadTraced,
  makeHit, spreadOf, stateOf, storeHit, transmittanceOf
};
import package::render::reflections::anisotropy::{HAS_ANISOTROPY, stretchHit};
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::brdf::MIN_ROUGHNESS;
import package::shading::packing::unpackDirection;
import package::world::hit_finish::normalAt;
import package::world::hit_surface::{HitPoint, resolveHit};
import package::world::lights::emitters::{emitterDirectionDensity, gatheredShare};

// Whether a sharp hit on a material with a hit shader leaves that shader's inputs.
override HAS_HIT_SHADERS = false;

var hitInputsOut: texture_storage_2d<rgba32float, write>;

fn pointSeen(queued: QueuedRay, direction: vec3f, hit: Hit) -> HitPoint {
  let isReflection = batchKind() == BATCH_REFLECTIONS;
  let pixelWidth = select(0.0, pixelWidthAt(length(queued.origin - view.cameraPosition) + hit.distance), isReflection);
  let footprint = pixelWidth + spreadOf(queued) * hit.distance;
  var point = resolveHit(Ray(queued.origin, hit.distance, direction, 0u), hit, footprint);
  let sampled = emitterDirectionDensity(point.emitterDensity, hit.distance, dot(point.surface.faceNormal, direction));
  if (isReflection) {
    if (isSharp(queued)) {
      point.surface.normal = normalAt(hit, point, pixelWidth / footprint);
    }
    // A distorted image goes on from no speck that only a roughness map makes a mirror.
    let least = select(0.0, min(point.surface.roughness, 2.0 * MIN_ROUGHNESS), (queued.owner & OWNER_DISTORTED) != 0u);
    point.surface = refinedOnScreen(point.surface, point.position);
    point.surface.roughness = max(point.surface.roughness, least);
  }
  point.surface.emission *= select(gatheredShare(sampled), lobeShare(densityOf(queued), sampled), isReflection);
  point.surface = seenByRay(point.surface, queued);
  return point;
}

fn storeShaderInputs(slot: u32, hit: Hit, point: HitPoint) {
  let object_from_world = recordTransform(hit.instance);
  textureStore(hitInputsOut, inputTexel(slot, 0u), vec4f(point.position, f32(point.shader)));
  textureStore(hitInputsOut, inputTexel(slot, 1u), vec4f((point.position - object_from_world.column) * object_from_world.rows, point.uv.x));
  textureStore(hitInputsOut, inputTexel(slot, 2u), vec4f(point.surface.smoothNormal, point.uv.y));
}

// True if the hit awaits a hit shader.
fn resolveSlot(slot: u32) -> bool {
  let queued = loadRay(slot);
  let hit = loadTraced(slot);
  let direction = unpackDirection(queued.direction);
  var point = pointSeen(queued, direction, hit);
  // A shader would bring a hidden glow back.
  let isShaded = HAS_HIT_SHADERS && point.shader != 0u && isSharp(queued) && !hidesGlowFrom(point.surface, queued);
  if (isShaded) {
    point.surface.baseColor = point.painted;
    storeShaderInputs(slot, hit, point);
  }
  var stretch = 0.0;
  if (HAS_ANISOTROPY && batchKind() == BATCH_REFLECTIONS && point.surface.skyGain == 1.0) {
    stretch = stretchHit(hit, &point);
  }
  let isGlass = HAS_SOLIDS && batchKind() == BATCH_REFLECTIONS && isRefracted(queued) && isSolidAt(point);
  var found = makeHit(point.surface, point.position, direction, hit.distance);
  found.transmittance = transmittanceOf(slot);
  found.fate = select(FATE_WORLD_HIT, FATE_GLASS, isGlass);
  found.isBackFace = point.isBackFace;
  found.isUnderTerrain = point.isBackFace && isShapeHit(hit) && !isImpostorHit(hit);
  found.isSharp = isSharp(queued);
  found.stretch = stretch;
  found.isFlat = point.isFlat;
  storeHit(slot, queued.owner, found);
  return isShaded;
}

@compute @workgroup_size(LINEAR_GROUP)
fn resolveHits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  if (slot == NO_RAY) {
    return;
  }
  let isShaded = stateOf(slot) == SLOT_TRACED && resolveSlot(slot);
  if (HAS_HIT_SHADERS && !isShaded && batchKind() == BATCH_REFLECTIONS) {
    textureStore(hitInputsOut, inputTexel(slot, 0u), vec4f(0.0));
  }
}
