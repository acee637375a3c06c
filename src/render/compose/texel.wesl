// The one texel that a pixel's material reads, which holds all of its light:
//   x  packed radiance of a white matte surface, from all but the light objects
//   y  packed radiance along the reflection
//   z  the first key light's visibility, as a packed colour, with the second's in alpha
//   w  the share of the other lights that arrives: a packed colour for the diffuse lobe, alpha for the specular
// A shadow catcher has in x the sky's light that is blocked, and in y all of it. A surface with a sky of its own has in x
// how open it is, from 0 to 1.
// @host source
import package::shading::packing::{packColor, packRadiance, unpackColor, unpackRadiance};
import package::shading::surface::{SURFACE_CATCHER, depthOf, flagsOf, kindOf, takesLight};

fn packLight(diffuse: vec3f, specular: vec3f, keys: vec4f, locals: vec4f) -> vec4u {
  return vec4u(packRadiance(diffuse), packRadiance(specular), packColor(keys.rgb, keys.a), packColor(locals.rgb, locals.a));
}

// The four words as the columns of a matrix.
fn unpackLight(texel: vec4u) -> mat4x4f {
  return mat4x4f(vec4f(unpackRadiance(texel.x), 1.0), vec4f(unpackRadiance(texel.y), 1.0), unpackColor(texel.z), unpackColor(texel.w));
}

// The light of a fragment at `uv` and `depth`, with 0 in the first column's alpha if there is none.
// The second column's alpha is how far the surface that the light is for lies from the fragment, over its depth.
// Where the light has fewer pixels than the image, it is a blend of those of the four around that are nearest in depth.
fn lightForFragment(light: texture_2d<u32>, geometry: texture_2d<u32>, uv: vec2f, depth: f32, isScaled: bool) -> mat4x4f {
  let size = vec2i(textureDimensions(light));
  let place = uv * vec2f(size);
  if (!isScaled) {
    let pixel = min(vec2i(place), size - 1);
    var columns = unpackLight(textureLoad(light, pixel, 0));
    columns[1].a = depthGap(textureLoad(geometry, pixel, 0), depth);
    columns[0].a = f32(takesLight(textureLoad(geometry, pixel, 0)));
    return columns;
  }
  let first = vec2i(floor(place - 0.5));
  var gaps: vec4f;
  for (var i = 0; i < 4; i++) {
    gaps[i] = depthGap(textureLoad(geometry, clamp(first + vec2i(i & 1, i >> 1u), vec2i(0), size - 1), 0), depth);
  }
  let leastGap = min(min(gaps.x, gaps.y), min(gaps.z, gaps.w));
  let along = clamp(fract(place - 0.5), vec2f(0.01), vec2f(0.99));
  let bilinear = vec2f(1.0 - along.x, along.x).xyxy * vec2f(1.0 - along.y, along.y).xxyy;
  let weights = select(vec4f(0.0), bilinear, gaps <= vec4f(leastGap + SAME_SURFACE_GAP));
  var columns = mat4x4f();
  for (var i = 0; i < 4; i++) {
    let texel = textureLoad(light, clamp(first + vec2i(i & 1, i >> 1u), vec2i(0), size - 1), 0);
    columns += unpackLight(texel) * (weights[i] / dot(weights, vec4f(1.0)));
  }
  columns[0].a = f32(leastGap < NO_SURFACE_GAP);
  columns[1].a = leastGap;
  return columns;
}

// The same from another layer than the fragment's own, or zeros unless that layer's surface is nearer to it than `maxGap`.
fn lightWithin(light: texture_2d<u32>, geometry: texture_2d<u32>, uv: vec2f, depth: f32, isScaled: bool, maxGap: f32) -> mat4x4f {
  if (maxGap < SAME_SURFACE_GAP) {
    return mat4x4f();
  }
  let columns = lightForFragment(light, geometry, uv, depth, isScaled);
  return columns * f32(columns[1].a < maxGap);
}

fn isCatcherAt(geometry: texture_2d<u32>, uv: vec2f) -> bool {
  let size = textureDimensions(geometry);
  return kindOf(flagsOf(textureLoad(geometry, min(vec2u(uv * vec2f(size)), size - 1u), 0))) == SURFACE_CATCHER;
}

// Depths within this share of each other are taken for one surface's.
const SAME_SURFACE_GAP = 0.02; // @host
const NO_SURFACE_GAP = 1e9;

fn depthGap(geometry: vec4u, depth: f32) -> f32 {
  return select(NO_SURFACE_GAP, abs(depthOf(geometry) - depth) / depth, takesLight(geometry));
}
