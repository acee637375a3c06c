fn signNotZero(v: vec2f) -> vec2f {
  return select(vec2f(-1.0), vec2f(1.0), v >= vec2f(0.0));
}

// Cigolle et al. 2014, "A Survey of Efficient Representations for Independent Unit Vectors". The square is -1..1.
fn octahedralFromDirection(d: vec3f) -> vec2f {
  let p = d.xy / (abs(d.x) + abs(d.y) + abs(d.z));
  return select(p, (1.0 - abs(p.yx)) * signNotZero(p), d.z < 0.0);
}

fn directionFromOctahedral(p: vec2f) -> vec3f {
  let z = 1.0 - abs(p.x) - abs(p.y);
  return normalize(vec3f(p - signNotZero(p) * max(-z, 0.0), z));
}

// Clarberg 2008, "Fast Equal-Area Mapping of the (Hemi)Sphere using SIMD". The square is 0..1 and +Y is its centre.
// Every texel covers the same solid angle, so sums over texels need no weights.
fn directionFromEqualArea(uv: vec2f) -> vec3f {
  let p = 2.0 * uv - 1.0;
  let d = 1.0 - abs(p.x) - abs(p.y);
  let r = 1.0 - abs(d);
  let phi = 0.78539816 * ((abs(p.y) - abs(p.x)) / max(r, 1e-6) + 1.0);
  let around = signNotZero(p) * vec2f(cos(phi), sin(phi)) * r * sqrt(2.0 - r * r);
  return vec3f(around.x, select(-1.0, 1.0, d >= 0.0) * (1.0 - r * r), around.y);
}

fn equalAreaFromDirection(d: vec3f) -> vec2f {
  let r = sqrt(max(0.0, 1.0 - abs(d.y)));
  let v = r * atan2(abs(d.z), max(abs(d.x), 1e-12)) * 0.63661977;
  let p = select(vec2f(r - v, v), vec2f(1.0 - v, 1.0 - r + v), d.y < 0.0);
  return 0.5 + 0.5 * p * signNotZero(d.xz);
}

// The texel that continues an octahedral map of `size` texels past its edge.
fn wrappedOctahedralTexel(texel: vec2i, size: i32) -> vec2i {
  let outside = (texel < vec2i(0)) | (texel >= vec2i(size));
  let inside = clamp(texel, vec2i(0), vec2i(size - 1));
  return select(inside, size - 1 - inside, outside.yx);
}

fn packDirection(d: vec3f) -> u32 {
  return pack2x16snorm(octahedralFromDirection(d));
}

fn unpackDirection(word: u32) -> vec3f {
  return directionFromOctahedral(unpack2x16snorm(word));
}

// Three 9-bit mantissas under one exponent, as in the rgb9e5 format.
fn packRadiance(color: vec3f) -> u32 {
  let c = clamp(color, vec3f(0.0), vec3f(65000.0));
  let exponent = max(i32(bitcast<u32>(max(c.x, max(c.y, c.z)) * 1.002) >> 23u) - 111, 0);
  let m = vec3u(c * bitcast<f32>(u32(151 - exponent) << 23u) + 0.5);
  return m.x | (m.y << 9u) | (m.z << 18u) | (u32(exponent) << 27u);
}

fn unpackRadiance(word: u32) -> vec3f {
  return vec3f(vec3u(word, word >> 9u, word >> 18u) & vec3u(511u)) * bitcast<f32>(((word >> 27u) + 103u) << 23u);
}

// A colour and a fourth value, each 0..1. The colour's square root is stored, which keeps dark ones precise.
fn packColor(color: vec3f, extra: f32) -> u32 {
  return pack4x8unorm(vec4f(sqrt(saturate(color)), extra));
}

fn unpackColor(word: u32) -> vec4f {
  let v = unpack4x8unorm(word);
  return vec4f(v.rgb * v.rgb, v.a);
}
