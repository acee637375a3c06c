import package::bvh::traverse::{HIT_MISS, Ray};
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::mirror::rayAlpha;
import package::render::rays::past_light::pixelLightOf;
import package::render::rays::queue::{FATE_WORLD_HIT, RayHit, batch, cellOfOwner, hitQueue, storeResult, unpackHit};
import package::render::rays::shade::{glossyRadiance, matteRadiance};
import package::render::screen::view::{pixelWidthAt, project, view};
import package::shading::brdf::lobeAlbedos;
import package::shading::math::{FAR, keptAbove, luminance, safeRadiance};
import package::shading::random::{random2, seedRandom};
import package::shading::sampling::sampleVisibleNormal;
import package::render::volume::trust::Viewer;
import package::world::hit_surface::resolveHit;
import package::world::sky::sky::skyRadiance;
import package::world::trace::{FIND_NEAREST, isHit, rayMask, traceWorld};
import package::world::world::{MASK_SEEN, fogShare, world};

override REFLECTION_BOUNCES = 1;
// A hit that is rougher, or reflects less, takes its reflection from the probes.
const MAX_BOUNCE_ROUGHNESS = 0.35;
const MIN_BOUNCE_ALBEDO = 0.2;

fn takeHit(index: u32) -> RayHit {
  seedRandom(cellOfOwner(hitQueue.items[index].owner), 4u * view.frameSeed + batch.kind);
  return unpackHit(hitQueue.items[index]);
}

@compute @workgroup_size(LINEAR_GROUP)
fn lightMatteHits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index < atomicLoad(&hitQueue.count)) {
    let hit = takeHit(index);
    let viewer = Viewer(pixelLightOf(hitQueue.items[index].owner), hit.distance);
    storeResult(hitQueue.items[index].owner, safeRadiance(hit.transmittance * matteRadiance(hit, viewer)), hit.distance, hit.fate);
  }
}

// `depth` is how far the path had come from the camera when it set out for `first`.
fn followReflection(first: RayHit, depth: f32, pixelLight: vec3f) -> vec3f {
  var hit = first;
  var travelled = depth;
  var throughput = vec3f(1.0);
  var radiance = vec3f(0.0);
  for (var bounce = 1; ; bounce++) {
    let fog = fogShare(travelled, travelled + hit.distance);
    travelled += hit.distance;
    radiance += throughput * fog * world.fogColor;
    throughput *= (1.0 - fog) * hit.transmittance;
    let surface = hit.surface;
    let albedo = lobeAlbedos(surface, -hit.direction).specular;
    let goesOn = bounce < REFLECTION_BOUNCES && hit.isSharp && surface.roughness < MAX_BOUNCE_ROUGHNESS && luminance(albedo) > MIN_BOUNCE_ALBEDO;
    radiance += throughput * glossyRadiance(hit, Viewer(pixelLight, travelled - depth), !goesOn);
    if (!goesOn) {
      break;
    }
    throughput *= albedo;
    let alpha = rayAlpha(surface.roughness);
    let direction = reflect(hit.direction, sampleVisibleNormal(surface.normal, -hit.direction, alpha, random2()));
    let ray = Ray(hit.position, FAR, keptAbove(direction, surface.faceNormal), rayMask(MASK_SEEN, 0u));
    let traced = traceWorld(ray, FIND_NEAREST);
    if (!isHit(traced.hit)) {
      radiance += f32(traced.hit.instance == HIT_MISS) * throughput * traced.transmittance * skyRadiance(ray.direction);
      break;
    }
    let distance = traced.hit.distance;
    let point = resolveHit(ray, traced.hit, pixelWidthAt(travelled + distance) + alpha * distance);
    hit = RayHit(point.surface, point.position, ray.direction, distance, traced.transmittance, FATE_WORLD_HIT, false, false, true);
  }
  return radiance;
}

@compute @workgroup_size(LINEAR_GROUP)
fn lightGlossyHits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index < atomicLoad(&hitQueue.count)) {
    let hit = takeHit(index);
    let depth = project(view.pixel_from_world, hit.position - hit.distance * hit.direction).z;
    storeResult(hitQueue.items[index].owner, safeRadiance(followReflection(hit, depth, pixelLightOf(hitQueue.items[index].owner))), hit.distance, hit.fate);
  }
}
