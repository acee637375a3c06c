// A pixel's reflection from its neighbours' rays, each weighted by this pixel's own lobe.
// Stachowiak 2015, "Stochastic Screen-Space Reflections".
import package::render::particles::reflect::showsParticles;
import package::render::rays::mirror::isPerfectMirror;
import package::render::rays::onward::{Onward, onwardOf};
import package::render::rays::results::{NO_LINK, linkAt, linkedResult, sampledDirection};
import package::render::reflections::lobe::{blurAt, blurWidthAt, compressed, curvePenalty, latticeOrigin, reflections, remoteness};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::{Center, likeness, packGuide};
import package::render::screen::view::{isInside, pixelWidthAt, toEyeAt, view};
import package::shading::brdf::{ggxAlpha, ggxDistribution, ggxVisibility, reflectionDensity};
import package::shading::math::{TINY, luminance};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::surface::{Surface, roughnessOf, smoothNormalOf};

// The share of the lobe's blur that this filter may add. With the last filter's, it widens the blur by under a tenth.
const RESOLVE_BLUR_SHARE = 0.2;
// The least radius. It is more where paths go on from any gloss, since each of their lobes adds noise.
const MIN_RADIUS_PIXELS = 0.28;
const MIN_ONWARD_RADIUS_PIXELS = 0.68;
// Where the rays around fill the gaps between them, the radius is at least this many of their steps.
const PARTICLE_RADIUS_STEPS = 0.45;
const GLOSS_RADIUS_STEPS = 1.0;
// A surface that the rays meet counts as glossy if it blurs their image by this many pixels.
const MIN_GLOSS_PIXELS = 1.0;
// A path that has met only perfect mirrors has less blur than this.
const MIN_ONWARD_BLUR = 2e-4;
// A neighbour that this lobe favours more than its own did counts at most this much.
const MAX_RAY_WEIGHT = 3.0;
// What a ray that does not fit the lobe still counts, so that a pixel with no better has something.
const STRAY_RAY_WEIGHT = 0.002;
// Particles count as moving for this long, since some are not updated in every frame.
const PARTICLE_PAUSE_FRAMES = 4u;

struct Resolved {
  radiance: vec3f,
  // About how many rays' worth it is.
  weight: f32,
  // That of the image, which may lie behind a mirror that the rays meet.
  remoteness: f32,
  // The blur of the pixel's own lobe. A perfect mirror adds that of the surface which it shows, and has its colour key.
  blurWidth: f32,
  colorKey: u32,
  // The colour box of the rays around.
  mean: vec3f,
  deviation: vec3f,
  // The level of the second brightest of them.
  runnerUp: f32,
  hasMovingParticles: bool,
  // Whether all of them show a glossy surface, whose own reflection may then be blurred.
  showsGloss: bool,
}

// The lattice point nearest to the pixel, and the steps to the next ones.
struct Taps {
  center: vec2i,
  right: vec2i,
  down: vec2i,
}

fn tapsAround(pixel: vec2i, level: u32) -> Taps {
  let step = i32(1u << (level >> 1u));
  let isChecker = (level & 1u) != 0u;
  let right = select(vec2i(step, 0), vec2i(step, step), isChecker);
  let down = vec2i(-right.y, right.x);
  let from0 = vec2f(pixel - latticeOrigin());
  let place = vec2i(round(vec2f(dot(from0, vec2f(right)), dot(from0, vec2f(down))) / f32(dot(right, right))));
  return Taps(latticeOrigin() + place.x * right + place.y * down, right, down);
}

const NEAREST_TAP = 4;

fn tapAt(taps: Taps, i: i32) -> vec2i {
  return taps.center + (i % 3 - 1) * taps.right + (i / 3 - 1) * taps.down;
}

fn filteredRadiance(word: u32) -> vec3f {
  return compressed(unpackRadiance(word), reflections.compression);
}

fn densityOfRay(pixel: vec2i, geometry: vec4u, direction: vec3f) -> f32 {
  return max(reflectionDensity(unpackDirection(geometry.y), toEyeAt(pixel), direction, ggxAlpha(roughnessOf(geometry))), 1e-6);
}

