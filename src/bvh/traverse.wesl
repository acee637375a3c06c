// A ray query over the two-level BVH, in steps, so that the caller can test candidates against its materials:
//
//   beginTrace(ray, anyHit);
//   while (advanceTrace()) { if (hasCandidate()) { if (accepts(candidateHit())) { commitCandidate(); } } }
//   let hit = finishTrace();

import package::bvh::intersect::{LocalRay, MISSED_CHILD, intersectChildren, intersectTriangle, localRay, sortKeys};
import package::bvh::layout::{
  MESH_LEVELS, POINTER_ADDRESS, POINTER_COUNT, POINTER_ENTRY, POINTER_LEAF, POINTER_NONE, POINTER_SHAPE, POINTER_TOP,
  TOP_LEVELS, RECORD_VECTORS, TriangleRows, bvhNodes, nodeBoxes, recordTransform, recordWords, triangleRows
};
import package::bvh::procedural::march::{March, ShapeHit, beginMarch, packMarch, stepMarch, unpackMarch};
import package::bvh::procedural::shapes::{HAS_SHAPES, SHAPE_PART, SHAPE_TERRAIN, shapeGrid};

// In GPU space, with a unit direction. It meets instances whose mask shares a bit with its own.
struct Ray {
  origin: vec3f,
  maxDistance: f32,
  direction: vec3f,
  mask: u32,
}

struct Hit {
  // The ray's `maxDistance` for a miss.
  distance: f32,
  // The weights of vertices 1 and 2.
  barycentrics: vec2f,
  triangle: u32,
  // An address, HIT_MISS or HIT_DROPPED.
  instance: u32,
}

const HIT_MISS = 0xffffffffu; // @host
const HIT_DROPPED = 0xfffffffeu; // @host

// A ray is dropped after this many steps. Fewer lose rays in dense foliage; more let one ray stall a frame.
const MAX_TRACE_STEPS = 4096u; // @host

// A step in a shape tests this many of its nodes. More finish it sooner, and hold up rays that are not in one.
const MARCHES_PER_STEP = 4u;

struct Trace {
  ray: Ray,
  anyHit: bool,
  local: LocalRay,
  // The entry that the ray is in, or HIT_MISS in the TLAS.
  instance: u32,
  testedParts: u32,
  // What to visit next; POINTER_NONE to take it from `siblings`.
  pointer: u32,
  // A node's children that are still to visit: its address from bit 8, their numbers in bits 2 to 7 with the
  // last lowest, and their count in bits 0 and 1.
  siblings: u32,
  stackSize: u32,
  steps: u32,
  committed: Hit,
  candidate: Hit,
  // The entry and the triangle of a terrain that `finishTrace` is to march over. The entry is POINTER_NONE if there is none.
  terrain: vec2u,
}

var<private> trace: Trace;
// `siblings` of the levels above.
var<private> traceStack: array<u32, MESH_LEVELS + TOP_LEVELS>;

fn beginTrace(ray: Ray, anyHit: bool) {
  // A NaN would pass every box test. Its bits are read because a compiler may assume that there is none.
  let bits = max(bitcast<vec3u>(abs(ray.origin)), bitcast<vec3u>(abs(ray.direction)));
  let valid = all(bits < vec3u(0x7f800000u)) & any(ray.direction != vec3f(0.0));
  trace.ray = ray;
  trace.anyHit = anyHit;
  trace.local = localRay(ray.origin, ray.direction);
  trace.instance = HIT_MISS;
  trace.pointer = select(POINTER_NONE, bvhNodes[0].x, valid);
  trace.siblings = 0u;
  trace.stackSize = 0u;
  trace.steps = 0u;
  trace.terrain = vec2u(POINTER_NONE);
  trace.committed = Hit(ray.maxDistance, vec2f(0.0), 0u, HIT_MISS);
}

