import package::render::rays::batches::{batch, isGlassBatch};
import package::render::rays::queue::cellOfOwner;
import package::render::screen::view::view;
import package::shading::packing::unpackRadiance;

// The last frame's light of each layer, whose first word is the diffuse.
var pastLight: texture_2d<u32>;
var pastGlassLight: texture_2d<u32>;

fn pastLightAt(light: texture_2d<u32>, pixel: vec2u) -> vec3f {
  return view.pastLightScale * unpackRadiance(textureLoad(light, pixel * view.previousSize / view.size, 0).x);
}

fn pixelLightOf(owner: u32) -> vec3f {
  if (isGlassBatch()) {
    return pastLightAt(pastGlassLight, cellOfOwner(owner) * batch.stride);
  }
  return pastLightAt(pastLight, cellOfOwner(owner) * batch.stride);
}
