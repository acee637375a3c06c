// What the reflection filter reads of the rays. The rays of 2 x 2 pixels lie side by side, and a texel links them to those:
// the first one's slot in 24 bits, a bit for each pixel that has a ray, and one for each whose ray is mirrored.
import package::render::rays::queue::{RayResult, Slot, resultOf};
import package::shading::packing::unpackDirection;
import package::shading::surface::faceNormalOf;

const MAX_SLOTS = 0x1000000u; // @host
const NO_LINK = 0u;
// The sampled direction pointed into the surface's face, so the ray was traced along its mirror image.
const LINK_MIRRORED = 0x80000000u;

var<storage, read> litSlots: array<Slot>;
var rayLinks: texture_2d<u32>;
var rayLinksOut: texture_storage_2d<r32uint, write>;

fn packQuadLinks(firstSlot: u32, traced: u32, mirrored: u32) -> u32 {
  return select(0u, firstSlot | (traced << 24u) | (mirrored << 28u), traced != 0u);
}

// The pixel's slot plus 1, with LINK_MIRRORED.
fn linkAt(pixel: vec2i) -> u32 {
  let word = textureLoad(rayLinks, pixel >> vec2u(1u), 0).x;
  let own = MAX_SLOTS << u32((pixel.x & 1) + 2 * (pixel.y & 1));
  let slot = word % MAX_SLOTS + countOneBits(word & (own - MAX_SLOTS));
  return select(NO_LINK, (slot + 1u) | select(0u, LINK_MIRRORED, (word & (own << 4u)) != 0u), (word & own) != 0u);
}

fn linkedResult(link: u32) -> RayResult {
  return resultOf(litSlots[(link & ~LINK_MIRRORED) - 1u].body);
}

// The direction that the pixel with `geometry` drew from its lobe.
fn sampledDirection(link: u32, result: RayResult, geometry: vec4u) -> vec3f {
  let direction = unpackDirection(result.direction);
  if ((link & LINK_MIRRORED) != 0u) {
    return reflect(direction, faceNormalOf(geometry));
  }
  return direction;
}
