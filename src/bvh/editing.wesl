// The BVHs and triangles of the layout module, bound for writing.

import package::bvh::layout::RECORD_VECTORS;

var<storage, read_write> editedNodes: array<vec4u>;
var<storage, read_write> editedTriangles0: array<vec4u>;
var<storage, read_write> editedTriangles1: array<vec4u>;

fn loadVector(record: u32, vector: u32) -> vec4u {
  return editedNodes[record * RECORD_VECTORS + vector];
}

fn storeVector(record: u32, vector: u32, value: vec4u) {
  editedNodes[record * RECORD_VECTORS + vector] = value;
}

// One coordinate of a triangle's three vertices, and a word of data.
fn loadRow(triangle: u32, axis: u32) -> vec4u {
  let row = 3u * triangle + axis;
  let firstLength = arrayLength(&editedTriangles0);
  if (row < firstLength) {
    return editedTriangles0[row];
  }
  return editedTriangles1[row - firstLength];
}

fn storeRow(triangle: u32, axis: u32, value: vec4u) {
  let row = 3u * triangle + axis;
  let firstLength = arrayLength(&editedTriangles0);
  if (row < firstLength) {
    editedTriangles0[row] = value;
  } else {
    editedTriangles1[row - firstLength] = value;
  }
}

// A node's four boxes along one axis, in its cells. An unused one has a negative half size.
struct Spans {
  centres: vec4f,
  halfSizes: vec4f,
}

fn loadSpans(node: u32, axis: u32) -> Spans {
  let halves = loadVector(node, 1u + axis);
  return Spans(
    vec4f(unpack2x16float(halves.x), unpack2x16float(halves.y)),
    vec4f(unpack2x16float(halves.z), unpack2x16float(halves.w)),
  );
}

fn storeSpans(node: u32, axis: u32, spans: Spans) {
  let centres = vec2u(pack2x16float(spans.centres.xy), pack2x16float(spans.centres.zw));
  storeVector(node, 1u + axis, vec4u(centres, pack2x16float(spans.halfSizes.xy), pack2x16float(spans.halfSizes.zw)));
}