fn resolveReflection(pixel: vec2i, center: Center, surface: Surface, level: u32) -> Resolved {
  let taps = tapsAround(pixel, level);
  var alike = array<f32, 9>();
  var box = Resolved();
  var brightest = 0.0;
  var nearest = Onward();
  var gloss = 0.0;
  var isAllGloss = true;
  for (var i = 0; i < 9; i++) {
    let tap = tapAt(taps, i);
    if (isInside(tap, view.size) && linkAt(tap) != NO_LINK) {
      alike[i] = likeness(center, tap, packGuide(loadGeometry(tap)), length(vec2f(tap - pixel))) + 1e-4;
      let whole = linkedResult(linkAt(tap));
      let result = whole.found;
      let onward = onwardOf(whole);
      gloss += alike[i] * onward.blur;
      isAllGloss &= onward.blur > MIN_ONWARD_BLUR;
      if (i == NEAREST_TAP && isPerfectMirror(surface.roughness)) {
        nearest = onward;
      }
      let radiance = filteredRadiance(result.x);
      box.mean += alike[i] * radiance;
      box.deviation += alike[i] * radiance * radiance;
      box.runnerUp = max(box.runnerUp, min(brightest, luminance(radiance)));
      brightest = max(brightest, luminance(radiance));
      box.remoteness += alike[i] * remoteness(bitcast<f32>(result.y), onward.length, center.guide.depth);
      box.weight += alike[i];
      box.hasMovingParticles |= showsParticles(result) && reflections.stillParticleFrames < PARTICLE_PAUSE_FRAMES;
    }
  }
  if (box.weight == 0.0) {
    return box;
  }
  let mean = box.mean / box.weight;
  let deviation = sqrt(max(box.deviation / box.weight - mean * mean, vec3f(0.0)));
  let ownWidth = blurWidthAt(pixel, surface.normal, surface.roughness, box.remoteness / box.weight);
  let blur = blurAt(pixel, center.guide.depth, surface.normal, surface.roughness, ownWidth);
  let showsGloss = isAllGloss && 2.0 * gloss / box.weight * center.guide.depth > MIN_GLOSS_PIXELS * pixelWidthAt(center.guide.depth);
  // No history can fill the gaps between the rays that show moving particles, so there the rays around do.
  let fillsGaps = box.hasMovingParticles || showsGloss;
  let gapRadius = select(PARTICLE_RADIUS_STEPS, GLOSS_RADIUS_STEPS, showsGloss) * length(vec2f(taps.right));
  let leastRadius = select(MIN_RADIUS_PIXELS, MIN_ONWARD_RADIUS_PIXELS, gloss > MIN_ONWARD_BLUR * box.weight);
  let radii = max(RESOLVE_BLUR_SHARE * blur.radii, vec2f(select(leastRadius, gapRadius, fillsGaps)));
  let toEye = toEyeAt(pixel);
  let cosEye = saturate(dot(surface.normal, toEye));
  let alpha = ggxAlpha(surface.roughness);

  var sum = vec4f(0.0);
  for (var i = 0; i < 9; i++) {
    if (alike[i] > 0.0) {
      let tap = tapAt(taps, i);
      let link = linkAt(tap);
      let result = linkedResult(link);
      let geometry = loadGeometry(tap);
      let direction = sampledDirection(link, result, geometry);
      let cosine = saturate(dot(surface.normal, direction));
      let lobe = ggxDistribution(surface.normal, normalize(toEye + direction), alpha) * ggxVisibility(cosEye, cosine, alpha) * cosine;
      let offset = vec2f(tap - pixel);
      let spread = vec2f(dot(offset, blur.axis), dot(offset, vec2f(-blur.axis.y, blur.axis.x))) / radii;
      let curved = curvePenalty(blur, center.guide.normal, smoothNormalOf(geometry)) * f32(!fillsGaps);
      let fit = clamp(lobe / densityOfRay(tap, geometry, direction), f32(fillsGaps), MAX_RAY_WEIGHT) * exp(-0.5 * dot(spread, spread) - curved);
      let weight = alike[i] * (fit + STRAY_RAY_WEIGHT / (1.0 + dot(offset, offset)));
      sum += weight * vec4f(filteredRadiance(result.found.x), 1.0);
    }
  }
  return Resolved(
    sum.rgb / sum.a, sum.a, box.remoteness / box.weight, length(vec2f(ownWidth, nearest.blur)), nearest.colorKey,
    mean, deviation, box.runnerUp, box.hasMovingParticles, showsGloss,
  );
}
