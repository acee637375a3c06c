// A hit's normal or bump map, and the rest of its finish.
import package::bvh::hit::{hitEdges, hitPayload, hitTriangle};
import package::bvh::procedural::shape_hit::isShapeHit;
import package::bvh::traverse::Hit;
import package::materials::finish_maps::{
  CHANNEL_ANISOTROPY, CHANNEL_COAT, CHANNEL_COAT_NORMAL, CHANNEL_COAT_ROUGHNESS, CHANNEL_COUNT, CHANNEL_FILM, CHANNEL_IRIDESCENCE,
  CHANNEL_METALNESS, CHANNEL_NORMAL, CHANNEL_ROUGHNESS, CHANNEL_SHEEN, CHANNEL_SHEEN_ROUGHNESS, CHANNEL_SPECULAR,
  CHANNEL_SPECULAR_TINT, CHANNEL_TRANSMISSION, FinishChannel, HAS_FINISHES, finishChannel
};
import package::materials::material::{MapPoint, NO_PAGE, materials, sampleMapAt};
import package::shading::finish::{Finish, plainFinish};
import package::shading::math::{TINY, basisAround, maxOf};
import package::world::attributes::{loadTangentTurn, loadUvEdges};
import package::world::hit_surface::{HitPoint, isInsideOf};

// The tangent and the bitangent, which follow the first UVs unless the mesh has its own, and
// the smooth normal. All three turn round on a triangle's back.
fn tangentFrame(hit: Hit, point: HitPoint) -> mat3x3f {
  let normal = point.surface.smoothNormal;
  if (isShapeHit(hit)) {
    return basisAround(normal);
  }
  let triangle = hitPayload(hit).y + hitTriangle(hit).source;
  let uv = loadUvEdges(triangle);
  let along = hitEdges(hit) * mat2x2f(uv[1].y, -uv[0].y, -uv[1].x, uv[0].x) * (sign(determinant(uv)) * select(1.0, -1.0, isInsideOf(point)));
  let across = cross(normal, along[0] / max(maxOf(abs(along[0])), TINY));
  if (dot(across, across) < 1e-8) {
    return basisAround(normal);
  }
  let bitangent = normalize(across);
  let plane = mat2x3f(cross(bitangent, normal), select(bitangent, -bitangent, dot(bitangent, along[1]) < 0.0));
  let angle = loadTangentTurn(triangle, hitPayload(hit).w >> 8u, hit.barycentrics);
  return mat3x3f(plane * vec2f(cos(angle), sin(angle)), plane * vec2f(-sin(angle), cos(angle)), normal);
}

// A map with two channels has no z, which follows from the other two.
fn mappedNormal(frame: mat3x3f, channel: FinishChannel, texel: vec4f) -> vec3f {
  let slope = 2.0 * texel.xy - 1.0;
  let height = select(2.0 * texel.z - 1.0, sqrt(saturate(1.0 - dot(slope, slope))), texel.z < 0.25);
  return select(normalize(frame * vec3f(slope * channel.factor.xy, max(height, 0.01))), frame[2], channel.map.page == NO_PAGE);
}

// As in three, a bump map's slope is its rise over one pixel, which is `pixelScale` times as wide as the footprint at `place`.
fn bumpedNormal(frame: mat3x3f, channel: FinishChannel, place: MapPoint, pixelScale: f32) -> vec3f {
  let widths = pixelScale * place.footprints;
  var heights = vec3f(0.0);
  for (var i = 0u; i < 3u; i++) {
    let step = vec2f(vec2u(i) == vec2u(0u, 1u)) - 0.5;
    heights[i] = sampleMapAt(channel.map, MapPoint(place.uvs + step.xyxy * widths.xxyy, widths)).r;
  }
  return normalize(frame * vec3f(channel.factor.z * (heights.z - heights.xy), 1.0));
}

fn baseNormal(frame: mat3x3f, number: u32, place: MapPoint, pixelScale: f32) -> vec3f {
  let channel = finishChannel(number, CHANNEL_NORMAL);
  if (channel.factor.z != 0.0) {
    return bumpedNormal(frame, channel, place, pixelScale);
  }
  return mappedNormal(frame, channel, sampleMapAt(channel.map, place));
}

