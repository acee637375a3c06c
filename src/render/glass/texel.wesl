// The light that comes out of the glass at a pixel, before the surface's own tint and reflection:
//   x  packed radiance
//   y  the surface's depth in the top 17 bits, or 0 if the host's own refraction is to show; then 7 bits for the
//      share that a transparent canvas shows through, and 8 for the frames of its history
// @host source
import package::shading::packing::{packRadiance, unpackRadiance};

const DEPTH_BITS = 0xffff8000u;
// A fragment within this share of a texel's depth is on its surface.
const SAME_GLASS_GAP = 0.04;

struct Refracted {
  // With the share that the canvas shows through.
  light: vec4f,
  depth: f32,
  frames: f32,
}

fn packRefracted(refracted: Refracted) -> vec2u {
  let clear = u32(saturate(refracted.light.a) * 127.0 + 0.5);
  return vec2u(packRadiance(refracted.light.rgb), (bitcast<u32>(refracted.depth) & DEPTH_BITS) | (clear << 8u) | u32(refracted.frames));
}

fn unpackRefracted(texel: vec2u) -> Refracted {
  return Refracted(vec4f(unpackRadiance(texel.x), f32((texel.y >> 8u) & 127u) / 127.0), bitcast<f32>(texel.y & DEPTH_BITS), f32(texel.y & 255u));
}

// A blend of the four texels round `place` that lie on the surface at `depth`. Its depth is 0 if none does.
fn refractedAt(refraction: texture_2d<u32>, place: vec2f, depth: f32) -> Refracted {
  let first = floor(place - 0.5);
  var sum = Refracted();
  var total = 0.0;
  for (var i = 0; i < 4; i++) {
    let corner = first + vec2f(f32(i & 1), f32(i >> 1u));
    let texel = unpackRefracted(textureLoad(refraction, clamp(vec2i(corner), vec2i(0), vec2i(textureDimensions(refraction)) - 1), 0).xy);
    let nearness = 1.0 - abs(corner + 0.5 - place);
    let weight = select(0.0, nearness.x * nearness.y, abs(texel.depth - depth) < SAME_GLASS_GAP * depth);
    sum.light += weight * texel.light;
    sum.frames += weight * texel.frames;
    total += weight;
  }
  return Refracted(sum.light / max(total, 1e-6), f32(total > 0.01) * depth, sum.frames / max(total, 1e-6));
}
