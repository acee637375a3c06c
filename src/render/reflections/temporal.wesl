// Adds this frame's reflection to its history.
import package::render::rays::mirror::isPerfectMirror;
import package::render::reflections::lobe::{Reflection, packReflection, reflections};
import package::render::reflections::reproject::{SHARP_ROUGHNESS, reprojectReflection};
import package::render::reflections::resolve::{Resolved, resolveReflection};
import package::render::reflections::tiles::{isTracedBit, nthTracedBit, pixelOfBit};
import package::render::screen::gbuffer::{loadGeometry, loadSurface};
import package::render::screen::guide::{Center, centerAt, packGuide};
import package::render::screen::tiles::{TILE, isListed, listedTile};
import package::render::screen::view::{isInside, positionAt, toEyeAt, view};
import package::shading::brdf::ggxAlpha;
import package::shading::math::{TINY, luminance, maxOf};
import package::shading::random::{random, seedRandom};
import package::shading::surface::Surface;
import package::world::changes::{changeRateAt, framesForRate};

// History is clipped for this long after the scene has changed. At rest clipping would only lose light.
const CLIPPED_FRAMES = 30u;
// A history begins this many frames before its first picture.
const UNSEEN_FRAMES = 2.0;
// Each resampling blurs the history, and one mean distance cannot follow all that a lobe shows. So it is kept this short
// while the image moves.
const MOVING_MIRROR_FRAMES = 3.0;
const MOVING_GLOSSY_FRAMES = 12.0;
const MOVING_ROUGH_FRAMES = 24.0;
const MIN_CHANGING_FRAMES = 1.5;
// From this roughness on, history is clipped only after a change, and to a box that is this many times as wide.
const WIDE_LOBE_ROUGHNESS = 0.4;
const ROUGH_CLIP_WIDENING = 100.0;
// A lobe's tail adds other colours, which nine rays often miss. So each channel of the box is wider by this share of its level.
const HAZE_SHARE = 0.1;
// In motion, and in a history of fewer than YOUNG_FRAMES, a ray is dimmed to this many times the greatest of its pixel's
// history, the mean ray and the second brightest.
const SPIKE_LIMIT = 1.15;
const YOUNG_FRAMES = 6.0;
// The first frame after a cut counts this much in a mirror. Its hits lack the light of the pixels on screen, and would
// speckle the image for as long as some pixels have had no other ray.
const CUT_MIRROR_WEIGHT = 0.1;
// A mirror that shows a glossy surface is filtered as if it were this far from smooth to rough.
const GLOSS_BLURRINESS = 0.45;
// No motion is known for particles, so history lags them by its length. Shorter is noisier.
const PARTICLE_MIRROR_FRAMES = 0.5;
const PARTICLE_ROUGH_FRAMES = 8.0;
// From this firefly limit up, a lone ray keeps its share of the mean around it: it may be all that a small emitter gets.
const LENIENT_FIREFLY_LIMIT = 50.0;

var tileLevels: texture_2d<u32>;
var filteredReflectionsOut: texture_storage_2d<rgba32uint, write>;

fn fireflyScale(now: Resolved, past: Reflection) -> f32 {
  let mean = luminance(now.mean);
  let around = min(mean, now.runnerUp + mean * reflections.fireflyLimit / LENIENT_FIREFLY_LIMIT);
  return min(1.0, (reflections.fireflyLimit * luminance(past.radiance) + around) / max(luminance(now.radiance), TINY));
}

// Nine rays say little about a wide lobe. They often miss a small, bright part of it, whose light clipping would lose.
fn clipWidening(roughness: f32) -> f32 {
  return mix(1.0, ROUGH_CLIP_WIDENING, smoothstep(0.5 * WIDE_LOBE_ROUGHNESS, WIDE_LOBE_ROUGHNESS, roughness));
}

fn clipped(history: vec3f, now: Resolved, roughness: f32, blurriness: f32) -> vec3f {
  let haze = select(HAZE_SHARE * luminance(now.mean), 0.0, isPerfectMirror(roughness));
  let half = clipWidening(roughness) * (mix(1.5, 4.0, blurriness) * now.deviation + mix(0.02, 0.5, blurriness) * now.mean + haze);
  return clamp(history, now.mean - half, now.mean + half);
}

// A lone bright ray would only flash in a history that is short or clipped. It keeps its share of the mean.
fn spikeScale(now: Resolved, past: Reflection, roughness: f32) -> f32 {
  let usual = max(now.runnerUp, max(luminance(now.mean), luminance(past.radiance)));
  return clipWidening(roughness) * SPIKE_LIMIT * usual / max(luminance(now.radiance), TINY);
}

