// Adds this frame's reflection to its history, which follows the reflected image and not the surface.
import package::render::rays::mirror::isPerfectMirror;
import package::render::reflections::lobe::{Reflection, packReflection, reflections, roughnessOfReflection, unpackReflection};
import package::render::reflections::resolve::{Resolved, resolveReflection};
import package::render::reflections::tiles::{isTracedBit, nthTracedBit, pixelOfBit};
import package::render::screen::gbuffer::{loadGeometry, loadSurface, reprojectPixel};
import package::render::screen::guide::{Center, centerAt, inPreviousCells, packGuide, wasSameSurface};
import package::render::screen::tiles::{isListed, listedTile};
import package::render::screen::view::{isInside, positionAt, project, toEyeAt, view};
import package::shading::brdf::ggxAlpha;
import package::shading::math::{TINY, bilinearWeight, cornerOffset, luminance, maxOf, square};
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
// Up to this roughness a reflection is filtered as a sharp one.
const SHARP_ROUGHNESS = 0.05;
// From this roughness on, history is clipped only after a change, and to a box that is this many times as wide.
const WIDE_LOBE_ROUGHNESS = 0.4;
const ROUGH_CLIP_WIDENING = 100.0;
// Surfaces whose roughness differs by more show different images. An image that shifts less than this stays on its own.
const ROUGHNESS_TOLERANCE = 0.07;
const MIN_SHIFT_PIXELS = 0.3;
// A mirror that shows a glossy surface is filtered as if it were this far from smooth to rough.
const GLOSS_BLURRINESS = 0.3;
// No motion is known for particles, so history lags them by its length. Shorter is noisier.
const PARTICLE_MIRROR_FRAMES = 0.5;
const PARTICLE_ROUGH_FRAMES = 8.0;
// From this firefly limit up, a lone ray keeps its share of the mean around it: it may be all that a small emitter gets.
const LENIENT_FIREFLY_LIMIT = 50.0;

var tileLevels: texture_2d<u32>;
var pastReflections: texture_2d<u32>;
var filteredReflectionsOut: texture_storage_2d<rgba32uint, write>;

// How far the mirror image has moved on screen against the surface. A curved surface carries its image along, and a rough one in part.
fn imageShift(pixel: vec2i, depth: f32, surface: Surface, meanRemoteness: f32) -> vec2f {
  let isCurved = dot(surface.smoothNormal, surface.faceNormal) < 0.9997;
  let behind = min(meanRemoteness, 0.999) * (1.0 - 0.4 * square(surface.roughness)) * select(1.0, 0.1, isCurved);
  let image = project(view.previous_pixel_from_world, positionAt(pixel, depth / (1.0 - behind)));
  return image.xy - project(view.previous_pixel_from_world, positionAt(pixel, depth)).xy;
}

fn reflectedAlike(place: vec2f, roughness: f32) -> bool {
  let texel = textureLoad(pastReflections, vec2i(round(place)), 0).xy;
  return unpackReflection(texel).frames > 0.0 && abs(roughnessOfReflection(texel) - roughness) <= ROUGHNESS_TOLERANCE;
}

fn fetchPastReflection(center: Center, place: vec2f, previousDepth: f32) -> Reflection {
  var sum = Reflection();
  var total = 0.0;
  // The four around the position; then, as jitter swaps surfaces at an edge, those beside them.
  for (var i = 0u; i < 13u && (i < 4u || total < 0.05); i++) {
    let beside = vec2i(round(place)) + vec2i(i32((i + 2u) % 3u), i32((i - 4u) / 3u)) - 1;
    let cell = select(beside, vec2i(floor(place)) + cornerOffset(i), i < 4u);
    let weight = select(1.0, bilinearWeight(fract(place), i), i < 4u);
    if (weight > 0.001 && wasSameSurface(center, previousDepth, cell)) {
      let past = unpackReflection(textureLoad(pastReflections, cell, 0).xy);
      let counted = select(0.0, weight, past.frames > 0.0);
      sum = Reflection(sum.radiance + counted * past.radiance, sum.frames + counted * past.frames, sum.remoteness + counted * past.remoteness);
      total += counted;
    }
  }
  let scale = 1.0 / max(total, TINY);
  return Reflection(sum.radiance * scale, sum.frames * scale, sum.remoteness * scale);
}

