// What can be read at a hit. None of these takes a miss or a dropped ray.

import package::bvh::layout::{CELL_OFFSET_UNIT, RECORD_VECTORS, bvhNodes, recordTransform, recordWords, triangleRows};
import package::bvh::procedural::shape_hit::{hitTexel, isImpostorHit, isShapeHit, shapeNormal, shapePlane};
import package::bvh::traverse::{Hit, Ray};

struct HitTriangle {
  part: u32,
  // The triangle's index in its mesh's source.
  source: u32,
  color: u32,
  // Sixteen bits that are free for the materials' use, and 0 until they write them.
  opacity: u32,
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
  if (isShapeHit(hit)) {
    let voxel = select(vec2u(0xffffffffu, 0u), hitTexel(hit).zw, isImpostorHit(hit));
    return HitTriangle(voxel.y & 0xffffu, 0u, voxel.x, 0u);
  }
  let rows = triangleRows(hit.triangle, vec3u(0u, 1u, 2u));
  return HitTriangle(rows.first.w & 0xffffu, rows.second.w % CELL_OFFSET_UNIT, rows.third.w, rows.first.w >> 16u);
}

fn largestComponent(v: vec3f) -> f32 {
  return max(abs(v.x), max(abs(v.y), abs(v.z)));
}

// `storedNormal` is from the triangle's attributes. A shape has its own.
fn worldNormal(hit: Hit, storedNormal: vec3f) -> vec3f {
  var objectNormal = storedNormal;
  if (isShapeHit(hit)) {
    objectNormal = shapeNormal(hit);
  }
  let normal = recordTransform(hit.instance).rows * objectNormal;
  return normalize(normal / largestComponent(normal));
}

fn absoluteMatrix(m: mat3x3f) -> mat3x3f {
  return mat3x3f(abs(m[0]), abs(m[1]), abs(m[2]));
}

// The plane that was hit, in object space.
struct HitPlane {
  position: vec3f,
  normal: vec3f,
  area: f32,
  // How far the test that found it may be off, in roundings.
  testError: f32,
}

// In object space.
fn triangleVertices(hit: Hit) -> mat3x3f {
  let rows = triangleRows(hit.triangle, vec3u(0u, 1u, 2u));
  return transpose(mat3x3f(bitcast<vec3f>(rows.first.xyz), bitcast<vec3f>(rows.second.xyz), bitcast<vec3f>(rows.third.xyz)));
}

// A triangle that was split is met once in each of its leaves that the ray visits. This is true for one of those.
fn isInOwnCell(hit: Hit) -> bool {
  let offset = triangleRows(hit.triangle, vec3u(0u, 1u, 2u)).second.w / CELL_OFFSET_UNIT;
  if (isShapeHit(hit) || offset == 0u) {
    return true;
  }
  let position = triangleVertices(hit) * vec3f(1.0 - hit.barycentrics.x - hit.barycentrics.y, hit.barycentrics);
  let cell = triangleVertices(Hit(0.0, vec2f(0.0), hit.triangle + offset, hit.instance));
  return all((position >= cell[0]) & (position < cell[1]));
}

// From the triangle's first vertex to the other two, in the world. It takes no shape.
fn hitEdges(hit: Hit) -> mat2x3f {
  let vertices = triangleVertices(hit);
  return transpose(recordTransform(detailsAddress(hit)).rows) * mat2x3f(vertices[1] - vertices[0], vertices[2] - vertices[0]);
}

fn trianglePlane(hit: Hit, direction: vec3f) -> HitPlane {
  let vertices = triangleVertices(hit);
  let edge1 = vertices[1] - vertices[0];
  let edge2 = vertices[2] - vertices[0];
  let position = vertices[0] + (edge1 * hit.barycentrics.x + edge2 * hit.barycentrics.y);

  // Edges are brought to unit size first, since a length squares their cross product, which could underflow.
  let extent = max(largestComponent(edge1), largestComponent(edge2));
  let crossed = cross(edge1 / extent, edge2 / extent);
  let fatness = length(crossed);
  // A sliver's cross product can round to nothing, and the test's error grows as a triangle thins.
  let normal = select(-normalize(direction), crossed / fatness, fatness > 0.0);
  return HitPlane(position, normal, 0.5 * fatness * extent * extent, extent * (8.0 + 4.0 / max(fatness, 4.0 * ROUNDING)));
}

fn hitPlane(ray: Ray, hit: Hit) -> HitPlane {
  let object_from_world = recordTransform(hit.instance);
  let direction = ray.direction * object_from_world.rows;
  if (isShapeHit(hit)) {
    let plane = shapePlane(hit, (ray.origin - object_from_world.column) * object_from_world.rows + hit.distance * direction);
    return HitPlane(plane.position, plane.normal, plane.area, 16.0 * plane.extent);
  }
  return trianglePlane(hit, direction);
}

fn hitFrame(ray: Ray, hit: Hit) -> HitFrame {
  let object_from_world = recordTransform(hit.instance).rows;
  let world_from_object = recordTransform(detailsAddress(hit));
  let plane = hitPlane(ray, hit);
  let position = plane.position * world_from_object.rows + world_from_object.column;
  let scaledNormal = object_from_world * plane.normal;
  // A height above the plane in object space, times this, is the height in the world.
  let heightScale = inverseSqrt(dot(scaledNormal, scaledNormal));
  let faceNormal = scaledNormal * heightScale;
  let area = plane.area * abs(determinant(world_from_object.rows)) / heightScale;

  // The errors of the position, of its way to the world and back, and of the test, along the normal
  // (after Pharr, Jakob and Humphreys, "Physically Based Rendering", 6.8).
  let worldSize = abs(plane.position) * absoluteMatrix(world_from_object.rows);
  let objectSize = worldSize * absoluteMatrix(object_from_world);
  let objectError = 8.0 * dot(abs(plane.normal), objectSize) + plane.testError;
  let offset = ROUNDING * (objectError * heightScale + 3.0 * dot(abs(faceNormal), abs(position)));

  // A hit in a corner lies on the next wall too. Sliding it back the way the ray came keeps it on the ray's side.
  let slide = ray.direction - faceNormal * dot(ray.direction, faceNormal);
  return HitFrame(position - slide * offset, faceNormal, area, offset);
}
