// Follows two paths from each pixel of glass, to where they meet something else or the sky. The main one takes the
// stronger branch at every surface, and so has no noise. The side path is one of the weaker branches, and stands for all.
import package::bvh::traverse::{HIT_MISS, Ray};
import package::materials::alpha::{ALPHA_EXACT, chooseAlphaMethod};
import package::materials::material::materials;
import package::render::glass::boundary::{GlassPath, beginGlassPath, crossBoundary, isSolidAt, reachPoint};
import package::render::glass::exit::{
  EXIT_BACKGROUND, EXIT_DISPERSED, EXIT_KIND_SHIFT, EXIT_LIT, EXIT_PIXEL, EXIT_SLOT, choicesAt, pastRefractedAt
};
import package::render::glass::on_screen::pixelShowing;
import package::render::glass::texel::DEPTH_BITS;
import package::render::rays::batches::NO_RAY;
import package::render::rays::on_screen::opaqueGeometry;
import package::render::rays::past_light::{pastGlassLight, pastLightAt};
import package::render::rays::queue::{makeRay, ownerOfCell, pushRay, storeStart};
import package::render::screen::background::backgroundRadiance;
import package::render::screen::gbuffer::{loadGeometry, loadSurface, reprojectPixel};
import package::render::screen::view::{isInside, pixelWidthAt, positionAt, toEyeAt, view};
import package::shading::brdf::MIN_ROUGHNESS;
import package::shading::math::{FAR, maxOf, safeRadiance};
import package::shading::packing::packRadiance;
import package::shading::random::{evenRandom2, random2, seedRandom};
import package::shading::surface::{depthOf, takesLight};
import package::world::changes::{changeRateAt, framesForRate};
import package::world::hit_finish::normalAt;
import package::world::hit_surface::{HitPoint, resolveHit};
import package::world::lights::lights::{Pick, inverseChance, offer};
import package::world::media::NO_HUE;
import package::world::sky::sky::{blurredSky, skyRadiance};
import package::world::trace::{FIND_GLASS, isHit, traceWorld};
import package::world::world::{BACKGROUND_SKY, MASK_SEEN, fogShare, world};

// The most rays of the main path, and of both. A gem's are the longest. One that is cut short takes its pixel's diffuse light.
const MAX_MAIN_RAYS = 9u;
const MAX_RAYS = 14u;
// The first ray starts this share of the depth before the raster's surface, which the traced one may be a little off.
const START_MARGIN = 0.02;
// A pixel's side path grows random over this many frames of history, which then averages their noise away.
const CALM_FRAMES = vec2f(3.0, 12.0);
// A path that has spread this far is blurred by the filter, which hides that noise at once. It has no side path.
const FROSTED_SPREAD = 0.02;
// A path that has less light left than this ends.
const MIN_THROUGHPUT = 0.004;

var exitsOut: texture_storage_2d<rgba32uint, write>;
var sideExitsOut: texture_storage_2d<rg32uint, write>;
var<storage, read_write> exitSlotDemand: atomic<u32>;

// The raster's normal and roughness, which have every map and node, if the pixel shows this very surface.
fn asDrawn(traced: HitPoint, pixel: vec2i, geometry: vec4u) -> HitPoint {
  var point = traced;
  let drawn = loadSurface(pixel, geometry);
  point.surface.normal = drawn.normal;
  // three roughens a curved surface, against aliasing.
  point.surface.roughness = select(drawn.roughness, traced.surface.roughness, traced.surface.roughness < 2.0 * MIN_ROUGHNESS);
  return point;
}

// What a pixel's two paths have in common.
struct Glimpse {
  pixel: vec2i,
  // The pixel's diffuse light, which stands in for any that cannot be had.
  around: vec3f,
  radiance: vec3f,
  // The depth of the first surface of glass, or 0 before it, and the length of the way so far.
  firstDepth: f32,
  depth: f32,
  hasMetSolid: bool,
  changeRate: f32,
  rays: u32,
  side: GlassPath,
  sidePick: Pick,
}

