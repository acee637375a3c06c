// Which pixels follow paths through glass in a frame, and how each path ended. Of every cell of 2 x 2 pixels, one follows
// its main path and a side path. If the budget allows, the opposite one follows its main path too. An exit is:
//   x  packed radiance that the path has found on its way
//   y  packed throughput at its end
//   z  its flags, and the slot of its last ray
//   w  the first surface's depth in the top 17 bits, or 0; 7 bits for the root of its spread; 8 for the longest history
import package::render::glass::texel::{Refracted, refractedAt};
import package::render::screen::view::{inPreviousPixels, isInside, view};
import package::shading::random::evenRandom2;

struct GlassPaths { // @host
  // 1 or 2.
  mainPerCell: u32,
}

const NO_PATH = 2u;

// The path's last ray wanted a slot, and it got one.
const EXIT_WANTS_SLOT = 0x80000000u;
const EXIT_HAS_SLOT = 0x40000000u;
// If that ray meets nothing, it shows the background and not the sky.
const EXIT_SEES_BACKGROUND = 0x20000000u;
const EXIT_DISPERSED = 0x10000000u;
const EXIT_SLOT = 0x0fffffffu;

var<uniform> glassPaths: GlassPaths;
// A cell's main exits lie one over the other.
var exits: texture_2d<u32>;
var sideExits: texture_2d<u32>;
var pastRefraction: texture_2d<u32>;

// It skips steps by the Thue-Morse sequence, so that a pixel sees all of the host's jitters and not only every second one.
fn latticeTurn() -> u32 {
  return view.frameSeed + countOneBits(view.frameSeed >> 3u);
}

// The corner of every cell that follows main path `index`.
fn cornerOfPath(index: u32) -> vec2i {
  let turn = latticeTurn() + 2u * index;
  return vec2i(vec2u(turn + 1u, turn) >> vec2u(1u)) & vec2i(1);
}

// Which of its cell's main paths the pixel follows. NO_PATH if none.
fn pathOfPixel(pixel: vec2i) -> u32 {
  let offset = (pixel ^ cornerOfPath(0u)) & vec2i(1);
  return select(NO_PATH, u32(offset.x), offset.x == offset.y && u32(offset.x) < glassPaths.mainPerCell);
}

fn exitTexel(pixel: vec2i, index: u32) -> vec2i {
  return vec2i(pixel.x >> 1u, (pixel.y >> 1u) * i32(glassPaths.mainPerCell) + i32(index));
}

// The history of a point that had the pixel coordinates and the depth `previous`. One that was off screen has none.
fn pastRefractedAt(previous: vec3f) -> Refracted {
  if (view.isCut != 0u || !isInside(vec2i(floor(previous.xy)), view.size)) {
    return Refracted();
  }
  return refractedAt(pastRefraction, inPreviousPixels(previous.xy), previous.z);
}

fn packSpread(spread: f32) -> u32 {
  return u32(sqrt(saturate(spread)) * 127.0) << 8u;
}

// `word` is an exit's last.
fn unpackSpread(word: u32) -> f32 {
  let root = f32((word >> 8u) & 127u) / 127.0;
  return root * root;
}

fn framesPerPath() -> u32 {
  return 4u / glassPaths.mainPerCell;
}

// Random numbers that are even over the frames in which a pixel follows a path.
fn pathRandom2(pixel: vec2i, stream: u32) -> vec2f {
  return evenRandom2(vec2u(pixel), view.frameSeed / framesPerPath(), stream);
}

// The number that picks a path's branches, and its hue.
fn choicesAt(pixel: vec2i) -> vec2f {
  return pathRandom2(pixel, 20u);
}
