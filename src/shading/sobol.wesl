// Points that fill four dimensions evenly, for every count of them.
// Burley 2020, "Practical Hash-based Owen Scrambling".
import package::shading::random::hash;

// A sequence has 2 to the power of this many points, and the next has another seed.
const SOBOL_BITS = 16u;

// Each bit is flipped or not by the bits under it. Laine and Karras 2011, "Stratified Sampling for Stochastic Transparency".
fn scrambledFromBelow(bits: vec4u, seeds: vec4u) -> vec4u {
  var x = bits + seeds;
  x ^= x * 0x6c50b47cu;
  x ^= x * 0xb82f1e52u;
  x ^= x * 0xc7afe638u;
  return x ^ (x * 0x8d22f6e6u);
}

// The first four dimensions of Sobol's sequence, with their bits reversed. Each direction number follows from the three
// before it, by the polynomials x + 1, x^2 + x + 1 and x^3 + x + 1.
fn reversedSobol(index: u32) -> vec4u {
  var v = array(vec4u(1u), vec4u(2u, 3u, 3u, 3u), vec4u(4u, 5u, 6u, 4u));
  var point = vec4u(0u);
  for (var bit = 0u; bit < SOBOL_BITS; bit++) {
    point ^= v[0] * ((index >> bit) & 1u);
    let next = vec4u(v[2].x << 1u, v[2].y ^ (v[2].y << 1u), v[2].z ^ v[1].z ^ (v[1].z << 2u), v[1].w ^ v[0].w ^ (v[0].w << 3u));
    v = array(v[1], v[2], next);
  }
  return point;
}

// Sequences with different seeds are independent of each other.
fn sobol4(index: u32, seed: u32) -> vec4f {
  let key = hash(seed + hash(index >> SOBOL_BITS));
  let shuffled = reverseBits(scrambledFromBelow(vec4u(reverseBits(index)), vec4u(key)).x);
  let seeds = vec4u(hash(key + 1u), hash(key + 2u), hash(key + 3u), hash(key + 4u));
  return vec4f(reverseBits(scrambledFromBelow(reversedSobol(shuffled), seeds)) >> vec4u(8u)) / 16777216.0;
}
