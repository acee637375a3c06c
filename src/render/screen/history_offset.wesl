// Bilinear resampling blurs a moving history a little more in every frame. So the light's history is taken mostly from
// the one cell that lies nearest, and remembers by how much that missed. The next frame makes up for it, so nothing drifts.

// The weight of a cell's history falls exponentially with this times its squared distance, in cells.
const OFFSET_SHARPNESS = 10.0;
// An offset is stored in four bits each way, in steps of one over this many cells.
const OFFSET_STEPS = 5.0;
// Where a surface comes into view by less than a cell in a frame, its last cell would hand its history on and on, and
// draw it out into a streak. So history is dropped once it lies this many cells off. Beside a silhouette it may lie
// farther than at the picture's edge, since jitter swaps surfaces there.
const MAX_OFFSET_CELLS = 1.2;
const MAX_EDGE_OFFSET_CELLS = 0.6;
// A greater error would round up to infinity in a half float.
const MAX_ERROR = 6e4;

// Past one cell it falls more slowly, so that it stays over zero.
fn weightAtOffset(offset: vec2f) -> f32 {
  let squared = dot(offset, offset);
  return exp(-OFFSET_SHARPNESS * min(squared, 0.8 + 0.2 * squared));
}

// Puts `offset` in the last eight bits of the half float `error`, which needs little precision. `dither` is from 0 to 1.
fn withOffset(error: f32, offset: vec2f, dither: f32) -> f32 {
  let steps = vec2u(clamp(vec2i(floor(OFFSET_STEPS * offset + dither)), vec2i(-7), vec2i(7)) & vec2i(15));
  let truncated = pack2x16float(vec2f(min(error, MAX_ERROR), 0.0)) & 0xff00u;
  return select(unpack2x16float(truncated | steps.x | (steps.y << 4u)).x, error, error < 0.0);
}

// The way from a cell to the place whose light its history holds.
fn offsetIn(error: f32) -> vec2f {
  let bits = i32(pack2x16float(vec2f(error, 0.0)));
  return vec2f(vec2i(extractBits(bits, 0u, 4u), extractBits(bits, 4u, 4u))) / OFFSET_STEPS;
}
