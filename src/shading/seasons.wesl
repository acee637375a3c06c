// What the time of year does to vegetation, in the raster and at hits alike.
// @host source
import package::shading::math::{TINY, luminance};
import package::shading::random::{hash, unitFloats};

// Leaves fall in patches, this many to a unit of UV.
const FALLING_PATCHES = 16.0;

// 1 for the colour of a leaf, and 0 for that of bark, dry straw or a flower.
fn greenness(color: vec3f) -> f32 {
  return smoothstep(0.0, 0.08, (color.g - max(color.r, color.b)) / max(color.g, TINY));
}

// A leaf takes `look.rgb` times its luminance, and keeps `look.a` of its own colour.
fn seasonalColor(color: vec3f, leafShare: f32, look: vec4f) -> vec3f {
  return mix(color, saturate(look.rgb * luminance(color) + look.a * color), leafShare);
}

// Whether a point is gone when the share `fallen` of the leaves are.
fn hasFallen(fallen: f32, leafShare: f32, uv: vec2f) -> bool {
  let p = FALLING_PATCHES * uv;
  let cell = bitcast<vec2u>(vec2i(floor(p + 0.3 * sin(5.0 * p.yx))));
  return leafShare > 0.5 && unitFloats(vec2u(hash(cell.x + hash(cell.y)))).x < fallen;
}