fn blendReflection(pixel: vec2i, own: Center, surface: Surface, level: u32) -> Reflection {
  let now = resolveReflection(pixel, own, surface, level);
  let isMirror = isPerfectMirror(surface.roughness) && !now.showsGloss && !now.hasMovingParticles;
  let reprojected = reprojectReflection(pixel, own, surface, now.remoteness, isMirror);
  let isMoving = reprojected.isMoving;
  var past = reprojected.reflection;
  let blurriness = max(smoothstep(SHARP_ROUGHNESS, 0.4, surface.roughness), GLOSS_BLURRINESS * f32(now.showsGloss));
  let mirrored = reflect(-toEyeAt(pixel), surface.normal);
  let changeRate = changeRateAt(positionAt(pixel, own.guide.depth), mirrored, 2.0 * ggxAlpha(surface.roughness));
  // A mirror's history counts its own rays, which come only once in so many frames.
  let framesPerRay = select(1.0, exp2(f32(level)), isMirror);
  var maxFrames = min(reflections.maxFrames, max(framesForRate(changeRate) / framesPerRay, MIN_CHANGING_FRAMES));
  if (isMoving) {
    maxFrames = min(maxFrames, mix(MOVING_MIRROR_FRAMES, mix(MOVING_GLOSSY_FRAMES, MOVING_ROUGH_FRAMES, smoothstep(0.4, 0.7, surface.roughness)), blurriness));
  }
  if (now.hasMovingParticles) {
    past.frames = min(past.frames, mix(PARTICLE_MIRROR_FRAMES, PARTICLE_ROUGH_FRAMES, blurriness));
  }
  // A sharp reflection can show the shadow or the image of a change from anywhere. A rough one's history is short near a change.
  let isOlderThanChange = past.frames > f32(view.stillFrames) + UNSEEN_FRAMES && min(past.frames, maxFrames) < f32(CLIPPED_FRAMES);
  let showsChange = view.stillFrames < CLIPPED_FRAMES && (blurriness < 1.0 || isOlderThanChange);
  var scale = select(1.0, fireflyScale(now, past), past.frames > 4.0);
  if (((isMoving && surface.roughness < WIDE_LOBE_ROUGHNESS) || showsChange || reflections.stillParticleFrames < CLIPPED_FRAMES) && now.weight > 0.0) {
    past.radiance = clipped(past.radiance, now, surface.roughness, blurriness);
  }
  if ((isMoving || past.frames < YOUNG_FRAMES) && surface.roughness < WIDE_LOBE_ROUGHNESS && !isMirror && !now.hasMovingParticles) {
    scale = min(scale, spikeScale(now, past, surface.roughness));
  }
  let radiance = scale * now.radiance;
  // A mirror's pixel waits for a ray of its own, since its neighbours' show something else.
  let added = min(now.weight, select(1.0, CUT_MIRROR_WEIGHT, isMirror && view.isCut != 0u)) * f32(!isMirror || now.weight > 0.5 || past.frames < 1.0);
  let frames = min(past.frames + added, maxFrames);
  let share = added / max(frames, TINY);
  return Reflection(mix(past.radiance, radiance, share), frames, mix(past.blurWidth, now.blurWidth, sqrt(share)), now.colorKey);
}

fn filteredTexel(pixel: vec2i, level: u32) -> vec2u {
  let geometry = loadGeometry(pixel);
  let surface = loadSurface(pixel, geometry);
  let center = centerAt(pixel, packGuide(geometry));
  var reflection = blendReflection(pixel, center, surface, level);
  // Dither of about one step of the packed form, or a long history would stall between steps.
  seedRandom(vec2u(pixel), view.frameSeed);
  let dither = (random() - 0.5) * exp2(floor(log2(maxOf(reflection.radiance) + TINY)) - 8.0);
  reflection.radiance += dither;
  return packReflection(reflection, surface.roughness);
}

// A workgroup takes a tile. Each thread clears its own pixel if that is not traced, and filters one that is.
@compute @workgroup_size(TILE, TILE)
fn accumulateReflections(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  if (!isListed(id)) {
    return;
  }
  let tile = listedTile(id);
  if (!isTracedBit(tile, thread) && isInside(pixelOfBit(tile, thread), view.size)) {
    textureStore(filteredReflectionsOut, pixelOfBit(tile, thread), vec4u(0u));
  }
  let bit = nthTracedBit(tile, thread);
  if (bit < 256u) {
    let pixel = pixelOfBit(tile, bit);
    textureStore(filteredReflectionsOut, pixel, vec4u(filteredTexel(pixel, textureLoad(tileLevels, tile, 0).x), 0u, 0u));
  }
}
