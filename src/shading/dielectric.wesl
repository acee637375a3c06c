// The boundary between two clear media. `eta` is the refractive index behind it over the one in front.
// Walter et al. 2007, "Microfacet Models for Refraction through Rough Surfaces".
import package::shading::math::square;

fn headOnReflectance(eta: f32) -> f32 {
  return square((eta - 1.0) / (eta + 1.0));
}

// Fresnel's equations for unpolarised light. It is 1 past the critical angle.
fn fresnelReflectance(cosine: f32, eta: f32) -> f32 {
  let refracted = sqrt(max(eta * eta - 1.0 + cosine * cosine, 0.0));
  let along = eta * eta * cosine;
  return min(1.0, 0.5 * (square((cosine - refracted) / (cosine + refracted + 1e-9)) + square((along - refracted) / (along + refracted + 1e-9))));
}

// The same for a surface whose material sets the reflectance head on and at a grazing angle.
fn tintedReflectance(cosine: f32, eta: f32, headOn: vec3f, grazing: f32) -> vec3f {
  let plain = fresnelReflectance(cosine, eta);
  let least = headOnReflectance(eta);
  return select(mix(headOn, vec3f(grazing), saturate((plain - least) / (1.0 - least))), vec3f(1.0), plain >= 0.9999);
}

// How strongly a boundary turns rays, from 0 to 1, which is window glass or more. It scales the blur of a rough one.
fn refractivePower(eta: f32) -> f32 {
  return clamp(2.0 * max(eta, 1.0 / eta) - 2.0, 0.01, 1.0);
}

// What a surface of glass adds to a ray's bend: its outward normal, which the far side of a pane cancels, and its blur.
fn bendAt(outward: vec3f, ior: f32, roughness: f32, isSolid: bool) -> vec4f {
  return refractivePower(ior) * vec4f(f32(isSolid) * outward, 4.0 * roughness * roughness);
}

// 1 if glass with the sum `bend` lets light go straight on, as a pane does, and 0 if it is a lens or frosted.
fn straightShare(bend: vec4f) -> f32 {
  return 1.0 - smoothstep(0.08, 0.25, length(bend.xyz) + bend.w);
}

// `hue` runs evenly from 0, which is blue, to 1, which is red. `dispersion` is that of KHR_materials_dispersion, whose
// formula this is: 20 over the Abbe number.
fn dispersedIor(ior: f32, dispersion: f32, hue: f32) -> f32 {
  return max(1.0, ior + (ior - 1.0) * dispersion / 20.0 * (523655.0 / square(mix(430.0, 660.0, hue)) - 1.5168));
}

// The colour of that light, whose mean over all hues is white.
fn hueColor(hue: f32) -> vec3f {
  let ends = saturate(vec2f(3.0 * hue - 1.5, 1.5 - 3.0 * hue));
  return 3.0 * vec3f(ends.x, 1.0 - ends.x - ends.y, ends.y);
}
