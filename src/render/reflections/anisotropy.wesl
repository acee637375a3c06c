// The specular lobe of a pixel whose surface is anisotropic.
import package::render::screen::gbuffer::loadMotion;
import package::shading::brdf::{ggxAlbedoTerms, ggxAlpha};
import package::shading::microfacet::{sampleMicrofacet, unshadowedShare, visibleNormalDensity};
import package::shading::stretch::unpackStretch;

// Whether any material is anisotropic.
override HAS_ANISOTROPY = false;

struct StretchedLobe {
  // Its x is the tangent, and its z the normal.
  world_from_local: mat3x3f,
  alpha: vec2f,
}

fn isAnisotropicAt(pixel: vec2i) -> bool {
  return HAS_ANISOTROPY && loadMotion(pixel).w < 0.0;
}

fn stretchedLobeAt(pixel: vec2i, normal: vec3f, roughness: f32) -> StretchedLobe {
  let stretch = unpackStretch(normal, loadMotion(pixel).w);
  return StretchedLobe(mat3x3f(stretch.xyz, cross(normal, stretch.xyz), normal), min(ggxAlpha(roughness) * vec2f(stretch.w, 1.0 / stretch.w), vec2f(1.0)));
}

fn sampleStretched(lobe: StretchedLobe, toEye: vec3f, u: vec2f) -> vec3f {
  return reflect(-toEye, lobe.world_from_local * sampleMicrofacet(toEye * lobe.world_from_local, lobe.alpha, u));
}

// The lobe's value over its albedo, and the density with which `sampleStretched` gives `toLight`.
fn evaluateStretched(lobe: StretchedLobe, toEye: vec3f, toLight: vec3f) -> vec2f {
  var eye = toEye * lobe.world_from_local;
  eye.z = max(eye.z, 1e-3);
  let light = toLight * lobe.world_from_local;
  let albedo = dot(ggxAlbedoTerms(sqrt(sqrt(0.5 * dot(lobe.alpha, lobe.alpha))), eye.z), vec2f(1.0));
  return 0.25 * visibleNormalDensity(eye, normalize(eye + light), lobe.alpha) * vec2f(unshadowedShare(eye, light, lobe.alpha) / albedo, 1.0);
}
