// The probes' light at a reflection's hit. Where the reflection is sharp, even a faint leak has a shape, so there
// no probe is taken on trust.
import package::shading::math::{TINY, luminance};
import package::volume::grid::{mapTaps, probeGrid, probeIrradiance, probePosition, probeRadiance};
import package::volume::lookup::{OPEN_SKY, Query, blendedIrradiance, findProbe, isProbe};
import package::world::sky::gatheredSky;

// In spacings: far enough to come out from under what shades the point, and near enough to have its light.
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

fn reflectedProbeLight(first: Query, normal: vec3f, mirrored: vec3f, pixelLevel: f32, isSharp: bool) -> ProbeLight {
  var query = first;
  var light: ProbeLight;
  for (var attempt = 0; attempt < 2; attempt++) {
    let found = findProbe(query, normal, select(pixelLevel, 0.0, isSharp));
    if (!isProbe(found.probe)) {
      let sky = f32(found.probe == OPEN_SKY);
      return ProbeLight(sky * gatheredSky(normal), sky * gatheredSky(mirrored));
    }
    let taps = mapTaps(normal);
    light = ProbeLight(probeIrradiance(found.probe, taps), probeRadiance(found.probe, mapTaps(mirrored)));
    if (!isSharp || found.scale > 0.0) {
      if (isSharp && attempt == 0) {
        light.irradiance = blendedIrradiance(query, found, taps);
      }
      return ProbeLight(found.scale * light.irradiance, found.scale * light.radiance);
    }
    query = turnedFrom(query, found.probe, probeGrid.cascades[found.cascade].spacing);
  }
  // A hidden probe may be out of doors: its colour means nothing, and its level only caps the pixel's.
  let grey = vec3f(min(pixelLevel, luminance(light.irradiance)));
  return ProbeLight(grey, grey);
}
