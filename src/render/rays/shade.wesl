// The light that leaves a hit: its own, the lights', and from the probes every further bounce.
import package::render::rays::direct::{SOURCE_BRIGHT_SKY, SOURCE_COUNT, SOURCE_SUN, needsRay, sampleSource, shadowAtHit};
import package::render::rays::light_sum::{addLight, addShadowedLight};
import package::render::rays::mirror::{MIN_HIGHLIGHT_ROUGHNESS, highlightShare, isGlossyMetal, isPerfectMirror};
import package::render::rays::shadow_queue::SHADOW_EXACT;
import package::render::rays::queue::{FATE_SCREEN_HIT, RayHit};
import package::render::rays::screen_light::{ScreenLight, looksMatte, screenLightAt};
import package::render::reflections::anisotropy::{HAS_ANISOTROPY, evaluateStretched, stretchedLobe};
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::brdf::{lobeAlbedos, reflectedShare};
import package::shading::math::{PI, maxOf};
import package::shading::random::random;
import package::shading::surface::{SURFACE_BAKED, SURFACE_VEGETATION, SURFACE_WRAPPED, backShareOf, kindOf};
import package::shading::translucency::{Face, HAS_TRANSLUCENCY, diffuseCosine, isTranslucent, pickFace};
import package::render::volume::lookup::{Query, makeQuery};
import package::render::volume::hit_light::{ProbeUse, addHitProbeLight};
import package::render::volume::trust::Viewer;
import package::world::lights::lights::LightSample;
import package::world::world::{unoccludedRadiance, world};

// A diffuse ray takes a surface's highlights as if it were at least this rough, since sharper ones would be fireflies.
const MIN_CAUSTIC_ROUGHNESS = 0.5;
// A sheet's back is taken to lie this share of the ray's length behind the hit, and this share of its coordinates.
const SHEET_THICKNESS = 0.002;
const SHEET_ROUNDING = 2e-6;

fn queryAt(hit: RayHit) -> Query {
  return makeQuery(hit.position, hit.surface.faceNormal, -hit.direction * hit.distance, false);
}

// For the probes a surface has one lobe, which reflects as much as all of its own do.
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
  back.occlusion = 0.0;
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

// The ray that found a hit.
struct Arrival {
  viewer: Viewer,
  throughput: vec3f,
  // A diffuse ray stands for so wide a cone that it takes less of a hit's detail.
  isDiffuse: bool,
  // Whether another ray brings the light of the specular lobe, and whether one may bring that of the probes.
  skipsSpecular: bool,
  mayGoOn: bool,
}

