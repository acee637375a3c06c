const PI = 3.14159265;
// Stands for "no limit" in distances, with room left to add and multiply.
const FAR = 1e30;
// Keeps a quotient finite. It is far below any quantity of a real scene, in any unit.
const TINY = 1e-30;
// The most light that a half float holds, with a margin for filtering.
const MAX_RADIANCE = 60000.0;

fn luminance(color: vec3f) -> f32 {
  return dot(color, vec3f(0.2126, 0.7152, 0.0722));
}

fn maxOf(v: vec3f) -> f32 {
  return max(v.x, max(v.y, v.z));
}

fn square(x: f32) -> f32 {
  return x * x;
}

// Zero for NaN and for negative light, and capped, so that one bad value cannot spread through history.
// It tests the bits, since a compiler may assume that no float is NaN.
fn safeRadiance(color: vec3f) -> vec3f {
  return select(min(color, vec3f(MAX_RADIANCE)), vec3f(0.0), bitcast<vec3u>(color) > vec3u(0x7f800000u));
}

// Duff et al. 2017, "Building an Orthonormal Basis, Revisited". The third column is `n`.
fn basisAround(n: vec3f) -> mat3x3f {
  let s = select(-1.0, 1.0, n.z >= 0.0);
  let a = -1.0 / (s + n.z);
  let b = n.x * n.y * a;
  return mat3x3f(vec3f(1.0 + s * n.x * n.x * a, s * b, -s * n.x), vec3f(b, s + n.y * n.y * a, -n.y), n);
}

// Mirrors a direction that points into the surface, so that a shading normal loses no rays to its own face.
fn keptAbove(direction: vec3f, faceNormal: vec3f) -> vec3f {
  return direction - 2.0 * min(0.0, dot(direction, faceNormal)) * faceNormal;
}

// The share of the `corner` (bit 0 is x, bit 1 is y) in a bilinear blend.
fn bilinearWeight(fraction: vec2f, corner: u32) -> f32 {
  let w = select(1.0 - fraction, fraction, cornerOffset(corner) == vec2i(1));
  return w.x * w.y;
}

fn cornerOffset(corner: u32) -> vec2i {
  return vec2i(i32(corner & 1u), i32(corner >> 1u));
}

// The place of the word's set bit number `n`, counted from the lowest.
fn nthSetBit(word: u32, n: u32) -> u32 {
  var bit = 0u;
  for (var step = 16u; step > 0u; step >>= 1u) {
    bit += select(0u, step, countOneBits(word & ((1u << (bit + step)) - 1u)) <= n);
  }
  return bit;
}
