// Measures how much of each triangle of a cut-out is there, and keeps that in the upper half of its part's word.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::alpha::{ALPHA_EXACT, packOpacity};
import package::materials::lookup::testedColorAt;
import package::shading::packing::unpackColor;
import package::world::attributes::loadAttributes;

struct MeasuredMesh { // @host
  tint: vec3f,
  firstTriangle: u32,
  triangleCount: u32,
  firstAttribute: u32,
  firstMaterial: u32,
}

const OPACITY_SAMPLES = 128u;

var<uniform> measuredMesh: MeasuredMesh;
// Each part's alpha method.
var<storage, read> partMethods: array<u32>;
var<storage, read_write> editedTriangles0: array<vec4u>;
var<storage, read_write> editedTriangles1: array<vec4u>;

fn rowWord(row: u32) -> u32 {
  let firstLength = arrayLength(&editedTriangles0);
  if (row < firstLength) {
    return editedTriangles0[row].w;
  }
  return editedTriangles1[row - firstLength].w;
}

fn setRowWord(row: u32, word: u32) {
  let firstLength = arrayLength(&editedTriangles0);
  if (row < firstLength) {
    editedTriangles0[row].w = word;
  } else {
    editedTriangles1[row - firstLength].w = word;
  }
}

fn meanOpacity(material: u32, attributes: u32, painted: vec4f) -> f32 {
  var sum = 0.0;
  for (var i = 0u; i < OPACITY_SAMPLES; i++) {
    // A Fibonacci lattice, folded into the triangle.
    let u = vec2f((f32(i) + 0.5) / f32(OPACITY_SAMPLES), fract(f32(i) * 0.618034 + 0.5));
    let uv = loadAttributes(attributes, select(u, 1.0 - u, u.x + u.y > 1.0)).uv;
    sum += testedColorAt(material, painted, uv).a;
  }
  return sum / f32(OPACITY_SAMPLES);
}

@compute @workgroup_size(LINEAR_GROUP)
fn measureOpacities(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index >= measuredMesh.triangleCount) {
    return;
  }
  let row = 3u * (measuredMesh.firstTriangle + index);
  let part = rowWord(row) & 0xffffu;
  var word = ALPHA_EXACT;
  if (partMethods[part] != ALPHA_EXACT) {
    let painted = unpackColor(rowWord(row + 2u)) * vec4f(measuredMesh.tint, 1.0);
    let opacity = meanOpacity(measuredMesh.firstMaterial + part, measuredMesh.firstAttribute + rowWord(row + 1u), painted);
    word = packOpacity(partMethods[part], opacity);
  }
  setRowWord(row, part | (word << 16u));
}
