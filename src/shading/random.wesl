// The steps of the golden ratio's sequence and of Roberts's R2 sequence, in 32-bit fixed point.
const GOLDEN_STEP = 0x9e3779b9u;
const R2_STEP = vec2u(0xc13fa9a9u, 0x91e10da5u);

var<private> randomState: u32;

// Jarzynski and Olano 2020, "Hash Functions for GPU Rendering": the PCG hash.
fn hash(value: u32) -> u32 {
  let state = value * 747796405u + 2891336453u;
  let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
  return (word >> 22u) ^ word;
}

fn seedRandom(place: vec2u, seed: u32) {
  randomState = hash(place.x + hash(place.y + hash(seed)));
}

fn unitFloats(bits: vec2u) -> vec2f {
  return vec2f(bits >> vec2u(8u)) / 16777216.0;
}

fn random() -> f32 {
  randomState += GOLDEN_STEP;
  return f32(hash(randomState) >> 8u) / 16777216.0;
}

fn random2() -> vec2f {
  return vec2f(random(), random());
}

// A pixel's index along a Hilbert curve through its 64 x 64 tile: near pixels get near numbers.
fn hilbertIndex(pixel: vec2u) -> u32 {
  var p = pixel & vec2u(63u);
  var index = 0u;
  for (var side = 32u; side > 0u; side >>= 1u) {
    let half = vec2u((p & vec2u(side)) != vec2u(0u));
    index += side * side * ((3u * half.x) ^ half.y);
    if (half.y == 0u) {
      p = select(p, 63u - p, half.x == 1u).yx;
    }
  }
  return index;
}

// Points that are evenly spread both over neighbouring pixels and over frames, so both filters converge fast.
// Frames step along Roberts's R2 sequence, and pixels along another lattice: the square roots of 2 and 3.
// Each `stream` is a different shift of it.
fn evenRandom2(pixel: vec2u, frameSeed: u32, stream: u32) -> vec2f {
  let shift = hash(stream + hash((pixel.x >> 6u) + 4096u * (pixel.y >> 6u)));
  let overSpace = hilbertIndex(pixel) * vec2u(0x6a09e667u, 0xbb67ae85u);
  return unitFloats(overSpace + frameSeed * R2_STEP + vec2u(shift, hash(shift)));
}
