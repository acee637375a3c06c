// Light that comes straight from its source to a point, with one shadow ray for each kind of source.
import package::bvh::traverse::Ray;
import package::render::rays::sun_map::mappedSunlight;
import package::shading::math::FAR;
import package::shading::random::{random, random2};
import package::shading::surface::{SURFACE_CHARACTER, SURFACE_UNSHADOWED};
import package::world::lights::emitters::sampleEmitters;
import package::world::lights::light_maps::{cloudTransmittance, sunlight};
import package::world::lights::lights::{LightSample, Pick, inverseChance, offer, sampleLocalLights, sampleLight, sampleWeight};
import package::world::sky::sky::sampleBrightSky;
import package::world::trace::{rayMask, visibility};
import package::world::world::{MASK_SHADOWS, world};

const SOURCE_SUN = 0u;
// The other light objects and the emitters.
const SOURCE_LOCAL = 1u;
const SOURCE_BRIGHT_SKY = 2u;
const SOURCE_COUNT = 3u;
// The sun has a shadow map of its own, and so takes the second key light's channel too.
override HAS_MAPPED_SUN = false;

const HIT_EMITTER_CANDIDATES = 2u;

fn sampleSource(source: u32, position: vec3f, normal: vec3f) -> LightSample {
  if (source == SOURCE_LOCAL) {
    let analytic = sampleLocalLights(position, normal, random(), random2());
    let emitter = sampleEmitters(position, normal, HIT_EMITTER_CANDIDATES);
    var pick = Pick(0.0, random(), 0.0);
    var sample = analytic;
    _ = offer(&pick, sampleWeight(analytic, normal));
    if (offer(&pick, sampleWeight(emitter, normal))) {
      sample = emitter;
    }
    sample.irradiance *= inverseChance(pick);
    return sample;
  }
  if (source == SOURCE_SUN && world.sunCount > 0u) {
    return sampleLight(0u, position, random2());
  }
  if (source == SOURCE_BRIGHT_SKY && world.environmentScale > 0.0) {
    return sampleBrightSky(random());
  }
  return LightSample(normal, 0.0, vec3f(0.0));
}

// As `shadowOf`, for a hit, where the sun's map may save the ray.
fn shadowAtHit(source: u32, sample: LightSample, position: vec3f, normal: vec3f, faceNormal: vec3f, flags: u32) -> vec3f {
  var known = sample;
  var start = 0.0;
  if (source == SOURCE_SUN && (flags & SURFACE_CHARACTER) == 0u && sampleWeight(sample, normal) > 0.0) {
    let mapped = mappedSunlight(position, faceNormal);
    known.irradiance *= f32(mapped != 0.0);
    start = select(0.0, FAR, mapped == 1.0);
  }
  return shadowPast(start, known, position, normal, flags);
}

// The share of `sample` that reaches a point of a surface with `flags`. No ray is spent on one that brings nothing.
fn shadowOf(sample: LightSample, position: vec3f, normal: vec3f, flags: u32) -> vec3f {
  return shadowPast(0.0, sample, position, normal, flags);
}

// The same, where nothing within `start` of the point counts.
fn shadowPast(start: f32, sample: LightSample, position: vec3f, normal: vec3f, flags: u32) -> vec3f {
  if (!(sampleWeight(sample, normal) > 0.0)) {
    return vec3f(0.0);
  }
  if (sample.reach <= 0.0 || (flags & SURFACE_UNSHADOWED) != 0u) {
    return vec3f(1.0);
  }
  var clear = 1.0;
  if (sample.reach >= FAR) {
    clear = cloudTransmittance(position, sample.direction);
  }
  if (start >= sample.reach || clear == 0.0) {
    return vec3f(clear);
  }
  return clear * visibility(Ray(position + start * sample.direction, sample.reach - start, sample.direction, rayMask(MASK_SHADOWS, flags)));
}

// How far from a point the sun's own shadow map holds all casters.
fn mappedReachAt(position: vec3f) -> f32 {
  return max(0.0, dot(sunlight.mappedReach, vec4f(position, 1.0)));
}
