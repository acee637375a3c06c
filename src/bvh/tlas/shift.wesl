// Moves pieces of the TLAS to a new origin.

import package::bvh::editing::{Spans, loadSpans, loadVector, storeSpans, storeVector};

// The step, and how much boxes grow to cover its rounding.
var<uniform> originShift: vec4f;
// For each piece: its address, its count of nodes, and its count of records, of which the rest are transforms.
var<storage, read> shiftedBlocks: array<vec4u>;

// Half floats may round down by this factor, and hold no more than the second.
const HALF_ROUNDING = 1.001;
const MAX_HALF = 65000.0;

@compute @workgroup_size(64, 1)
fn shiftBlocks(@builtin(global_invocation_id) id: vec3u) {
  let piece = shiftedBlocks[id.y];
  let record = piece.x + id.x;
  if (id.x < piece.y) {
    let grid = bitcast<vec4f>(loadVector(record, 0u));
    storeVector(record, 0u, bitcast<vec4u>(grid + vec4f(originShift.xyz, 0.0)));
    for (var axis = 0u; axis < 3u; axis++) {
      let spans = loadSpans(record, axis);
      let grown = min((spans.halfSizes + originShift.w / grid.w) * HALF_ROUNDING, vec4f(MAX_HALF));
      storeSpans(record, axis, Spans(spans.centres, select(spans.halfSizes, grown, spans.halfSizes >= vec4f(0.0))));
    }
  } else if (id.x < piece.z) {
    for (var axis = 0u; axis < 3u; axis++) {
      let row = loadVector(record, axis);
      storeVector(record, axis, vec4u(row.xyz, bitcast<u32>(bitcast<f32>(row.w) + originShift[axis])));
    }
  }
}
