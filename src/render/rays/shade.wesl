// The light that leaves a hit: its own, the lights', and from the probes every further bounce.
import package::render::rays::direct::{SOURCE_BRIGHT_SKY, SOURCE_COUNT, SOURCE_SUN, needsRay, sampleSource, shadowAtHit};
import package::render::rays::light_sum::{addLight, addShadowedLight};
import package::render::rays::shadow_queue::SHADOW_EXACT;
import package::render::rays::queue::{FATE_SCREEN_HIT, RayHit};
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::brdf::{MIN_ROUGHNESS, lobeAlbedos, reflectedShare};
import package::shading::math::{PI, maxOf};
import package::shading::random::random;
import package::shading::surface::{SURFACE_BAKED, SURFACE_VEGETATION, SURFACE_WRAPPED, backShareOf, kindOf};
import package::shading::translucency::{HAS_TRANSLUCENCY, diffuseCosine, isTranslucent, pickFace};
import package::render::volume::grid::{mapTaps, probeGrid, probeIrradiance};
import package::render::volume::lookup::{Query, isProbe, makeQuery};
import package::render::volume::reflected::{ProbeWeights, addReflectedProbeLight};
import package::render::volume::trust::{Found, Viewer, addProbeLight, findProbe};
import package::world::lights::lights::LightSample;
import package::world::sky::sky::gatheredSky;
import package::world::world::unoccludedRadiance;

// A sharper highlight at a hit is found by too few rays to be anything but a firefly.
const MIN_HIGHLIGHT_ROUGHNESS = 0.15;
// A sheet's back is taken to lie this share of the ray's length behind the hit, and this share of its coordinates.
const SHEET_THICKNESS = 0.002;
const SHEET_ROUNDING = 2e-6;

fn queryAt(hit: RayHit) -> Query {
  return makeQuery(hit.position, hit.surface.faceNormal, -hit.direction * hit.distance, false);
}

// Darkens a hit that is nearer than the probes are to each other, since they cannot see what shades it.
fn probeOcclusion(hit: RayHit, found: Found) -> f32 {
  return mix(1.0, saturate(hit.distance / probeGrid.cascades[found.cascade].spacing), probeGrid.occlusionStrength);
}

// For diffuse rays every surface is matte, and reflects as much as all its lobes do: metal carries light on too.
// A baked surface's emission holds all that it reflects.
fn matteAlbedo(hit: RayHit) -> vec3f {
  let lobes = lobeAlbedos(hit.surface, -hit.direction);
  return (lobes.diffuse + lobes.specular) * f32(kindOf(hit.surface.flags) != SURFACE_BAKED);
}

// The hit as a ray from behind would have found it, but for its lobes: only the diffuse one takes light from there.
fn backOf(hit: RayHit) -> RayHit {
  // A screen hit lies as far over its surface as a pixel's rays start.
  let lift = f32(hit.fate == FATE_SCREEN_HIT) * pixelWidthAt(distance(hit.position, view.cameraPosition));
  var back = hit;
  back.position -= hit.surface.faceNormal * (lift + SHEET_THICKNESS * hit.distance + SHEET_ROUNDING * maxOf(abs(hit.position)));
  back.direction = -hit.direction;
  // Nothing is known to be free behind the sheet, so the look-up of probes may not retreat far.
  back.distance *= SHEET_THICKNESS;
  back.surface.normal = -hit.surface.normal;
  back.surface.faceNormal = -hit.surface.faceNormal;
  return back;
}

// Adds `unshadowed`, as far as `sample` reaches the hit.
fn addDirectLight(hit: RayHit, source: u32, sample: LightSample, unshadowed: vec3f) {
  let surface = hit.surface;
  // A sharp reflection would show that the map lacks the shadows of thin things.
  let shadow = shadowAtHit(source == SOURCE_SUN && !hit.isSharp, sample, hit.position, surface.normal, surface.faceNormal, surface.flags);
  if (needsRay(shadow)) {
    addShadowedLight(shadow.ray, select(0u, SHADOW_EXACT, hit.isSharp), shadow.clear * unshadowed, vec3f(0.0));
  } else {
    addLight(shadow.clear * unshadowed);
  }
}

