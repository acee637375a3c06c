// Shares the frame's rays out among tiles by how much their reflections show, and makes the rays.
import package::render::glass::lens::{distortionAt, isLensAt};
import package::render::rays::batches::ownBatch;
import package::render::rays::queue::{SHARP_SPREAD, makeRay, ownerOfCell, reserveRays, storeRay};
import package::render::rays::mirror::{isPerfectMirror, rayAlpha};
import package::render::rays::results::{packQuadLinks, rayLinksOut};
import package::render::reflections::anisotropy::{evaluateStretched, isAnisotropicAt, sampleStretched, stretchedLobeAt};
import package::render::reflections::lobe::{MAX_RATE_LEVEL, isOnLattice, reflections, specularShare, tracedWeight, unpackReflection};
import package::render::reflections::reproject::pastReflections;
import package::render::reflections::tiles::{ReflectiveTile, isTracedBit, pixelOfBit, reflectiveTiles, reflectiveTilesOut, tileIndex};
import package::render::screen::gbuffer::{isMovingAt, loadGeometry, loadSurface, rayOriginAt, reprojectPixel};
import package::render::screen::tiles::{TILE, isInReflectiveTile, noteTile};
import package::render::screen::view::{inPreviousPixels, isInside, toEyeAt, view};
import package::shading::brdf::{ggxAlpha, reflectionDensity};
import package::shading::math::{FAR, keptAbove, square};
import package::shading::packing::unpackDirection;
import package::shading::random::{evenRandom2, random2, seedRandom};
import package::shading::sampling::sampleVisibleNormal;
import package::shading::surface::{SURFACE_VEGETATION, Surface, kindOf, roughnessOf, takesLight};
import package::render::volume::grid::probeGrid;

// A tile's demand is its wanted rays for this many pixels.
const DEMAND_SCALE = 64.0;
// With budget to spare, a tile gets at most this many times its demand.
const MAX_GENEROSITY = 2.0;
// Neighbours share a rough lobe's rays, so it needs this share of a mirror's.
const ROUGH_DEMAND = 0.1;
// A pixel that has just come into view wants this many times its rays besides, and none besides after this many frames.
const NEW_PIXEL_DEMAND = 6.0;
const YOUNG_FRAMES = 6.0;
// Curved glass needs this share of what a pane does. It never counts as a mirror.
const LENS_DEMAND = 0.45;
// The budget gives every tile that reflects at least the rate of this level.
const FLOOR_LEVEL = MAX_RATE_LEVEL - 1u;
const FLOOR_RATE = 1.0 / f32(1u << FLOOR_LEVEL);
// A tile of up to this demand is rough and mostly diffuse. To save time in motion, it does with half its rays.
const FAINT_DEMAND = 5u;
// A surface shows an image if it is still smooth this far to one side, and has turned by under 18 degrees there.
const IMAGE_PIXELS = 3;
const SCRAMBLING_COSINE = 0.95;

// A tile holds a mirror if this many of its 64 quads are this smooth, and want at least this share of a ray for each pixel.
const MIRROR_QUADS = 32u;
const MIRROR_ROUGHNESS = 0.12;
const MIRROR_DEMAND = 0.5;

struct Demands {
  // Pixels that trace, and their tiles' demands added up over them.
  pixels: atomic<u32>,
  total: atomic<u32>,
  // The rays that they would take if the budget were no limit.
  rays: atomic<u32>,
  // The tiles that hold a mirror.
  mirrors: atomic<u32>,
}

var<storage, read_write> demands: Demands;
var tileLevelsOut: texture_storage_2d<r32uint, write>;

fn demandAt(pixel: vec2i) -> f32 {
  let geometry = loadGeometry(pixel);
  if (!isInside(pixel, view.size) || !takesLight(geometry) || roughnessOf(geometry) >= 2.0 * reflections.maxRoughness) {
    return 0.0;
  }
  let surface = loadSurface(pixel, geometry);
  let share = specularShare(surface, toEyeAt(pixel));
  let demand = sqrt(share) * mix(1.0, ROUGH_DEMAND, smoothstep(0.05, 0.4, surface.roughness)) * select(1.0, LENS_DEMAND, isLensAt(pixel, geometry, surface));
  let traced = tracedWeight(surface.roughness, share);
  return select(f32(traced > 0.0), demand * traced, reflections.variableRate != 0u);
}

