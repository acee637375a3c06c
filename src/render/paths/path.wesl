// One path from the camera, on the same world and materials as the real-time light.
import package::bvh::traverse::{HIT_MISS, Ray};
import package::materials::alpha::{ALPHA_TRUTH, chooseAlphaMethod};
import package::render::rays::direct::{SOURCE_BRIGHT_SKY, SOURCE_SUN, sampleSource, shadowOf};
import package::render::screen::view::pixelWidthAt;
import package::render::rays::mirror::rayAlpha;
import package::shading::brdf::{MIN_ROUGHNESS, ggxAlpha, lobeAlbedos, reflectedShare, reflectionDensity};
import package::shading::math::{FAR, PI, TINY, keptAbove, luminance, maxOf};
import package::shading::random::{random, random2};
import package::shading::sampling::{powerHeuristic, sampleCosine, sampleVisibleNormal};
import package::shading::surface::{SURFACE_BAKED, SURFACE_GLOWS_ONLY, Surface, backShareOf, kindOf};
import package::shading::translucency::isTranslucent;
import package::world::lights::emitters::{emitterDirectionDensity, sampleEmitter};
import package::world::hit_surface::{HitPoint, resolveHit};
import package::world::lights::lights::{LightSample, sampleLocalLights};
import package::world::sky::sky::{gatheredSky, skyRadiance};
import package::world::trace::{FIND_GLASS, isHit, traceWorld, transmittanceAt};
import package::world::world::{MASK_SEEN, unoccludedRadiance, world};

// Russian roulette ends nearly every path long before this.
const MAX_PATH_VERTICES = 64;
const FIRST_ROULETTE_VERTEX = 3;
// A smoother lobe finds the bright sky by itself, and a rougher one leaves that to light sampling.
const SKY_SAMPLED_ROUGHNESS = 0.25;
// A smoother lobe shows an emitter that is kept out of the lighting.
const MAX_GLOW_ROUGHNESS = 0.1;
const SOURCE_LOCAL_LIGHTS = 1u;
const SOURCE_EMITTERS = 3u;

struct Vertex {
  surface: Surface,
  position: vec3f,
  toEye: vec3f,
  specularChance: f32,
  // Scale the lobes: by what is not clear glass, and for the face that stands for both.
  diffuseShare: vec3f,
  specularShare: f32,
}

fn scatterDensity(at: Vertex, direction: vec3f) -> f32 {
  let specular = reflectionDensity(at.surface.normal, at.toEye, direction, ggxAlpha(at.surface.roughness));
  return mix(saturate(dot(at.surface.normal, direction)) / PI, specular, at.specularChance);
}

fn sampledLight(at: Vertex) -> vec3f {
  var radiance = vec3f(0.0);
  let normal = at.surface.normal;
  for (var source = SOURCE_SUN; source < select(3u, 4u, world.emitterCount > 0u); source++) {
    var sample: LightSample;
    if (source == SOURCE_EMITTERS) {
      let emitter = sampleEmitter(at.position, random(), random2());
      sample = emitter.light;
      sample.irradiance *= powerHeuristic(emitter.directionDensity, scatterDensity(at, sample.direction));
    } else if (source == SOURCE_LOCAL_LIGHTS) {
      sample = sampleLocalLights(at.position, normal, random(), random2());
    } else {
      sample = sampleSource(source, at.position, normal);
    }
    let share = reflectedShare(at.surface, at.toEye, sample.direction);
    // A light object is a point, and a perfect mirror's image of it is one too, which no pixel shows.
    let least = select(select(MIN_ROUGHNESS, 0.0, source == SOURCE_EMITTERS), SKY_SAMPLED_ROUGHNESS, source == SOURCE_BRIGHT_SKY);
    let specular = f32(at.surface.roughness >= least) * at.specularShare * share.specular;
    radiance += sample.irradiance * (at.diffuseShare * share.diffuse + specular) * shadowOf(sample, at.position, normal, at.surface.faceNormal, 0u);
  }
  return radiance;
}

struct Path {
  ray: Ray,
  throughput: vec3f,
  // The part of the throughput for which the bright sky was not sampled.
  sharpSky: vec3f,
  // These describe the last scattering: the ray's density, which is FAR for the camera's, and the way from there to the ray's origin, past any glass.
  density: f32,
  passed: f32,
  // The part of the throughput that has only been mirrored.
  mirrored: vec3f,
  radiance: vec3f,
}

var<private> path: Path;

fn scatter(at: Vertex) {
  let s = at.surface;
  var direction = sampleCosine(s.normal, random2());
  let isSpecular = random() < at.specularChance;
  if (isSpecular) {
    direction = reflect(-at.toEye, sampleVisibleNormal(s.normal, at.toEye, ggxAlpha(s.roughness), random2()));
  }
  var share = reflectedShare(s, at.toEye, direction);
  share.specular *= at.specularShare;
  path.density = scatterDensity(at, direction);
  let weight = path.throughput / max(path.density, TINY);
  path.throughput = weight * (at.diffuseShare * share.diffuse + share.specular);
  path.sharpSky = weight * share.specular * f32(s.roughness < SKY_SAMPLED_ROUGHNESS);
  path.mirrored *= share.specular * f32(s.roughness < MAX_GLOW_ROUGHNESS) / max(path.density, TINY);
  if (isSpecular) {
    // A mirror's lobe is too narrow for its density to be a float, so it is weighed wide and then drawn together.
    direction = normalize(mix(reflect(-at.toEye, s.normal), direction, rayAlpha(s.roughness) / ggxAlpha(s.roughness)));
  }
  path.ray.origin = at.position;
  path.ray.direction = keptAbove(direction, s.faceNormal);
  path.passed = 0.0;
}

