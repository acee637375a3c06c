// Measures how much of each triangle of a cut-out is there, and keeps that in the upper half of its part's word.
import package::bvh::editing::{loadRow, storeRow};
import package::bvh::layout::CELL_OFFSET_UNIT;
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::alpha::{ALPHA_EXACT, packOpacity};
import package::materials::lookup::testedColorAt;
import package::materials::material::MapPoint;
import package::world::attributes::loadAttributes;

struct MeasuredMesh { // @host
  firstTriangle: u32,
  triangleCount: u32,
  firstAttribute: u32,
  secondOffset: u32,
  firstMaterial: u32,
}

const OPACITY_SAMPLES = 128u;

var<uniform> measuredMesh: MeasuredMesh;
// Each part's alpha method.
var<storage, read> partMethods: array<u32>;

fn meanOpacity(material: u32, triangle: u32, color: u32) -> f32 {
  var sum = 0.0;
  for (var i = 0u; i < OPACITY_SAMPLES; i++) {
    // A Fibonacci lattice, folded into the triangle.
    let u = vec2f((f32(i) + 0.5) / f32(OPACITY_SAMPLES), fract(f32(i) * 0.618034 + 0.5));
    let attributes = loadAttributes(triangle, measuredMesh.secondOffset, color, select(u, 1.0 - u, u.x + u.y > 1.0));
    sum += testedColorAt(material, attributes.color, MapPoint(attributes.uvs, vec2f(0.0))).a;
  }
  return sum / f32(OPACITY_SAMPLES);
}

@compute @workgroup_size(LINEAR_GROUP)
fn measureOpacities(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index >= measuredMesh.triangleCount) {
    return;
  }
  let triangle = measuredMesh.firstTriangle + index;
  let row = loadRow(triangle, 0u);
  let part = row.w & 0xffffu;
  var word = ALPHA_EXACT;
  if (partMethods[part] != ALPHA_EXACT) {
    let opacity = meanOpacity(measuredMesh.firstMaterial + part, measuredMesh.firstAttribute + loadRow(triangle, 1u).w % CELL_OFFSET_UNIT, loadRow(triangle, 2u).w);
    word = packOpacity(partMethods[part], opacity);
  }
  storeRow(triangle, 0u, vec4u(row.xyz, part | (word << 16u)));
}
