// One path from the camera, on the same world and materials as the real-time light.
import package::bvh::traverse::{HIT_MISS, Hit, Ray};
import package::materials::alpha::{ALPHA_TRUTH, chooseAlphaMethod};
import package::materials::material::{HAS_SOLIDS, materials};
import package::render::paths::lights::{Vertex, gainsPast, isWideLobe, sampledLight, unsampledSky};
import package::render::paths::rasterized::{RASTER_NONE, RASTER_UNTRACED, distanceToRaster, matchRaster, pastHiddenCatcher, repaint, untracedPoint};
import package::render::paths::sampler::scatterNumbers;
import package::render::paths::state::{Path, path};
import package::render::screen::background::backgroundRadiance;
import package::render::screen::view::{pixelWidthAt, view};
import package::shading::brdf::MIN_ROUGHNESS;
import package::shading::bsdf::{Bsdf, LOBE_BACK, LOBE_COUNT, LOBE_DIFFUSE, LOBE_GLASS, LOBE_SPECULAR, makeBsdf, sampleLobe};
import package::shading::dielectric::{bendAt, hueColor, straightShare};
import package::shading::finish::{Finish, plainFinish};
import package::shading::math::{FAR, TINY, keptAbove, luminance, maxOf};
import package::shading::random::random;
import package::shading::sampling::powerHeuristic;
import package::shading::surface::{SURFACE_BAKED, SURFACE_GLOWS_ONLY, kindOf};
import package::world::hit_finish::resolveFinish;
import package::world::hit_surface::{HitPoint, isInsideOf, resolveHit};
import package::world::lights::emitters::emitterDirectionDensity;
import package::world::media::{NO_HUE, etaBetween, mediaBefore, mediaBehind, mediumTransmittance};
import package::world::trace::{FIND_GLASS, isHit, passingAt, traceWorld};
import package::world::world::{BACKGROUND_SKY, MASK_SEEN, fogShare, unoccludedRadiance, world};

// Russian roulette ends nearly every path long before this.
const MAX_PATH_STEPS = 64u;
const FIRST_ROULETTE_STEP = 3u;
// It starts at this throughput. Less gives longer paths, and less noise where light takes many bounces.
const ROULETTE_THROUGHPUT = 0.125;
const LAST_NUMBER = 0.9999999;
// A narrower lobe shows an emitter that is kept out of the lighting.
const MAX_GLOW_ALPHA = 0.01;
const PLAIN_IOR = 1.5;

// The samples of a pixel already spread over it, so textures are read sharper than that.
fn footprintOf(hit: Hit) -> f32 {
  return 0.25 * pixelWidthAt(hit.distance);
}

fn passThrough(point: HitPoint, distance: f32) {
  path.ray.origin = point.position - 2.0 * point.offset * point.surface.faceNormal;
  path.passed += distance;
}

// Light goes straight through a blended surface or scatters off it. True if the path went through.
fn passBlended(point: HitPoint, hit: Hit) -> bool {
  // It tints the light that passes, but not what the camera sees through it, which three only blends.
  let transmittance = select(passingAt(hit).uncovered, vec3f(1.0 - point.coverage), path.isCameraRay);
  let chance = min(maxOf(transmittance), 0.9);
  let passes = random() < chance;
  path.throughput *= select(vec3f(point.coverage / (1.0 - chance)), transmittance / chance, passes);
  return passes;
}

fn addEmission(point: HitPoint, distance: f32) {
  let emitterDensity = emitterDirectionDensity(point.emitterDensity, path.passed + distance, dot(point.surface.faceNormal, path.ray.direction));
  let isSeen = path.isSharp || (point.surface.flags & SURFACE_GLOWS_ONLY) == 0u;
  let share = mix(1.0, powerHeuristic(path.density, emitterDensity), path.straight * straightShare(path.bend));
  path.radiance += f32(isSeen) * share * path.gains.y * path.throughput * point.surface.emission;
}

fn vertexAt(point: HitPoint, finish: Finish, bsdf: ptr<function, Bsdf>) -> Vertex {
  let s = point.surface;
  var at = Vertex();
  at.position = point.position;
  at.through = -2.0 * point.offset * s.faceNormal;
  at.faceNormal = s.faceNormal;
  at.bend = path.bend + bendAt(select(s.smoothNormal, -s.smoothNormal, isInsideOf(point)), finish.ior, s.roughness, (*bsdf).eta > 0.0);
  at.isMirror = vec2f(s.roughness, finish.coatRoughness) < vec2f(MIN_ROUGHNESS);
  at.skyGain = s.skyGain;
  var total = 0.0;
  for (var lobe = 0u; lobe < LOBE_COUNT; lobe++) {
    // A faint lobe may still show a bright light, so it is followed more often than its albedo says.
    at.chances[lobe] = pow(max(luminance((*bsdf).albedos[lobe]), TINY), 0.75) * f32(maxOf((*bsdf).albedos[lobe]) > 0.0);
    total += at.chances[lobe];
  }
  for (var lobe = 0u; lobe < LOBE_COUNT; lobe++) {
    at.chances[lobe] /= max(total, TINY);
  }
  at.backChance = 0.5 * f32(at.chances[LOBE_BACK] + at.chances[LOBE_GLASS] > 0.0);
  return at;
}

