// The key lights' visibility at every pixel: the first one's in colour, the second's in alpha. A rotating quarter of the
// pixels is traced first. The rest are traced only in tiles where those disagree, or where the last few frames found an edge.
// The see-through layer has no samples, and every one of its pixels is traced.
import package::render::rays::direct::{HAS_MAPPED_SUN, Shadow, mappedReachAt, needsRay, shadowPast};
import package::render::screen::faces::faceToward;
import package::render::screen::gbuffer::{loadGeometry, rayOriginAt, readsGlass, reprojectPixel};
import package::render::screen::tiles::{TILE, isInLitTile};
import package::render::screen::view::{inPreviousPixels, isInside, view};
import package::shading::math::{FAR, cornerOffset, luminance};
import package::shading::random::evenRandom2;
import package::shading::surface::{depthOf, flagsOf, takesLight};
import package::world::lights::lights::{isSoftLight, sampleLight};
import package::world::trace::visibility;
import package::world::world::world;

// A workgroup samples, or guesses, a square of this side.
const KEY_GROUP = 8; // @host
// Edges are traced in tiles of this side, four to a workgroup.
const KEY_TILE = 4; // @host
// A tile is traced in full until it has shown no edge for a whole turn of the samples, which then miss no thin shadow.
const CALM_FRAMES = 4u;
// A pixel takes light with no ray only from a sample whose depth is within this share of its own.
const SAME_DEPTH = 0.02;
const GLASS_TILE = 0x80000000u;

// For every 2 x 2 pixels: what the sample's rays found, and its depth. A light that takes no ray there counts as blocked.
var keySamples: texture_2d<u32>;
var keySamplesOut: texture_storage_2d<rg32uint, write>;
// For each tile, the frames since it last held an edge.
var pastCalmTiles: texture_2d<u32>;
var calmTilesOut: texture_storage_2d<r32uint, write>;
var keyShadowsOut: texture_storage_2d<rgba8unorm, write>;
var glassKeyShadowsOut: texture_storage_2d<rgba8unorm, write>;
// The see-through layer's `activeTiles`. One empty texel if there is none.
var glassTiles: texture_2d<u32>;
// The tiles that are to be traced in full: their count, and then each one's x + 65536 y, with GLASS_TILE for that layer.
var<storage, read> keyTiles: array<u32>;
var<storage, read_write> keyTilesOut: array<atomic<u32>>;

fn sampleOffset() -> vec2i {
  let turn = view.frameSeed & 3u;
  return vec2i(vec2u(turn & 1u, (turn & 1u) ^ (turn >> 1u)));
}

fn keyCount() -> u32 {
  return select(world.keyLightCount, 2u, HAS_MAPPED_SUN);
}

// `first` is what the first light's ray found.
fn keyShadow(key: u32, pixel: vec2i, geometry: vec4u, first: u32) -> Shadow {
  let origin = rayOriginAt(pixel, geometry);
  let light = select(key, 0u, HAS_MAPPED_SUN);
  var u = vec2f(0.5);
  if (isSoftLight(light)) {
    u = evenRandom2(vec2u(pixel), view.frameSeed, 2u + key);
  }
  let sample = sampleLight(light, origin, u);
  // A mapped sun's second ray is for the casters past its map. There are none if the first met nothing.
  let start = select(0.0, select(mappedReachAt(origin), FAR, first == channelsOf(0u)), HAS_MAPPED_SUN && key == 1u);
  let face = faceToward(pixel, geometry, sample.direction);
  return shadowPast(start, sample, face.origin, face.normal, face.faceNormal, flagsOf(geometry));
}

// The bytes of a packed visibility that belong to a light.
fn channelsOf(key: u32) -> u32 {
  return select(0xff000000u, 0x00ffffffu, key == 0u);
}

fn traceKey(key: u32, shadow: Shadow) -> u32 {
  let seen = visibility(shadow.ray);
  return pack4x8unorm(vec4f(seen, luminance(seen))) & channelsOf(key);
}

fn cellInSquare(square: vec2u, side: u32, lane: u32) -> vec2i {
  return vec2i(side * square + vec2u(lane, lane / side) % side);
}

// A workgroup traces a tile of samples.
fn sampleKeyTile(tile: vec2u, lane: u32) {
  let cell = cellInSquare(tile, u32(KEY_GROUP), lane);
  if (!isInside(cell, textureDimensions(keySamplesOut))) {
    return;
  }
  let pixel = 2 * cell + sampleOffset();
  let geometry = loadGeometry(pixel);
  var sample = vec2u(0u, select(0u, geometry.x, isInside(pixel, view.size) && takesLight(geometry)));
  for (var key = 0u; sample.y != 0u && key < keyCount(); key++) {
    let shadow = keyShadow(key, pixel, geometry, sample.x);
    if (needsRay(shadow)) {
      sample.x |= traceKey(key, shadow);
    }
  }
  textureStore(keySamplesOut, cell, vec4u(sample, 0u, 0u));
}

struct Guess {
  seen: u32,
  isSure: bool,
  isAtEdge: bool,
}

