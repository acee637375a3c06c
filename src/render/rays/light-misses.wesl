import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::past_light::pixelLightOf;
import package::render::rays::queue::{BATCH_REFLECTIONS, FATE_MISS, QueuedRay, batch, cellOfOwner, isSharp, missQueue, rayQueue, storeResult};
import package::render::screen::view::view;
import package::shading::math::{FAR, safeRadiance};
import package::shading::packing::{unpackColor, unpackDirection};
import package::shading::random::seedRandom;
import package::render::volume::grid::{mapTaps, probeRadiance};
import package::render::volume::lookup::{NO_PROBE, isProbe, makeQuery};
import package::render::volume::trust::{Viewer, findProbe};
import package::world::sky::sky::{blurredSky, gatheredSky, skyRadiance};

// Whether any ray of the batch is short enough to end among the probes.
override HAS_SHORT_RAYS = false;

fn missRadiance(ray: QueuedRay) -> vec3f {
  let direction = unpackDirection(ray.direction);
  if (HAS_SHORT_RAYS && ray.maxDistance < FAR) {
    seedRandom(cellOfOwner(ray.owner), 4u * view.frameSeed + batch.kind);
    let path = ray.maxDistance * direction;
    let viewer = Viewer(pixelLightOf(ray.owner), ray.maxDistance);
    let found = findProbe(makeQuery(ray.origin + path, vec3f(0.0), -path, false), direction, viewer, false);
    if (found.hidden != NO_PROBE) {
      return found.viewerShare * viewer.light;
    }
    if (isProbe(found.probe)) {
      return probeRadiance(found.probe, mapTaps(direction));
    }
  }
  if (batch.kind != BATCH_REFLECTIONS) {
    return gatheredSky(direction);
  }
  // A wide cone reads the small sky, and so gets no fireflies from a sun.
  return select(blurredSky(direction), skyRadiance(direction), isSharp(ray));
}

@compute @workgroup_size(LINEAR_GROUP)
fn lightMisses(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index < atomicLoad(&missQueue.count)) {
    let miss = missQueue.items[index];
    let ray = rayQueue.items[miss.x];
    storeResult(ray.owner, safeRadiance(unpackColor(miss.y).rgb * missRadiance(ray)), FAR, FATE_MISS);
  }
}
