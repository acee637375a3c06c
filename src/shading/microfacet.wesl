// Anisotropic GGX, in a frame whose z is the normal and whose x is the tangent. `alpha` is the width along x and y.
// Heitz 2014, "Understanding the Masking-Shadowing Function in Microfacet-Based BRDFs".
import package::shading::brdf::MIN_ROUGHNESS;
import package::shading::math::{PI, square};
import package::shading::sampling::sampleStretchedNormal;

const MIN_ALPHA = MIN_ROUGHNESS * MIN_ROUGHNESS;

// The widths of glTF's KHR_materials_anisotropy.
fn anisotropicAlpha(alpha: f32, anisotropy: f32) -> vec2f {
  return vec2f(mix(alpha, 1.0, anisotropy * anisotropy), alpha);
}

// The cosine of `direction` times one plus twice Smith's lambda.
fn maskingTerm(direction: vec3f, alpha: vec2f) -> f32 {
  return length(direction * vec3f(alpha, 1.0));
}

// The density of the microfacet normals that `toEye` sees, over their cosine with it.
fn visibleNormalDensity(toEye: vec3f, half: vec3f, alpha: vec2f) -> f32 {
  let slope = half / vec3f(alpha, 1.0);
  return 2.0 / (PI * alpha.x * alpha.y * square(dot(slope, slope)) * (toEye.z + maskingTerm(toEye, alpha)));
}

// The share of the light from `toLight` that other microfacets do not shadow, among those that `toEye` sees.
fn unshadowedShare(toEye: vec3f, toLight: vec3f, alpha: vec2f) -> f32 {
  let eye = maskingTerm(toEye, alpha);
  return max(toLight.z, 0.0) * (toEye.z + eye) / (abs(toLight.z) * eye + toEye.z * maskingTerm(toLight, alpha));
}

// The least width is there to give a light's highlight a size. Drawn from, its long tail would speckle a mirror, so
// a lobe of about that width is drawn narrower.
fn sampleMicrofacet(toEye: vec3f, alpha: vec2f, u: vec2f) -> vec3f {
  return sampleStretchedNormal(toEye, alpha * max(smoothstep(vec2f(MIN_ALPHA), vec2f(2.0 * MIN_ALPHA), alpha), vec2f(0.01)), u);
}

// Schlick's weight of the reflectance at a grazing angle.
fn grazingWeight(cosine: f32) -> f32 {
  let away = 1.0 - saturate(cosine);
  return square(away * away) * away;
}
