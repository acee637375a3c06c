// Each triangle's UVs and normals, baked so that a hit needs two loads and no index.
import package::materials::material::HAS_SECOND_MAPS;
import package::shading::math::PI;
import package::shading::packing::{directionFromOctahedral, unpackColor};

const ATTRIBUTE_ROW_TRIANGLES = 2048u; // @host
// This flag in the first word of the normals says that the triangle has none, and takes its face's.
const FLAT_TRIANGLE = 0x80000000u; // @host

// Two texels a triangle: six UV floats, then three octahedral normals of 10 + 10 bits. A mesh may have second
// attributes after those: six floats of a second set of UVs, then a byte of alpha and ten bits of tangent for each vertex.
var triangleAttributes: texture_2d<u32>;

struct Attributes {
  // Both sets of UVs at the point, and the triangle's area in each.
  uvs: vec4f,
  uvAreas: vec2f,
  normals: vec2u,
  // The triangle's colour, with the vertices' alpha at the point.
  color: vec4f,
}

struct AttributeRecord {
  uv: vec2f,
  uvEdges: mat2x2f,
  rest: vec2u,
}

fn loadRecord(index: u32, barycentrics: vec2f) -> AttributeRecord {
  let texel = vec2u(2u * (index % ATTRIBUTE_ROW_TRIANGLES), index / ATTRIBUTE_ROW_TRIANGLES);
  let first = bitcast<vec4f>(textureLoad(triangleAttributes, texel, 0));
  let second = textureLoad(triangleAttributes, texel + vec2u(1u, 0u), 0);
  let edges = mat2x2f(first.zw - first.xy, bitcast<vec2f>(second.xy) - first.xy);
  return AttributeRecord(first.xy + edges * barycentrics, edges, second.zw);
}

// From the triangle's first vertex to the other two, in its first UVs.
fn loadUvEdges(triangle: u32) -> mat2x2f {
  return loadRecord(triangle, vec2f(0.0)).uvEdges;
}

// The second attributes are `secondOffset` records on, or missing if that is 0. `color` is the triangle's packed one.
fn loadAttributes(triangle: u32, secondOffset: u32, color: u32, barycentrics: vec2f) -> Attributes {
  let first = loadRecord(triangle, barycentrics);
  var attributes = Attributes(first.uv.xyxy, vec2f(0.5 * abs(determinant(first.uvEdges))), first.rest, unpackColor(color));
  if (HAS_SECOND_MAPS && secondOffset != 0u) {
    let second = loadRecord(triangle + secondOffset, barycentrics);
    let alphas = unpack4x8unorm(second.rest.x).xyz;
    attributes.uvs = vec4f(first.uv, second.uv);
    attributes.uvAreas.y = 0.5 * abs(determinant(second.uvEdges));
    attributes.color.a = alphas.x + dot(alphas.yz - alphas.x, barycentrics);
  }
  return attributes;
}

// The angle from the direction in which u grows to the mesh's own tangent, toward v.
fn loadTangentTurn(triangle: u32, secondOffset: u32, barycentrics: vec2f) -> f32 {
  if (!HAS_SECOND_MAPS || secondOffset == 0u) {
    return 0.0;
  }
  let word = bitcast<i32>(loadRecord(triangle + secondOffset, barycentrics).rest.y);
  let turns = vec3f((vec3i(word) << vec3u(22u, 12u, 2u)) >> vec3u(22u)) * (PI / 256.0);
  return turns.x + dot(turns.yz - turns.x, barycentrics);
}

fn vertexNormal(bits: vec2u) -> vec3f {
  return directionFromOctahedral(vec2f(bits & vec2u(1023u)) / 511.0 - 1.0);
}

// A column for each vertex, in object space.
fn vertexNormals(normals: vec2u) -> mat3x3f {
  return mat3x3f(vertexNormal(vec2u(normals.x, normals.x >> 10u)), vertexNormal(vec2u(normals.y, normals.y >> 10u)), vertexNormal(normals >> vec2u(20u)));
}

// The normal is not of unit length.
fn interpolatedNormal(normals: vec2u, barycentrics: vec2f) -> vec3f {
  return vertexNormals(normals) * vec3f(1.0 - barycentrics.x - barycentrics.y, barycentrics);
}