fn guessFromSamples(key: u32, pixel: vec2i, depth: f32) -> Guess {
  let offset = pixel - sampleOffset();
  var least = 0xffffffffu;
  var most = 0u;
  var isNear = false;
  for (var corner = 0u; corner < 4u; corner++) {
    let cell = clamp((offset >> vec2u(1u)) + cornerOffset(corner), vec2i(0), vec2i(textureDimensions(keySamples)) - 1);
    let sample = textureLoad(keySamples, cell, 0).xy;
    if (sample.y != 0u) {
      let seen = sample.x & channelsOf(key);
      if (all(2 * cell == offset)) {
        return Guess(seen, true, false);
      }
      least = min(least, seen);
      most = max(most, seen);
      isNear |= abs(bitcast<f32>(sample.y) - depth) < SAME_DEPTH * depth;
    }
  }
  return Guess(most, least == most && (isNear || most == 0u), least < most);
}

fn calmFramesAt(pixel: vec2i, depth: f32) -> u32 {
  let place = vec2i(floor(inPreviousPixels(reprojectPixel(pixel, depth).xy)));
  return select(0u, textureLoad(pastCalmTiles, place / KEY_TILE, 0).x, isInside(place, view.previousSize));
}

// For each of the workgroup's tiles: how many frames it is short of calm, and whether any of its pixels cannot be guessed.
var<workgroup> unrest: array<atomic<u32>, 4>;
var<workgroup> isUnsure: array<atomic<u32>, 4>;

fn tileInGroup(pixel: vec2i) -> i32 {
  return dot((pixel / KEY_TILE) & vec2i(1), vec2i(1, 2));
}

fn guessKeys(pixel: vec2i, geometry: vec4u) -> vec4f {
  let calmFrames = calmFramesAt(pixel, depthOf(geometry));
  // Every pixel follows the last frame's edges. Only the middle one follows older ones, which would spread with motion.
  if (all(pixel % KEY_TILE == vec2i(KEY_TILE / 2))) {
    atomicStore(&unrest[tileInGroup(pixel)], CALM_FRAMES - calmFrames);
  }
  var seen = 0u;
  var clear = vec2f(0.0);
  for (var key = 0u; key < keyCount(); key++) {
    let shadow = keyShadow(key, pixel, geometry, seen);
    clear = select(clear, vec2f(shadow.clear), vec2u(0u, 1u) == vec2u(key));
    var found = channelsOf(key);
    if (needsRay(shadow)) {
      let guess = guessFromSamples(key, pixel, depthOf(geometry));
      found = guess.seen;
      if (!guess.isSure || calmFrames == 0u) {
        atomicStore(&isUnsure[tileInGroup(pixel)], 1u);
      }
    }
    seen |= found;
  }
  return unpack4x8unorm(seen) * clear.xxxy;
}

fn listTile(tile: vec2u, layer: u32) {
  atomicStore(&keyTilesOut[1u + atomicAdd(&keyTilesOut[0], 1u)], tile.x | (tile.y << 16u) | layer);
}

// Fills every tile from the samples, and lists those for which that may be wrong.
@compute @workgroup_size(KEY_GROUP, KEY_GROUP)
fn guessKeyShadows(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (isInside(pixel, view.size) && isInLitTile(pixel) && takesLight(loadGeometry(pixel))) {
    textureStore(keyShadowsOut, pixel, guessKeys(pixel, loadGeometry(pixel)));
  }
  workgroupBarrier();
  if (all(pixel % KEY_TILE == vec2i(0)) && isInside(pixel, view.size)) {
    let tile = id.xy / u32(KEY_TILE);
    let frames = atomicLoad(&unrest[tileInGroup(pixel)]);
    textureStore(calmTilesOut, tile, vec4u(min(CALM_FRAMES + 1u - frames, CALM_FRAMES)));
    if ((atomicLoad(&isUnsure[tileInGroup(pixel)]) | frames) != 0u) {
      listTile(tile, 0u);
    }
    if (isInside(pixel / TILE, textureDimensions(glassTiles)) && textureLoad(glassTiles, pixel / TILE, 0).x != 0u) {
      listTile(tile, GLASS_TILE);
    }
  }
}

// Sixteen threads trace every pixel of a tile from the list.
fn traceKeyTile(listed: u32, lane: u32) {
  let tile = vec2u(listed & 0xffffu, (listed & ~GLASS_TILE) >> 16u);
  readsGlass = (listed & GLASS_TILE) != 0u;
  let pixel = cellInSquare(tile, u32(KEY_TILE), lane);
  let geometry = loadGeometry(pixel);
  if (!isInside(pixel, view.size) || !takesLight(geometry)) {
    return;
  }
  var seen = 0u;
  var clear = vec2f(0.0);
  for (var key = 0u; key < keyCount(); key++) {
    let shadow = keyShadow(key, pixel, geometry, seen);
    clear = select(clear, vec2f(shadow.clear), vec2u(0u, 1u) == vec2u(key));
    var found = channelsOf(key);
    if (needsRay(shadow)) {
      found = traceKey(key, shadow);
      let guess = guessFromSamples(key, pixel, depthOf(geometry));
      if (!readsGlass && (guess.isAtEdge || (guess.isSure && found != guess.seen))) {
        textureStore(calmTilesOut, tile, vec4u(0u));
      }
    }
    seen |= found;
  }
  if (readsGlass) {
    textureStore(glassKeyShadowsOut, pixel, unpack4x8unorm(seen) * clear.xxxy);
  } else {
    textureStore(keyShadowsOut, pixel, unpack4x8unorm(seen) * clear.xxxy);
  }
}
