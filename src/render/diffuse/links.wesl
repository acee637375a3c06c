// Ties each cell to its rays of a frame, which lie side by side in the diffuse batch.

// What is kept of each ray besides its slot lies in textures of this width.
const RAYS_PER_ROW = 2048u; // @host
const MAX_CELL_RAYS = 31u;

var diffuseLinks: texture_2d<u32>;
var pastDiffuseLinks: texture_2d<u32>;
var diffuseLinksOut: texture_storage_2d<r32uint, write>;

struct CellRays {
  // The first one's number in the batch.
  first: u32,
  // How many there are. The first of them carry on the paths of the last frame, and the rest start new ones.
  count: u32,
  // The cell starts new paths once in this many frames: 1, 2, 4 or 8.
  interval: u32,
}

fn packCellRays(rays: CellRays) -> u32 {
  return rays.first | (rays.count << 24u) | (firstTrailingBit(rays.interval) << 29u);
}

fn unpackCellRays(word: u32) -> CellRays {
  return CellRays(word & 0xffffffu, (word >> 24u) & MAX_CELL_RAYS, 1u << ((word >> 29u) & 3u));
}

fn cellRaysAt(links: texture_2d<u32>, cell: vec2i) -> CellRays {
  return unpackCellRays(textureLoad(links, cell, 0).x);
}

fn rayTexel(ray: u32) -> vec2u {
  return vec2u(ray % RAYS_PER_ROW, ray / RAYS_PER_ROW);
}

// Where the cell's ray number `i` of this frame is in its sequences of random points.
fn turnOfRay(rays: CellRays, i: u32, frameSeed: u32) -> u32 {
  // It counts rays and not frames, since every fourth point of an even sequence is less even.
  return select(frameSeed / rays.interval, MAX_CELL_RAYS * frameSeed + i, rays.count > 1u);
}
