// The probes' light at a reflection's hit. Where the reflection is sharp, even a faint leak has a shape, so there
// no probe is taken on trust.
import package::shading::math::TINY;
import package::render::volume::grid::{mapTaps, probeGrid, probeIrradiance, probePosition, probeRadiance};
import package::render::volume::lookup::{NO_PROBE, OPEN_SKY, Query, isProbe};
import package::render::volume::trust::{Viewer, blendedIrradiance, findProbe};
import package::world::sky::sky::gatheredSky;

// The retry steps back this many spacings: far enough to come out from under what shades the point, and near enough to have its light.
const STEP_BACK = 0.25;

struct ProbeLight {
  // Around the normal, and along the mirrored ray.
  irradiance: vec3f,
  radiance: vec3f,
}

// An underside near the floor has only probes below the floor before it. So it steps back along its own ray,
// and looks away from the probe that was hidden.
fn turnedFrom(query: Query, hidden: u32, spacing: f32) -> Query {
  let back = query.retreat * min(0.5, STEP_BACK * spacing / max(length(query.retreat), TINY));
  let away = normalize(query.position - probePosition(hidden));
  return Query(query.position + back, away, query.retreat - back, false, query.isIndoors);
}

// What is found is used inside the loop: Mesa 26's lavapipe crashes on this kernel if the probes are read after it.
fn reflectedProbeLight(first: Query, normal: vec3f, mirrored: vec3f, viewer: Viewer, isSharp: bool) -> ProbeLight {
  var query = first;
  var standIn: vec3f;
  for (var attempt = 0; attempt < 2; attempt++) {
    let found = findProbe(query, normal, viewer, isSharp);
    if (found.probe == OPEN_SKY) {
      return ProbeLight(gatheredSky(normal), gatheredSky(mirrored));
    }
    if (isProbe(found.probe)) {
      let taps = mapTaps(normal);
      var light = ProbeLight(probeIrradiance(found.probe, taps), probeRadiance(found.probe, mapTaps(mirrored)));
      if (isSharp && attempt == 0) {
        light.irradiance = blendedIrradiance(query, found, taps);
      }
      return light;
    }
    standIn = found.viewerShare * viewer.light;
    if (!isSharp || found.hidden == NO_PROBE) {
      break;
    }
    query = turnedFrom(query, found.hidden, probeGrid.cascades[found.cascade].spacing);
  }
  return ProbeLight(standIn, standIn);
}
