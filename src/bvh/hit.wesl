// What can be read at a hit. None of these takes a miss or a dropped ray.

import package::bvh::layout::{recordTransform, recordWords, triangleRows};
import package::bvh::traverse::{Hit, Ray};

struct HitTriangle {
  part: u32,
  // The triangle's index in its mesh's source.
  source: u32,
  color: u32,
}

struct HitFrame {
  // On the triangle's plane, however far the ray came.
  position: vec3f,
  // Unit, on the triangle's front, in mirrored instances too.
  faceNormal: vec3f,
  area: f32,
  // A ray that starts this far along either side of `faceNormal`, and leaves, cannot hit the triangle.
  offset: f32,
}

// The relative error of one rounding.
const ROUNDING = 5.9604645e-8;

fn detailsAddress(hit: Hit) -> u32 {
  return recordWords(hit.instance).w;
}

fn hitPayload(hit: Hit) -> vec4u {
  return recordWords(detailsAddress(hit));
}

fn hitTriangle(hit: Hit) -> HitTriangle {
  let rows = triangleRows(hit.triangle, vec3u(0u, 1u, 2u));
  return HitTriangle(rows.first.w, rows.second.w, rows.third.w);
}

fn largestComponent(v: vec3f) -> f32 {
  return max(abs(v.x), max(abs(v.y), abs(v.z)));
}

fn worldNormal(hit: Hit, objectNormal: vec3f) -> vec3f {
  let normal = recordTransform(hit.instance).rows * objectNormal;
  return normalize(normal / largestComponent(normal));
}

fn absoluteMatrix(m: mat3x3f) -> mat3x3f {
  return mat3x3f(abs(m[0]), abs(m[1]), abs(m[2]));
}

fn hitFrame(ray: Ray, hit: Hit) -> HitFrame {
  let object_from_world = recordTransform(hit.instance).rows;
  let world_from_object = recordTransform(detailsAddress(hit));
  let rows = triangleRows(hit.triangle, vec3u(0u, 1u, 2u));
  let vertices = transpose(
    mat3x3f(bitcast<vec3f>(rows.first.xyz), bitcast<vec3f>(rows.second.xyz), bitcast<vec3f>(rows.third.xyz)),
  );
  let edge1 = vertices[1] - vertices[0];
  let edge2 = vertices[2] - vertices[0];
  let objectPosition = vertices[0] + (edge1 * hit.barycentrics.x + edge2 * hit.barycentrics.y);
  let position = objectPosition * world_from_object.rows + world_from_object.column;

  // Edges are brought to unit size first, since a length squares their cross product, which could underflow.
  let extent = max(largestComponent(edge1), largestComponent(edge2));
  let crossed = cross(edge1 / extent, edge2 / extent);
  let fatness = length(crossed);
  // A sliver's cross product can round to nothing.
  let objectNormal = select(-normalize(ray.direction * object_from_world), crossed / fatness, fatness > 0.0);
  let scaledNormal = object_from_world * objectNormal;
  // A height above the plane in object space, times this, is the height in the world.
  let heightScale = inverseSqrt(dot(scaledNormal, scaledNormal));
  let faceNormal = scaledNormal * heightScale;
  let area = 0.5 * fatness * extent * extent * abs(determinant(world_from_object.rows)) / heightScale;

  // The errors of the position, of its way to the world and back, and of the triangle test, along the normal
  // (after Pharr, Jakob and Humphreys, "Physically Based Rendering", 6.8). The test's grows as a triangle thins.
  let worldSize = abs(objectPosition) * absoluteMatrix(world_from_object.rows);
  let objectSize = worldSize * absoluteMatrix(object_from_world);
  let testError = extent * (8.0 + 4.0 / max(fatness, 4.0 * ROUNDING));
  let objectError = 8.0 * dot(abs(objectNormal), objectSize) + testError;
  let offset = ROUNDING * (objectError * heightScale + 3.0 * dot(abs(faceNormal), abs(position)));

  // A hit in a corner lies on the next wall too. Sliding it back the way the ray came keeps it on the ray's side.
  let slide = ray.direction - faceNormal * dot(ray.direction, faceNormal);
  return HitFrame(position - slide * offset, faceNormal, area, offset);
}