// How many times its usual rays a pixel wants, by how short its history is.
fn youthAt(pixel: vec2i) -> f32 {
  if (reflections.savesTime != 0u) {
    return 1.0;
  }
  let past = vec2i(floor(inPreviousPixels(reprojectPixel(pixel, 0.0).xy)));
  let frames = unpackReflection(textureLoad(pastReflections, past, 0).xy).frames * f32(isInside(past, view.previousSize) && view.isCut == 0u);
  return 1.0 + NEW_PIXEL_DEMAND * saturate(1.0 - frames / YOUNG_FRAMES);
}

fn rateOf(demand: u32, generosity: f32) -> f32 {
  return min(1.0, FLOOR_RATE + generosity * f32(demand));
}

var<workgroup> tileSquares: atomic<u32>;
var<workgroup> tileMask: array<atomic<u32>, 8>;
var<workgroup> tileTakesLight: atomic<u32>;
var<workgroup> tileMirrorQuads: atomic<u32>;

// Finds each tile's demand, and whether it is active at all. A thread takes 2 x 2 pixels. The demand is the root mean
// square of its traced pixels', so that a stray glint does not take a mirror's rays.
@compute @workgroup_size(8, 8)
fn surveyTiles(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
  var squares = 0.0;
  var bits = 0u;
  var isLit = false;
  var isMirror = true;
  for (var i = 0u; i < 4u; i++) {
    let pixel = pixelOfBit(tile.xy, 4u * lane + i);
    let demand = DEMAND_SCALE * demandAt(pixel);
    isLit |= takesLight(loadGeometry(pixel));
    isMirror &= demand > MIRROR_DEMAND * DEMAND_SCALE && roughnessOf(loadGeometry(pixel)) < MIRROR_ROUGHNESS;
    squares += demand * demand;
    bits |= u32(demand > 0.0) << i;
  }
  if (isLit) {
    atomicStore(&tileTakesLight, 1u);
  }
  if (isMirror) {
    atomicAdd(&tileMirrorQuads, 1u);
  }
  if (bits != 0u) {
    let young = min(squares * square(youthAt(pixelOfBit(tile.xy, 4u * lane + firstTrailingBit(bits)))), f32(countOneBits(bits)) * square(DEMAND_SCALE));
    atomicAdd(&tileSquares, u32(ceil(young)));
    atomicOr(&tileMask[lane >> 3u], bits << (4u * (lane & 7u)));
  }
  workgroupBarrier();
  if (lane != 0u) {
    return;
  }
  var found = ReflectiveTile();
  var pixels = 0u;
  for (var i = 0u; i < 8u; i++) {
    found.mask[i] = atomicLoad(&tileMask[i]);
    pixels += countOneBits(found.mask[i]);
  }
  found.demand = u32(ceil(sqrt(f32(atomicLoad(&tileSquares)) / f32(max(pixels, 1u)))));
  reflectiveTilesOut[tileIndex(tile.xy)] = found;
  noteTile(tile.xy, atomicLoad(&tileTakesLight) != 0u, pixels > 0u);
  if (atomicLoad(&tileMirrorQuads) >= MIRROR_QUADS) {
    atomicAdd(&demands.mirrors, 1u);
  }
  if (pixels > 0u) {
    atomicAdd(&demands.pixels, pixels);
    atomicAdd(&demands.total, found.demand * pixels);
    atomicAdd(&demands.rays, u32(ceil(f32(pixels) * rateOf(found.demand, MAX_GENEROSITY / DEMAND_SCALE))));
  }
}

// Rounds the tile's rate to a power of two at random, so that the rates add up to the budget.
fn levelOfTile(tile: vec2u, demand: u32) -> u32 {
  let spare = max(0.0, reflections.rayBudget - FLOOR_RATE * f32(atomicLoad(&demands.pixels)));
  let generosity = min(MAX_GENEROSITY / DEMAND_SCALE, spare / f32(atomicLoad(&demands.total)));
  let rate = rateOf(demand, generosity);
  let level = ceil(-log2(rate));
  return u32(max(0.0, level - f32(evenRandom2(tile, view.frameSeed, 6u).x < rate * exp2(level) - 1.0)));
}

fn sampleReflection(surface: Surface, pixel: vec2i, level: u32) -> vec3f {
  let toEye = toEyeAt(pixel);
  var u = evenRandom2(vec2u(pixel) >> vec2u(level >> 1u), view.frameSeed, 7u);
  var direction: vec3f;
  seedRandom(vec2u(pixel), view.frameSeed);
  // A direction under the horizon would be a wasted ray.
  for (var attempt = 0; attempt < 4; attempt++) {
    let core = vec2f(u.x * (1.0 - reflections.tailCut), u.y);
    direction = reflect(-toEye, sampleVisibleNormal(surface.normal, toEye, rayAlpha(surface.roughness), core));
    if (isAnisotropicAt(pixel)) {
      direction = sampleStretched(stretchedLobeAt(pixel, surface.normal, surface.roughness), toEye, core);
    }
    if (dot(direction, surface.normal) > 0.0) {
      break;
    }
    u = random2();
  }
  return direction;
}

