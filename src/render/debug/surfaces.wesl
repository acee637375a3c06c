// The G-buffer, and the same pixels as rays find them. The two must agree.
import package::bvh::traverse::{Ray, traceSteps};
import package::render::debug::output::{debugOut, debugView, heatColor};
import package::render::screen::gbuffer::{loadGeometry, loadSurface};
import package::render::screen::view::{isInside, pixelWidthAt, positionAt, project, toEyeAt, view};
import package::shading::math::{FAR, TINY, maxOf};
import package::shading::surface::{Surface, depthOf};
import package::world::hit_surface::resolveHit;
import package::world::trace::{FIND_NEAREST, isHit, traceWorld};
import package::world::world::{MASK_SEEN, world};

const SHOW_MISMATCH = 5u;
const SHOW_STEPS = 6u;
// The steps that show as red.
const HOT_STEPS = 100.0;

fn shownSurface(surface: Surface, depth: f32) -> vec3f {
  let shown = array(
    surface.baseColor, 0.5 + 0.5 * surface.smoothNormal, vec3f(depth / debugView.farDepth),
    surface.emission / world.preExposure, vec3f(surface.roughness),
  );
  return select(vec3f(0.0), shown[min(debugView.shown, 4u)], depth > 0.0);
}

@compute @workgroup_size(8, 8)
fn showRaster(@builtin(global_invocation_id) id: vec3u) {
  let geometry = loadGeometry(vec2i(id.xy));
  if (isInside(vec2i(id.xy), view.size)) {
    textureStore(debugOut, id.xy, vec4f(shownSurface(loadSurface(vec2i(id.xy), geometry), depthOf(geometry)), 1.0));
  }
}

// Red for albedo and emission, green for depth, blue for the normal.
fn mismatch(pixel: vec2i, traced: Surface, depth: f32) -> vec3f {
  let geometry = loadGeometry(pixel);
  let raster = loadSurface(pixel, geometry);
  let emission = maxOf(abs(raster.emission - traced.emission)) / max(maxOf(raster.emission + traced.emission), TINY);
  let gap = abs(depthOf(geometry) - depth) / max(max(depthOf(geometry), depth), TINY);
  let bothHit = f32(depth > 0.0 && depthOf(geometry) > 0.0);
  let albedo = maxOf(abs(raster.baseColor - traced.baseColor));
  return vec3f(bothHit * max(albedo, emission), gap, bothHit * 0.5 * length(raster.smoothNormal - traced.smoothNormal));
}

@compute @workgroup_size(8, 8)
fn showTraced(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let ray = Ray(positionAt(pixel, view.near), FAR, -toEyeAt(pixel), MASK_SEEN);
  let hit = traceWorld(ray, FIND_NEAREST).hit;
  var surface = Surface();
  var depth = 0.0;
  if (isHit(hit)) {
    depth = project(view.pixel_from_world, ray.origin + hit.distance * ray.direction).z;
    surface = resolveHit(ray, hit, pixelWidthAt(depth)).surface;
  }
  var color = shownSurface(surface, depth);
  if (debugView.shown == SHOW_MISMATCH) {
    color = mismatch(pixel, surface, depth);
  } else if (debugView.shown == SHOW_STEPS) {
    color = heatColor(f32(traceSteps()) / HOT_STEPS);
  }
  textureStore(debugOut, pixel, vec4f(color, 1.0));
}
