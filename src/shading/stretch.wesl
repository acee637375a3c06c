// How an anisotropic surface stretches its specular lobe. The G-buffer holds the roughness of the round lobe with the
// same area. The stretch is a negative half float: ten bits of fraction for its direction, and the exponent for its size.
// @host source
import package::shading::math::{PI, basisAround};
import package::shading::packing::{packDirection, unpackDirection};

// The exponent counts this many steps for each doubling of the stretch.
const STRETCH_STEPS = 6.0;

// The lobe is `stretch` times as wide along `tangent` as the round one, and that many times narrower across it.
fn packStretch(normal: vec3f, tangent: vec3f, stretch: f32) -> f32 {
  // The basis jumps at some normals, so it is taken from the very normal that the G-buffer gives back.
  let local = tangent * basisAround(unpackDirection(packDirection(normal)));
  let turn = u32(round(atan2(local.y, local.x + 1e-12) / PI * 1024.0) + 1024.0) & 1023u;
  return unpack2x16float(0x8000u | ((u32(clamp(round(STRETCH_STEPS * log2(stretch)), 0.0, 29.0)) + 1u) << 10u) | turn).x;
}

// The tangent and the stretch.
fn unpackStretch(normal: vec3f, packed: f32) -> vec4f {
  let bits = pack2x16float(vec2f(packed, 0.0));
  let angle = PI / 1024.0 * f32(bits & 1023u);
  return vec4f(basisAround(normal) * vec3f(cos(angle), sin(angle), 0.0), exp2((f32((bits >> 10u) & 31u) - 1.0) / STRETCH_STEPS));
}