// The point's normal with its normal or bump map, and with nothing else of its finish. A pixel is `pixelScale` times as wide
// as its footprint.
fn normalAt(hit: Hit, point: HitPoint, pixelScale: f32) -> vec3f {
  let number = materials[point.material].finish;
  if (!HAS_FINISHES || number == 0u) {
    return point.surface.normal;
  }
  return baseNormal(tangentFrame(hit, point), number, point.place, pixelScale);
}

// The direction of the anisotropy in the world, and its strength.
fn mappedAnisotropy(frame: mat3x3f, channel: FinishChannel, texel: vec4f) -> vec4f {
  let turn = select(2.0 * texel.xy - 1.0, vec2f(1.0, 0.0), channel.map.page == NO_PAGE);
  let along = mat2x2f(channel.factor.xy, vec2f(-channel.factor.y, channel.factor.x)) * turn;
  return vec4f(frame * vec3f(along.x, along.y * channel.factor.z, 0.0) / max(length(along), 1e-6), saturate(length(channel.factor.xy) * texel.b));
}

fn anisotropyAt(hit: Hit, point: HitPoint) -> vec4f {
  let number = materials[point.material].finish;
  if (!HAS_FINISHES || number == 0u || all(finishChannel(number, CHANNEL_ANISOTROPY).factor.xy == vec2f(0.0))) {
    return vec4f(0.0);
  }
  let channel = finishChannel(number, CHANNEL_ANISOTROPY);
  return mappedAnisotropy(tangentFrame(hit, point), channel, sampleMapAt(channel.map, point.place));
}

// Puts every map that the atlas holds into the point's surface, and returns its finish. A pixel is `pixelScale` times as
// wide there as the point's footprint.
fn resolveFinish(hit: Hit, point: ptr<function, HitPoint>, pixelScale: f32) -> Finish {
  let number = materials[(*point).material].finish;
  let ior = materials[(*point).material].ior;
  if (!HAS_FINISHES || number == 0u) {
    return plainFinish((*point).transmission, ior);
  }
  var values: array<vec4f, CHANNEL_COUNT>;
  for (var i = CHANNEL_NORMAL + 1u; i < CHANNEL_COUNT; i++) {
    let channel = finishChannel(number, i);
    values[i] = sampleMapAt(channel.map, (*point).place) * select(channel.factor, vec4f(1.0), i <= CHANNEL_FILM);
  }
  let frame = tangentFrame(hit, *point);
  var surface = (*point).surface;
  surface.normal = baseNormal(frame, number, (*point).place, pixelScale);
  surface.roughness = saturate(values[CHANNEL_ROUGHNESS].g);
  surface.metalness = saturate(values[CHANNEL_METALNESS].b);
  surface.specular *= values[CHANNEL_SPECULAR].a;
  surface.specularGrazing *= mix(values[CHANNEL_SPECULAR].a, 1.0, surface.metalness);
  (*point).surface = surface;

  let anisotropy = mappedAnisotropy(frame, finishChannel(number, CHANNEL_ANISOTROPY), values[CHANNEL_ANISOTROPY]);
  let film = finishChannel(number, CHANNEL_FILM).factor;
  return Finish(
    anisotropy.xyz, anisotropy.w, mappedNormal(frame, finishChannel(number, CHANNEL_COAT_NORMAL), values[CHANNEL_COAT_NORMAL]),
    saturate(values[CHANNEL_COAT].r), saturate(values[CHANNEL_COAT_ROUGHNESS].g),
    saturate(values[CHANNEL_SHEEN].rgb), saturate(values[CHANNEL_SHEEN_ROUGHNESS].a), values[CHANNEL_SPECULAR_TINT].rgb,
    saturate(values[CHANNEL_IRIDESCENCE].r), film.z, film.x + film.y * values[CHANNEL_FILM].g,
    saturate(values[CHANNEL_TRANSMISSION].r), ior,
  );
}
