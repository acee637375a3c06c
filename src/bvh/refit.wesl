// Fits the boxes of BVHs to what they hold. A workgroup takes a BVH, and climbs it level by level.

import package::bvh::editing::{Spans, loadRow, loadSpans, loadVector, storeSpans, storeVector};
import package::bvh::layout::{
  POINTER_ADDRESS, POINTER_COUNT, POINTER_ENTRY, POINTER_LEAF, POINTER_NONE, RECORD_VECTORS
};

const REFIT_GROUP = 128u; // @host
// A job is its BVH's address, its count of levels, the first node of each level, and the count of nodes.
const REFIT_JOB_WORDS = 24u; // @host

var<storage, read> refitJobs: array<u32>;

// As in nodes.ts and instances.ts.
const MAX_CELLS = 2048.0;
const REACH_CELLS = 2044.0;
const CELL_MARGIN = 0.0625;
const LEAST_REACH = 1e-30;
const BOX_SLACK = 1.9073486e-6;
const BEYOND = 1e37;

struct Box {
  low: vec3f,
  high: vec3f,
}

const EMPTY_BOX = Box(vec3f(BEYOND), vec3f(-BEYOND));

fn leafBox(pointer: u32) -> Box {
  var box = EMPTY_BOX;
  let first = pointer & POINTER_ADDRESS;
  for (var triangle = first; triangle <= first + (pointer - POINTER_LEAF) / POINTER_COUNT; triangle++) {
    let corners = transpose(mat3x3f(
      bitcast<vec3f>(loadRow(triangle, 0u).xyz),
      bitcast<vec3f>(loadRow(triangle, 1u).xyz),
      bitcast<vec3f>(loadRow(triangle, 2u).xyz),
    ));
    box.low = min(min(box.low, corners[0]), min(corners[1], corners[2]));
    box.high = max(max(box.high, corners[0]), max(corners[1], corners[2]));
  }
  return box;
}

// The least and the greatest cell that a node's boxes reach along an axis.
fn reachedCells(node: u32, axis: u32) -> vec2f {
  let spans = loadSpans(node, axis);
  let isUsed = spans.halfSizes >= vec4f(0.0);
  let low = select(vec4f(MAX_CELLS), spans.centres - spans.halfSizes, isUsed);
  let high = select(vec4f(-MAX_CELLS), spans.centres + spans.halfSizes, isUsed);
  return vec2f(min(min(low.x, low.y), min(low.z, low.w)), max(max(high.x, high.y), max(high.z, high.w)));
}

fn nodeBox(node: u32) -> Box {
  let grid = bitcast<vec4f>(loadVector(node, 0u));
  let cells = transpose(mat3x2f(reachedCells(node, 0u), reachedCells(node, 1u), reachedCells(node, 2u)));
  if (cells[0].x > cells[1].x) {
    return EMPTY_BOX;
  }
  return Box(grid.xyz + grid.w * cells[0], grid.xyz + grid.w * cells[1]);
}

fn entryBox(entry: u32) -> Box {
  let words = loadVector(entry, RECORD_VECTORS - 1u);
  if (words.y == 0u) {
    return EMPTY_BOX;
  }
  let local = nodeBox(words.x);
  let centre = vec4f(0.5 * (local.low + local.high), 1.0);
  let halfSize = vec4f(0.5 * (local.high - local.low), 0.0);
  let rows = mat3x4f(
    bitcast<vec4f>(loadVector(words.w, 0u)),
    bitcast<vec4f>(loadVector(words.w, 1u)),
    bitcast<vec4f>(loadVector(words.w, 2u)),
  );
  let sizes = mat3x4f(abs(rows[0]), abs(rows[1]), abs(rows[2]));
  let reach = halfSize * sizes + BOX_SLACK * dot((abs(centre) + halfSize) * sizes, vec3f(1.0));
  return Box(centre * rows - reach, centre * rows + reach);
}

fn childBox(pointer: u32) -> Box {
  if (pointer == POINTER_NONE) {
    return EMPTY_BOX;
  }
  if (pointer >= POINTER_LEAF) {
    return leafBox(pointer);
  }
  if ((pointer & POINTER_ENTRY) != 0u) {
    return entryBox(pointer & POINTER_ADDRESS);
  }
  return nodeBox(pointer & POINTER_ADDRESS);
}

fn refitNode(node: u32) {
  let pointers = loadVector(node, RECORD_VECTORS - 1u);
  let a = childBox(pointers.x);
  let b = childBox(pointers.y);
  let c = childBox(pointers.z);
  let d = childBox(pointers.w);
  let low = min(min(a.low, b.low), min(c.low, d.low));
  let high = max(max(a.high, b.high), max(c.high, d.high));
  let origin = 0.5 * (low + high);
  let reach = max(origin - low, high - origin);
  let cell = max(max(reach.x, reach.y), max(reach.z, LEAST_REACH)) / REACH_CELLS;
  storeVector(node, 0u, bitcast<vec4u>(vec4f(origin, cell)));
  for (var axis = 0u; axis < 3u; axis++) {
    let lows = vec4f(a.low[axis], b.low[axis], c.low[axis], d.low[axis]);
    let highs = vec4f(a.high[axis], b.high[axis], c.high[axis], d.high[axis]);
    let isUsed = lows <= highs;
    let first = select(vec4f(0.0), lows - origin[axis], isUsed) / cell;
    let last = select(vec4f(0.0), highs - origin[axis], isUsed) / cell;
    let centres = round(0.5 * (first + last));
    let halfSizes = ceil(max(last - centres, centres - first) + CELL_MARGIN);
    storeSpans(node, axis, Spans(centres, select(vec4f(-MAX_CELLS), halfSizes, isUsed)));
  }
}

@compute @workgroup_size(REFIT_GROUP, 1)
fn refitBvhs(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let job = group.y * REFIT_JOB_WORDS;
  for (var level = refitJobs[job + 1u]; level > 0u; level--) {
    for (var node = refitJobs[job + 1u + level] + thread; node < refitJobs[job + 2u + level]; node += REFIT_GROUP) {
      refitNode(refitJobs[job] + node);
    }
    storageBarrier();
  }
}
