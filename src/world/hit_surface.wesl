// A hit, in the form that the G-buffer gives a pixel.
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle, worldNormal};
import package::bvh::traverse::{Hit, Ray};
import package::materials::lookup::{HAS_SEASONS, emissionAt, leafShareAt};
import package::materials::material::{materials, sampleMap};
import package::shading::math::TINY;
import package::shading::packing::unpackColor;
import package::shading::seasons::seasonalColor;
import package::shading::surface::{SURFACE_UNLIT, Surface};
import package::shading::translucency::{HAS_TRANSLUCENCY, madeTranslucent};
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
  // For a hit shader: its number or 0, and the triangle's and the instance's colour.
  shader: u32,
  painted: vec3f,
  uv: vec2f,
}

// The base colour and the opacity.
fn colorAt(index: u32, painted: vec4f, uv: vec2f, uvFootprint: f32) -> vec4f {
  let texel = sampleMap(materials[index].colorMap, uv, uvFootprint);
  // A cheap alpha method stops rays in holes too, whose colour is anything.
  let isHole = texel.a == 0.0 && materials[index].alphaCutoff > 0.0;
  var color = saturate(materials[index].baseColor * painted.rgb * select(texel.rgb, materials[index].meanColor, isHole));
  if (HAS_SEASONS && materials[index].seasonLook.a < 1.0) {
    color = seasonalColor(color, leafShareAt(index, color, uv, uvFootprint), materials[index].seasonLook);
  }
  return vec4f(color, materials[index].opacity * painted.a * texel.a);
}

// `footprint` is the width of the ray's cone at the hit. Akenine-Möller et al. 2019, "Texture Level of Detail
// Strategies for Real-Time Ray Tracing".
fn resolveHit(ray: Ray, hit: Hit, footprint: f32) -> HitPoint {
  let payload = hitPayload(hit);
  let triangle = hitTriangle(hit);
  let frame = hitFrame(ray, hit);
  let attributes = loadAttributes(payload.y + triangle.source, hit.barycentrics);
  let index = payload.x + triangle.part;

  let facing = -dot(frame.faceNormal, ray.direction);
  let faceNormal = select(frame.faceNormal, -frame.faceNormal, facing < 0.0);
  var normal = faceNormal;
  if ((attributes.normals.x & FLAT_TRIANGLE) == 0u) {
    let stored = worldNormal(hit, interpolatedNormal(attributes.normals, hit.barycentrics));
    let agreement = dot(stored, faceNormal);
    normal = select(faceNormal, select(stored, -stored, agreement < 0.0), abs(agreement) < FLAT_COSINE);
  }

  let uvFootprint = footprint * sqrt(attributes.uvArea / max(frame.area * abs(facing), TINY));
  let painted = unpackColor(triangle.color) * unpackColor(payload.z);
  let color = colorAt(index, painted, attributes.uv, uvFootprint);
  var surface = Surface(
    normal, normal, faceNormal, color.rgb, materials[index].metalness, materials[index].roughness, materials[index].specular,
    materials[index].specularGrazing, emissionAt(index, attributes.uv, uvFootprint) * world.preExposure,
    materials[index].flags | payload.w,
  );
  if ((surface.flags & SURFACE_UNLIT) != 0u) {
    surface.emission *= painted.rgb;
    surface.baseColor = vec3f(0.0);
  } else if (HAS_TRANSLUCENCY && materials[index].translucency > 0.0) {
    let through = materials[index].translucencyColor;
    surface = madeTranslucent(surface, materials[index].translucency, through.rgb * mix(vec3f(1.0), color.rgb, through.a));
  }
  return HitPoint(
    surface, frame.position + frame.offset * faceNormal, facing < 0.0, frame.offset, materials[index].emitterDensity,
    select(1.0, saturate(color.a), materials[index].blended != 0u), materials[index].transmission,
    materials[index].shader, painted.rgb, attributes.uv,
  );
}
