// Follows paths from the pixels of glass to where they leave it for good, and queues their last rays as sharp reflections.
// A main path takes the stronger branch at every surface, and so has no noise. A side path is one of the weaker branches,
// and stands for all.
import package::bvh::traverse::{HIT_MISS, Hit, Ray};
import package::materials::alpha::{ALPHA_EXACT, chooseAlphaMethod};
import package::materials::material::materials;
import package::render::glass::boundary::{GlassPath, beginGlassPath, crossBoundary, isSolidAt, reachPoint};
import package::render::glass::exit::{
  EXIT_DISPERSED, EXIT_HAS_SLOT, EXIT_SEES_BACKGROUND, EXIT_WANTS_SLOT, choicesAt, cornerOfPath, exitTexel, glassPaths,
  packSpread, pastRefractedAt, pathRandom2
};
import package::render::glass::lens::{FAINT_IMAGE_SHARE, isCurvedAt};
import package::render::glass::texel::DEPTH_BITS;
import package::render::rays::batches::NO_RAY;
import package::render::rays::on_screen::opaqueGeometry;
import package::render::rays::past_light::{pastGlassLight, pastLightAt};
import package::render::rays::queue::{OWNER_DISTORTED, OWNER_FAINT, makeRay, ownerOfCell, pushRay, storeStart};
import package::render::screen::gbuffer::{loadGeometry, loadSurface, reprojectPixel};
import package::render::screen::tiles::{TILE, isListed, listedTile};
import package::render::screen::view::{isInside, pixelWidthAt, positionAt, toEyeAt, view};
import package::shading::brdf::MIN_ROUGHNESS;
import package::shading::math::{FAR, maxOf, safeRadiance};
import package::shading::packing::packRadiance;
import package::shading::random::{random2, seedRandom};
import package::shading::surface::{depthOf, takesLight};
import package::world::changes::{changeRateAt, framesForRate};
import package::world::hit_finish::normalAt;
import package::world::hit_surface::{HitPoint, resolveHit};
import package::world::lights::lights::{Pick, inverseChance, offer};
import package::world::media::{NO_HUE, mediumTransmittance};
import package::world::trace::{FIND_GLASS, isHit, traceWorld};
import package::world::world::{BACKGROUND_SKY, MASK_GLASS, MASK_NO_GLASS, world};

// The most rays of the main path, and of both. A gem's are the longest. One that is cut short takes its pixel's diffuse light.
const MAX_MAIN_RAYS = 9u;
const MAX_RAYS = 14u;
// At the rim of curved glass a path reflects on and on, and a dispatch waits for its longest. It is cut short after this many.
const MAX_LENS_REFLECTIONS = 2u;
// The first ray starts this share of the depth before the raster's surface, which the traced one may be a little off.
const START_MARGIN = 0.02;
// A pixel's side path grows random over this many frames of history, which then averages their noise away.
const CALM_FRAMES = 3.0;
const RANDOM_FRAMES = 12.0;
// A path takes one hue from this many frames on.
const DISPERSED_FRAMES = 8.0;
// A path that has spread this far is blurred by the filter, which hides that noise at once. It has no side path.
const FROSTED_SPREAD = 0.02;
// The raster's roughness is under the traced one by this much only if a map or a node has lowered it.
const MIN_MAPPED_DIFFERENCE = 0.02;
// A path that has less light left than this ends.
const MIN_THROUGHPUT = 0.004;

var exitsOut: texture_storage_2d<rgba32uint, write>;
var sideExitsOut: texture_storage_2d<rgba32uint, write>;

// The raster's normal and roughness, which have every map and node, if the pixel shows this very surface.
fn asDrawn(traced: HitPoint, pixel: vec2i, geometry: vec4u) -> HitPoint {
  var point = traced;
  let drawn = loadSurface(pixel, geometry);
  point.surface.normal = drawn.normal;
  // three roughens a curved surface, against aliasing.
  point.surface.roughness = select(drawn.roughness, traced.surface.roughness, traced.surface.roughness < 2.0 * MIN_ROUGHNESS);
  return point;
}

// What a pixel's paths have in common.
struct Glimpse {
  pixel: vec2i,
  // What the current path has found on its way.
  radiance: vec3f,
  // The depth of the first surface of glass, or 0 before it, and the length of the way so far.
  firstDepth: f32,
  depth: f32,
  // The material of the surface that the pixel shows, plus 1, and its roughness there.
  drawnMaterial: u32,
  drawnRoughness: f32,
  pastFrames: f32,
  hasMetSolid: bool,
  changeRate: f32,
  rays: u32,
  isLens: bool,
  // The owner of the current path's last ray.
  owner: u32,
  side: GlassPath,
  sidePick: Pick,
}

var<private> glimpse: Glimpse;

// Adds the light of what is no clear glass at `point`, for which the pixel's diffuse light stands in.
fn addGuessedLight(path: GlassPath, point: HitPoint, share: f32) {
  let around = pastLightAt(pastGlassLight, vec2u(glimpse.pixel));
  glimpse.radiance += path.throughput * (point.surface.emission + share * point.surface.baseColor * around);
}

