// three.js's physical material: Lambert under GGX, with the lost multiple scattering put back.
import package::shading::math::{PI, square};
import package::shading::surface::Surface;

// Below this a lobe is too narrow for floats. three.js has the same floor for its lights.
const MIN_ROUGHNESS = 0.045;

// Light split by the lobe that carries it.
struct Lobes {
  diffuse: vec3f,
  specular: vec3f,
}

fn ggxAlpha(roughness: f32) -> f32 {
  return square(max(roughness, MIN_ROUGHNESS));
}

fn ggxDistribution(normal: vec3f, half: vec3f, alpha: f32) -> f32 {
  // The cross product gives 1 - cos^2 without cancellation.
  let side = cross(normal, half);
  return square(alpha / (dot(side, side) + square(alpha * dot(normal, half)))) / PI;
}

fn smithTerm(cosine: f32, alpha: f32) -> f32 {
  return sqrt(mix(cosine * cosine, 1.0, alpha * alpha));
}

// Heitz 2014, "Understanding the Masking-Shadowing Function": height-correlated, over 4 cos cos.
fn ggxVisibility(cosEye: f32, cosLight: f32, alpha: f32) -> f32 {
  return 0.5 / max(cosLight * smithTerm(cosEye, alpha) + cosEye * smithTerm(cosLight, alpha), 1e-6);
}

// The density of directions that `sampleVisibleNormal` reflects into.
fn reflectionDensity(normal: vec3f, toEye: vec3f, toLight: vec3f, alpha: f32) -> f32 {
  let cosEye = saturate(dot(normal, toEye));
  return ggxDistribution(normal, normalize(toEye + toLight), alpha) / (2.0 * (cosEye + smithTerm(cosEye, alpha)));
}

// The GGX lobe's albedo is F0 * x + F90 * y. A least-squares fit to its integral, within 0.04 above 80 degrees.
fn ggxAlbedoTerms(roughness: f32, cosEye: f32) -> vec2f {
  let t = 1.0 - cosEye;
  let angle = vec4f(1.0, t, t * t * t, square(t * t * t) * t);
  let r2 = roughness * roughness;
  let rough = vec4f(1.0, r2, r2 * roughness, r2 * r2 * roughness);
  let scale = mat4x4f(
    0.9855, 0.7938, -2.4454, 0.9697, 0.1068, -1.7848, 2.3556, -0.4019,
    -0.5072, -2.5179, 7.3697, -4.279, -0.6609, 12.3075, -18.8172, 7.4729,
  );
  let bias = mat4x4f(
    0.0068, -0.0426, 0.0442, -0.0081, -0.0809, 0.4985, -0.4982, 0.0771,
    0.5419, -1.3733, 0.2918, 0.6012, 0.5365, -7.8032, 11.8546, -4.6751,
  );
  let terms = saturate(vec2f(dot(rough, scale * angle), dot(rough, bias * angle)));
  return terms / max(1.0, terms.x + terms.y);
}

// Fdez-Agüera 2019, "A Multiple-Scattering Microfacet Model for Real-Time Image-based Lighting".
fn scatteredAlbedo(f0: vec3f, f90: f32, terms: vec2f) -> vec3f {
  let single = f0 * terms.x + f90 * terms.y;
  let meanFresnel = f0 + (1.0 - f0) / 21.0;
  return single / (1.0 - (1.0 - terms.x - terms.y) * meanFresnel);
}

// How much of an even surrounding light each lobe sends toward the eye.
fn lobeAlbedos(s: Surface, toEye: vec3f) -> Lobes {
  let terms = ggxAlbedoTerms(s.roughness, saturate(dot(s.normal, toEye)));
  let coat = scatteredAlbedo(vec3f(s.specular), s.specularGrazing, terms);
  let metal = scatteredAlbedo(s.baseColor, s.specularGrazing, terms);
  return Lobes(s.baseColor * (1.0 - s.metalness) * (1.0 - coat), mix(coat, metal, s.metalness));
}

// The BRDF times the cosine.
fn reflectedShare(s: Surface, toEye: vec3f, toLight: vec3f) -> Lobes {
  let cosLight = saturate(dot(s.normal, toLight));
  let cosEye = saturate(dot(s.normal, toEye));
  let half = normalize(toEye + toLight + 1e-6 * s.normal);
  let away = 1.0 - saturate(dot(toEye, half));
  let grazing = square(away * away) * away;
  let f0 = mix(vec3f(s.specular), s.baseColor, s.metalness);
  let alpha = ggxAlpha(s.roughness);
  let single = ggxDistribution(s.normal, half, alpha) * ggxVisibility(cosEye, cosLight, alpha);
  // Turquin 2019, "Practical multiple scattering compensation for microfacet models".
  let terms = ggxAlbedoTerms(s.roughness, cosEye);
  let compensation = 1.0 + f0 * (1.0 / (terms.x + terms.y) - 1.0);
  return Lobes(
    s.baseColor * ((1.0 - s.metalness) * (1.0 - mix(s.specular, s.specularGrazing, grazing)) * cosLight / PI),
    mix(f0, vec3f(s.specularGrazing), grazing) * compensation * (single * cosLight),
  );
}
