// In a kernel that defines STARTS_FROM_RASTER, a path takes what the camera sees from the G-buffer, which has the
// full-size textures and the node graphs. The traced hit at the same place gives what the G-buffer has no room for.
import package::bvh::traverse::Hit;
import package::render::paths::state::path;
import package::render::screen::gbuffer::{gbufferColor, glassColor, rayOriginAt};
import package::render::screen::view::{pixelCenter, pixelWidthAt, positionAt, toEyeAt, view};
import package::render::stills::layers::{caughtShadowAt, frontOf, isThere, layersAt};
import package::shading::brdf::MIN_ROUGHNESS;
import package::shading::finish::Finish;
import package::shading::surface::{SURFACE_LOOSE, Surface, depthOf, faceNormalOf, flagsOf, unpackSurface};
import package::shading::translucency::isTranslucent;
import package::world::hit_surface::HitPoint;
import package::world::trace::isHit;

// What the G-buffer has at a hit: nothing, its see-through or its opaque surface, or an opaque one that rays lack.
const RASTER_NONE = 0u;
const RASTER_GLASS = 1u;
const RASTER_OPAQUE = 2u;
const RASTER_UNTRACED = 3u;

// A hit within this many pixels' widths of a drawn surface is that surface.
const SLACK_PIXELS = 1.0;
// The same for depths, which are 32-bit floats, as a share of them.
const SLACK_OF_DEPTH = 1e-5;
const MIN_GRAZING_COSINE = 0.1;
// A ray that has turned by less than this still shows its own pixel.
const STRAIGHT_SINE = 1e-4;
// three roughens curved surfaces against aliasing, which samples do better. A mirror stays one up to this roughness.
const MAX_ROUGHENED_MIRROR = 0.2;
// On a see-through material, a thicker coat has its roughness in the G-buffer in place of the base's.
const MIN_RASTERIZED_COAT = 0.05;

// The caller sets it before each path.
var<private> rasterPixel: vec2i;

// How far along the pixel's ray, from the near plane, a surface lies, and how far from there the traced one may be.
fn spanOf(geometry: vec4u) -> vec2f {
  let depth = depthOf(geometry);
  let cosine = max(abs(dot(faceNormalOf(geometry), toEyeAt(rasterPixel))), MIN_GRAZING_COSINE);
  let distancePerDepth = length(view.direction_from_pixel * pixelCenter(rasterPixel));
  let slack = (SLACK_PIXELS * pixelWidthAt(depth) + view.rasterError) / cosine + SLACK_OF_DEPTH * depth * distancePerDepth;
  return vec2f((depth - view.near) * distancePerDepth, slack);
}

// The way that a path skips. Whatever the raster shows in front of its nearest surface is not for rays to show.
fn distanceToRaster() -> f32 {
  let span = spanOf(frontOf(layersAt(rasterPixel)));
  return max(span.x - span.y, 0.0);
}

// Tells what the G-buffer has at the path's hit. For a surface that rays lack, it moves the hit there.
fn matchRaster(hit: ptr<function, Hit>) -> u32 {
  let direction = -toEyeAt(rasterPixel);
  if (!path.isCameraRay || length(cross(path.ray.direction, direction)) > STRAIGHT_SINE) {
    return RASTER_NONE;
  }
  let layers = layersAt(rasterPixel);
  let passed = dot(path.ray.origin - positionAt(rasterPixel, view.near), direction);
  let reached = passed + (*hit).distance;
  let glass = spanOf(layers.glass);
  if (isThere(layers.glass) && isHit(*hit) && abs(reached - glass.x) <= glass.y) {
    return RASTER_GLASS;
  }
  if (!isThere(layers.opaque)) {
    return RASTER_NONE;
  }
  let opaque = spanOf(layers.opaque);
  let isLoose = (flagsOf(layers.opaque) & SURFACE_LOOSE) != 0u && !isThere(layers.glass);
  if (isHit(*hit) && !isLoose && reached <= opaque.x + opaque.y) {
    return select(RASTER_NONE, RASTER_OPAQUE, reached >= opaque.x - opaque.y || !isThere(layers.glass));
  }
  // A solid may have moved the ray sideways, off the surface that the raster shows behind it.
  if (path.hasMetGlass && (flagsOf(layers.opaque) & SURFACE_LOOSE) == 0u) {
    return RASTER_NONE;
  }
  (*hit).distance = max(opaque.x - passed, 0.0);
  return RASTER_UNTRACED;
}

// What a catcher between glass and the opaque surface lets through of the latter. One in front of both darkens the whole pixel later.
fn pastHiddenCatcher(raster: u32) -> f32 {
  if (raster < RASTER_OPAQUE) {
    return 1.0;
  }
  let glass = layersAt(rasterPixel).glass;
  let caught = caughtShadowAt(rasterPixel);
  return select(1.0, 1.0 - caught.x, isThere(glass) && caught.y > depthOf(glass));
}

fn rasterSurface(raster: u32) -> Surface {
  let layers = layersAt(rasterPixel);
  if (raster == RASTER_GLASS) {
    return unpackSurface(layers.glass, textureLoad(glassColor, rasterPixel, 0).xy);
  }
  return unpackSurface(layers.opaque, textureLoad(gbufferColor, rasterPixel, 0).xy);
}

fn untracedPoint() -> HitPoint {
  let geometry = layersAt(rasterPixel).opaque;
  var point = HitPoint();
  point.surface = rasterSurface(RASTER_UNTRACED);
  point.position = rayOriginAt(rasterPixel, geometry);
  point.offset = dot(point.position - positionAt(rasterPixel, depthOf(geometry)), point.surface.faceNormal);
  point.isDrawn = true;
  point.coverage = 1.0;
  return point;
}

fn roughnessFrom(drawn: f32, traced: f32) -> f32 {
  return select(drawn, traced, traced < MIN_ROUGHNESS && drawn < MAX_ROUGHENED_MIRROR);
}

// Puts what the raster has drawn in place of what the atlas holds.
fn repaint(raster: u32, surface: ptr<function, Surface>, finish: ptr<function, Finish>) {
  let drawn = rasterSurface(raster);
  (*surface).normal = drawn.normal;
  (*surface).baseColor = drawn.baseColor;
  (*surface).metalness = drawn.metalness;
  (*surface).emission = drawn.emission;
  if (isTranslucent(drawn.flags)) {
    (*surface).flags = drawn.flags;
  }
  // The G-buffer has the roughness of a round lobe, which stands for an opaque anisotropic one.
  if (raster == RASTER_GLASS && (*finish).coat > MIN_RASTERIZED_COAT) {
    (*finish).coatRoughness = roughnessFrom(drawn.roughness, (*finish).coatRoughness);
  } else if (raster == RASTER_GLASS || (*finish).anisotropy == 0.0) {
    (*surface).roughness = roughnessFrom(drawn.roughness, (*surface).roughness);
  }
}
