// The light that leaves a hit: its own, the lights', and from the probes every further bounce.
import package::materials::alpha::{ALPHA_DITHERED, ALPHA_EXACT, chooseAlphaMethod};
import package::render::rays::direct::{SOURCE_COUNT, sampleSource, shadowAtHit};
import package::render::rays::queue::{FATE_SCREEN_HIT, RayHit};
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::brdf::{MIN_ROUGHNESS, lobeAlbedos, reflectedShare};
import package::shading::math::{PI, maxOf};
import package::shading::random::random;
import package::shading::surface::backShareOf;
import package::shading::translucency::{HAS_TRANSLUCENCY, isTranslucent, pickFace};
import package::render::volume::grid::{mapTaps, probeGrid, probeIrradiance};
import package::render::volume::lookup::{OPEN_SKY, Query, isProbe, makeQuery};
import package::render::volume::reflected::reflectedProbeLight;
import package::render::volume::trust::{Found, Viewer, findProbe};
import package::world::sky::sky::gatheredSky;
import package::world::world::{unoccludedRadiance, world};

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
fn matteAlbedo(hit: RayHit) -> vec3f {
  let lobes = lobeAlbedos(hit.surface, -hit.direction);
  return lobes.diffuse + lobes.specular;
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

fn matteRadiance(front: RayHit, viewer: Viewer) -> vec3f {
  var hit = front;
  var albedo = matteAlbedo(hit);
  if (maxOf(albedo) == 0.0) {
    return hit.surface.emission;
  }
  if (HAS_TRANSLUCENCY && isTranslucent(hit.surface.flags)) {
    let face = pickFace(hit.surface.flags, random());
    albedo *= face.weight;
    if (face.isBack) {
      hit = backOf(front);
    }
  }
  let normal = hit.surface.normal;
  chooseAlphaMethod(ALPHA_DITHERED, random());
  var arriving = vec3f(0.0);
  for (var source = 0u; source < SOURCE_COUNT; source++) {
    let sample = sampleSource(source, hit.position, normal);
    let cosine = saturate(dot(sample.direction, normal));
    arriving += sample.irradiance * (cosine / PI) * shadowAtHit(source, sample, hit.position, normal, hit.surface.faceNormal, hit.surface.flags);
  }
  let found = findProbe(queryAt(hit), normal, viewer, false);
  if (isProbe(found.probe)) {
    arriving += probeIrradiance(found.probe, mapTaps(normal)) * probeOcclusion(hit, found);
  } else if (found.probe == OPEN_SKY) {
    arriving += gatheredSky(normal);
  }
  return hit.surface.emission + albedo * (arriving + found.viewerShare * viewer.light);
}

// What one face reflects, with its lobes scaled by the two weights.
fn faceRadiance(hit: RayHit, viewer: Viewer, diffuseWeight: vec3f, specularWeight: f32) -> vec3f {
  var surface = hit.surface;
  let toEye = -hit.direction;
  var albedos = lobeAlbedos(surface, toEye);
  albedos.diffuse *= diffuseWeight;
  var radiance = vec3f(0.0);
  if (maxOf(albedos.diffuse + specularWeight * albedos.specular) == 0.0) {
    return radiance;
  }
  // A mirror's highlight is a point, and widening that would paint a light where there is none.
  let highlight = specularWeight * smoothstep(MIN_ROUGHNESS + 0.01, MIN_HIGHLIGHT_ROUGHNESS, surface.roughness);
  surface.roughness = max(surface.roughness, MIN_HIGHLIGHT_ROUGHNESS);
  for (var source = 0u; source < SOURCE_COUNT; source++) {
    let sample = sampleSource(source, hit.position, surface.normal);
    let share = reflectedShare(surface, toEye, sample.direction);
    let unshadowed = sample.irradiance * (diffuseWeight * share.diffuse + highlight * share.specular);
    radiance += unshadowed * shadowAtHit(source, sample, hit.position, surface.normal, surface.faceNormal, surface.flags);
  }

  let probed = reflectedProbeLight(queryAt(hit), surface.normal, reflect(hit.direction, surface.normal), viewer, hit.isSharp);
  let diffuse = probed.irradiance;
  let specular = mix(probed.radiance, diffuse, smoothstep(0.3, 0.8, surface.roughness));
  let fill = unoccludedRadiance(surface.normal);
  return radiance + albedos.diffuse * (diffuse + fill) + specularWeight * albedos.specular * (specular + fill);
}

// With both lobes, as the raster would show it. Without `withSpecular`, another ray brings that lobe's light.
fn glossyRadiance(front: RayHit, viewer: Viewer, withSpecular: bool) -> vec3f {
  chooseAlphaMethod(select(ALPHA_DITHERED, ALPHA_EXACT, front.isSharp), random());
  var hit = front;
  var radiance = front.surface.emission;
  for (var isBack = false; ; isBack = true) {
    let share = select(vec3f(0.0), backShareOf(hit.surface.flags), HAS_TRANSLUCENCY);
    radiance += faceRadiance(hit, viewer, select(1.0 - share, share, isBack), f32(withSpecular && !isBack));
    if (!HAS_TRANSLUCENCY || isBack || !isTranslucent(hit.surface.flags)) {
      break;
    }
    hit = backOf(hit);
  }
  return radiance;
}