fn crossGlassAt(path: ptr<function, GlassPath>, traced: HitPoint, isMain: bool) {
  let pixel = glimpse.pixel;
  let isFirst = glimpse.firstDepth == 0.0;
  var point = traced;
  var u = random2();
  if (isFirst) {
    let geometry = loadGeometry(pixel);
    glimpse.firstDepth = glimpse.depth;
    u = pathRandom2(pixel, 21u);
    if (abs(glimpse.depth - depthOf(geometry)) < START_MARGIN * glimpse.depth) {
      point = asDrawn(point, pixel, geometry);
      glimpse.firstDepth = depthOf(geometry);
      glimpse.drawnMaterial = point.material + 1u;
      glimpse.drawnRoughness = point.surface.roughness;
    }
    glimpse.pastFrames = pastRefractedAt(reprojectPixel(pixel, glimpse.firstDepth)).frames;
    (*path).randomness = smoothstep(CALM_FRAMES, RANDOM_FRAMES, glimpse.pastFrames);
  } else {
    // Rays know only the mean of a roughness map, which would frost the far side of a part that is smooth.
    let isSmoother = point.material + 1u == glimpse.drawnMaterial && glimpse.drawnRoughness < point.surface.roughness - MIN_MAPPED_DIFFERENCE;
    point.surface.roughness = select(point.surface.roughness, glimpse.drawnRoughness, isSmoother);
    let clear = point.transmission * (1.0 - point.surface.metalness);
    addGuessedLight(*path, point, 1.0 - clear);
    (*path).throughput *= clear;
  }
  glimpse.hasMetSolid |= isSolidAt(point);
  if (isSolidAt(point) && materials[point.material].dispersion > 0.0 && glimpse.pastFrames >= DISPERSED_FRAMES) {
    (*path).hue = choicesAt(pixel).y;
  }
  let weaker = crossBoundary(path, point, u, isFirst, isMain && (*path).spread <= FROSTED_SPREAD);
  (*path).randomness = max((*path).randomness, f32((*path).spread > FROSTED_SPREAD));
  var pick = glimpse.sidePick;
  if (offer(&pick, maxOf(weaker.throughput))) {
    glimpse.side = weaker;
  }
  glimpse.sidePick = pick;
}

struct Segment {
  hit: Hit,
  // Whether the hit is on an instance that has glass.
  mayBeGlass: bool,
}

// Glass is looked for first, which takes few steps, and the rest of the world only up to it. A ray that meets no more
// glass is left to the queue, unless it is in a medium, which absorbs up to the hit. What curved glass reflects within itself meets only glass.
fn traceSegment(path: GlassPath) -> Segment {
  var ray = path.ray;
  var segment = Segment(Hit(FAR, vec2f(0.0), 0u, HIT_MISS), false);
  for (ray.mask = MASK_GLASS; ; ray.mask = MASK_NO_GLASS) {
    let hit = traceWorld(ray, FIND_GLASS).hit;
    if (isHit(hit)) {
      segment = Segment(hit, ray.mask == MASK_GLASS);
      ray.maxDistance = hit.distance;
    }
    let isTrapped = glimpse.isLens && path.reflections > 0u && path.media.x != 0u && isHit(hit);
    if (ray.mask == MASK_NO_GLASS || glimpse.firstDepth == 0.0 || isTrapped || !(isHit(hit) || path.media.x != 0u)) {
      break;
    }
  }
  return segment;
}

// Returns the second and the third word of the path's exit. `distance` is that of the ray's hit, or 0 if it is not known.
fn queueLastRay(path: GlassPath, distance: f32) -> vec2u {
  let ray = path.ray;
  let slot = pushRay(makeRay(ray.origin, glimpse.owner, ray.direction, FAR, min(0.25 * path.spread, 0.1), FAR));
  if (slot == NO_RAY) {
    return vec2u(0u, EXIT_WANTS_SLOT);
  }
  storeStart(slot, 0.9 * distance);
  let seesBackground = world.backgroundKind != BACKGROUND_SKY && path.reflections == 0u;
  return vec2u(packRadiance(path.throughput), EXIT_WANTS_SLOT | EXIT_HAS_SLOT | select(0u, EXIT_SEES_BACKGROUND, seesBackground) | slot);
}

