import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::rays::queue::{BATCH_REFLECTIONS, FATE_MISS, QueuedRay, batch, cellOfOwner, missQueue, rayQueue, spreadOf, storeResult};
import package::screen::view::view;
import package::shading::math::{FAR, safeRadiance};
import package::shading::packing::{unpackColor, unpackDirection};
import package::shading::random::seedRandom;
import package::volume::grid::{mapTaps, probeRadiance};
import package::volume::lookup::{findProbe, isProbe, makeQuery, want};
import package::world::sky::{blurredSky, gatheredSky, skyRadiance};

// Whether any ray of the batch is short enough to end among the probes.
override HAS_SHORT_RAYS = false;
// A cone wider than a texel of the small sky reads that, and so gets no fireflies from a sun.
const BLURRED_SKY_SPREAD = 0.05;

fn missRadiance(ray: QueuedRay) -> vec3f {
  let direction = unpackDirection(ray.direction);
  if (HAS_SHORT_RAYS && ray.maxDistance < FAR) {
    seedRandom(cellOfOwner(ray.owner), 4u * view.frameSeed + batch.kind);
    let path = ray.maxDistance * direction;
    let found = findProbe(makeQuery(ray.origin + path, vec3f(0.0), -path, false));
    if (isProbe(found.probe)) {
      want(found.probe);
      return probeRadiance(found.probe, mapTaps(direction));
    }
  }
  if (batch.kind != BATCH_REFLECTIONS) {
    return gatheredSky(direction);
  }
  return select(skyRadiance(direction), blurredSky(direction), spreadOf(ray) > BLURRED_SKY_SPREAD);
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
