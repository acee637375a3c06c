// A few cells may have most of a workgroup's rays, so its threads share the making of them. Each cell leaves an order,
// with what any thread needs to make one of its rays.
import package::render::diffuse::links::{CellRays, rayTexel};
import package::render::diffuse::past_cell::PastCell;
import package::render::diffuse::paths::{OpenPath, pastPaths, unpackPath};
import package::render::screen::view::view;
import package::shading::math::nthSetBit;

// A workgroup has a thread for each of this many cells.
const GROUP_CELLS = 64u;

struct CellOrder {
  rays: CellRays,
  // This many of its rays carry on the paths of the last frame.
  continued: u32,
  firstPastRay: u32,
  openPaths: u32,
  // 1 if its paths may go on in the next frame.
  mayGoOn: u32,
}

var<workgroup> cellOrders: array<CellOrder, GROUP_CELLS>;

// A thread calls it for its own cell, and then waits at a barrier. The rest of a path's light comes a frame late, so paths
// go on only from a cell that has some history to hide that.
fn placeOrder(lane: u32, rays: CellRays, past: PastCell) {
  let continued = min(countOneBits(past.openPaths), rays.count);
  let mayGoOn = past.samples > 0.0 && view.isRepeat == 0u;
  cellOrders[lane] = CellOrder(rays, continued, past.firstRay, past.openPaths, u32(mayGoOn));
}

fn laneOfRay(ray: u32) -> u32 {
  var found = 0u;
  for (var lane = 0u; lane < GROUP_CELLS; lane++) {
    found = select(found, lane, ray - cellOrders[lane].rays.first < cellOrders[lane].rays.count);
  }
  return found;
}

fn openPathOf(order: CellOrder, i: u32) -> OpenPath {
  return unpackPath(textureLoad(pastPaths, rayTexel(order.firstPastRay + nthSetBit(order.openPaths, i)), 0));
}
