// Finds a pixel's reflection in the last frame. It follows the reflected image, and not the surface.
import package::render::rays::mirror::FLAT_COSINE;
import package::render::reflections::lobe::{Reflection, roughnessOfReflection, unpackReflection};
import package::render::screen::gbuffer::{loadGeometry, reprojectPixel};
import package::render::screen::guide::{Center, inPreviousCells, wasSameSurface};
import package::render::screen::view::{isInside, positionAt, project, view};
import package::shading::math::{TINY, bilinearWeight, cornerOffset, square};
import package::shading::surface::{Surface, smoothNormalOf};

// Up to this roughness a reflection is filtered as a sharp one.
const SHARP_ROUGHNESS = 0.05;
// Surfaces whose roughness differs by more show different images. An image that shifts less than this stays on its own.
const ROUGHNESS_TOLERANCE = 0.07;
const MIN_SHIFT_PIXELS = 0.3;
// A surface that is smoother than this is also curved if its normal has turned this far to both sides.
const IMAGE_ROUGHNESS = 0.25;
const CURVE_REACH = vec2i(4, 3);

var pastReflections: texture_2d<u32>;

// In the middle of each facet of a ball, the normal is the face's own.
fn isCurvedAt(pixel: vec2i, surface: Surface) -> bool {
  if (dot(surface.smoothNormal, surface.faceNormal) < FLAT_COSINE) {
    return true;
  }
  if (surface.roughness >= IMAGE_ROUGHNESS) {
    return false;
  }
  let beside = mat2x3f(smoothNormalOf(loadGeometry(pixel + CURVE_REACH)), smoothNormalOf(loadGeometry(pixel - CURVE_REACH)));
  return all(surface.smoothNormal * beside < vec2f(FLAT_COSINE));
}

// How far the mirror image has moved on screen against the surface. A curved surface carries its image along, and a rough one in part.
fn imageShift(pixel: vec2i, depth: f32, surface: Surface, meanRemoteness: f32) -> vec2f {
  let behind = min(meanRemoteness, 0.999) * (1.0 - 0.4 * square(surface.roughness)) * select(1.0, 0.1, isCurvedAt(pixel, surface));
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
      sum = Reflection(sum.radiance + counted * past.radiance, sum.frames + counted * past.frames, sum.blurWidth + counted * past.blurWidth, 0u);
      total += counted;
    }
  }
  let scale = 1.0 / max(total, TINY);
  return Reflection(sum.radiance * scale, sum.frames * scale, sum.blurWidth * scale, 0u);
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

struct Reprojected {
  reflection: Reflection,
  isMoving: bool,
}

fn reprojectReflection(pixel: vec2i, own: Center, surface: Surface, meanRemoteness: f32, isMirror: bool) -> Reprojected {
  let previous = reprojectPixel(pixel, own.guide.depth);
  var shift = imageShift(pixel, own.guide.depth, surface, meanRemoteness);
  // Where the image has come from another material, a blurred one makes do with its surface's history, and a sharp one has none.
  let isFromElsewhere = !reflectedAlike(inPreviousCells(previous.xy + shift), surface.roughness) && length(shift) > MIN_SHIFT_PIXELS;
  let isBlurred = surface.roughness > SHARP_ROUGHNESS;
  shift *= f32(!(isFromElsewhere && isBlurred));
  var center = own;
  center.depthSlack *= 1.0 + 0.5 * length(shift);
  let place = inPreviousCells(previous.xy + shift);
  var past = fetchPastReflection(center, place, previous.z);
  past.frames *= f32(!isFromElsewhere || isBlurred);
  // The image of the sky stands still while the camera slides, and nearer images pass over it.
  let motion = previous.xy - 0.5 - vec2f(pixel);
  let isMoving = max(length(motion), length(motion + shift)) > 0.02;
  if (isMirror && isMoving && past.frames > 0.0) {
    past.radiance = sharpened(past.radiance, place);
  }
  return Reprojected(past, isMoving);
}
