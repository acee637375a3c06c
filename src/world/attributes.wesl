// Each triangle's UVs and normals, baked so that a hit needs two loads and no index.
import package::shading::packing::directionFromOctahedral;

const ATTRIBUTE_ROW_TRIANGLES = 2048u; // @host
// This flag in the first word of the normals says that the triangle has none, and takes its face's.
const FLAT_TRIANGLE = 0x80000000u; // @host

// Two texels a triangle: six UV floats, then three octahedral normals of 10 + 10 bits.
var triangleAttributes: texture_2d<u32>;

struct Attributes {
  uv: vec2f,
  uvArea: f32,
  normals: vec2u,
}

fn loadAttributes(triangle: u32, barycentrics: vec2f) -> Attributes {
  let texel = vec2u(2u * (triangle % ATTRIBUTE_ROW_TRIANGLES), triangle / ATTRIBUTE_ROW_TRIANGLES);
  let first = bitcast<vec4f>(textureLoad(triangleAttributes, texel, 0));
  let second = textureLoad(triangleAttributes, texel + vec2u(1u, 0u), 0);
  let edges = mat2x2f(first.zw - first.xy, bitcast<vec2f>(second.xy) - first.xy);
  return Attributes(first.xy + edges * barycentrics, 0.5 * abs(determinant(edges)), second.zw);
}

fn vertexNormal(bits: vec2u) -> vec3f {
  return directionFromOctahedral(vec2f(bits & vec2u(1023u)) / 511.0 - 1.0);
}

// The normal is in object space, and not of unit length.
fn interpolatedNormal(normals: vec2u, barycentrics: vec2f) -> vec3f {
  return vertexNormal(vec2u(normals.x, normals.x >> 10u)) * (1.0 - barycentrics.x - barycentrics.y)
    + vertexNormal(vec2u(normals.y, normals.y >> 10u)) * barycentrics.x
    + vertexNormal(normals >> vec2u(20u)) * barycentrics.y;
}
