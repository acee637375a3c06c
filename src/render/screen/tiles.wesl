// Says which tiles of a layer have work, so that the passes over every pixel neither read nor write the others.
// A tile stays active after it has emptied, until the passes have cleared it in both textures of each history.
import package::shading::math::cornerOffset;

const TILE = 16; // @host
// The frame that has work, and two that clear.
const ACTIVE_FRAMES = 3u;

// For each tile, the frames that it is still active for: as one that takes light, and as one that traces reflections.
var activeTiles: texture_2d<u32>;
var pastActiveTiles: texture_2d<u32>;
var activeTilesOut: texture_storage_2d<rg32uint, write>;

// The active tiles of one kind. It begins as the workgroup counts of a pass with a thread for each of their
// pixels. A lit tile has four workgroups of 8 x 8 threads, and a reflecting tile has one.
struct TileListOut {
  groupsPerTile: u32,
  count: atomic<u32>,
  depth: u32,
  tiles: array<u32>,
}

var<storage, read_write> litTilesOut: TileListOut;
var<storage, read_write> reflectingTilesOut: TileListOut;
var<storage, read> tileList: array<u32>;

// Such a pass may also be run over as many workgroups as a full list would take.
fn isListed(group: vec3u) -> bool {
  return group.y < tileList[1];
}

fn listedTile(group: vec3u) -> vec2u {
  let word = tileList[3u + group.y];
  return vec2u(word & 0xffffu, word >> 16u);
}

fn listedPixel(group: vec3u, within: vec3u) -> vec2i {
  return TILE * vec2i(listedTile(group)) + 8 * cornerOffset(group.x) + vec2i(within.xy);
}

fn isInLitTile(pixel: vec2i) -> bool {
  return textureLoad(activeTiles, vec2u(pixel) / u32(TILE), 0).x != 0u;
}

fn isInReflectiveTile(pixel: vec2i) -> bool {
  return textureLoad(activeTiles, vec2u(pixel) / u32(TILE), 0).y != 0u;
}

fn noteTile(tile: vec2u, takesLight: bool, reflects: bool) {
  let left = max(textureLoad(pastActiveTiles, tile, 0).xy, vec2u(1u)) - 1u;
  let frames = select(left, vec2u(ACTIVE_FRAMES), vec2(takesLight, reflects));
  textureStore(activeTilesOut, tile, vec4u(frames, 0u, 0u));
  if (frames.x > 0u) {
    let index = atomicAdd(&litTilesOut.count, 1u);
    litTilesOut.tiles[index] = tile.x | (tile.y << 16u);
  }
  if (frames.y > 0u) {
    let index = atomicAdd(&reflectingTilesOut.count, 1u);
    reflectingTilesOut.tiles[index] = tile.x | (tile.y << 16u);
  }
  if (all(tile == vec2u(0u))) {
    litTilesOut.groupsPerTile = 4u;
    litTilesOut.depth = 1u;
    reflectingTilesOut.groupsPerTile = 1u;
    reflectingTilesOut.depth = 1u;
  }
}
