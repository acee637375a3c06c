// Which pixels of each tile trace reflections. They are often scattered, so the filter packs them into few threads.
import package::render::screen::tiles::TILE;
import package::render::screen::view::view;
import package::shading::math::{cornerOffset, nthSetBit};

struct ReflectiveTile { // @host size
  // The rays that it wants for DEMAND_SCALE pixels.
  demand: u32,
  // A bit for each pixel, in blocks of 2 x 2.
  mask: array<u32, 8>,
}

var<storage, read> reflectiveTiles: array<ReflectiveTile>;
var<storage, read_write> reflectiveTilesOut: array<ReflectiveTile>;

fn tileIndex(tile: vec2u) -> u32 {
  return tile.x + tile.y * ((view.size.x + u32(TILE) - 1u) / u32(TILE));
}

fn pixelOfBit(tile: vec2u, bit: u32) -> vec2i {
  return TILE * vec2i(tile) + 2 * vec2i(vec2u(bit >> 2u, bit >> 5u) & vec2u(7u)) + cornerOffset(bit & 3u);
}

fn isTracedBit(tile: vec2u, bit: u32) -> bool {
  return ((reflectiveTiles[tileIndex(tile)].mask[bit >> 5u] >> (bit & 31u)) & 1u) != 0u;
}

// The bit of the tile's traced pixel number `n`, or 256 past the last.
fn nthTracedBit(tile: vec2u, n: u32) -> u32 {
  var rest = n;
  for (var i = 0u; i < 8u; i++) {
    let word = reflectiveTiles[tileIndex(tile)].mask[i];
    if (rest < countOneBits(word)) {
      return 32u * i + nthSetBit(word, rest);
    }
    rest -= countOneBits(word);
  }
  return 256u;
}