// Follows one lobe. `behind` is what the path is in if it goes through. Baked light stands for the lobes before `firstTraced`.
fn scatter(bsdf: ptr<function, Bsdf>, vertex: Vertex, behind: vec4u, distance: f32, firstTraced: u32) {
  var at = vertex;
  var lobe = 0u;
  var u = scatterNumbers();
  for (; lobe < LOBE_GLASS && u.x >= at.chances[lobe]; lobe++) {
    u.x -= at.chances[lobe];
  }
  // What is left of the number that picked the lobe is as even as it was.
  u.x = min(u.x / max(at.chances[lobe], TINY), LAST_NUMBER);
  let sample = sampleLobe(bsdf, lobe, vec3f(u, random()));
  let isLost = at.chances[lobe] == 0.0 || lobe < firstTraced;
  path.throughput *= select(sample.weight / at.chances[lobe], vec3f(0.0), isLost);
  path.ray.origin = at.position + f32(sample.isTransmitted) * at.through;
  path.ray.direction = keptAbove(sample.direction, select(at.faceNormal, -at.faceNormal, sample.isTransmitted));
  path.media = select(path.media, behind, sample.isTransmitted);
  path.gains = gainsPast(at.skyGain, lobe, sample.isTransmitted);
  let wasWide = path.isWide;
  path.isWide |= isWideLobe(bsdf, lobe);
  path.isSharp &= (*bsdf).alphas[lobe].x < MAX_GLOW_ALPHA;
  path.isSpecular &= lobe >= LOBE_SPECULAR;
  path.isCameraRay &= lobe == LOBE_GLASS && sample.isTransmitted;
  if (lobe != LOBE_GLASS) {
    path.density = at.chances[lobe] * sample.density;
    path.skyDensity = f32(!wasWide) * path.density;
    path.passed = 0.0;
    path.bend = vec4f(0.0);
    path.straight = 1.0;
    return;
  }
  path.hasMetGlass = true;
  path.passed += distance;
  path.bend = select(vec4f(0.0, 0.0, 0.0, 1.0), at.bend, sample.isTransmitted);
  if (path.media.x == 0u) {
    path.straight *= straightShare(path.bend);
    path.bend = vec4f(0.0);
  }
}

fn visit(hit: Hit, found: HitPoint, isSolid: bool, raster: u32) {
  var point = found;
  var finish = plainFinish(0.0, PLAIN_IOR);
  if (raster != RASTER_UNTRACED) {
    finish = resolveFinish(hit, &point, pixelWidthAt(path.depth) / max(footprintOf(hit), TINY));
  }
  @if(STARTS_FROM_RASTER)
  if (raster != RASTER_NONE) {
    // naga cannot pass a pointer to a member.
    var surface = point.surface;
    repaint(raster, &surface, &finish);
    point.surface = surface;
  }
  var behind = path.media;
  var eta = 0.0;
  if (isSolid) {
    if (path.hue == NO_HUE && materials[point.material].dispersion > 0.0) {
      path.hue = random();
      path.throughput *= hueColor(path.hue);
    }
    behind = mediaBehind(path.media, point.material, isInsideOf(point));
    eta = etaBetween(path.media, behind, path.hue);
  }
  addEmission(point, hit.distance);

  var bsdf = makeBsdf(point.surface, finish, -path.ray.direction, eta);
  if (!isSolid) {
    bsdf.scales[LOBE_GLASS] *= exp(-materials[point.material].absorption);
  }
  // Baked light holds the bounce off such a surface, so only the camera and mirrors see the lights on it.
  let isBaked = kindOf(point.surface.flags) == SURFACE_BAKED;
  var fill = vec3f(0.0);
  for (var lobe = LOBE_DIFFUSE; lobe < LOBE_GLASS; lobe++) {
    bsdf.albedos[lobe] *= f32(!isBaked || path.isSharp || lobe >= LOBE_SPECULAR);
    fill += bsdf.albedos[lobe] * unoccludedRadiance(select(point.surface.normal, -point.surface.normal, lobe == LOBE_BACK));
  }
  let at = vertexAt(point, finish, &bsdf);
  path.radiance += path.throughput * (sampledLight(&bsdf, at) + fill);
  scatter(&bsdf, at, behind, hit.distance, u32(isBaked) * select(LOBE_SPECULAR, LOBE_GLASS, point.surface.skyGain == 0.0));
}

