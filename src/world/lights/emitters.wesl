// Triangles that give off light, sampled directly so that a small bright one makes no fireflies.
import package::materials::lookup::emissionAt;
import package::materials::material::{MapPoint, materials};
import package::shading::math::{FAR, PI, TINY};
import package::shading::packing::unpackColor;
import package::shading::random::{random, random2};
import package::shading::sampling::{powerHeuristic, sampleTriangle};
import package::shading::surface::{SURFACE_UNLIT, kindOf};
import package::world::lights::lights::{LightSample, Pick, SHADOW_REACH, inverseChance, offer, sampleWeight};
import package::world::world::world;

struct Emitter { // @host
  corner: vec3f,
  // The chance of picking this triangle or an earlier one.
  cumulativeChance: f32,
  edge1: vec3f,
  material: u32,
  edge2: vec3f,
  // The triangle's and the instance's packed colours, which an unlit material shines with.
  colors: vec2u,
  uvs: mat3x2f,
}

var<storage, read> emitters: array<Emitter>;

// The density, over directions, with which emitter sampling finds a point at `distance`.
fn emitterDirectionDensity(areaDensity: f32, distance: f32, cosine: f32) -> f32 {
  return areaDensity * distance * distance / max(abs(cosine), 1e-6);
}

// An emitter's light is split in two. What looks large is gathered by diffuse rays and probes, and what looks small
// is sampled. The split does not depend on the receiver, so a probe can hold the gathered share for any normal.
fn gatheredShare(directionDensity: f32) -> f32 {
  return powerHeuristic(1.0 / PI, directionDensity);
}

struct EmitterSample {
  light: LightSample,
  directionDensity: f32,
}

// A point on any emitter, by power. Both sides of a triangle shine.
fn sampleEmitter(position: vec3f, choice: f32, u: vec2f) -> EmitterSample {
  var low = 0u;
  var high = world.emitterCount - 1u;
  while (low < high) {
    let middle = (low + high) >> 1u;
    if (emitters[middle].cumulativeChance <= choice) {
      low = middle + 1u;
    } else {
      high = middle;
    }
  }
  let emitter = emitters[low];
  let weights = sampleTriangle(u);
  let toPoint = emitter.corner + weights.x * emitter.edge1 + weights.y * emitter.edge2 - position;
  let distance = max(length(toPoint), TINY);
  let cosine = dot(normalize(cross(emitter.edge1, emitter.edge2)), toPoint) / distance;
  let density = emitterDirectionDensity(materials[emitter.material].emitterDensity, distance, cosine);
  let uv = emitter.uvs * vec3f(1.0 - weights.x - weights.y, weights);
  // An emitter has no second UVs, so a map on those is read at its coarsest.
  var radiance = emissionAt(emitter.material, MapPoint(uv.xyxy, vec2f(0.0, FAR)));
  if (kindOf(materials[emitter.material].flags) == SURFACE_UNLIT) {
    radiance *= unpackColor(emitter.colors.x).rgb * unpackColor(emitter.colors.y).rgb;
  }
  let irradiance = radiance * world.preExposure / max(density, 1e-12);
  return EmitterSample(LightSample(toPoint / distance, distance * SHADOW_REACH, irradiance), density);
}

// The share of emitted light that is not gathered: the best of `candidates` points, by what each would bring.
// Talbot et al. 2005, "Importance Resampling for Global Illumination".
fn sampleEmitters(position: vec3f, normal: vec3f, candidates: u32) -> LightSample {
  var pick = Pick(0.0, random(), 0.0);
  var picked = LightSample();
  for (var i = 0u; i < candidates && world.emitterCount > 0u; i++) {
    var sample = sampleEmitter(position, (f32(i) + random()) / f32(candidates), random2());
    sample.light.irradiance *= (1.0 - gatheredShare(sample.directionDensity)) / f32(candidates);
    if (offer(&pick, sampleWeight(sample.light, normal))) {
      picked = sample.light;
    }
  }
  picked.irradiance *= inverseChance(pick);
  return picked;
}
