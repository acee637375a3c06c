// What a reflection's path does after its first hit. A flat mirror there shows an image that lies behind it, and a glossy
// surface blurs that image. The filters reproject and blur by both, as if they were the pixel's own.
import package::render::rays::mirror::COLOR_KEYS;
import package::render::rays::queue::{Bounce, RESULT_WENT_ON, RayResult, slots};

// A curved surface shows a small image within half its radius. That is taken to be this share of the way to the first hit.
const MAX_CURVED_LENGTH = 0.05;
// The sky counts as this many times as far as the first hit.
const MAX_ONWARD_LENGTH = 1000.0;
// Lobes whose widths add up to less than this blur nothing.
const MAX_MIRROR_ALPHA = 0.002;

struct Onward {
  // How far behind the first hit the image lies, over the length of the path from the camera to that hit.
  length: f32,
  // The image is as blurred as the sky is in a lobe of this width.
  blur: f32,
  // The filters keep pixels apart by the colour of the surface that blurs the image, since its own texture is sharp.
  colorKey: u32,
}

// The rays since the first hit.
struct OnwardSum {
  length: f32,
  // Each one's length times the widths of the lobes before it.
  spread: f32,
  alpha: f32,
  isCurved: bool,
  colorKey: u32,
}

// Adds a ray, whose `length` is measured as an `Onward`'s. It left a surface by `bounce` after the path had arrived along `arrival`.
fn addOnwardRay(sum: ptr<function, OnwardSum>, arrival: vec3f, bounce: Bounce, length: f32) {
  (*sum).isCurved |= !bounce.isFlat;
  (*sum).colorKey = select((*sum).colorKey, bounce.colorKey, (*sum).alpha < MAX_MIRROR_ALPHA);
  // At a grazing angle a lobe is narrower one way. A circle of the same area stands for it.
  (*sum).alpha += bounce.alpha * sqrt(0.5 * distance(arrival, bounce.direction));
  let seen = min(length, select(MAX_ONWARD_LENGTH, MAX_CURVED_LENGTH, (*sum).isCurved));
  (*sum).length += seen;
  (*sum).spread += seen * (*sum).alpha;
}

// `share` is the part of the slot's light that came from beyond its first hit. The rest lies at the hit and is sharp.
// Parallax and blur on screen go with the inverse of the whole path, so the two are blended by that.
fn storeOnward(slot: u32, sum: OnwardSum, share: f32) {
  let length = share * sum.length / (1.0 + (1.0 - share) * sum.length);
  let halves = pack2x16float(vec2f(share * sum.spread / (1.0 + sum.length), length));
  slots[slot].body.z |= RESULT_WENT_ON;
  // The colour key takes the blur's last bits.
  slots[slot].body.w = halves - halves % COLOR_KEYS + sum.colorKey;
}

// Call it when most of the slot's light is no longer that of its path.
fn dropOnward(slot: u32) {
  slots[slot].body.z &= ~RESULT_WENT_ON;
}

fn onwardOf(result: RayResult) -> Onward {
  let word = select(0u, result.shadowsOrOnward, (result.direction & RESULT_WENT_ON) != 0u);
  let halves = unpack2x16float(word - word % COLOR_KEYS);
  return Onward(halves.y, halves.x, word % COLOR_KEYS);
}
