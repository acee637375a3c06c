// The specular lobe of a pixel or a hit whose surface is anisotropic.
import package::bvh::traverse::Hit;
import package::materials::material::materials;
import package::render::screen::gbuffer::loadMotion;
import package::shading::brdf::{ggxAlbedoTerms, ggxAlpha};
import package::shading::microfacet::{anisotropicAlpha, sampleMicrofacet, unshadowedShare, visibleNormalDensity};
import package::shading::stretch::{packStretch, unpackStretch};
import package::world::hit_finish::anisotropyAt;
import package::world::hit_surface::HitPoint;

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

// Returns the point's packed stretch, or 0 if it has none. One that has takes the roughness of the round lobe, as a pixel does.
fn stretchHit(hit: Hit, point: ptr<function, HitPoint>) -> f32 {
  let anisotropy = anisotropyAt(hit, *point);
  if (anisotropy.w == 0.0) {
    return 0.0;
  }
  let alpha = anisotropicAlpha(ggxAlpha(materials[(*point).material].roughness), anisotropy.w);
  (*point).surface.roughness = sqrt(sqrt(alpha.x * alpha.y));
  return packStretch((*point).surface.normal, anisotropy.xyz, sqrt(alpha.x / alpha.y));
}

fn stretchedLobeAt(pixel: vec2i, normal: vec3f, roughness: f32) -> StretchedLobe {
  return stretchedLobe(normal, roughness, loadMotion(pixel).w);
}

fn stretchedLobe(normal: vec3f, roughness: f32, packed: f32) -> StretchedLobe {
  let stretch = unpackStretch(normal, packed);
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
