// The probes' light at a hit. In a sharp reflection even a faint leak has a shape, so there a probe is seldom taken on trust.
import package::render::rays::shadow_queue::{SHADOW_FALLBACK, SHADOW_HAS_FALLBACK};
import package::shading::math::{TINY, maxOf};
import package::render::volume::grid::{mapTaps, probeGrid, probeIrradiance, probePosition, probeRadiance};
import package::render::volume::lookup::{Query, isProbe};
import package::render::volume::trust::{Viewer, addProbeLight, blendedIrradiance, findProbe};
import package::world::sky::sky::{gatheredSky, gatheredSkyLight, withSkyGain};

// The retry steps back this many spacings: far enough to come out from under what shades the point, and near enough to have its light.
const STEP_BACK = 0.25;
// A probe that is probably in sight needs no retry if it is bright enough for this share of the pixel's light to stand in.
const FAIR_STAND_IN = 0.9;
// A path goes on from a hit within this many probe spacings of its last vertex. More is more exact, and noisier.
const PATH_REACH = 0.7;

struct ProbeUse {
  // What the hit reflects of the light around its normal, and of that along the mirrored ray.
  irradiance: vec3f,
  radiance: vec3f,
  skyGain: f32,
  // What contact shadows leave of the light of probes that are in plain sight. A stand-in for a hidden one has its own.
  open: f32,
  isSharp: bool,
  // Whether the `probeOcclusion` option applies.
  isOccluded: bool,
  // Whether a further ray can bring the light where the probes are too coarse.
  mayGoOn: bool,
}

// An underside near the floor has only probes below the floor before it. So it steps back along its own ray,
// and looks away from the probe that may be hidden.
fn turnedFrom(query: Query, hidden: u32, spacing: f32) -> Query {
  let back = query.retreat * min(0.5, STEP_BACK * spacing / max(length(query.retreat), TINY));
  let away = normalize(query.position - probePosition(hidden));
  return Query(query.position + back, away, query.retreat - back, false, query.isIndoors);
}

// Adds the light, or returns false if a path is to go on for it.
// What is found is used inside the loop: Mesa 26's lavapipe crashes on a kernel that reads the probes after it.
fn addHitProbeLight(first: Query, normal: vec3f, mirrored: vec3f, viewer: Viewer, weights: ProbeUse) -> bool {
  var query = first;
  let around = mapTaps(normal);
  let isGlossy = maxOf(weights.radiance) > 0.0;
  var along = around;
  if (isGlossy) {
    along = mapTaps(mirrored);
  }
  for (var isRetry = false; ; isRetry = true) {
    let found = findProbe(query, normal, viewer, weights.isSharp);
    let spacing = ldexp(probeGrid.cascades[0].spacing, i32(found.cascade));
    if (weights.mayGoOn && isProbe(found.probe) && (viewer.distance < PATH_REACH * spacing || !found.isLikelySeen)) {
      return false;
    }
    // A hit that is nearer than the probes are to each other has shade that they cannot see.
    let openness = mix(1.0, saturate(viewer.distance / spacing), probeGrid.occlusionStrength * f32(weights.isOccluded));
    var ifSeen: vec3f;
    var ifHidden: vec3f;
    for (var i = 0; i < select(2, 1, found.isTrusted); i++) {
      let probe = select(found.substitute, found.probe, i == 0);
      var light = (weights.irradiance + weights.radiance) * found.viewerShare * viewer.light;
      if (isProbe(probe)) {
        if (weights.isSharp && !isRetry && i == 0) {
          light = weights.irradiance * weights.open * blendedIrradiance(query, found, around);
        } else {
          light = weights.irradiance * probeIrradiance(probe, around) * openness;
        }
        if (isGlossy) {
          light += weights.radiance * probeRadiance(probe, along);
        }
      } else if (i == 0) {
        light = weights.irradiance * gatheredSkyLight(normal) + weights.radiance * gatheredSky(mirrored);
      }
      ifHidden = withSkyGain(light, weights.skyGain, normal, weights.irradiance, mirrored, weights.radiance);
      ifSeen = select(ifSeen, ifHidden, i == 0);
    }
    let retries = weights.isSharp && !isRetry && !found.isTrusted && isProbe(found.probe) && !(found.isLikelySeen && found.viewerShare >= FAIR_STAND_IN);
    let flags = select(0u, SHADOW_HAS_FALLBACK, retries) | select(0u, SHADOW_FALLBACK, isRetry);
    addProbeLight(found, flags, ifSeen, select(ifHidden, vec3f(0.0), retries));
    if (!retries) {
      break;
    }
    query = turnedFrom(query, found.probe, spacing);
  }
  return true;
}
