// Morphs and skins the triangles of deformable meshes, and writes them over the traced ones.
import package::bvh::editing::{loadRow, storeRow};
import package::shading::packing::octahedralFromDirection;
import package::world::attributes::{ATTRIBUTE_ROW_TRIANGLES, FLAT_TRIANGLE};

// A triangle is its vertices and whether it is flat, then its last UV.
const CORNER_VECTORS = 2u; // @host
// A vertex is its position, normal, bones and weights; in a morph target, a step of the first two.
const VERTEX_VECTORS = 4u; // @host
const TARGET_VECTORS = 2u; // @host
// The bits of 1e18, past which a coordinate would overflow the triangle test.
const MAX_COORDINATE_BITS = 0x5d5e0b6bu;

struct PoseJob { // @host
  firstTriangle: u32,
  triangleCount: u32,
  firstAttribute: u32,
  rig: u32,
  vertexCount: u32,
  // In `poses`: three rows for each bone, then the influence and the number of each morph target that has any.
  pose: u32,
  boneCount: u32,
  targetCount: u32,
}

var<storage, read> poseJobs: array<PoseJob>;
var<storage, read> poses: array<vec4f>;
var<storage, read> rigs: array<vec4u>;
var posedAttributes: texture_storage_2d<rgba32uint, write>;

struct PosedVertex {
  position: vec3f,
  normal: vec3f,
}

fn rigVector(at: u32) -> vec4f {
  return bitcast<vec4f>(rigs[at]);
}

fn poseVertex(job: PoseJob, index: u32) -> PosedVertex {
  let firstVertex = job.rig + job.triangleCount * CORNER_VECTORS;
  let at = firstVertex + index * VERTEX_VECTORS;
  var posed = PosedVertex(rigVector(at).xyz, rigVector(at + 1u).xyz);
  for (var i = 0u; i < job.targetCount; i++) {
    let influence = poses[job.pose + 3u * job.boneCount + i];
    let moved = firstVertex + job.vertexCount * VERTEX_VECTORS + (u32(influence.y) * job.vertexCount + index) * TARGET_VECTORS;
    posed.position += influence.x * rigVector(moved).xyz;
    posed.normal += influence.x * rigVector(moved + 1u).xyz;
  }
  if (job.boneCount == 0u) {
    return posed;
  }
  let bones = job.pose + 3u * min(vec4u(rigVector(at + 2u)), vec4u(job.boneCount - 1u));
  let weights = rigVector(at + 3u);
  var rows = mat3x4f();
  for (var i = 0u; i < 4u; i++) {
    rows += weights[i] * mat3x4f(poses[bones[i]], poses[bones[i] + 1u], poses[bones[i] + 2u]);
  }
  return PosedVertex(vec4f(posed.position, 1.0) * rows, vec4f(posed.normal, 0.0) * rows);
}

@compute @workgroup_size(64, 1)
fn poseMeshes(@builtin(global_invocation_id) id: vec3u) {
  let job = poseJobs[id.y];
  if (id.x >= job.triangleCount) {
    return;
  }
  let triangle = job.firstTriangle + id.x;
  let words = vec3u(loadRow(triangle, 0u).w, loadRow(triangle, 1u).w, loadRow(triangle, 2u).w);
  let corners = rigs[job.rig + words.y * CORNER_VECTORS];
  var positions = mat3x3f();
  var normals = vec3u(0u);
  var isFlat = corners.w != 0u;
  var isSound = true;
  // One loop for all three, so that a vertex gets the same bits in every triangle.
  for (var i = 0u; i < 3u; i++) {
    let posed = poseVertex(job, corners[i]);
    let steps = vec2u(round((octahedralFromDirection(posed.normal) + 1.0) * 511.0)) & vec2u(1023u);
    positions[i] = posed.position;
    normals[i] = steps.x | (steps.y << 10u);
    isFlat |= all(posed.normal == vec3f(0.0));
    isSound &= all(bitcast<vec3u>(abs(posed.position)) < vec3u(MAX_COORDINATE_BITS));
  }
  let rows = transpose(positions);
  for (var axis = 0u; axis < 3u; axis++) {
    storeRow(triangle, axis, vec4u(select(vec3u(0u), bitcast<vec3u>(rows[axis]), isSound), words[axis]));
  }
  let packed = vec2u(normals.x | ((normals.z & 1023u) << 20u), normals.y | ((normals.z >> 10u) << 20u));
  let place = job.firstAttribute + words.y;
  textureStore(
    posedAttributes,
    vec2u(2u * (place % ATTRIBUTE_ROW_TRIANGLES) + 1u, place / ATTRIBUTE_ROW_TRIANGLES),
    vec4u(rigs[job.rig + words.y * CORNER_VECTORS + 1u].xy, select(packed, vec2u(FLAT_TRIANGLE), isFlat)),
  );
}