var<private> glimpse: Glimpse;

// This and the next return a path's throughput and its exit word.
fn exitToSky(path: GlassPath) -> vec2u {
  let showsBackground = world.backgroundKind != BACKGROUND_SKY && !path.hasReflected;
  let sky = select(skyRadiance(path.ray.direction), blurredSky(path.ray.direction), path.spread > FROSTED_SPREAD);
  glimpse.radiance += path.throughput * select(sky, backgroundRadiance(path.ray), showsBackground);
  return vec2u(packRadiance(path.throughput), select(EXIT_LIT, EXIT_BACKGROUND << EXIT_KIND_SHIFT, showsBackground));
}

fn exitAt(path: GlassPath, point: HitPoint, distance: f32, isGlass: bool) -> vec2u {
  let shown = select(NO_RAY, pixelShowing(point, path.ray.direction), !isGlass && point.coverage == 1.0);
  if (shown == NO_RAY && !isGlass) {
    atomicAdd(&exitSlotDemand, 1u);
    let slot = pushRay(makeRay(path.ray.origin, ownerOfCell(vec2u(glimpse.pixel)), path.ray.direction, FAR, min(0.25 * path.spread, 0.1), FAR));
    if (slot != NO_RAY) {
      storeStart(slot, 0.9 * distance);
      return vec2u(packRadiance(path.throughput), (EXIT_SLOT << EXIT_KIND_SHIFT) | slot);
    }
  }
  let fog = fogShare(glimpse.depth, glimpse.depth + distance);
  let guess = f32(shown == NO_RAY) * (point.surface.emission + point.surface.baseColor * glimpse.around);
  glimpse.radiance += path.throughput * mix(guess, world.fogColor, fog);
  return vec2u(packRadiance((1.0 - fog) * path.throughput), select((EXIT_PIXEL << EXIT_KIND_SHIFT) | shown, EXIT_LIT, shown == NO_RAY));
}

fn crossGlassAt(path: ptr<function, GlassPath>, traced: HitPoint, isMain: bool) {
  let pixel = glimpse.pixel;
  let isFirst = glimpse.firstDepth == 0.0;
  var point = traced;
  var u = random2();
  if (isFirst) {
    let geometry = loadGeometry(pixel);
    glimpse.firstDepth = glimpse.depth;
    u = evenRandom2(vec2u(pixel), view.frameSeed, 21u);
    if (abs(glimpse.depth - depthOf(geometry)) < START_MARGIN * glimpse.depth) {
      point = asDrawn(point, pixel, geometry);
      glimpse.firstDepth = depthOf(geometry);
    }
    let previous = reprojectPixel(pixel, glimpse.firstDepth);
    (*path).randomness = smoothstep(CALM_FRAMES.x, CALM_FRAMES.y, pastRefractedAt(previous).frames);
  } else {
    let clear = point.transmission * (1.0 - point.surface.metalness);
    glimpse.radiance += (*path).throughput * (point.surface.emission + (1.0 - clear) * point.surface.baseColor * glimpse.around);
    (*path).throughput *= clear;
  }
  glimpse.hasMetSolid |= isSolidAt(point);
  if (isSolidAt(point) && materials[point.material].dispersion > 0.0 && (*path).randomness > 0.0) {
    (*path).hue = choicesAt(vec2u(pixel)).y;
  }
  let weaker = crossBoundary(path, point, u, isFirst, isMain && (*path).spread <= FROSTED_SPREAD);
  (*path).randomness = max((*path).randomness, f32((*path).spread > FROSTED_SPREAD));
  var pick = glimpse.sidePick;
  if (offer(&pick, maxOf(weaker.throughput))) {
    glimpse.side = weaker;
  }
  glimpse.sidePick = pick;
}