fn addMatteLight(front: RayHit, viewer: Viewer) {
  addLight(front.transmittance * front.surface.emission);
  var hit = front;
  var albedo = hit.transmittance * matteAlbedo(hit);
  if (maxOf(albedo) == 0.0) {
    return;
  }
  if (HAS_TRANSLUCENCY && isTranslucent(hit.surface.flags)) {
    let face = pickFace(hit.surface.flags, random());
    albedo *= face.weight;
    if (face.isBack) {
      hit = backOf(front);
    }
  }
  let normal = hit.surface.normal;
  for (var source = 0u; source < SOURCE_COUNT; source++) {
    let sample = sampleSource(source, hit.position, normal);
    addDirectLight(hit, source, sample, albedo * sample.irradiance * (saturate(dot(sample.direction, normal)) / PI));
  }
  let found = findProbe(queryAt(hit), normal, viewer, false);
  let taps = mapTaps(normal);
  var ifSeen: vec3f;
  if (isProbe(found.probe)) {
    ifSeen = probeIrradiance(found.probe, taps) * probeOcclusion(hit, found);
  } else {
    ifSeen = gatheredSky(normal);
  }
  var ifHidden = found.viewerShare * viewer.light;
  if (isProbe(found.substitute)) {
    ifHidden = probeIrradiance(found.substitute, taps) * probeOcclusion(hit, found);
  }
  addProbeLight(found, 0u, albedo * ifSeen, albedo * ifHidden);
}

// Adds what one face reflects, with its lobes scaled by the two weights.
fn addFaceLight(hit: RayHit, viewer: Viewer, diffuseWeight: vec3f, specularWeight: vec3f) {
  var surface = hit.surface;
  let toEye = -hit.direction;
  let albedos = lobeAlbedos(surface, toEye);
  let diffuse = diffuseWeight * albedos.diffuse;
  let specular = specularWeight * albedos.specular;
  if (maxOf(diffuse + specular) == 0.0) {
    return;
  }
  // A mirror's highlight is a point, and widening that would paint a light where there is none.
  let highlight = specularWeight * smoothstep(MIN_ROUGHNESS + 0.01, MIN_HIGHLIGHT_ROUGHNESS, surface.roughness);
  surface.roughness = max(surface.roughness, MIN_HIGHLIGHT_ROUGHNESS);
  for (var source = 0u; source < SOURCE_COUNT; source++) {
    let sample = sampleSource(source, hit.position, surface.normal);
    var share = reflectedShare(surface, toEye, sample.direction);
    if (kindOf(surface.flags) == SURFACE_WRAPPED) {
      share.diffuse = albedos.diffuse * diffuseCosine(surface.flags, dot(sample.direction, surface.normal)) / PI;
    }
    let gain = select(1.0, surface.skyGain, source == SOURCE_BRIGHT_SKY);
    addDirectLight(hit, source, sample, gain * sample.irradiance * (diffuseWeight * share.diffuse + highlight * share.specular));
  }

  addLight((diffuse + specular) * unoccludedRadiance(surface.normal));
  if (surface.skyGain == 0.0) {
    return;
  }
  let blur = smoothstep(0.3, 0.8, surface.roughness);
  let weights = ProbeWeights(diffuse * f32(kindOf(surface.flags) != SURFACE_BAKED) + blur * specular, (1.0 - blur) * specular, surface.skyGain);
  // Foliage has too much detail of its own for a faint leak to show on it.
  let showsLeaks = hit.isSharp && kindOf(surface.flags) != SURFACE_VEGETATION;
  addReflectedProbeLight(queryAt(hit), surface.normal, reflect(hit.direction, surface.normal), viewer, showsLeaks, weights);
}

// Adds both lobes, as the raster would show them. Without `withSpecular`, another ray brings that lobe's light.
fn addGlossyLight(front: RayHit, viewer: Viewer, throughput: vec3f, withSpecular: bool) {
  addLight(throughput * front.surface.emission);
  var hit = front;
  for (var isBack = false; ; isBack = true) {
    let share = select(vec3f(0.0), backShareOf(hit.surface.flags), HAS_TRANSLUCENCY);
    addFaceLight(hit, viewer, throughput * select(1.0 - share, share, isBack), throughput * f32(withSpecular && !isBack));
    if (!HAS_TRANSLUCENCY || isBack || !isTranslucent(hit.surface.flags)) {
      break;
    }
    hit = backOf(hit);
  }
}
