// The probes' light at a reflection's hit. Where the reflection is sharp, even a faint leak has a shape, so there
// a probe is seldom taken on trust.
import package::render::rays::shadow_queue::{SHADOW_FALLBACK, SHADOW_HAS_FALLBACK};
import package::shading::math::TINY;
import package::render::volume::grid::{mapTaps, probeGrid, probeIrradiance, probePosition, probeRadiance};
import package::render::volume::lookup::{Query, isProbe};
import package::render::volume::trust::{Viewer, addProbeLight, blendedIrradiance, findProbe};
import package::world::sky::sky::{OPEN_SKY_SAMPLES, gatheredSky, openSkyDirection, plainSky};
import package::world::world::world;

// The retry steps back this many spacings: far enough to come out from under what shades the point, and near enough to have its light.
const STEP_BACK = 0.25;
// A probe that is probably in sight needs no retry if it is bright enough for this share of the pixel's light to stand in.
const FAIR_STAND_IN = 0.9;

// What the hit reflects of the light around its normal, and of that along the mirrored ray.
struct ProbeWeights {
  irradiance: vec3f,
  radiance: vec3f,
  skyGain: f32,
}

// Scales as much of `light` as the environment could have given, as the raster does. The rest is bounce light.
fn withSkyGain(light: vec3f, normal: vec3f, mirrored: vec3f, weights: ProbeWeights) -> vec3f {
  if (weights.skyGain == 1.0) {
    return light;
  }
  var around = vec3f(0.0);
  for (var i = 0u; i < OPEN_SKY_SAMPLES; i++) {
    around += gatheredSky(openSkyDirection(normal, i)) / f32(OPEN_SKY_SAMPLES);
  }
  let open = weights.irradiance * around + weights.radiance * gatheredSky(mirrored);
  let ambient = weights.irradiance * mix(world.skyBelow, world.skyAbove, 0.5 + 0.5 * dot(normal, world.skyAxis)) + weights.radiance * plainSky(mirrored);
  return light + min(light, open) * (weights.skyGain - 1.0) * saturate(1.0 - ambient / max(open, vec3f(TINY)));
}

// An underside near the floor has only probes below the floor before it. So it steps back along its own ray,
// and looks away from the probe that may be hidden.
fn turnedFrom(query: Query, hidden: u32, spacing: f32) -> Query {
  let back = query.retreat * min(0.5, STEP_BACK * spacing / max(length(query.retreat), TINY));
  let away = normalize(query.position - probePosition(hidden));
  return Query(query.position + back, away, query.retreat - back, false, query.isIndoors);
}

// What is found is used inside the loop: Mesa 26's lavapipe crashes on a kernel that reads the probes after it.
fn addReflectedProbeLight(first: Query, normal: vec3f, mirrored: vec3f, viewer: Viewer, isSharp: bool, weights: ProbeWeights) {
  var query = first;
  let around = mapTaps(normal);
  let along = mapTaps(mirrored);
  for (var isRetry = false; ; isRetry = true) {
    let found = findProbe(query, normal, viewer, isSharp);
    var ifSeen: vec3f;
    if (!isProbe(found.probe)) {
      ifSeen = weights.irradiance * gatheredSky(normal) + weights.radiance * gatheredSky(mirrored);
    } else if (isSharp && !isRetry) {
      ifSeen = weights.irradiance * blendedIrradiance(query, found, around) + weights.radiance * probeRadiance(found.probe, along);
    } else {
      ifSeen = weights.irradiance * probeIrradiance(found.probe, around) + weights.radiance * probeRadiance(found.probe, along);
    }
    var ifHidden = (weights.irradiance + weights.radiance) * found.viewerShare * viewer.light;
    if (isProbe(found.substitute)) {
      ifHidden = weights.irradiance * probeIrradiance(found.substitute, around) + weights.radiance * probeRadiance(found.substitute, along);
    }
    let retries = isSharp && !isRetry && !found.isTrusted && isProbe(found.probe) && !(found.isLikelySeen && found.viewerShare >= FAIR_STAND_IN);
    let flags = select(0u, SHADOW_HAS_FALLBACK, retries) | select(0u, SHADOW_FALLBACK, isRetry);
    ifHidden = select(withSkyGain(ifHidden, normal, mirrored, weights), vec3f(0.0), retries);
    addProbeLight(found, flags, withSkyGain(ifSeen, normal, mirrored, weights), ifHidden);
    if (!retries) {
      break;
    }
    query = turnedFrom(query, found.probe, probeGrid.cascades[found.cascade].spacing);
  }
}
