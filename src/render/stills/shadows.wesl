// Finds how dark a still's shadow catchers are, in a band of rows.
import package::materials::alpha::{ALPHA_TRUTH, chooseAlphaMethod};
import package::render::screen::gbuffer::{gbufferGeometry, gbufferMotion, glassGeometry, glassMotion, rayOriginAt};
import package::render::screen::view::{isInside, view};
import package::render::stills::catcher::blockedAndWholeLight;
import package::render::stills::layers::{isThere, layersAt};
import package::render::stills::band::{band, pixelInBand};
import package::shading::math::TINY;
import package::shading::random::seedRandom;
import package::shading::surface::{depthOf, faceNormalOf, smoothNormalOf};

// A ratio of two estimates is biased, by less the more samples they have.
const SAMPLES_PER_PATH = 2u;

// The catchers alone, or one empty texel if no blended surface can hide one.
var catcherGeometry: texture_2d<u32>;
var catcherMotion: texture_2d<f32>;
var shadowOut: texture_storage_2d<rg32float, write>;

// The G-buffer's two layers lack a catcher that lies between them.
fn catcherAt(pixel: vec2i) -> vec4u {
  let layers = layersAt(pixel);
  let hidden = textureLoad(catcherGeometry, min(pixel, vec2i(textureDimensions(catcherGeometry)) - 1), 0);
  return select(layers.catcher, hidden, isThere(layers.glass) && isThere(hidden) && depthOf(hidden) <= depthOf(layers.opaque));
}

@compute @workgroup_size(8, 8)
fn catchShadows(@builtin(global_invocation_id) id: vec3u) {
  let pixel = pixelInBand(id);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let catcher = catcherAt(pixel);
  var shadow = 0.0;
  if (isThere(catcher)) {
    seedRandom(band.corner + vec2u(pixel), ~view.frameSeed);
    chooseAlphaMethod(ALPHA_TRUTH, 0.0);
    let origin = rayOriginAt(pixel, catcher);
    var sums = vec2f(0.0);
    for (var i = 0u; i < SAMPLES_PER_PATH * band.paths; i++) {
      sums += blockedAndWholeLight(origin, smoothNormalOf(catcher), faceNormalOf(catcher));
    }
    let isInOpaqueLayer = all(textureLoad(gbufferGeometry, pixel, 0) == catcher);
    let isNearest = all(textureLoad(glassGeometry, pixel, 0) == catcher);
    let ofOthers = select(textureLoad(catcherMotion, pixel, 0).a, textureLoad(glassMotion, pixel, 0).a, isNearest);
    let opacity = select(ofOthers, textureLoad(gbufferMotion, pixel, 0).a, isInOpaqueLayer);
    shadow = saturate(opacity * sums.x / max(sums.y, TINY));
  }
  textureStore(shadowOut, pixel, vec4f(shadow, depthOf(catcher), 0.0, 0.0));
}
