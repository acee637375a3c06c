// A hit, in the form that the G-buffer gives a pixel.
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle, worldNormal};
import package::bvh::traverse::{Hit, Ray};
import package::materials::lookup::{HAS_SEASONS, emissionAt, leafShareAt};
import package::materials::material::{HAS_SECOND_MAPS, MapPoint, SIDE_BACK, SIDE_BOTH, materials, sampleMapAt};
import package::shading::brdf::lobeAlbedos;
import package::shading::math::TINY;
import package::shading::packing::unpackColor;
import package::shading::seasons::seasonalColor;
import package::shading::surface::{SURFACE_BAKED, SURFACE_KIND, SURFACE_UNLIT, Surface, kindOf};
import package::shading::translucency::{HAS_TRANSLUCENCY, madeTranslucent};
import package::world::attributes::{FLAT_TRIANGLE, interpolatedNormal, loadAttributes, vertexNormals};
import package::world::world::world;

// Stored normals that are this close differ only by their rounding.
const SAME_NORMAL_COSINE = 0.99997;

struct HitPoint {
  surface: Surface,
  // Clear of the surface, on the ray's side: where new rays start.
  position: vec3f,
  // Whether the ray came from within the mesh, if that is a solid, and whether the raster draws the side that it met.
  isBackFace: bool,
  isDrawn: bool,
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
  // Its material's record, and where that material's maps are read.
  material: u32,
  place: MapPoint,
  // Whether its triangle has one normal all over.
  isFlat: bool,
}

// Whether the ray came from behind the triangle, whichever side the raster draws.
fn isInsideOf(point: HitPoint) -> bool {
  return point.isBackFace != (materials[point.material].side == SIDE_BACK);
}

// The base colour and the opacity.
fn colorAt(index: u32, painted: vec4f, point: MapPoint) -> vec4f {
  var texel = sampleMapAt(materials[index].colorMap, point);
  // A cheap alpha method stops rays in holes too, whose colour is anything.
  let isHole = texel.a == 0.0 && materials[index].alphaCutoff > 0.0;
  var color = saturate(materials[index].baseColor * painted.rgb * select(texel.rgb, materials[index].meanColor, isHole));
  if (HAS_SEASONS && materials[index].seasonLook.a < 1.0) {
    color = seasonalColor(color, leafShareAt(index, color, point), materials[index].seasonLook);
  }
  if (HAS_SECOND_MAPS) {
    texel.a *= sampleMapAt(materials[index].alphaMap, point).a;
  }
  return vec4f(color, materials[index].opacity * painted.a * texel.a);
}

// `footprint` is the width of the ray's cone at the hit. Akenine-Möller et al. 2019, "Texture Level of Detail
// Strategies for Real-Time Ray Tracing".
fn resolveHit(ray: Ray, hit: Hit, footprint: f32) -> HitPoint {
  let payload = hitPayload(hit);
  let triangle = hitTriangle(hit);
  let frame = hitFrame(ray, hit);
  let attributes = loadAttributes(payload.y + triangle.source, payload.w >> 8u, triangle.color, hit.barycentrics);
  let index = payload.x + triangle.part;

  let facing = -dot(frame.faceNormal, ray.direction);
  let faceNormal = select(frame.faceNormal, -frame.faceNormal, facing < 0.0);
  var normal = faceNormal;
  var isFlat = true;
  if ((attributes.normals.x & FLAT_TRIANGLE) == 0u) {
    let corners = vertexNormals(attributes.normals);
    isFlat = min(dot(corners[0], corners[1]), dot(corners[0], corners[2])) > SAME_NORMAL_COSINE;
    let stored = worldNormal(hit, interpolatedNormal(attributes.normals, hit.barycentrics));
    let agreement = dot(stored, faceNormal);
    normal = select(faceNormal, select(stored, -stored, agreement < 0.0), abs(agreement) < SAME_NORMAL_COSINE);
  }

  let point = MapPoint(attributes.uvs, footprint * sqrt(attributes.uvAreas / max(frame.area * abs(facing), TINY)));
  let painted = attributes.color * unpackColor(payload.z);
  let color = colorAt(index, painted, point);
  let flags = materials[index].flags;
  var surface = Surface(
    normal, normal, faceNormal, color.rgb, materials[index].metalness, materials[index].roughness, materials[index].specular,
    materials[index].specularGrazing, emissionAt(index, point) * world.preExposure,
    flags | select(0u, payload.w & SURFACE_KIND, kindOf(flags) == 0u), materials[index].skyGain,
  );
  var baked = vec3f(1.0);
  if (HAS_SECOND_MAPS) {
    baked = materials[index].bakedLight * sampleMapAt(materials[index].lightMap, point).rgb;
  }
  if (kindOf(flags) == SURFACE_UNLIT) {
    surface.emission *= painted.rgb * baked;
    surface.baseColor = vec3f(0.0);
  } else if (HAS_SECOND_MAPS && kindOf(flags) == SURFACE_BAKED) {
    let lobes = lobeAlbedos(surface, -ray.direction);
    let albedo = select(color.rgb * (1.0 - surface.metalness), lobes.diffuse + lobes.specular, surface.skyGain == 0.0);
    surface.emission += albedo * baked * world.preExposure;
  } else if (HAS_TRANSLUCENCY && materials[index].translucency > 0.0) {
    let through = materials[index].translucencyColor;
    surface = madeTranslucent(surface, materials[index].translucency, through.rgb * mix(vec3f(1.0), color.rgb, through.a));
  }
  let isBackFace = (facing < 0.0) != (materials[index].side == SIDE_BACK);
  return HitPoint(
    surface, frame.position + frame.offset * faceNormal, isBackFace, !isBackFace || materials[index].side == SIDE_BOTH,
    frame.offset, materials[index].emitterDensity,
    select(1.0, saturate(color.a), materials[index].blended != 0u), materials[index].transmission,
    materials[index].shader, painted.rgb, attributes.uvs.xy, index, point, isFlat,
  );
}