// Whether the surface is too intricate to show an image: a leaf, a smooth speck, or one whose normal turns far from pixel to pixel.
fn scramblesImage(pixel: vec2i, surface: Surface) -> bool {
  var isEven = false;
  for (var step = -IMAGE_PIXELS; step <= IMAGE_PIXELS; step += 2 * IMAGE_PIXELS) {
    let other = loadGeometry(pixel + vec2i(step, 0));
    let isStraight = dot(surface.normal, unpackDirection(other.y)) > SCRAMBLING_COSINE || isPerfectMirror(roughnessOf(other));
    isEven |= isStraight && takesLight(other) && 0.5 * ggxAlpha(roughnessOf(other)) < SHARP_SPREAD;
  }
  return !isEven || (kindOf(surface.flags) == SURFACE_VEGETATION && surface.metalness < 0.5);
}

// Returns whether the ray is the mirror image of the sampled direction.
fn castReflection(slot: u32, pixel: vec2i, level: u32) -> bool {
  let geometry = loadGeometry(pixel);
  let surface = loadSurface(pixel, geometry);
  let alpha = ggxAlpha(surface.roughness);
  let direction = sampleReflection(surface, pixel, level);
  let length = reflections.roughRayLength * probeGrid.cascades[0].spacing / alpha;
  var spread = 0.5 * alpha;
  if (spread < SHARP_SPREAD && scramblesImage(pixel, surface)) {
    spread = 1.01 * SHARP_SPREAD;
  }
  var density = reflectionDensity(surface.normal, toEyeAt(pixel), direction, alpha);
  if (isAnisotropicAt(pixel)) {
    density = evaluateStretched(stretchedLobeAt(pixel, surface.normal, surface.roughness), toEyeAt(pixel), direction).y;
  }
  var owner = ownerOfCell(vec2u(pixel));
  if (spread < SHARP_SPREAD) {
    owner |= distortionAt(pixel, geometry, surface);
  }
  let ray = makeRay(
    rayOriginAt(pixel, geometry), owner, keptAbove(direction, surface.faceNormal),
    select(FAR, length, length > 0.0), spread,
    select(density, FAR, isPerfectMirror(surface.roughness) || reflections.tailCut > 0.0),
  );
  storeRay(slot, ray);
  return dot(direction, surface.faceNormal) < 0.0;
}

// Each thread of the tile's workgroup calls it, for one `quad` of 2 x 2 pixels. Returns the quad's links.
fn castQuad(tile: vec2u, quad: u32, level: u32) -> u32 {
  var due = 0u;
  for (var i = 0u; i < 4u; i++) {
    due |= u32(isOnLattice(pixelOfBit(tile, 4u * quad + i), level) && isTracedBit(tile, 4u * quad + i)) << i;
  }
  let run = reserveRays(countOneBits(due), quad);
  let first = ownBatch.firstSlot + run.first;
  var traced = 0u;
  var mirrored = 0u;
  for (var i = 0u; i < run.count; i++) {
    let corner = firstTrailingBit(due & ~traced);
    traced |= 1u << corner;
    mirrored |= u32(castReflection(first + i, pixelOfBit(tile, 4u * quad + corner), level)) << corner;
  }
  return packQuadLinks(first, traced, mirrored);
}

// A workgroup takes a tile.
@compute @workgroup_size(8, 8)
fn makeReflectionRays(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let tile = id.xy;
  let demand = reflectiveTiles[tileIndex(tile)].demand;
  var level = MAX_RATE_LEVEL + 1u;
  if (demand > 0u) {
    level = min(levelOfTile(tile, demand), FLOOR_LEVEL) + u32(reflections.savesTime != 0u && demand <= FAINT_DEMAND && isMovingAt(vec2i(tile) * TILE));
  }
  if (lane == 0u) {
    textureStore(tileLevelsOut, tile, vec4u(level));
  }
  let corner = pixelOfBit(tile, 4u * lane);
  let links = castQuad(tile, lane, level);
  if (isInReflectiveTile(corner) && isInside(corner, view.size)) {
    textureStore(rayLinksOut, corner / 2, vec4u(links));
  }
}