// Takes one step. False when only `finishTrace` is left.
fn advanceTrace() -> bool {
  trace.candidate = Hit(0.0, vec2f(0.0), 0u, HIT_MISS);
  if (trace.pointer == POINTER_NONE) {
    if ((trace.siblings & 3u) == 0u) {
      if (trace.stackSize == 0u) {
        return false;
      }
      trace.stackSize--;
      trace.siblings = traceStack[trace.stackSize];
    }
    let child = (trace.siblings >> ((trace.siblings & 3u) * 2u)) & 3u;
    trace.pointer = bvhNodes[(trace.siblings >> 8u) * RECORD_VECTORS + (RECORD_VECTORS - 1u)][child];
    trace.siblings--;
  }
  if (trace.steps == MAX_TRACE_STEPS) {
    trace.committed.instance = HIT_DROPPED;
    return false;
  }
  trace.steps++;

  if ((trace.pointer & POINTER_TOP) != 0u) {
    changeSpace();
  }
  if ((trace.pointer != POINTER_NONE) & (trace.pointer < POINTER_LEAF)) {
    visitNode();
  }
  if ((trace.pointer >= POINTER_LEAF) & !(HAS_SHAPES & (trace.pointer == POINTER_SHAPE))) {
    visitTriangle();
  }
  if (HAS_SHAPES && trace.pointer == POINTER_SHAPE) {
    visitShape();
  }
  return true;
}

// Whether the last step met a triangle of a tested part, nearer than the committed hit.
fn hasCandidate() -> bool {
  return trace.candidate.instance != HIT_MISS;
}

fn candidateHit() -> Hit {
  return trace.candidate;
}

fn commitCandidate() {
  commitHit(trace.candidate);
}

fn finishTrace() -> Hit {
  let isSettled = trace.committed.instance == HIT_DROPPED || (trace.anyHit && trace.committed.instance != HIT_MISS);
  if (HAS_SHAPES && trace.terrain.x != POINTER_NONE && !isSettled) {
    marchTerrain();
  }
  return trace.committed;
}

fn traceSteps() -> u32 {
  return trace.steps;
}

fn commitHit(hit: Hit) {
  trace.committed = hit;
  if (trace.anyHit) {
    trace.pointer = POINTER_NONE;
    trace.siblings = 0u;
    trace.stackSize = 0u;
  }
}

// Moves the ray into the instance that the pointer leads to, or back into the world for a node of the TLAS.
fn changeSpace() {
  var origin = trace.ray.origin;
  var direction = trace.ray.direction;
  var instance = HIT_MISS;
  if ((trace.pointer & POINTER_ENTRY) != 0u) {
    instance = trace.pointer & POINTER_ADDRESS;
    let object_from_world = recordTransform(instance);
    let words = recordWords(instance);
    // The translation goes first, so that a ray near a far instance loses no precision.
    origin = (origin - object_from_world.column) * object_from_world.rows;
    direction = direction * object_from_world.rows;
    trace.pointer = select(POINTER_NONE, words.x, (words.y & trace.ray.mask) != 0u);
    trace.testedParts = words.z;
  }
  if (instance != trace.instance) {
    trace.instance = instance;
    trace.local = localRay(origin, direction);
  }
}

fn visitNode() {
  let address = trace.pointer & POINTER_ADDRESS;
  let children = recordWords(address);
  // The boxes round a ray's own surface seldom hold what blocks it, so a ray that takes any hit leaves them for last.
  let keys = sortKeys(intersectChildren(trace.local, trace.committed.distance, nodeBoxes(address), trace.anyHit));
  let pair = select(children.xy, children.zw, (keys.x & 2u) != 0u);
  trace.pointer = select(select(pair.x, pair.y, (keys.x & 1u) != 0u), POINTER_NONE, keys.x == MISSED_CHILD);
  if (keys.y != MISSED_CHILD) {
    if ((trace.siblings & 3u) != 0u) {
      traceStack[trace.stackSize] = trace.siblings;
      trace.stackSize++;
    }
    let missed = (keys.z >> 31u) + (keys.w >> 31u);
    let order = (((keys.y & 3u) << 4u) | ((keys.z & 3u) << 2u) | (keys.w & 3u)) >> (missed * 2u);
    trace.siblings = (address << 8u) | (order << 2u) | (3u - missed);
  }
}

fn offerHit(hit: Hit, part: u32) {
  if (((trace.testedParts >> (part & 31u)) & 1u) != 0u) {
    trace.candidate = hit;
  } else {
    commitHit(hit);
  }
}

