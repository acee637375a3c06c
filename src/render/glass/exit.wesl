// How a pixel's main path through glass ended, between the kernel that follows it and the one that lights it:
//   x  packed radiance that both of its paths have found on their way
//   y  packed throughput at its end
//   z  the kind of its end in the top two bits, whether it was dispersed, and then a slot or a pixel
//   w  the first surface's depth in the top 17 bits, or 0; 7 bits for the root of its spread; 8 for the longest history
import package::render::glass::texel::{Refracted, refractedAt};
import package::render::screen::view::{inPreviousPixels, isInside, view};
import package::shading::random::evenRandom2;

// All of its light is known.
const EXIT_LIT = 0u;
// A slot lights it, as the hit of a sharp reflection.
const EXIT_SLOT = 1u;
// It ends on what a pixel of the opaque layer shows, and takes that pixel's light.
const EXIT_PIXEL = 2u;
// It ends on the background, which the canvas may show through.
const EXIT_BACKGROUND = 3u;
const EXIT_KIND_SHIFT = 30u;
const EXIT_DISPERSED = 0x20000000u;
const EXIT_TARGET = 0x1fffffffu;

var exits: texture_2d<u32>;
// The second and the third word, for the side path.
var sideExits: texture_2d<u32>;
var pastRefraction: texture_2d<u32>;

// The history of a point that had the pixel coordinates and the depth `previous`. One that was off screen has none.
fn pastRefractedAt(previous: vec3f) -> Refracted {
  if (!isInside(vec2i(floor(previous.xy)), view.size)) {
    return Refracted();
  }
  return refractedAt(pastRefraction, inPreviousPixels(previous.xy), previous.z);
}

fn spreadOfExit(exit: vec4u) -> f32 {
  let root = f32((exit.w >> 8u) & 127u) / 127.0;
  return root * root;
}

// The number that picks a path's branches, and its hue.
fn choicesAt(pixel: vec2u) -> vec2f {
  return evenRandom2(pixel, view.frameSeed, 20u);
}
