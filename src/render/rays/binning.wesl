// Orders a batch so that rays that start near each other and go the same way are traced together.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::queue::{rayCount, rayOrder, rayQueue};
import package::render::screen::view::{project, view};
import package::shading::packing::{octahedralFromDirection, unpackDirection};

// 4 bits of screen position over 8 + 8 of direction.
const RAY_BINS = 1048576u; // @host
const BINS_PER_THREAD = 16u; // @host

// A bin's count, and then where its next ray goes.
var<storage, read_write> rayBins: array<atomic<u32>>;

fn spreadBits(byte: vec2u) -> vec2u {
  let a = (byte | (byte << vec2u(4u))) & vec2u(0x0f0fu);
  let b = (a | (a << vec2u(2u))) & vec2u(0x3333u);
  return (b | (b << vec2u(1u))) & vec2u(0x5555u);
}

// The direction's bits are interleaved, so that bins that follow each other are near in both of its angles.
fn binAt(pixel: vec2f, direction: vec3f) -> u32 {
  let region = vec2u(clamp(4.0 * pixel / vec2f(view.size), vec2f(0.0), vec2f(3.0)));
  let angles = spreadBits(vec2u(127.5 + 127.5 * octahedralFromDirection(direction)));
  return (region.y << 18u) | (region.x << 16u) | (angles.y << 1u) | angles.x;
}

fn binOf(index: u32) -> u32 {
  let ray = rayQueue.items[index];
  return binAt(project(view.pixel_from_world, ray.origin).xy, unpackDirection(ray.direction));
}

@compute @workgroup_size(LINEAR_GROUP)
fn countBins(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index < rayCount()) {
    atomicAdd(&rayBins[binOf(index)], 1u);
  }
}

var<workgroup> binStarts: array<u32, LINEAR_GROUP>;

// An exclusive prefix sum within each workgroup's bins. The workgroups take their places in any order.
@compute @workgroup_size(LINEAR_GROUP)
fn placeBins(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let first = id.x * BINS_PER_THREAD;
  var count = 0u;
  for (var bin = first; bin < first + BINS_PER_THREAD; bin++) {
    count += atomicLoad(&rayBins[bin]);
  }
  binStarts[lane] = count;
  workgroupBarrier();
  if (lane == 0u) {
    var total = 0u;
    for (var i = 0u; i < LINEAR_GROUP; i++) {
      total += binStarts[i];
    }
    var end = atomicAdd(&rayOrder.count, total) + total;
    for (var i = LINEAR_GROUP; i > 0u; i--) {
      end -= binStarts[i - 1u];
      binStarts[i - 1u] = end;
    }
  }
  workgroupBarrier();
  var start = binStarts[lane];
  for (var bin = first; bin < first + BINS_PER_THREAD && count > 0u; bin++) {
    start += atomicExchange(&rayBins[bin], start);
  }
}

@compute @workgroup_size(LINEAR_GROUP)
fn fillBins(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = linearIndex(id, groups);
  if (index < rayCount()) {
    rayOrder.items[atomicAdd(&rayBins[binOf(index)], 1u)] = index;
  }
}