fn follow(path: ptr<function, GlassPath>, isMain: bool) -> vec2u {
  let depthPerDistance = 1.0 / distance(positionAt(glimpse.pixel, 1.0), positionAt(glimpse.pixel, 0.0));
  while (maxOf((*path).throughput) > MIN_THROUGHPUT) {
    let ray = (*path).ray;
    let hit = traceWorld(ray, FIND_GLASS).hit;
    glimpse.rays++;
    glimpse.changeRate = max(glimpse.changeRate, min(1.0, maxOf((*path).throughput)) * changeRateAt(ray.origin, ray.direction, (*path).spread));
    if (!isHit(hit)) {
      (*path).throughput *= f32(hit.instance == HIT_MISS);
      return exitToSky(*path);
    }
    let isFirst = glimpse.firstDepth == 0.0;
    let depth = glimpse.depth + hit.distance * select(1.0, depthPerDistance, isFirst);
    var point = resolveHit(ray, hit, pixelWidthAt(depth) + 0.25 * (*path).spread * hit.distance);
    reachPoint(path, point, hit.distance);
    let isGlass = point.transmission * (1.0 - point.surface.metalness) > 0.0;
    // The raster lays a blended surface over the glass behind it, and does not draw the back of a one-sided sheet.
    let isSkipped = select(isFirst && materials[point.material].blended != 0u, !point.isDrawn && !isSolidAt(point) && !glimpse.hasMetSolid, isGlass);
    if (glimpse.rays >= select(MAX_RAYS, MAX_MAIN_RAYS, isMain) || !(isGlass || isSkipped)) {
      if (!glimpse.hasMetSolid) {
        break;
      }
      return exitAt(*path, point, hit.distance, isGlass);
    }
    glimpse.depth = depth;
    if (isSkipped) {
      (*path).ray.origin = point.position - 2.0 * point.offset * point.surface.faceNormal;
    } else {
      point.surface.normal = normalAt(hit, point);
      crossGlassAt(path, point, isMain);
    }
  }
  return vec2u(0u, EXIT_LIT);
}

// Returns the pixel's exit, and stores that of its side path.
fn followGlass(pixel: vec2i, geometry: vec4u) -> vec4u {
  glimpse.pixel = pixel;
  glimpse.around = pastLightAt(pastGlassLight, vec2u(pixel));
  glimpse.depth = max(view.near, (1.0 - START_MARGIN) * depthOf(geometry));
  glimpse.sidePick.u = evenRandom2(vec2u(pixel), view.frameSeed, 23u).y;
  var path = beginGlassPath(Ray(positionAt(pixel, glimpse.depth), FAR, -toEyeAt(pixel), MASK_SEEN), choicesAt(vec2u(pixel)).x, 0.0);
  var exit = vec4u(0u);
  for (var isMain = true; ; isMain = false) {
    let end = follow(&path, isMain);
    // Through sheets alone, three's own picture of what is behind is the better one.
    if (!glimpse.hasMetSolid) {
      return vec4u(0u);
    }
    if (!isMain) {
      textureStore(sideExitsOut, pixel, vec4u(end, 0u, 0u));
      break;
    }
    exit = vec4u(0u, end.x, end.y | select(EXIT_DISPERSED, 0u, path.hue == NO_HUE), u32(sqrt(saturate(path.spread)) * 127.0) << 8u);
    path = glimpse.side;
    path.throughput *= inverseChance(glimpse.sidePick);
  }
  exit.x = packRadiance(safeRadiance(glimpse.radiance));
  exit.w |= (bitcast<u32>(glimpse.firstDepth) & DEPTH_BITS) | u32(min(framesForRate(glimpse.changeRate), 255.0));
  return exit;
}

@compute @workgroup_size(8, 8)
fn refractPixels(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let geometry = loadGeometry(pixel);
  var exit = vec4u(0u);
  if (takesLight(geometry)) {
    let opaqueDepth = depthOf(textureLoad(opaqueGeometry, pixel, 0));
    if (opaqueDepth == 0.0 || depthOf(geometry) < opaqueDepth) {
      seedRandom(id.xy, view.frameSeed);
      chooseAlphaMethod(ALPHA_EXACT, 0.0);
      exit = followGlass(pixel, geometry);
    }
  }
  textureStore(exitsOut, pixel, exit);
}
