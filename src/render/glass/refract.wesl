// Follows one path from each pixel of glass through its surfaces, to where it meets something else or the sky.
import package::bvh::traverse::{HIT_MISS, Ray};
import package::materials::alpha::{ALPHA_EXACT, chooseAlphaMethod};
import package::materials::material::materials;
import package::render::glass::boundary::{beginGlassPath, crossBoundary, isSolidAt, reachPoint};
import package::render::glass::exit::{
  EXIT_BACKGROUND, EXIT_DISPERSED, EXIT_KIND_SHIFT, EXIT_LIT, EXIT_PIXEL, EXIT_SLOT, choicesAt, pastRefraction
};
import package::render::glass::on_screen::pixelShowing;
import package::render::glass::texel::{DEPTH_BITS, refractedAt};
import package::render::rays::batches::NO_RAY;
import package::render::rays::on_screen::opaqueGeometry;
import package::render::rays::past_light::{pastGlassLight, pastLightAt};
import package::render::rays::queue::{makeRay, ownerOfCell, pushRay, storeStart};
import package::render::screen::gbuffer::{loadGeometry, loadSurface, reprojectPixel};
import package::render::screen::view::{inPreviousPixels, isInside, pixelWidthAt, positionAt, toEyeAt, view};
import package::shading::brdf::MIN_ROUGHNESS;
import package::shading::math::{FAR, maxOf, safeRadiance};
import package::shading::packing::packRadiance;
import package::shading::random::{evenRandom2, random2, seedRandom};
import package::shading::surface::{depthOf, takesLight};
import package::world::changes::{changeRateAt, framesForRate};
import package::world::hit_finish::normalAt;
import package::world::hit_surface::{HitPoint, resolveHit};
import package::world::media::NO_HUE;
import package::world::sky::sky::{blurredSky, skyRadiance};
import package::world::trace::{FIND_GLASS, isHit, traceWorld};
import package::world::world::{MASK_SEEN, fogShare, world};

// A gem's paths are the longest. One that is still inside after this many rays takes its pixel's diffuse light.
const MAX_RAYS = 10u;
// The first ray starts this share of the depth before the raster's surface, which the traced one may be a little off.
const START_MARGIN = 0.02;
// A pixel's paths grow random over this many frames of history, which then averages their noise away.
const CALM_FRAMES = vec2f(3.0, 12.0);
// A path that has spread this far is blurred by the filter, which hides that noise at once.
const FROSTED_SPREAD = 0.02;
// A path that has less light left than this ends.
const MIN_THROUGHPUT = 0.004;

var exitsOut: texture_storage_2d<rgba32uint, write>;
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

