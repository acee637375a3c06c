// Says which tiles of a layer have work, so that the passes over every pixel neither read nor write the others.
// A tile stays active after it has emptied, until the passes have cleared it in both textures of each history.

const TILE = 16; // @host
// The frame that has work, and two that clear.
const ACTIVE_FRAMES = 3u;

// For each tile, the frames that it is still active for: as one that takes light, and as one that traces reflections.
var activeTiles: texture_2d<u32>;
var pastActiveTiles: texture_2d<u32>;
var activeTilesOut: texture_storage_2d<rg32uint, write>;

fn isInLitTile(pixel: vec2i) -> bool {
  return textureLoad(activeTiles, vec2u(pixel) / u32(TILE), 0).x != 0u;
}

fn isInReflectiveTile(pixel: vec2i) -> bool {
  return textureLoad(activeTiles, vec2u(pixel) / u32(TILE), 0).y != 0u;
}

fn noteTile(tile: vec2u, takesLight: bool, reflects: bool) {
  let left = max(textureLoad(pastActiveTiles, tile, 0).xy, vec2u(1u)) - 1u;
  textureStore(activeTilesOut, tile, vec4u(select(left, vec2u(ACTIVE_FRAMES), vec2(takesLight, reflects)), 0u, 0u));
}
