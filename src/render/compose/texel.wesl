// The one texel that a pixel's material reads, which holds all of its light:
//   x  packed radiance of a white matte surface, from all but the light objects
//   y  packed radiance along the reflection
//   z  the first key light's visibility, as a packed colour, with the second's in alpha
//   w  the share of the other lights that arrives: a packed colour for the diffuse lobe, alpha for the specular
// @host source
import package::shading::packing::{packColor, packRadiance, unpackColor, unpackRadiance};
import package::shading::surface::{depthOf, takesLight};

fn packLight(diffuse: vec3f, specular: vec3f, keys: vec4f, locals: vec4f) -> vec4u {
  return vec4u(packRadiance(diffuse), packRadiance(specular), packColor(keys.rgb, keys.a), packColor(locals.rgb, locals.a));
}

// The four words as the columns of a matrix.
fn unpackLight(texel: vec4u) -> mat4x4f {
  return mat4x4f(vec4f(unpackRadiance(texel.x), 1.0), vec4f(unpackRadiance(texel.y), 1.0), unpackColor(texel.z), unpackColor(texel.w));
}

// The light of a fragment at `uv` and `depth`, with 0 in the first column's alpha if there is none.
// Where the light has fewer pixels than the image, it is that of the nearest in depth of the four around.
fn lightForFragment(light: texture_2d<u32>, geometry: texture_2d<u32>, uv: vec2f, depth: f32, isScaled: bool) -> mat4x4f {
  let size = vec2i(textureDimensions(light));
  let place = uv * vec2f(size);
  var best = min(vec2i(place), size - 1);
  var bestGap = depthGap(textureLoad(geometry, best, 0), depth);
  for (var i = 0; isScaled && bestGap > SAME_SURFACE_GAP && i < 4; i++) {
    let pixel = clamp(vec2i(floor(place - 0.5)) + vec2i(i & 1, i >> 1u), vec2i(0), size - 1);
    let gap = depthGap(textureLoad(geometry, pixel, 0), depth);
    best = select(best, pixel, gap < bestGap);
    bestGap = min(gap, bestGap);
  }
  var columns = unpackLight(textureLoad(light, best, 0));
  columns[0].a = f32(bestGap < NO_SURFACE_GAP);
  return columns;
}

const SAME_SURFACE_GAP = 0.005;
const NO_SURFACE_GAP = 1e9;

fn depthGap(geometry: vec4u, depth: f32) -> f32 {
  return select(NO_SURFACE_GAP, abs(depthOf(geometry) - depth) / depth, takesLight(geometry));
}
