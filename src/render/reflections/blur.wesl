// The last filter: a Gaussian in the shape of the lobe's own blur, and narrower than it.
import package::render::rays::mirror::isPerfectMirror;
import package::render::reflections::lobe::{Blur, Reflection, blurAt, blurWidthAt, compressed, curvePenalty, reflections, turnPenalty, unpackReflection};
import package::render::screen::guide::{centerAt, likeness, packGuide};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{isInside, view};
import package::render::screen::tiles::isInReflectiveTile;
import package::shading::math::{TINY, square};
import package::shading::packing::unpackDirection;
import package::shading::surface::{SURFACE_VEGETATION, depthOf, roughnessOf, smoothNormalOf};

const BLUR_TAPS = 12;
// A reflection that makes less than this share of its pixel's light takes fewer taps.
const FAINT_SHARE = 0.25;
const FAINT_TAPS = 4;
// The filter's radius is this share of the lobe's blur: for a settled pixel, and for a new one, whose noise shows more than the extra blur.
const SETTLED_BLUR_SHARE = 0.55;
const NEW_BLUR_SHARE = 1.1;
// A new pixel of a smooth surface takes less, since it shows an image. Between these values of roughness the two are blended.
const NEW_SMOOTH_BLUR_SHARE = 0.65;
const SMOOTH_TO_ROUGH = vec2f(0.15, 0.4);
const SETTLED_FRAMES = 32.0;
const MAX_BLUR_PIXELS = 20.0;
// A thin ellipse would draw a short history's noise out into streaks. So it is rounded, up to this radius in a new pixel.
const NEW_ACROSS_PIXELS = 3.0;
const STREAKED_FRAMES = 14.0;
// Leaves are too small to have rays enough of their own, so how they differ counts only this much.
const FOLIAGE_STRICTNESS = 0.07;
// A rough reflection with less history is noisier than the diffuse rays' estimate is wrong. It takes longer if young
// pixels get no more rays than others.
const TRUSTED_FRAMES = 8.0;
const TIME_SAVING_TRUSTED_FRAMES = 16.0;

// Whether the texels are the filter's own output, which holds nothing in the tiles that do not reflect.
override IS_RECURRENT = false;

var reflectionHistory: texture_2d<u32>;

// From 1 for two pixels of a mirror that show the same glossy surface, to 0 if one shows another colour or something sharp.
fn shownLikeness(a: Reflection, b: Reflection) -> f32 {
  return f32(a.colorKey == b.colorKey) * square(min(a.blurWidth, b.blurWidth) / max(a.blurWidth, b.blurWidth + TINY));
}

// Adds up the pixel's own reflection and those at `taps` places within `radii`, each by its weight. The weights' sum is in w.
fn sumAround(texels: texture_2d<u32>, pixel: vec2i, geometry: vec4u, own: Reflection, blur: Blur, radii: vec2f, taps: i32) -> vec4f {
  var sum = vec4f(own.radiance, 1.0) * min(own.frames, 1.0);
  if (radii.x <= 0.6) {
    return sum;
  }
  let roughness = roughnessOf(geometry);
  let normal = unpackDirection(geometry.y);
  let center = centerAt(pixel, packGuide(geometry));
  let strictness = select(1.0, FOLIAGE_STRICTNESS, center.guide.kind == SURFACE_VEGETATION);
  let screen_from_disc = mat2x2f(blur.axis * radii.x, vec2f(-blur.axis.y, blur.axis.x) * radii.y);
  // The taps turn from frame to frame, so that anti-aliasing averages them.
  let turn = 6.2832 * fract(dot(vec3f(vec2f(pixel), f32(view.frameSeed & 255u)), vec3f(0.7548777, 0.5698403, 0.618034)));
  for (var i = 0; i < taps; i++) {
    let radius = sqrt((f32(i) + 0.5) / f32(taps));
    let angle = turn + 2.39996 * f32(i);
    let offset = screen_from_disc * (radius * vec2f(cos(angle), sin(angle)));
    let tap = pixel + vec2i(round(offset));
    if (isInside(tap, view.size)) {
      let other = loadGeometry(tap);
      let reflection = unpackReflection(textureLoad(texels, tap, 0).xy);
      // A bump that turns the mirror direction out of the lobe shows something else.
      let turned = turnPenalty(blur, normal, unpackDirection(other.y), 1.0);
      let unlike = curvePenalty(blur, center.guide.normal, smoothNormalOf(other)) + square(10.0 * (roughnessOf(other) - roughness)) + turned;
      var alike = likeness(center, tap, packGuide(other), length(offset));
      if (isPerfectMirror(roughness)) {
        alike *= shownLikeness(own, reflection);
      }
      let weight = alike * exp(-strictness * unlike - square(radius)) * min(reflection.frames, 1.0);
      sum += weight * vec4f(reflection.radiance, 1.0) * f32(!IS_RECURRENT || isInReflectiveTile(tap));
    }
  }
  return sum;
}

// The radiance, and how far it is to be trusted over the diffuse rays' estimate. `shown` is the traced reflection's part in what the surface reflects.
fn blurredReflection(pixel: vec2i, geometry: vec4u, shown: f32) -> vec4f {
  let own = unpackReflection(textureLoad(reflectionHistory, pixel, 0).xy);
  let roughness = roughnessOf(geometry);
  let normal = unpackDirection(geometry.y);
  var width = own.blurWidth;
  if (own.frames == 0.0) {
    width = blurWidthAt(pixel, normal, roughness, 0.5);
  }
  let blur = blurAt(pixel, depthOf(geometry), normal, roughness, width);
  let newShare = mix(NEW_SMOOTH_BLUR_SHARE, NEW_BLUR_SHARE, smoothstep(SMOOTH_TO_ROUGH.x, SMOOTH_TO_ROUGH.y, roughness));
  let share = mix(newShare, SETTLED_BLUR_SHARE, saturate(own.frames / SETTLED_FRAMES));
  let across = min(share * blur.radii.x, NEW_ACROSS_PIXELS * saturate(1.0 - own.frames / STREAKED_FRAMES));
  let radii = clamp(share * blur.radii, vec2f(across), vec2f(MAX_BLUR_PIXELS));
  let sum = sumAround(reflectionHistory, pixel, geometry, own, blur, radii, select(BLUR_TAPS, FAINT_TAPS, shown < FAINT_SHARE));
  let trustedFrames = select(TRUSTED_FRAMES, TIME_SAVING_TRUSTED_FRAMES, reflections.savesTime != 0u);
  let trust = mix(1.0, saturate((own.frames + 1.0) / trustedFrames), smoothstep(0.3, 0.6, roughness));
  return vec4f(compressed(sum.rgb / max(sum.a, TINY), 1.0 / reflections.compression), f32(sum.a > 0.0) * trust);
}