fn followGlass(pixel: vec2i, geometry: vec4u) -> vec4u {
  let toEye = toEyeAt(pixel);
  let choices = choicesAt(vec2u(pixel));
  let start = max(view.near, (1.0 - START_MARGIN) * depthOf(geometry));
  let depthPerDistance = 1.0 / length(positionAt(pixel, 1.0) - positionAt(pixel, 0.0));
  let around = pastLightAt(pastGlassLight, vec2u(pixel));
  var path = beginGlassPath(Ray(positionAt(pixel, start), FAR, -toEye, MASK_SEEN), choices.x, 0.0);
  var radiance = vec3f(0.0);
  var exit = EXIT_LIT;
  var firstDepth = 0.0;
  var depth = start;
  var hasMetSolid = false;
  var changeRate = 0.0;
  for (var rays = 1u; maxOf(path.throughput) > MIN_THROUGHPUT; rays++) {
    let hit = traceWorld(path.ray, FIND_GLASS).hit;
    changeRate = max(changeRate, changeRateAt(path.ray.origin, path.ray.direction, path.spread));
    if (!isHit(hit)) {
      path.throughput *= f32(hit.instance == HIT_MISS);
      if (world.showsBackground != 0u && !path.hasReflected) {
        radiance += path.throughput * world.background.rgb;
        exit = EXIT_BACKGROUND << EXIT_KIND_SHIFT;
      } else {
        radiance += path.throughput * select(skyRadiance(path.ray.direction), blurredSky(path.ray.direction), path.spread > FROSTED_SPREAD);
      }
      break;
    }
    let end = depth + hit.distance * select(1.0, depthPerDistance, firstDepth == 0.0);
    var point = resolveHit(path.ray, hit, pixelWidthAt(end) + 0.25 * path.spread * hit.distance);
    reachPoint(&path, point, hit.distance);
    let clear = point.transmission * (1.0 - point.surface.metalness);
    let isFirst = firstDepth == 0.0;
    // The raster lays a blended surface over the glass behind it, and does not draw the back of a one-sided sheet.
    if (rays < MAX_RAYS && select(!point.isDrawn && !isSolidAt(point) && !hasMetSolid, isFirst && materials[point.material].blended != 0u, clear == 0.0)) {
      path.ray.origin = point.position - 2.0 * point.offset * point.surface.faceNormal;
      depth = end;
      continue;
    }
    if (clear == 0.0 || rays == MAX_RAYS) {
      if (!hasMetSolid) {
        break;
      }
      let shown = select(NO_RAY, pixelShowing(point, path.ray.direction), clear == 0.0 && point.coverage == 1.0);
      var slot = NO_RAY;
      if (shown == NO_RAY && clear == 0.0) {
        atomicAdd(&exitSlotDemand, 1u);
        slot = pushRay(makeRay(path.ray.origin, ownerOfCell(vec2u(pixel)), path.ray.direction, FAR, min(0.25 * path.spread, 0.1), FAR));
      }
      if (slot != NO_RAY) {
        storeStart(slot, 0.9 * hit.distance);
        exit = (EXIT_SLOT << EXIT_KIND_SHIFT) | slot;
        break;
      }
      let fog = fogShare(depth, end);
      radiance += path.throughput * fog * world.fogColor;
      path.throughput *= 1.0 - fog;
      exit = select((EXIT_PIXEL << EXIT_KIND_SHIFT) | shown, EXIT_LIT, shown == NO_RAY);
      radiance += f32(shown == NO_RAY) * path.throughput * (point.surface.emission + point.surface.baseColor * around);
      break;
    }
    depth = end;
    point.surface.normal = normalAt(hit, point);
    var u = random2();
    if (isFirst) {
      firstDepth = end;
      u = evenRandom2(vec2u(pixel), view.frameSeed, 21u);
      if (abs(end - depthOf(geometry)) < START_MARGIN * end) {
        point = asDrawn(point, pixel, geometry);
        firstDepth = depthOf(geometry);
      }
      let previous = reprojectPixel(pixel, firstDepth);
      let frames = refractedAt(pastRefraction, inPreviousPixels(previous.xy), previous.z).frames;
      path.randomness = smoothstep(CALM_FRAMES.x, CALM_FRAMES.y, frames);
    } else {
      radiance += path.throughput * (point.surface.emission + (1.0 - clear) * point.surface.baseColor * around);
      path.throughput *= clear;
    }
    hasMetSolid |= isSolidAt(point);
    if (isSolidAt(point) && materials[point.material].dispersion > 0.0 && path.randomness > 0.0) {
      path.hue = choices.y;
    }
    crossBoundary(&path, point, u, isFirst);
    path.randomness = max(path.randomness, f32(path.spread > FROSTED_SPREAD));
  }
  // Through sheets alone, three's own picture of what is behind is the better one.
  if (!hasMetSolid) {
    return vec4u(0u);
  }
  let word = (u32(sqrt(saturate(path.spread)) * 127.0) << 8u) | u32(min(framesForRate(changeRate), 255.0));
  return vec4u(
    packRadiance(safeRadiance(radiance)), packRadiance(path.throughput), exit | select(EXIT_DISPERSED, 0u, path.hue == NO_HUE),
    (bitcast<u32>(firstDepth) & DEPTH_BITS) | word,
  );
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