// Bilinear history would blur a mirror's image a little more in every frame. It is kept where the bicubic lacks a tap.
fn sharpened(bilinear: vec3f, place: vec2f) -> vec3f {
  let t = fract(place);
  let before = -0.5 * t * (1.0 - t) * (1.0 - t);
  let after = -0.5 * t * t * (1.0 - t);
  let second = t * t * (3.0 - 2.0 * t) - before;
  var weights = array(before, 1.0 - before - after - second, second, after);
  var sum = vec3f(0.0);
  for (var i = 0; i < 16; i++) {
    let cell = vec2i(floor(place)) + vec2i(i & 3, i >> 2u) - 1;
    let past = unpackReflection(textureLoad(pastReflections, cell, 0).xy);
    if (past.frames == 0.0 || !isInside(cell, view.previousSize)) {
      return bilinear;
    }
    sum += weights[i & 3].x * weights[i >> 2u].y * past.radiance;
  }
  return max(sum, vec3f(0.0));
}

fn fireflyScale(now: Resolved, past: Reflection) -> f32 {
  let mean = luminance(now.mean);
  let around = min(mean, now.runnerUp + mean * reflections.fireflyLimit / LENIENT_FIREFLY_LIMIT);
  return min(1.0, (reflections.fireflyLimit * luminance(past.radiance) + around) / max(luminance(now.radiance), TINY));
}

fn blendReflection(pixel: vec2i, own: Center, surface: Surface, level: u32) -> Reflection {
  let now = resolveReflection(pixel, own, surface, level);
  let previous = reprojectPixel(pixel, own.guide.depth);
  var shift = imageShift(pixel, own.guide.depth, surface, now.remoteness);
  // Where the image has come from another material, a blurred one makes do with its surface's history, and a sharp one has none.
  let isFromElsewhere = !reflectedAlike(inPreviousCells(previous.xy + shift), surface.roughness) && length(shift) > MIN_SHIFT_PIXELS;
  let isBlurred = surface.roughness > SHARP_ROUGHNESS;
  shift *= f32(!(isFromElsewhere && isBlurred));
  var center = own;
  center.depthSlack *= 1.0 + 0.5 * length(shift);
  let motion = previous.xy - 0.5 - vec2f(pixel);
  var past = fetchPastReflection(center, inPreviousCells(previous.xy + shift), previous.z);
  past.frames *= f32(!isFromElsewhere || isBlurred);

  let blurriness = max(smoothstep(SHARP_ROUGHNESS, 0.4, surface.roughness), GLOSS_BLURRINESS * f32(now.showsGloss));
  // The image of the sky stands still while the camera slides, and nearer images pass over it.
  let isMoving = max(length(motion), length(motion + shift)) > 0.02;
  let isMirror = isPerfectMirror(surface.roughness) && !now.showsGloss && !now.hasMovingParticles;
  if (isMirror && isMoving && past.frames > 0.0) {
    past.radiance = sharpened(past.radiance, inPreviousCells(previous.xy + shift));
  }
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
  if (((isMoving && surface.roughness < WIDE_LOBE_ROUGHNESS) || showsChange || reflections.stillParticleFrames < CLIPPED_FRAMES) && now.weight > 0.0) {
    // Nine rays say little about a wide lobe. They often miss a small, bright part of it, whose light clipping would lose.
    let widening = mix(1.0, ROUGH_CLIP_WIDENING, smoothstep(0.5 * WIDE_LOBE_ROUGHNESS, WIDE_LOBE_ROUGHNESS, surface.roughness));
    let half = widening * (mix(1.5, 4.0, blurriness) * now.deviation + mix(0.02, 0.5, blurriness) * now.mean);
    past.radiance = clamp(past.radiance, now.mean - half, now.mean + half);
  }
  let radiance = now.radiance * select(1.0, fireflyScale(now, past), past.frames > 4.0);
  // A mirror's pixel waits for a ray of its own, since its neighbours' show something else.
  let added = min(now.weight, 1.0) * f32(!isMirror || now.weight > 0.5 || past.frames < 1.0);
  let frames = min(past.frames + added, maxFrames);
  let share = added / max(frames, TINY);
  return Reflection(mix(past.radiance, radiance, share), frames, mix(past.remoteness, now.remoteness, sqrt(share)));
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

// Four workgroups share a tile. Each thread clears its own pixel if that is not traced, and filters one that is.
@compute @workgroup_size(8, 8)
fn accumulateReflections(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  if (!isListed(id)) {
    return;
  }
  let tile = listedTile(id);
  let thread = 64u * id.x + lane;
  if (!isTracedBit(tile, thread) && isInside(pixelOfBit(tile, thread), view.size)) {
    textureStore(filteredReflectionsOut, pixelOfBit(tile, thread), vec4u(0u));
  }
  let bit = nthTracedBit(tile, thread);
  if (bit < 256u) {
    let pixel = pixelOfBit(tile, bit);
    textureStore(filteredReflectionsOut, pixel, vec4u(filteredTexel(pixel, textureLoad(tileLevels, tile, 0).x), 0u, 0u));
  }
}
