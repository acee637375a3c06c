// Light that comes straight from its source to a point, with one shadow ray for each kind of source.
import package::bvh::traverse::Ray;
import package::render::rays::sun_map::mappedSunlight;
import package::shading::math::{FAR, maxOf};
import package::shading::random::{random, random2};
import package::shading::surface::{SURFACE_CHARACTER, SURFACE_UNSHADOWED, SURFACE_WRAPPED, kindOf};
import package::world::lights::emitters::sampleEmitters;
import package::world::lights::light_maps::{cloudTransmittance, sunlight};
import package::world::lights::lights::{LightSample, Pick, inverseChance, offer, sampleLocalLights, sampleLight, sampleWeight};
import package::world::sky::sky::sampleBrightSky;
import package::world::trace::visibility;
import package::world::world::{MASK_SHADOWS, world};

const SOURCE_SUN = 0u;
// The other light objects and the emitters.
const SOURCE_LOCAL = 1u;
const SOURCE_BRIGHT_SKY = 2u;
const SOURCE_COUNT = 3u;
// The sun has a shadow map of its own, and so takes the second key light's channel too.
override HAS_MAPPED_SUN = false;

const HIT_EMITTER_CANDIDATES = 2u;
// The sine of the least angle between a shadow ray and its face. It covers the rounding of a packed normal.
const SKIM_SINE = 0.02;
// A light that is farther behind a face than this sine says is behind a wall, and not past the edge of a coarse curve.
const MAX_SKIMMED_SINE = 0.55;

struct SourceSample {
  light: LightSample,
  // It is of a light object, which no ray can meet, and not of an emitter or the sky.
  isLightObject: bool,
}

fn sampleSource(source: u32, position: vec3f, normal: vec3f) -> SourceSample {
  if (source == SOURCE_LOCAL) {
    let analytic = sampleLocalLights(position, normal, random(), random2());
    let emitter = sampleEmitters(position, normal, HIT_EMITTER_CANDIDATES);
    var pick = Pick(0.0, random(), 0.0);
    var sample = SourceSample(analytic, true);
    _ = offer(&pick, sampleWeight(analytic, normal));
    if (offer(&pick, sampleWeight(emitter, normal))) {
      sample = SourceSample(emitter, false);
    }
    sample.light.irradiance *= inverseChance(pick);
    return sample;
  }
  if (source == SOURCE_SUN && world.sunCount > 0u) {
    return SourceSample(sampleLight(0u, position, random2()), true);
  }
  if (source == SOURCE_BRIGHT_SKY && world.environmentScale > 0.0) {
    return SourceSample(sampleBrightSky(random()), false);
  }
  return SourceSample(LightSample(normal, 0.0, vec3f(0.0)), false);
}

// What is known of a light sample's shadow before any ray is traced.
struct Shadow {
  // The share of the sample that arrives if `ray` is clear.
  clear: f32,
  // No ray is needed if its length is 0.
  ray: Ray,
}

// A smooth normal may face a light that its flat face turns away from. The ray then skims the face, since one through
// the mesh's own body would shadow a coarse curve in steps.
fn skimming(direction: vec3f, faceNormal: vec3f, isWrapped: bool) -> vec3f {
  let sine = dot(direction, faceNormal);
  return select(direction, normalize(direction + (SKIM_SINE - sine) * faceNormal), sine < SKIM_SINE && (isWrapped || sine > -MAX_SKIMMED_SINE));
}

// For a point of a surface with `flags`. Nothing within `start` of it counts, and no ray is spent on a sample that brings nothing.
fn shadowPast(start: f32, sample: LightSample, position: vec3f, normal: vec3f, faceNormal: vec3f, flags: u32) -> Shadow {
  let isWrapped = kindOf(flags) == SURFACE_WRAPPED;
  var shadow = Shadow(f32(select(sampleWeight(sample, normal), maxOf(sample.irradiance), isWrapped) > 0.0), Ray());
  if (shadow.clear == 0.0 || sample.reach <= 0.0 || (flags & SURFACE_UNSHADOWED) != 0u) {
    return shadow;
  }
  if (sample.reach >= FAR) {
    shadow.clear = cloudTransmittance(position, sample.direction);
  }
  if (start < sample.reach && shadow.clear > 0.0) {
    let direction = skimming(sample.direction, faceNormal, isWrapped);
    shadow.ray = Ray(position + start * direction, sample.reach - start, direction, MASK_SHADOWS);
  }
  return shadow;
}

// The same for a hit. The sun's map may save the ray if `isMapped`.
fn shadowAtHit(isMapped: bool, sample: LightSample, position: vec3f, normal: vec3f, faceNormal: vec3f, flags: u32) -> Shadow {
  var known = sample;
  var start = 0.0;
  if (isMapped && kindOf(flags) != SURFACE_CHARACTER && sampleWeight(sample, normal) > 0.0) {
    let mapped = mappedSunlight(position, faceNormal);
    known.irradiance *= f32(mapped != 0.0);
    start = select(0.0, FAR, mapped == 1.0);
  }
  return shadowPast(start, known, position, normal, faceNormal, flags);
}

fn needsRay(shadow: Shadow) -> bool {
  return shadow.ray.maxDistance > 0.0;
}

// Traces the shadow's ray on the spot, and returns the share of the sample that arrives.
fn traceShadow(shadow: Shadow) -> vec3f {
  if (needsRay(shadow)) {
    return shadow.clear * visibility(shadow.ray);
  }
  return vec3f(shadow.clear);
}

fn shadowOf(sample: LightSample, position: vec3f, normal: vec3f, faceNormal: vec3f, flags: u32) -> vec3f {
  return traceShadow(shadowPast(0.0, sample, position, normal, faceNormal, flags));
}

// How far from a point the sun's own shadow map holds all casters.
fn mappedReachAt(position: vec3f) -> f32 {
  return max(0.0, dot(sunlight.mappedReach, vec4f(position, 1.0)));
}
