import package::render::rays::batches::{batch, isGlassBatch};
import package::render::rays::queue::cellOfOwner;
import package::render::screen::gbuffer::{gbufferMotion, glassMotion, pixelsMoved};
import package::render::screen::view::{inPreviousPixels, pixelCenter, view};
import package::shading::packing::unpackRadiance;

// The last frame's light of each layer, whose first word is the diffuse.
var pastLight: texture_2d<u32>;
var pastGlassLight: texture_2d<u32>;

fn lightBeforeMotion(light: texture_2d<u32>, motions: texture_2d<f32>, pixel: vec2u) -> vec3f {
  let place = inPreviousPixels(pixelCenter(vec2i(pixel)).xy - pixelsMoved(textureLoad(motions, pixel, 0)));
  let texel = textureLoad(light, clamp(vec2i(place), vec2i(0), vec2i(view.previousSize) - 1), 0);
  return view.pastLightScale * unpackRadiance(texel.x);
}

// The light that a pixel of the bound G-buffer had in the last frame, wherever its point was on screen then.
fn pastLightAt(light: texture_2d<u32>, pixel: vec2u) -> vec3f {
  return lightBeforeMotion(light, gbufferMotion, pixel);
}

fn pixelLightOf(owner: u32) -> vec3f {
  if (isGlassBatch()) {
    return lightBeforeMotion(pastGlassLight, glassMotion, cellOfOwner(owner) * batch.stride);
  }
  return pastLightAt(pastLight, cellOfOwner(owner) * batch.stride);
}