// Takes the path to its last ray, and returns how far that is known to go: 0 if it is not. A path that needs no such ray
// is left with no throughput.
fn follow(path: ptr<function, GlassPath>, isMain: bool, distancePerDepth: f32) -> f32 {
  while (maxOf((*path).throughput) > MIN_THROUGHPUT) {
    let ray = (*path).ray;
    let segment = traceSegment(*path);
    let hit = segment.hit;
    glimpse.rays++;
    glimpse.changeRate = max(glimpse.changeRate, min(1.0, maxOf((*path).throughput)) * changeRateAt(ray.origin, ray.direction, (*path).spread));
    if (!segment.mayBeGlass) {
      let distance = select(0.0, hit.distance, isHit(hit));
      (*path).throughput *= mediumTransmittance((*path).media, distance);
      return distance;
    }
    let isFirst = glimpse.firstDepth == 0.0;
    glimpse.depth += hit.distance / select(1.0, distancePerDepth, isFirst);
    var point = resolveHit(ray, hit, pixelWidthAt(glimpse.depth) + 0.25 * (*path).spread * hit.distance);
    reachPoint(path, point, hit.distance);
    let isGlass = point.transmission * (1.0 - point.surface.metalness) > 0.0;
    // The raster lays a blended surface over the glass behind it, and does not draw the back of a one-sided sheet.
    let isSkipped = select(isFirst && materials[point.material].blended != 0u, !point.isDrawn && !isSolidAt(point) && !glimpse.hasMetSolid, isGlass);
    if (!(isGlass || isSkipped)) {
      return hit.distance;
    }
    if (glimpse.rays >= select(MAX_RAYS, MAX_MAIN_RAYS, isMain)) {
      addGuessedLight(*path, point, 1.0);
      break;
    }
    if (isSkipped) {
      (*path).ray.origin = point.position - 2.0 * point.offset * point.surface.faceNormal;
    } else {
      point.surface.normal = normalAt(hit, point, 1.0);
      crossGlassAt(path, point, isMain);
      (*path).ray.maxDistance = FAR;
    }
    if (glimpse.isLens && (*path).reflections > MAX_LENS_REFLECTIONS) {
      addGuessedLight(*path, point, 1.0);
      break;
    }
  }
  (*path).throughput = vec3f(0.0);
  return 0.0;
}

fn storeExit(pixel: vec2i, index: u32, isMain: bool, exit: vec4u) {
  if (isMain) {
    textureStore(exitsOut, exitTexel(pixel, index), exit);
  } else {
    textureStore(sideExitsOut, pixel >> vec2u(1u), exit);
  }
}

// The glass lies between the depths `start` and `end`. False if the pixel shows no solid: through sheets alone, three's
// own picture of what is behind is the better one.
fn followGlass(pixel: vec2i, index: u32, start: f32, end: f32) -> bool {
  glimpse.pixel = pixel;
  glimpse.depth = start;
  glimpse.isLens = isCurvedAt(pixel, loadGeometry(pixel));
  glimpse.owner = ownerOfCell(vec2u(pixel)) | select(0u, OWNER_DISTORTED, glimpse.isLens);
  glimpse.sidePick.u = pathRandom2(pixel, 23u).y;
  let distancePerDepth = distance(positionAt(pixel, 1.0), positionAt(pixel, 0.0));
  let sight = Ray(positionAt(pixel, start), min((end - start) * distancePerDepth, FAR), -toEyeAt(pixel), MASK_GLASS);
  var path = beginGlassPath(sight, choicesAt(pixel).x, 0.0);
  for (var isMain = true; ; isMain = false) {
    let distance = follow(&path, isMain, distancePerDepth);
    if (!glimpse.hasMetSolid) {
      return false;
    }
    var last = vec2u(0u);
    if (maxOf(path.throughput) > 0.0) {
      last = queueLastRay(path, distance);
    }
    let history = u32(min(framesForRate(glimpse.changeRate), 255.0));
    storeExit(pixel, index, isMain, vec4u(
      packRadiance(safeRadiance(glimpse.radiance)), last.x, last.y | select(EXIT_DISPERSED, 0u, path.hue == NO_HUE),
      (bitcast<u32>(glimpse.firstDepth) & DEPTH_BITS) | packSpread(path.spread) | history,
    ));
    if (!isMain || index > 0u) {
      break;
    }
    glimpse.radiance = vec3f(0.0);
    let mainLight = maxOf(path.throughput);
    path = glimpse.side;
    path.throughput *= inverseChance(glimpse.sidePick);
    glimpse.owner |= select(0u, OWNER_FAINT, glimpse.isLens && maxOf(path.throughput) < FAINT_IMAGE_SHARE * mainLight);
    path.ray.maxDistance = FAR;
  }
  return true;
}

// A workgroup follows one main path from each cell of a tile.
@compute @workgroup_size(8, 8)
fn refractPixels(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) cell: vec3u) {
  let index = group.x;
  if (index >= glassPaths.mainPerCell || !isListed(group)) {
    return;
  }
  let pixel = TILE * vec2i(listedTile(group)) + 2 * vec2i(cell.xy) + cornerOfPath(index);
  if (!isInside(pixel & vec2i(~1), view.size)) {
    return;
  }
  let geometry = loadGeometry(pixel);
  let opaqueDepth = depthOf(textureLoad(opaqueGeometry, pixel, 0));
  let end = select(FAR, opaqueDepth, opaqueDepth > 0.0);
  seedRandom(vec2u(pixel), view.frameSeed);
  chooseAlphaMethod(ALPHA_EXACT, 0.0);
  let showsGlass = isInside(pixel, view.size) && takesLight(geometry) && depthOf(geometry) < end;
  if (!showsGlass || !followGlass(pixel, index, max(view.near, (1.0 - START_MARGIN) * depthOf(geometry)), (1.0 + START_MARGIN) * end)) {
    storeExit(pixel, index, true, vec4u(0u));
  }
}