// three's fog lies on what the camera sees, and the real-time light adds it to reflections.
fn crossFog(distance: f32, direction: vec3f) {
  // three measures it by depth. A ray far from the camera's axis takes its length.
  let depthPerDistance = (view.pixel_from_world * vec4f(direction, 0.0)).z;
  let end = path.depth + distance * select(1.0, depthPerDistance, path.isCameraRay && depthPerDistance > 0.3);
  let fog = f32(path.isSpecular) * fogShare(path.depth, end);
  path.radiance += path.throughput * fog * world.fogColor;
  path.throughput *= 1.0 - fog;
  path.depth = end;
}

// The light of a path that has left the scene. What the camera sees through glass is the host's background.
fn escaped() -> vec4f {
  let mean = dot(path.throughput, vec3f(1.0 / 3.0));
  if (path.isCameraRay && !path.hasMetGlass) {
    return vec4f(path.radiance, 1.0 - mean);
  }
  if (path.isCameraRay && world.backgroundKind != BACKGROUND_SKY) {
    return vec4f(path.radiance + path.throughput * backgroundRadiance(path.ray), 1.0 - mean * (1.0 - world.background.a));
  }
  return vec4f(path.radiance + path.throughput * unsampledSky(path.ray.direction), 1.0);
}

// The caller seeds the path's sampler.
fn beginPath(origin: vec3f, direction: vec3f) {
  chooseAlphaMethod(ALPHA_TRUTH, 0.0);
  path = Path(
    Ray(origin, FAR, direction, MASK_SEEN), vec3f(1.0), vec3f(0.0), 1.0, 0u, true, false, true, true, false, view.near, FAR, 0.0, FAR, vec4u(0u), NO_HUE,
    vec4f(0.0), 1.0, vec3f(1.0), vec2f(1.0),
  );
  @if(STARTS_FROM_RASTER)
  {
    let skipped = distanceToRaster();
    path.ray.origin += skipped * direction;
    crossFog(skipped, direction);
  }
}

// Follows the path to its next surface. Returns false when it has ended, and has its `radiance` and `alpha`.
// Paths differ much in length, so a kernel calls this in one loop for all of a thread's paths, and no thread waits for another's.
fn stepPath() -> bool {
  var hit = traceWorld(path.ray, FIND_GLASS).hit;
  var raster = RASTER_NONE;
  @if(STARTS_FROM_RASTER)
  {
    raster = matchRaster(&hit);
    path.throughput *= pastHiddenCatcher(raster);
  }
  let isTraced = raster != RASTER_UNTRACED;
  if (!isHit(hit) && isTraced) {
    path.throughput *= f32(hit.instance == HIT_MISS);
    let light = escaped();
    path.radiance = light.rgb;
    path.alpha = light.a;
    return false;
  }
  var point = HitPoint();
  if (isTraced) {
    point = resolveHit(path.ray, hit, footprintOf(hit));
  }
  @if(STARTS_FROM_RASTER)
  if (!isTraced) {
    point = untracedPoint();
  }
  let isSolid = HAS_SOLIDS && isTraced && materials[point.material].isSolid != 0u;
  if (HAS_SOLIDS) {
    path.media = mediaBefore(path.media, point.material, isSolid && isInsideOf(point));
    path.throughput *= mediumTransmittance(path.media, hit.distance);
  }
  crossFog(hit.distance, path.ray.direction);
  // The camera sees through the side of a triangle that the raster does not draw.
  let isCulled = path.isCameraRay && !point.isDrawn && !isSolid;
  if (isCulled || (point.coverage < 1.0 && passBlended(point, hit))) {
    passThrough(point, hit.distance);
    if (isSolid) {
      path.media = mediaBehind(path.media, point.material, isInsideOf(point));
    }
  } else {
    visit(hit, point, isSolid, raster);
  }
  let survival = select(1.0, min(1.0, maxOf(path.throughput) / ROULETTE_THROUGHPUT), path.steps >= FIRST_ROULETTE_STEP);
  path.steps++;
  if (maxOf(path.throughput) <= 0.0 || random() >= survival || path.steps == MAX_PATH_STEPS) {
    return false;
  }
  path.throughput /= survival;
  return true;
}
