import package::render::rays::queue::{batch, cellOfOwner};
import package::shading::packing::unpackRadiance;

struct PastLight { // @host
  // Undoes the `intensity` option: light that rays bring back to their pixel would grow by it in every frame.
  scale: f32,
}

var<uniform> pastLightScale: PastLight;
// The last frame's light, whose first word is the diffuse.
var pastLight: texture_2d<u32>;

fn pixelLightOf(owner: u32) -> vec3f {
  return pastLightScale.scale * unpackRadiance(textureLoad(pastLight, cellOfOwner(owner) * batch.stride, 0).x);
}
