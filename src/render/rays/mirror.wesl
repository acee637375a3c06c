import package::shading::brdf::{MIN_ROUGHNESS, ggxAlpha};
import package::shading::sampling::powerHeuristic;
import package::shading::surface::Surface;

// A sharper highlight at a hit is found by too few rays to be anything but a firefly.
const MIN_HIGHLIGHT_ROUGHNESS = 0.15;
const MAX_GLOSSY_ROUGHNESS = 0.6;
// Sources that fill more than a steradian are found by any lobe's rays, and a light sample would only add noise.
const WIDE_SOURCE_DENSITY = 1.0;
// A surface whose normal is farther than this from its face's is curved. A packed normal is rounded by nearly as much.
const FLAT_COSINE = 0.9997;
const COLOR_KEYS = 32u;

// The lobe that a surface's reflection rays are drawn from. The least roughness is there to give a light's highlight
// a size; drawn from, its long tail would speckle a mirror.
fn rayAlpha(roughness: f32) -> f32 {
  return ggxAlpha(roughness) * max(smoothstep(MIN_ROUGHNESS, 1.4 * MIN_ROUGHNESS, roughness), 0.01);
}

// The share of a source's light that a reflection's own ray brings, beside a light sample with `lightDensity`.
// Veach and Guibas 1995, "Optimally Combining Sampling Techniques for Monte Carlo Rendering".
fn lobeShare(lobeDensity: f32, lightDensity: f32) -> f32 {
  return powerHeuristic(lobeDensity, max(0.0, lightDensity - WIDE_SOURCE_DENSITY));
}

// Its rays are too close together for a light sample ever to do better.
fn isPerfectMirror(roughness: f32) -> bool {
  return roughness < 1.4 * MIN_ROUGHNESS;
}

// How much of a light object's highlight a hit shows. A mirror's is a point, and widening that would paint a light where there is none.
fn highlightShare(roughness: f32) -> f32 {
  return smoothstep(MIN_ROUGHNESS + 0.01, MIN_HIGHLIGHT_ROUGHNESS, roughness);
}

// A number under COLOR_KEYS that is the same for colours which are alike, and seldom for others.
fn colorKeyOf(color: vec3f) -> u32 {
  return dot(vec3u(11.5 * sqrt(color)), vec3u(1u, 5u, 17u)) % COLOR_KEYS;
}

// To a diffuse ray, such a surface shows what it mirrors. Any other is matte.
fn isGlossyMetal(surface: Surface) -> bool {
  return surface.metalness > 0.5 && surface.roughness < MAX_GLOSSY_ROUGHNESS;
}
