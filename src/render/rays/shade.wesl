// The light that leaves a hit: its own, the lights', and from the probes every further bounce.
import package::render::rays::direct::{SOURCE_BRIGHT_SKY, SOURCE_COUNT, SOURCE_SUN, needsRay, sampleSource, shadowAtHit};
import package::render::rays::light_sum::{addLight, addShadowedLight};
import package::render::rays::mirror::{MIN_HIGHLIGHT_ROUGHNESS, highlightShare, isGlossyMetal};
import package::render::rays::shadow_queue::SHADOW_EXACT;
import package::render::rays::queue::{Bounce, FATE_SCREEN_HIT, RayHit};
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::brdf::{ggxAlpha, lobeAlbedos, reflectedShare};
import package::shading::math::{PI, keptAbove, maxOf};
import package::shading::random::{random, random2};
import package::shading::sampling::sampleVisibleNormal;
import package::shading::surface::{SURFACE_BAKED, SURFACE_VEGETATION, SURFACE_WRAPPED, backShareOf, kindOf};
import package::shading::translucency::{HAS_TRANSLUCENCY, diffuseCosine, isTranslucent, pickFace};
import package::render::volume::grid::{mapTaps, probeGrid, probeLight};
import package::render::volume::lookup::{Query, isProbe, makeQuery};
import package::render::volume::reflected::{ProbeWeights, addReflectedProbeLight};
import package::render::volume::trust::{Found, Viewer, addProbeLight, findProbe};
import package::world::lights::lights::LightSample;
import package::world::sky::sky::gatheredSky;
import package::world::world::unoccludedRadiance;

// A diffuse ray takes a surface's highlights as if it were at least this rough, since sharper ones would be fireflies.
const MIN_CAUSTIC_ROUGHNESS = 0.5;
// A path goes on from a hit within this many probe spacings of its last vertex. More is more exact, and noisier.
const PATH_REACH = 0.6;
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

// For diffuse rays a surface has one lobe, which reflects as much as all of its own do.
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

// Returns how the path goes on, if it `mayGoOn` and the probes are too coarse for the hit.
fn addMatteLight(front: RayHit, viewer: Viewer, mayGoOn: bool) -> Bounce {
  addLight(front.transmittance * front.surface.emission);
  var hit = front;
  var albedo = hit.transmittance * matteAlbedo(hit);
  if (maxOf(albedo) == 0.0) {
    return Bounce();
  }
  if (HAS_TRANSLUCENCY && isTranslucent(hit.surface.flags)) {
    let face = pickFace(hit.surface.flags, random());
    albedo *= face.weight;
    if (face.isBack) {
      hit = backOf(front);
    }
  }
  let normal = hit.surface.normal;
  let isMetal = isGlossyMetal(hit.surface);
  var widened = hit.surface;
  widened.roughness = max(widened.roughness, MIN_CAUSTIC_ROUGHNESS);
  for (var source = 0u; source < SOURCE_COUNT; source++) {
    let sample = sampleSource(source, hit.position, normal);
    var share = albedo * (saturate(dot(sample.direction, normal)) / PI);
    // A grazing sun glances off any surface, and goes on forward.
    if (!isTranslucent(hit.surface.flags) && kindOf(hit.surface.flags) != SURFACE_BAKED) {
      let lobes = reflectedShare(widened, -hit.direction, sample.direction);
      share = hit.transmittance * (lobes.diffuse + lobes.specular * select(highlightShare(hit.surface.roughness), 1.0, source == SOURCE_BRIGHT_SKY));
    }
    addDirectLight(hit, source, sample, share * sample.irradiance);
  }
  var toward = normal;
  if (isMetal) {
    toward = keptAbove(reflect(hit.direction, sampleVisibleNormal(normal, -hit.direction, ggxAlpha(hit.surface.roughness), random2())), normal);
  }
  let found = findProbe(queryAt(hit), toward, viewer, false);
  let isNear = hit.distance < PATH_REACH * ldexp(probeGrid.cascades[0].spacing, i32(found.cascade));
  if (mayGoOn && !isMetal && isProbe(found.probe) && (isNear || !found.isLikelySeen)) {
    return Bounce(hit.surface.faceNormal, albedo, 1.0);
  }
  let taps = mapTaps(toward);
  var ifSeen: vec3f;
  if (isProbe(found.probe)) {
    ifSeen = probeLight(found.probe, taps, isMetal) * probeOcclusion(hit, found);
  } else {
    ifSeen = gatheredSky(toward);
  }
  var ifHidden = found.viewerShare * viewer.light;
  if (isProbe(found.substitute)) {
    ifHidden = probeLight(found.substitute, taps, isMetal) * probeOcclusion(hit, found);
  }
  addProbeLight(found, 0u, albedo * ifSeen, albedo * ifHidden);
  return Bounce();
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
  let highlight = specularWeight * highlightShare(surface.roughness);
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
