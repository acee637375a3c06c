// A hit, in the form that the G-buffer gives a pixel.
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle, worldNormal};
import package::bvh::traverse::{Hit, Ray};
import package::materials::material::{materials, sampleMap};
import package::shading::math::TINY;
import package::shading::packing::unpackColor;
import package::shading::surface::{SURFACE_UNLIT, Surface};
import package::world::attributes::{FLAT_TRIANGLE, interpolatedNormal, loadAttributes};
import package::world::world::world;

// A stored normal this close to the face's is the face's, less its rounding.
const FLAT_COSINE = 0.99997;

struct HitPoint {
  surface: Surface,
  // Clear of the surface, on the ray's side: where new rays start.
  position: vec3f,
  isBackFace: bool,
  // How far that is from the surface.
  offset: f32,
  emitterDensity: f32,
  // The share of the area that is there at all, and the share of that which is clear glass.
  coverage: f32,
  transmission: f32,
}

// `footprint` is the width of the ray's cone at the hit. Akenine-Möller et al. 2019, "Texture Level of Detail
// Strategies for Real-Time Ray Tracing".
fn resolveHit(ray: Ray, hit: Hit, footprint: f32) -> HitPoint {
  let payload = hitPayload(hit);
  let triangle = hitTriangle(hit);
  let place = hitFrame(ray, hit);
  let attributes = loadAttributes(payload.y + triangle.source, hit.barycentrics);
  let material = materials[payload.x + triangle.part];

  let facing = -dot(place.faceNormal, ray.direction);
  let faceNormal = select(place.faceNormal, -place.faceNormal, facing < 0.0);
  var normal = faceNormal;
  if ((attributes.normals.x & FLAT_TRIANGLE) == 0u) {
    let stored = worldNormal(hit, interpolatedNormal(attributes.normals, hit.barycentrics));
    let agreement = dot(stored, faceNormal);
    normal = select(faceNormal, select(stored, -stored, agreement < 0.0), abs(agreement) < FLAT_COSINE);
  }

  let uvFootprint = footprint * sqrt(attributes.uvArea / max(place.area * abs(facing), TINY));
  let painted = unpackColor(triangle.color) * unpackColor(payload.z);
  let color = vec4f(material.baseColor, material.opacity) * painted * sampleMap(material.colorMap, attributes.uv, uvFootprint);
  var surface = Surface(
    normal, normal, faceNormal, saturate(color.rgb), material.metalness, material.roughness, material.specular,
    material.specularGrazing, material.emission * sampleMap(material.emissionMap, attributes.uv, uvFootprint).rgb,
    material.flags | payload.w,
  );
  surface.emission *= world.preExposure;
  if ((material.flags & SURFACE_UNLIT) != 0u) {
    surface.emission *= painted.rgb;
    surface.baseColor = vec3f(0.0);
  }
  return HitPoint(
    surface, place.position + place.offset * faceNormal, facing < 0.0, place.offset, material.emitterDensity,
    select(1.0, saturate(color.a), material.blended != 0u), material.transmission,
  );
}