fn passThrough(point: HitPoint, distance: f32) {
  path.ray.origin = point.position - 2.0 * point.offset * point.surface.faceNormal;
  path.passed += distance;
}

// Glass is a thin sheet: light goes straight through it or scatters off it. True if the path went through.
fn passGlass(point: HitPoint, transmittance: vec3f, distance: f32) -> bool {
  let chance = min(maxOf(transmittance), 0.9);
  let passes = random() < chance;
  let weight = select(vec3f(point.coverage / (1.0 - chance)), transmittance / chance, passes);
  path.throughput *= weight;
  path.sharpSky *= weight;
  path.mirrored *= weight;
  if (passes) {
    passThrough(point, distance);
  }
  return passes;
}

// Of a translucent surface, either face at random. The back has no specular lobe.
fn faceOf(point: HitPoint, toEye: vec3f) -> Vertex {
  var at = Vertex(point.surface, point.position, toEye, 0.0, vec3f(1.0 - point.transmission), 1.0);
  if (isTranslucent(point.surface.flags)) {
    let share = backShareOf(point.surface.flags);
    let isBack = random() < 0.5;
    at.diffuseShare *= 2.0 * select(1.0 - share, share, isBack);
    at.specularShare = select(2.0, 0.0, isBack);
    if (isBack) {
      at.position -= 2.0 * point.offset * point.surface.faceNormal;
      at.toEye = -toEye;
      at.surface.normal = -point.surface.normal;
      at.surface.faceNormal = -point.surface.faceNormal;
    }
  }
  return at;
}

fn visit(point: HitPoint, distance: f32) {
  let toEye = -path.ray.direction;
  let emitterDensity = emitterDirectionDensity(point.emitterDensity, path.passed + distance, dot(point.surface.faceNormal, toEye));
  let seeing = select(path.throughput, path.mirrored, (point.surface.flags & SURFACE_GLOWS_ONLY) != 0u);
  path.radiance += seeing * point.surface.emission * powerHeuristic(path.density, emitterDensity);

  var at = faceOf(point, toEye);
  let isBaked = kindOf(point.surface.flags) == SURFACE_BAKED;
  // Baked light holds the bounce off such a surface, so only the camera and mirrors see the lights on it.
  at.diffuseShare *= f32(!isBaked || maxOf(path.mirrored) > 0.0);
  let albedos = lobeAlbedos(at.surface, at.toEye);
  let specular = at.specularShare * luminance(albedos.specular);
  at.specularChance = specular / max(specular + luminance(at.diffuseShare * albedos.diffuse), TINY);
  let fill = (at.diffuseShare * albedos.diffuse + at.specularShare * albedos.specular) * unoccludedRadiance(at.surface.normal);
  path.radiance += path.throughput * (sampledLight(at) + fill);
  at.diffuseShare *= f32(!isBaked);
  scatter(at);
}

// The radiance that arrives along a camera ray, pre-exposed. The caller seeds the random numbers.
fn tracePath(origin: vec3f, direction: vec3f) -> vec3f {
  chooseAlphaMethod(ALPHA_TRUTH, 0.0);
  path = Path(Ray(origin, FAR, direction, MASK_SEEN), vec3f(1.0), vec3f(1.0), FAR, 0.0, vec3f(1.0), vec3f(0.0));
  for (var vertex = 0; vertex < MAX_PATH_VERTICES; vertex++) {
    let hit = traceWorld(path.ray, FIND_GLASS).hit;
    if (!isHit(hit)) {
      let sky = path.sharpSky * skyRadiance(path.ray.direction) + (path.throughput - path.sharpSky) * gatheredSky(path.ray.direction);
      return path.radiance + f32(hit.instance == HIT_MISS) * sky;
    }
    // The samples of a pixel already spread over it, so textures are read sharper than that.
    let point = resolveHit(path.ray, hit, 0.25 * pixelWidthAt(hit.distance));
    let isGlass = point.coverage < 1.0 || point.transmission > 0.0;
    if (path.density == FAR && !point.isDrawn) {
      // The camera sees through the side of a triangle that the raster does not draw.
      passThrough(point, hit.distance);
    } else if (!isGlass || !passGlass(point, transmittanceAt(hit).rgb, hit.distance)) {
      visit(point, hit.distance);
    }
    let survival = select(1.0, min(1.0, maxOf(path.throughput)), vertex >= FIRST_ROULETTE_VERTEX);
    if (maxOf(path.throughput) <= 0.0 || random() >= survival) {
      break;
    }
    path.throughput /= survival;
    path.sharpSky /= survival;
    path.mirrored /= survival;
  }
  return path.radiance;
}
