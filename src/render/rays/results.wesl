// What the filters read of the rays. A texture links each cell to its ray's slot.
import package::render::rays::batches::NO_RAY;
import package::render::rays::queue::{RayResult, Slot, resultOf};
import package::shading::packing::unpackDirection;
import package::shading::surface::faceNormalOf;

const NO_LINK = 0u;
// The sampled direction pointed into the surface's face, so the ray was traced along its mirror image.
const LINK_MIRRORED = 0x80000000u;
// A diffuse ray has that bit if it carries on the path of the last frame.
const LINK_CONTINUED = 0x80000000u;
// The two bits from here hold the frames that a diffuse ray stands for, less one.
const LINK_INTERVAL_SHIFT = 29u;

var<storage, read> litSlots: array<Slot>;
var rayLinks: texture_2d<u32>;
var rayLinksOut: texture_storage_2d<r32uint, write>;

fn linkToSlot(slot: u32, isMirrored: bool) -> u32 {
  return select((slot + 1u) | select(0u, LINK_MIRRORED, isMirrored), NO_LINK, slot == NO_RAY);
}

fn linkToSparseSlot(slot: u32, interval: u32) -> u32 {
  return (slot + 1u) | ((interval - 1u) << LINK_INTERVAL_SHIFT);
}

fn intervalOf(link: u32) -> u32 {
  return ((link >> LINK_INTERVAL_SHIFT) & 3u) + 1u;
}

fn linkAt(cell: vec2i) -> u32 {
  return textureLoad(rayLinks, cell, 0).x;
}

fn linkedSlot(link: u32) -> u32 {
  return (link & ((1u << LINK_INTERVAL_SHIFT) - 1u)) - 1u;
}

fn linkedResult(link: u32) -> RayResult {
  return resultOf(litSlots[linkedSlot(link)].body);
}

// The direction that the pixel with `geometry` drew from its lobe.
fn sampledDirection(link: u32, result: RayResult, geometry: vec4u) -> vec3f {
  let direction = unpackDirection(result.direction);
  if ((link & LINK_MIRRORED) != 0u) {
    return reflect(direction, faceNormalOf(geometry));
  }
  return direction;
}