// Adds what one face reflects, with its lobes scaled by the two weights. Returns the throughput with which a path is to
// go on in place of the probes.
fn addFaceLight(hit: RayHit, arrival: Arrival, diffuseWeight: vec3f, specularWeight: vec3f) -> vec3f {
  var surface = hit.surface;
  let toEye = -hit.direction;
  let albedos = lobeAlbedos(surface, toEye);
  let diffuse = diffuseWeight * albedos.diffuse;
  let specular = specularWeight * albedos.specular;
  let isBaked = kindOf(surface.flags) == SURFACE_BAKED;
  if (maxOf(diffuse + specular) == 0.0 || (isBaked && arrival.isDiffuse)) {
    return vec3f(0.0);
  }
  let skyGain = surface.skyGain;
  let isMatte = arrival.isDiffuse && !isGlossyMetal(surface);
  var onScreen = ScreenLight();
  if (!isBaked && (isMatte || looksMatte(surface.roughness, diffuse, specular))) {
    onScreen = screenLightAt(hit, arrival.isDiffuse);
  }
  surface.roughness = max(surface.roughness, select(MIN_HIGHLIGHT_ROUGHNESS, MIN_CAUSTIC_ROUGHNESS, arrival.isDiffuse));
  for (var source = 0u; source < SOURCE_COUNT; source++) {
    let drawn = sampleSource(source, hit.position, surface.normal);
    let sample = drawn.light;
    if (onScreen.isKnown && !drawn.isLightObject) {
      continue;
    }
    var share = reflectedShare(surface, toEye, sample.direction);
    if (kindOf(surface.flags) == SURFACE_WRAPPED && !arrival.isDiffuse) {
      share.diffuse = albedos.diffuse * diffuseCosine(surface.flags, dot(sample.direction, surface.normal)) / PI;
    }
    if (HAS_ANISOTROPY && hit.stretch < 0.0) {
      share.specular = albedos.specular * evaluateStretched(stretchedLobe(surface.normal, surface.roughness, hit.stretch), toEye, sample.direction).x;
    }
    // As in the path tracer, a perfect mirror throws no patch of a light object's light.
    let isThrown = !(drawn.isLightObject && isPerfectMirror(hit.surface.roughness));
    let highlight = specularWeight * select(highlightShare(hit.surface.roughness), f32(isThrown), arrival.isDiffuse);
    let unshadowed = select(1.0, skyGain, source == SOURCE_BRIGHT_SKY) * sample.irradiance * (diffuseWeight * share.diffuse + highlight * share.specular);
    // The pixel has the sun's shadow if that is a key light, and the other lights' if none of them is.
    if (onScreen.isKnown && select(world.keyLightCount <= world.sunCount, world.keyLightCount > 0u, source == SOURCE_SUN) && sample.reach > 0.0) {
      addLight(select(onScreen.locals, onScreen.firstKey, source == SOURCE_SUN) * unshadowed);
    } else {
      addDirectLight(hit, source, sample, unshadowed);
    }
  }

  addLight((diffuse + specular) * unoccludedRadiance(surface.normal) * f32(!arrival.isDiffuse));
  if (onScreen.isKnown || skyGain == 0.0) {
    addLight((diffuse + specular) * onScreen.indirect);
    return vec3f(0.0);
  }
  let blur = max(smoothstep(0.3, 0.8, hit.surface.roughness), f32(isMatte));
  let reading = ProbeUse(
    diffuse * f32(!isBaked) + blur * specular, (1.0 - blur) * specular, skyGain, 1.0 - hit.occlusion,
    // Foliage has too much detail of its own for a faint leak to show on it.
    hit.isSharp && kindOf(surface.flags) != SURFACE_VEGETATION, arrival.isDiffuse, arrival.mayGoOn && isMatte && skyGain == 1.0,
  );
  let isLit = addHitProbeLight(queryAt(hit), surface.normal, reflect(hit.direction, surface.normal), arrival.viewer, reading);
  return select(reading.irradiance, vec3f(0.0), isLit);
}

// Adds a hit's light. Returns the throughput of a diffuse path that is to go on, from the face that `hit` is left as.
// A reflection takes both faces of a translucent sheet, as the raster shows them, and a diffuse ray one at random.
fn addSurfaceLight(hit: ptr<function, RayHit>, arrival: Arrival) -> vec3f {
  let flags = (*hit).surface.flags;
  let throughput = arrival.throughput;
  addLight(throughput * (*hit).surface.emission);
  let hasBack = HAS_TRANSLUCENCY && isTranslucent(flags);
  var face = Face(false, 1.0 - select(vec3f(0.0), backShareOf(flags), hasBack));
  if (hasBack && arrival.isDiffuse) {
    face = pickFace(flags, random());
  }
  var goingOn: vec3f;
  for (var isLast = false; !isLast; face = Face(true, backShareOf(flags))) {
    if (HAS_TRANSLUCENCY && face.isBack) {
      *hit = backOf(*hit);
    }
    let specular = select(vec3f(f32(!arrival.skipsSpecular && !face.isBack)), face.weight, arrival.isDiffuse);
    goingOn = addFaceLight(*hit, arrival, throughput * face.weight, throughput * specular);
    isLast = !hasBack || face.isBack || arrival.isDiffuse;
  }
  return goingOn;
}
