// The light that a vertex of a path samples.
//
// Light comes through glass in one of two ways, and never both. Where the glass lets it go straight on, as a pane does,
// a shadow ray brings it. A lens or a frosted surface blocks that ray, and the light is sampled from the glass's far
// side by the paths that get there, which gives caustics.
import package::bvh::traverse::HIT_MISS;
import package::render::paths::sampler::lightNumbers;
import package::render::paths::state::path;
import package::render::rays::direct::{SOURCE_BRIGHT_SKY, SOURCE_SUN, needsRay, shadowPast};
import package::shading::bsdf::{Bsdf, LOBE_COAT, LOBE_COUNT, LOBE_GLASS, LOBE_SPECULAR, evaluateLobe};
import package::shading::dielectric::{refractivePower, straightShare};
import package::shading::math::maxOf;
import package::shading::random::random;
import package::shading::sampling::powerHeuristic;
import package::world::lights::emitters::sampleEmitter;
import package::world::lights::lights::{LightSample, sampleLight, sampleLocalLights};
import package::world::sky::sky::{brightSkyDensity, gatheredSky, plainSky, sampleBrightSky, skyRadiance};
import package::world::trace::{FIND_ANY, traceWorld};
import package::world::world::world;

const SOURCE_LOCAL_LIGHTS = 1u;
const SOURCE_EMITTERS = 3u;
// A lobe of this width blurs what it shows too much for a softened caustic to be told from a sharp one.
const WIDE_ALPHA = 0.0625;
// Few paths find a point of light by way of a smooth surface, so for caustics it counts as this rough. Less is sharper and
// noisier. Kaplanyan and Dachsbacher 2013, "Path Space Regularization for Holistic and Robust Light Transport".
const CAUSTIC_ALPHA = 0.08;

struct Vertex {
  // Where rays start on the eye's side, and the step from there to the other side.
  position: vec3f,
  through: vec3f,
  faceNormal: vec3f,
  // The chance of following each lobe.
  chances: array<f32, LOBE_COUNT>,
  // The share of the light samples that go to the other side.
  backChance: f32,
  // The path's bend if it goes through.
  bend: vec4f,
  // Whether the specular lobe and the coat are too smooth to show a point of light.
  isMirror: vec2<bool>,
  skyGain: f32,
}

// The path's gains past one lobe. A sky gain scales the environment's light, and all that a visible reflection shows.
// Gains over 1 multiply only once, since a surface that gives back more than it takes would light itself without end.
fn gainsPast(skyGain: f32, lobe: u32, isTransmitted: bool) -> vec2f {
  let scaled = min(path.gains * skyGain, max(path.gains, vec2f(skyGain * skyGain)));
  let passesGlass = lobe == LOBE_GLASS && isTransmitted;
  return select(path.gains, scaled, vec2(!passesGlass, !passesGlass && path.isSpecular && lobe >= LOBE_SPECULAR));
}

fn isWideLobe(bsdf: ptr<function, Bsdf>, lobe: u32) -> bool {
  let isBoundary = lobe == LOBE_GLASS && (*bsdf).eta > 0.0;
  return sqrt((*bsdf).alphas[lobe].x * (*bsdf).alphas[lobe].y) * select(1.0, refractivePower((*bsdf).eta), isBoundary) >= WIDE_ALPHA;
}

// The sky at the end of the path, less what light sampling has brought of it.
fn unsampledSky(direction: vec3f) -> vec3f {
  let sampled = mix(f32(path.isWide), powerHeuristic(brightSkyDensity(direction), path.skyDensity), path.straight * straightShare(path.bend));
  return mix(plainSky(direction), mix(skyRadiance(direction), gatheredSky(direction), sampled), path.gains.x);
}

fn sampledLight(bsdf: ptr<function, Bsdf>, vertex: Vertex) -> vec3f {
  var at = vertex;
  var radiance = vec3f(0.0);
  let isBack = random() < at.backChance;
  let side = select(1.0, -1.0, isBack);
  let position = at.position + f32(isBack) * at.through;
  let normal = side * (*bsdf).world_from_base[2];
  let straight = f32(isBack && !path.isCameraRay) * straightShare(at.bend);
  let u = lightNumbers();
  for (var source = SOURCE_SUN; source < select(3u, 4u, world.emitterCount > 0u); source++) {
    var sample = LightSample(normal, 0.0, vec3f(0.0));
    var density = 0.0;
    if (source == SOURCE_EMITTERS) {
      let emitter = sampleEmitter(position, u.y, u.zw);
      sample = emitter.light;
      density = emitter.directionDensity;
    } else if (source == SOURCE_LOCAL_LIGHTS) {
      sample = sampleLocalLights(position, normal, u.y, u.zw);
    } else if (source == SOURCE_SUN && world.sunCount > 0u) {
      sample = sampleLight(0u, position, u.zw);
    } else if (source == SOURCE_BRIGHT_SKY && world.environmentScale > 0.0) {
      sample = sampleBrightSky(u.x);
      density = brightSkyDensity(sample.direction);
    }
    var share = vec3f(0.0);
    for (var lobe = 0u; lobe < LOBE_COUNT && maxOf(sample.irradiance) > 0.0; lobe++) {
      let isGlass = lobe == LOBE_GLASS;
      let isCaustic = path.isWide && source != SOURCE_EMITTERS;
      // A light object is a point, and a perfect mirror's image of it is one too, which no pixel shows.
      var counts = (isCaustic && isGlass) || lobe < LOBE_SPECULAR || !select(at.isMirror.x, at.isMirror.y, lobe == LOBE_COAT);
      if (source >= SOURCE_BRIGHT_SKY) {
        counts = !isGlass || (source == SOURCE_BRIGHT_SKY && (isCaustic || isWideLobe(bsdf, lobe)));
      }
      if (counts && at.chances[lobe] > 0.0) {
        let minAlpha = min(1.0, CAUSTIC_ALPHA / select(1.0, refractivePower((*bsdf).eta), isGlass && (*bsdf).eta > 0.0));
        let value = evaluateLobe(bsdf, lobe, sample.direction, f32(isCaustic) * minAlpha, source < SOURCE_BRIGHT_SKY);
        let isWeighed = source >= SOURCE_BRIGHT_SKY && !isCaustic;
        let weight = select(1.0, powerHeuristic(density, at.chances[lobe] * value.density), isWeighed);
        // The host shows a light object's highlight unscaled.
        let gains = gainsPast(at.skyGain, lobe, isBack);
        let gain = select(select(path.gains.y, gains.y, source == SOURCE_EMITTERS), gains.x, source == SOURCE_BRIGHT_SKY);
        share += gain * value.share * select(weight, 1.0 - straight * path.straightShadows[min(source, 2u)], isGlass);
      }
    }
    let shadow = shadowPast(0.0, sample, position, normal, side * at.faceNormal, 0u);
    var clear = vec3f(shadow.clear);
    var unbent = 1.0;
    if (needsRay(shadow) && maxOf(share) > 0.0) {
      let traced = traceWorld(shadow.ray, FIND_ANY);
      unbent = select(1.0, straightShare(traced.bend), traced.hit.instance == HIT_MISS);
      clear *= f32(traced.hit.instance == HIT_MISS) * unbent * traced.transmittance;
    }
    if (source < SOURCE_EMITTERS && at.chances[LOBE_GLASS] == 0.0) {
      path.straightShadows[source] = unbent;
    }
    radiance += sample.irradiance * share * clear;
  }
  return radiance / select(1.0 - at.backChance, at.backChance, isBack);
}
