// A few cells may have most of a workgroup's rays, so its threads share the making of them. Each cell leaves an order,
// with what any thread needs to make one of its rays.
import package::render::diffuse::links::{CellRays, packCellRays, rayTexel, unpackCellRays};
import package::render::diffuse::past_cell::PastCell;
import package::render::diffuse::paths::{OpenPath, pastPaths, unpackPath};
import package::render::screen::view::view;
import package::shading::math::nthSetBit;

// A workgroup has a thread for each of this many cells.
const GROUP_CELLS = 64u;

struct CellOrder {
  // The cell's place in the workgroup.
  lane: u32,
  rays: CellRays,
  // This many of its rays carry on the paths of the last frame.
  continued: u32,
  firstPastRay: u32,
  openPaths: u32,
  // 1 if its paths may go on in the next frame.
  mayGoOn: u32,
}

// An order as it is kept. Less workgroup memory makes the pass faster.
struct PackedOrder {
  rays: u32,
  // `firstPastRay` in 24 bits, then `lane`, and `mayGoOn` in the last bit.
  rest: u32,
  openPaths: u32,
}

// They lie as their rays do, by the rank of each cell's run.
var<workgroup> cellOrders: array<PackedOrder, GROUP_CELLS>;

// A thread calls it for its own cell, and then waits at a barrier. The rest of a path's light comes a frame late, so paths
// go on only from a cell that has some history to hide that.
fn placeOrder(rank: u32, lane: u32, rays: CellRays, past: PastCell) {
  let mayGoOn = past.samples > 0.0 && view.isRepeat == 0u;
  cellOrders[rank] = PackedOrder(packCellRays(rays), past.firstRay | (lane << 24u) | (u32(mayGoOn) << 31u), past.openPaths);
}

// A binary search for the last order that starts at or before the ray.
fn orderOfRay(ray: u32) -> CellOrder {
  var rank = 0u;
  for (var step = GROUP_CELLS / 2u; step > 0u; step /= 2u) {
    rank += select(0u, step, unpackCellRays(cellOrders[rank + step].rays).first <= ray);
  }
  let packed = cellOrders[rank];
  let rays = unpackCellRays(packed.rays);
  let continued = min(countOneBits(packed.openPaths), rays.count);
  return CellOrder((packed.rest >> 24u) % GROUP_CELLS, rays, continued, packed.rest & 0xffffffu, packed.openPaths, packed.rest >> 31u);
}

fn openPathOf(order: CellOrder, i: u32) -> OpenPath {
  return unpackPath(textureLoad(pastPaths, rayTexel(order.firstPastRay + nthSetBit(order.openPaths, i)), 0));
}