fn visitTriangle() {
  let address = trace.pointer & POINTER_ADDRESS;
  let isLast = trace.pointer < POINTER_LEAF + POINTER_COUNT;
  trace.pointer = select(trace.pointer - (POINTER_COUNT - 1u), POINTER_NONE, isLast);

  let axes = trace.local.axes;
  let rows = triangleRows(address, axes);
  let part = select(select(rows.third.w, rows.second.w, axes.y == 0u), rows.first.w, axes.x == 0u);
  if (HAS_SHAPES && (part & SHAPE_PART) == SHAPE_PART) {
    meetShape(address, rows);
    return;
  }
  let found = intersectTriangle(
    trace.local,
    bitcast<vec3f>(rows.first.xyz),
    bitcast<vec3f>(rows.second.xyz),
    bitcast<vec3f>(rows.third.xyz),
  );
  if ((found.x > 0.0) & (found.x < trace.committed.distance)) {
    // A scene's first shape is in the BVH before the kernels that can trace it are compiled.
    if (HAS_SHAPES || (part & SHAPE_PART) != SHAPE_PART) {
      offerHit(Hit(found.x, found.yz, address, trace.instance), part);
    }
  }
}

// The triangle at `address` runs from the least corner of its shape's box to the greatest.
fn beginShape(address: u32) -> March {
  let rows = triangleRows(address, vec3u(0u, 1u, 2u));
  let least = bitcast<vec3f>(vec3u(rows.first.x, rows.second.x, rows.third.x));
  let greatest = bitcast<vec3f>(vec3u(rows.first.y, rows.second.y, rows.third.y));
  return beginMarch(trace.local, least, greatest, rows.third.w & 0xffffu);
}

// Rays start inside a terrain's box, and would march to its far end before they tried the wall beside them. So the first
// opaque terrain waits until all else is known. Threads then also march together, with no other kind of step between.
fn meetShape(address: u32, rows: TriangleRows) { // @shapes
  let axes = trace.local.axes;
  let row = select(select(rows.third.w, rows.second.w, axes.y == 2u), rows.first.w, axes.x == 2u) & 0xffffu;
  if (trace.terrain.x == POINTER_NONE && trace.testedParts == 0u && shapeGrid(row).kind == SHAPE_TERRAIN) {
    trace.terrain = vec2u(trace.instance, address);
    return;
  }
  // The triangle is alone in its mesh, so nothing needs the local ray again before the next change of space.
  trace.local = packMarch(beginShape(address));
  trace.pointer = POINTER_SHAPE;
}

fn marchTerrain() { // @shapes
  trace.pointer = POINTER_TOP | POINTER_ENTRY | trace.terrain.x;
  changeSpace();
  var march = beginShape(trace.terrain.y);
  // This is so already. Saying it lets the compiler leave out the code for impostors.
  march.isImpostor = false;
  march.end = min(march.end, trace.committed.distance);
  var found = ShapeHit();
  var marches = MARCHES_PER_STEP * trace.steps;
  for (; (found.distance <= 0.0) & (march.distance < march.end) & (marches < MARCHES_PER_STEP * MAX_TRACE_STEPS); marches++) {
    found = stepMarch(&march);
  }
  trace.steps = marches / MARCHES_PER_STEP;
  if ((found.distance > 0.0) & (found.distance < trace.committed.distance)) {
    trace.committed = Hit(found.distance, found.coordinates, found.address, trace.instance);
  } else if (trace.steps == MAX_TRACE_STEPS) {
    trace.committed.instance = HIT_DROPPED;
  }
}

fn visitShape() { // @shapes
  var march = unpackMarch(trace.local);
  march.end = min(march.end, trace.committed.distance);
  var found = ShapeHit();
  for (var i = 0u; (i < MARCHES_PER_STEP) & (found.distance <= 0.0) & (march.distance < march.end); i++) {
    found = stepMarch(&march);
  }
  trace.local = packMarch(march);
  trace.pointer = select(POINTER_NONE, POINTER_SHAPE, march.distance < march.end);
  if ((found.distance > 0.0) & (found.distance < trace.committed.distance)) {
    offerHit(Hit(found.distance, found.coordinates, found.address, trace.instance), found.part);
  }
}
