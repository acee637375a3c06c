// What the host rasterised. `geometry` and `color` are packed as the surface module has it; the sky's depth is 0.
import package::render::screen::view::{pixelCenter, pixelWidthAt, positionAt, toEyeAt, view};
import package::shading::surface::{SURFACE_LOOSE, Surface, depthOf, faceNormalOf, flagsOf, smoothNormalOf, unpackSurface};

var gbufferGeometry: texture_2d<u32>;
var gbufferColor: texture_2d<u32>;
// How far the point moved since the last frame in normalised device coordinates, how much deeper it was,
// and for a loose surface how far the traced one may be from it, over its depth. An anisotropic one has its
// packed stretch there, which is under 0.
var gbufferMotion: texture_2d<f32>;
// The see-through layer, whose opacity is in its motion's alpha. One empty texel if there is none.
var glassGeometry: texture_2d<u32>;
var glassColor: texture_2d<u32>;
var glassMotion: texture_2d<f32>;
// In a kernel that defines READS_BOTH_LAYERS, this turns the thread's loads of geometry and motion to that layer.
var<private> readsGlass: bool;

// The raster snaps vertices to 1/256 of a pixel, so its surfaces lie well within this many pixels of the traced ones.
const RASTER_SLACK_PIXELS = 0.1;
// Lifts rays off a curved mesh's flat faces, which would otherwise shadow its smooth shading in steps.
const TERMINATOR_LIFT = 0.02;
// Slower history is hardly blurred by resampling.
const MIN_MOTION_PIXELS = 0.1;

fn loadGeometry(pixel: vec2i) -> vec4u {
  @if(READS_BOTH_LAYERS)
  if (readsGlass) {
    return textureLoad(glassGeometry, pixel, 0);
  }
  return textureLoad(gbufferGeometry, pixel, 0);
}

fn loadMotion(pixel: vec2i) -> vec4f {
  @if(READS_BOTH_LAYERS)
  if (readsGlass) {
    return textureLoad(glassMotion, pixel, 0);
  }
  return textureLoad(gbufferMotion, pixel, 0);
}

fn loadSurface(pixel: vec2i, geometry: vec4u) -> Surface {
  return unpackSurface(geometry, textureLoad(gbufferColor, pixel, 0).xy);
}

// Where the pixel's rays start: clear of its own surface, and on the camera's side of any that meets it.
fn rayOriginAt(pixel: vec2i, geometry: vec4u) -> vec3f {
  let depth = depthOf(geometry);
  let faceNormal = faceNormalOf(geometry);
  let slack = RASTER_SLACK_PIXELS * pixelWidthAt(depth) + view.rasterError;
  let bend = min(length(cross(faceNormal, smoothNormalOf(geometry))), 0.25);
  var lift = TERMINATOR_LIFT * bend * bend;
  if ((flagsOf(geometry) & SURFACE_LOOSE) != 0u) {
    lift += loadMotion(pixel).w;
  }
  return positionAt(pixel, depth) + slack * toEyeAt(pixel) + (slack + lift * depth) * faceNormal;
}

// How far a point has moved on screen since the last frame that was lit.
fn pixelsMoved(motion: vec4f) -> vec2f {
  return select(motion.xy * vec2f(0.5, -0.5) * vec2f(view.size), vec2f(0.0), view.isRepeat != 0u);
}

// Where the pixel's point was in the last frame: pixel coordinates and depth.
fn reprojectPixel(pixel: vec2i, depth: f32) -> vec3f {
  let motion = loadMotion(pixel);
  return vec3f(pixelCenter(pixel).xy - pixelsMoved(motion), depth + select(motion.z, 0.0, view.isRepeat != 0u));
}

fn isMovingAt(pixel: vec2i) -> bool {
  return distance(reprojectPixel(pixel, 0.0).xy, pixelCenter(pixel).xy) > MIN_MOTION_PIXELS;
}
