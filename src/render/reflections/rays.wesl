// Shares the frame's rays out among tiles by how much their reflections show, and makes the rays.
import package::render::rays::queue::{makeRay, ownerOfCell, pushRay};
import package::render::rays::mirror::{isPerfectMirror, rayAlpha};
import package::render::rays::results::{NO_LINK, linkToSlot, rayLinksOut};
import package::render::reflections::lobe::{MAX_RATE_LEVEL, isOnLattice, reflections, specularShare, tracedWeight};
import package::render::screen::gbuffer::{isMovingAt, loadGeometry, loadSurface, rayOriginAt};
import package::render::screen::tiles::{TILE, isInReflectiveTile, noteTile};
import package::render::screen::view::{isInside, toEyeAt, view};
import package::shading::brdf::{ggxAlpha, reflectionDensity};
import package::shading::math::{FAR, keptAbove};
import package::shading::random::{evenRandom2, random2, seedRandom};
import package::shading::sampling::sampleVisibleNormal;
import package::shading::surface::{Surface, roughnessOf, takesLight};
import package::render::volume::grid::probeGrid;

// A tile's demand is its wanted rays for this many pixels.
const DEMAND_SCALE = 64.0;
// With budget to spare, a tile gets at most this many times its demand.
const MAX_GENEROSITY = 2.0;
// Neighbours share a rough lobe's rays, so it needs this share of a mirror's.
const ROUGH_DEMAND = 0.1;
// The budget gives every tile that reflects at least the rate of this level.
const FLOOR_LEVEL = MAX_RATE_LEVEL - 1u;
// A tile of up to this demand is rough and mostly diffuse. Motion blurs its history, and it then does with half its rays.
const FAINT_DEMAND = 5u;

struct Demands {
  // Pixels that trace, and their tiles' demands added up over them.
  pixels: atomic<u32>,
  total: atomic<u32>,
  tiles: array<u32>,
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
  let demand = sqrt(share) * mix(1.0, ROUGH_DEMAND, smoothstep(0.05, 0.4, surface.roughness));
  return select(0.0, select(1.0, demand, reflections.variableRate != 0u), tracedWeight(surface.roughness, share) > 0.0);
}

fn tileIndex(tile: vec2u) -> u32 {
  return tile.x + tile.y * ((view.size.x + u32(TILE) - 1u) / u32(TILE));
}

var<workgroup> tileDemand: atomic<u32>;
var<workgroup> tilePixels: atomic<u32>;
var<workgroup> tileTakesLight: atomic<u32>;

// Finds each tile's demand, and whether it is active at all. A thread takes 2 x 2 pixels.
@compute @workgroup_size(8, 8)
fn surveyTiles(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
  var greatest = 0.0;
  var pixels = 0u;
  var isLit = false;
  for (var i = 0; i < 4; i++) {
    let pixel = 2 * vec2i(id.xy) + vec2i(i & 1, i >> 1u);
    let demand = demandAt(pixel);
    isLit |= takesLight(loadGeometry(pixel));
    greatest = max(greatest, demand);
    pixels += u32(demand > 0.0);
  }
  if (isLit) {
    atomicStore(&tileTakesLight, 1u);
  }
  if (pixels > 0u) {
    atomicMax(&tileDemand, u32(ceil(greatest * DEMAND_SCALE)));
    atomicAdd(&tilePixels, pixels);
  }
  workgroupBarrier();
  if (lane == 0u) {
    noteTile(tile.xy, atomicLoad(&tileTakesLight) != 0u, atomicLoad(&tilePixels) > 0u);
    demands.tiles[tileIndex(tile.xy)] = atomicLoad(&tileDemand);
    atomicAdd(&demands.pixels, atomicLoad(&tilePixels));
    atomicAdd(&demands.total, atomicLoad(&tileDemand) * atomicLoad(&tilePixels));
  }
}

// Rounds the tile's rate to a power of two at random, so that the rates add up to the budget.
fn levelOfTile(tile: vec2u, demand: u32) -> u32 {
  let floorRate = 1.0 / f32(1u << FLOOR_LEVEL);
  let spare = max(0.0, reflections.rayBudget - floorRate * f32(atomicLoad(&demands.pixels)));
  let generosity = min(MAX_GENEROSITY / DEMAND_SCALE, spare / f32(atomicLoad(&demands.total)));
  let rate = min(1.0, floorRate + generosity * f32(demand));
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
    if (dot(direction, surface.normal) > 0.0) {
      break;
    }
    u = random2();
  }
  return direction;
}

// Returns the link to the ray's slot.
fn castReflection(pixel: vec2i, level: u32) -> u32 {
  let geometry = loadGeometry(pixel);
  let surface = loadSurface(pixel, geometry);
  let alpha = ggxAlpha(surface.roughness);
  let direction = sampleReflection(surface, pixel, level);
  let length = reflections.roughRayLength * probeGrid.cascades[0].spacing / alpha;
  let ray = makeRay(
    rayOriginAt(pixel, geometry), ownerOfCell(vec2u(pixel)), keptAbove(direction, surface.faceNormal),
    select(FAR, length, length > 0.0), 0.5 * alpha,
    select(reflectionDensity(surface.normal, toEyeAt(pixel), direction, alpha), FAR, isPerfectMirror(surface.roughness)),
  );
  return linkToSlot(pushRay(ray), dot(direction, surface.faceNormal) < 0.0);
}

@compute @workgroup_size(8, 8)
fn makeReflectionRays(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let tile = id.xy / u32(TILE);
  let demand = demands.tiles[tileIndex(tile)];
  var level = MAX_RATE_LEVEL + 1u;
  var link = NO_LINK;
  if (demand > 0u) {
    level = min(levelOfTile(tile, demand), FLOOR_LEVEL) + u32(demand <= FAINT_DEMAND && isMovingAt(vec2i(tile) * TILE));
    if (isOnLattice(pixel, level) && demandAt(pixel) > 0.0) {
      link = castReflection(pixel, level);
    }
  }
  if (demand > 0u || isInReflectiveTile(pixel)) {
    textureStore(rayLinksOut, pixel, vec4u(link));
  }
  if (all(id.xy == tile * u32(TILE))) {
    textureStore(tileLevelsOut, tile, vec4u(level));
  }
}
