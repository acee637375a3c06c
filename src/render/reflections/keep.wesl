// The filter reads the history round each pixel, so it cannot write there. It writes to the layer's light, which is not
// in use until it is composed, and this copies that back. A second history would cost 8 bytes a pixel.
// On the way it blurs a short history a little. Those blurs add up over the frames, and so take in far more rays than the
// last filter's few taps can. Zhdan 2021, "ReBLUR: A Hierarchical Recurrent Denoiser".
import package::render::rays::mirror::isPerfectMirror;
import package::render::reflections::blur::sumAround;
import package::render::reflections::lobe::{Reflection, blurAt, reflections, roughnessOfReflection, unpackReflection};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::tiles::{TILE, isListed, listedTile};
import package::render::screen::view::{isInside, view};
import package::shading::packing::{packRadiance, unpackDirection};
import package::shading::surface::{depthOf, roughnessOf};

// The blurs of a whole history add up to this share of the lobe's, and to at most this many pixels.
const RECURRENT_BLUR_SHARE = 0.7;
const MAX_RECURRENT_PIXELS = 30.0;
const RECURRENT_TAPS = 4;
// Between these values of roughness it fades in. A smoother reflection shows an image, which the blurs would smear.
const RECURRENT_ROUGHNESS = vec2f(0.1, 0.3);
// A history of up to this many frames, as a smooth surface has in motion, is noisy enough to take it earlier.
const SHORT_FRAMES = 7.0;
const SHORT_RECURRENT_ROUGHNESS = vec2f(0.05, 0.2);
// A mirror takes this share of it, for the glossy surfaces that it shows.
const MIRROR_SHARE = 0.5;
// A history of this many frames is calm enough without.
const CALM_FRAMES = 32.0;
// To save time, a rougher reflection goes without. Its last filter is wide, and its history long.
const MAX_TIME_SAVING_ROUGHNESS = 0.25;

var filteredReflections: texture_2d<u32>;
var reflectionsOut: texture_storage_2d<rg32uint, write>;

fn blurredHistory(pixel: vec2i, own: Reflection) -> vec3f {
  let geometry = loadGeometry(pixel);
  let stepShare = inverseSqrt(max(own.frames, 1.0));
  var blur = blurAt(pixel, depthOf(geometry), unpackDirection(geometry.y), roughnessOf(geometry), own.blurWidth);
  blur.alphas *= stepShare;
  let fade = select(RECURRENT_ROUGHNESS, SHORT_RECURRENT_ROUGHNESS, own.frames <= SHORT_FRAMES);
  let faded = smoothstep(fade.x, fade.y, roughnessOf(geometry));
  let share = RECURRENT_BLUR_SHARE * select(faded, MIRROR_SHARE, isPerfectMirror(roughnessOf(geometry)));
  let radii = stepShare * min(share * blur.radii, vec2f(MAX_RECURRENT_PIXELS));
  let sum = sumAround(filteredReflections, pixel, geometry, own, blur, radii, RECURRENT_TAPS);
  return sum.rgb / sum.a;
}

@compute @workgroup_size(TILE, TILE)
fn keepReflections(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) within: vec3u) {
  let pixel = TILE * vec2i(listedTile(group)) + vec2i(within.xy);
  if (!isListed(group) || !isInside(pixel, view.size)) {
    return;
  }
  var texel = textureLoad(filteredReflections, pixel, 0);
  let own = unpackReflection(texel.xy);
  let isSkipped = reflections.savesTime != 0u && roughnessOfReflection(texel.xy) > MAX_TIME_SAVING_ROUGHNESS;
  if (own.frames > 0.0 && own.frames < CALM_FRAMES && !isSkipped) {
    texel.x = packRadiance(blurredHistory(pixel, own));
  }
  textureStore(reflectionsOut, pixel, texel);
}
