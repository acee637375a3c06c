// Bilinear resampling blurs a moving history a little more in every frame. So the light's history is taken mostly from
// the one cell that lies nearest, and remembers by how much that missed. The next frame makes up for it, so nothing drifts.

// The weight of a cell's history falls exponentially with this times its squared distance, in cells.
const OFFSET_SHARPNESS = 10.0;
// An offset is stored in three bits each way, in steps of one over this many cells.
const OFFSET_STEPS = 6.0;
// A greater error would round up to infinity in a half float.
const MAX_ERROR = 6e4;

fn weightAtOffset(offset: vec2f) -> f32 {
  return exp(-OFFSET_SHARPNESS * dot(offset, offset));
}

// Puts `offset` in the last six bits of the half float `error`, which needs little precision. `dither` is from 0 to 1.
fn withOffset(error: f32, offset: vec2f, dither: f32) -> f32 {
  let steps = vec2u(clamp(vec2i(floor(OFFSET_STEPS * offset + dither)), vec2i(-3), vec2i(3)) & vec2i(7));
  let rounded = (pack2x16float(vec2f(min(error, MAX_ERROR), 0.0)) + 32u) & 0xffc0u;
  return select(unpack2x16float(rounded | steps.x | (steps.y << 3u)).x, error, error < 0.0);
}

// The way from a cell to the place whose light its history holds.
fn offsetIn(error: f32) -> vec2f {
  let bits = i32(pack2x16float(vec2f(error, 0.0)));
  return vec2f(vec2i(extractBits(bits, 0u, 3u), extractBits(bits, 3u, 3u))) / OFFSET_STEPS;
}
