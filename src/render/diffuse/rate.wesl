// How often a cell gets a ray. History that moves over the screen is resampled in every frame, which averages it over
// its neighbours. So once it is long, it has far less noise than one that stands still, and needs fewer rays.
import package::render::screen::gbuffer::reprojectPixel;
import package::render::screen::guide::{centerAt, gridStride, inPreviousCells, packGuide, wasSameSurface};
import package::render::screen::view::{positionAt, view};
import package::shading::random::hash;
import package::world::changes::{changeRateAt, framesForRate};

// With this many frames of history a moving cell is traced in every second frame, and with twice as many in every fourth.
const HALF_RATE_FRAMES = 16.0;

// The last frame's statistics of the diffuse light, with the frames of history in x.
var pastDiffuseStatistics: texture_2d<f32>;

// The cell that showed the same point in the last frame, and how many frames of its history still hold.
struct PastCell {
  cell: vec2i,
  frames: f32,
}

fn pastCellOf(pixel: vec2i, geometry: vec4u) -> PastCell {
  let center = centerAt(pixel, packGuide(geometry));
  let previous = reprojectPixel(pixel, center.guide.depth);
  let cell = vec2i(round(inPreviousCells(previous.xy)));
  if (!wasSameSurface(center, previous.z, cell)) {
    return PastCell();
  }
  let allowed = framesForRate(changeRateAt(positionAt(pixel, center.guide.depth), vec3f(0.0), 0.0));
  return PastCell(cell, min(textureLoad(pastDiffuseStatistics, cell, 0).x, allowed));
}

// The frames from one of a moving cell's rays to the next: 1, 2 or 4.
fn rayInterval(frames: f32) -> u32 {
  return 1u << (u32(frames >= HALF_RATE_FRAMES) + u32(frames >= 2.0 * HALF_RATE_FRAMES));
}

// The cells of a workgroup take their turns together, so that its threads skip their light samples together.
fn isTurnOf(cell: vec2u, interval: u32) -> bool {
  return (view.frameSeed + hash((cell.x >> 3u) + 4096u * (cell.y >> 3u))) % interval == 0u;
}
