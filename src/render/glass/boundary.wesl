// A real-time ray's way through glass. It takes one branch at each surface, on the path tracer's materials and media.
import package::bvh::traverse::Ray;
import package::materials::material::materials;
import package::shading::brdf::ggxAlpha;
import package::shading::dielectric::{headOnReflectance, refractivePower, tintedReflectance};
import package::shading::math::{TINY, basisAround, keptAbove};
import package::shading::microfacet::sampleMicrofacet;
import package::shading::random::{random, random2};
import package::world::hit_surface::{HitPoint, isInsideOf};
import package::world::media::{NO_HUE, etaBetween, mediaBefore, mediaBehind, mediumTransmittance};

struct GlassPath {
  ray: Ray,
  throughput: vec3f,
  media: vec4u,
  hue: f32,
  // One random number decides at every surface, so that its evenness carries over.
  choice: f32,
  // At 1 a ray reflects as often as light does. At 0 it takes the stronger branch, which has no noise.
  randomness: f32,
  // The angle over which rough surfaces have spread it.
  spread: f32,
  reflections: u32,
  crossings: u32,
}

// A reflection that is still in glass after this many surfaces takes the next for a matte one.
const MAX_REFLECTED_CROSSINGS = 6u;

fn beginGlassPath(ray: Ray, choice: f32, randomness: f32) -> GlassPath {
  return GlassPath(ray, vec3f(1.0), vec4u(0u), NO_HUE, choice, randomness, 0.0, 0u, 0u);
}

fn isSolidAt(point: HitPoint) -> bool {
  return materials[point.material].isSolid != 0u;
}

// Takes off what the medium absorbs on the way to `point`.
fn reachPoint(path: ptr<function, GlassPath>, point: HitPoint, distance: f32) {
  (*path).media = mediaBefore((*path).media, point.material, isSolidAt(point) && isInsideOf(point));
  (*path).throughput *= mediumTransmittance((*path).media, distance);
}

// Reflects or transmits the path at a surface of glass, and returns the branch that it did not take. That has light
// only if the path `splits`. At the surface of its own pixel, `isFirst`, the host adds the reflection and the tint.
fn crossBoundary(path: ptr<function, GlassPath>, point: HitPoint, u: vec2f, isFirst: bool, splits: bool) -> GlassPath {
  let s = point.surface;
  let direction = (*path).ray.direction;
  let ior = materials[point.material].ior;
  let isSolid = isSolidAt(point);
  let behind = select((*path).media, mediaBehind((*path).media, point.material, isInsideOf(point)), isSolid);
  let eta = select(ior, etaBetween((*path).media, behind, (*path).hue), isSolid);
  let power = refractivePower(eta);
  let alpha = ggxAlpha(s.roughness * select(power, 1.0, isSolid));
  let world_from_local = basisAround(normalize(s.normal + max(0.0, 0.005 + dot(s.normal, direction)) * -direction));
  let half = world_from_local * sampleMicrofacet(-direction * world_from_local, vec2f(alpha), u);
  let headOn = saturate(s.specular * headOnReflectance(eta) / max(headOnReflectance(ior), 1e-6));
  let reflectance = tintedReflectance(saturate(-dot(direction, half)), eta, vec3f(headOn), s.specularGrazing).x;
  let chance = select(mix(step(0.5, reflectance), reflectance, f32(!splits) * (*path).randomness), step(1.0, reflectance), isFirst);
  let reflects = (*path).choice < chance;
  (*path).choice = min(select(((*path).choice - chance) / max(1.0 - chance, TINY), (*path).choice / max(chance, TINY), reflects), 0.9999999);
  (*path).spread += max(0.0, alpha * select(1.0, power, isSolid) - 2.0 * ggxAlpha(0.0));
  (*path).crossings++;

  let reflectedShare = select(f32(reflects), reflectance, splits && !isFirst);
  let mirrored = reflect(direction, half);
  var reflected = *path;
  reflected.ray.origin = point.position;
  reflected.ray.direction = keptAbove(mirrored, s.faceNormal);
  reflected.throughput *= reflectedShare;
  reflected.reflections++;
  (*path).ray.origin = point.position - 2.0 * point.offset * s.faceNormal;
  (*path).ray.direction = keptAbove(select(reflect(mirrored, world_from_local[2]), refract(direction, half, 1.0 / eta), isSolid), -s.faceNormal);
  (*path).throughput *= (1.0 - reflectedShare) * select(s.baseColor, vec3f(1.0), isFirst) * exp(-f32(!isSolid) * materials[point.material].absorption);
  (*path).media = behind;
  if (!reflects) {
    return reflected;
  }
  let transmitted = *path;
  *path = reflected;
  return transmitted;
}

// Takes a reflection's path to `point`, and on through it if it is clear glass. False if the point is to be lit instead.
fn refractsAt(path: ptr<function, GlassPath>, point: HitPoint, distance: f32) -> bool {
  reachPoint(path, point, distance);
  let clear = point.transmission * (1.0 - point.surface.metalness);
  if (!isSolidAt(point) || (*path).crossings >= MAX_REFLECTED_CROSSINGS || random() >= clear) {
    return false;
  }
  _ = crossBoundary(path, point, random2(), false, false);
  return true;
}
