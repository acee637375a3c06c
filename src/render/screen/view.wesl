// The camera. Pixel coordinates run right and down, and a pixel's centre is at a half.

struct View { // @host
  // The point at `depth` is (origin_from_pixel + depth * direction_from_pixel) * (x, y, 1), for either projection.
  origin_from_pixel: mat3x3f,
  direction_from_pixel: mat3x3f,
  // Gives (x * w, y * w, depth, w).
  pixel_from_world: mat4x4f,
  previous_pixel_from_world: mat4x4f,
  // The corner and the size of what it shows, as shares of the whole picture. Only a still's tile shows less than all.
  picturePart: vec4f,
  cameraPosition: vec3f,
  // How far the raster's positions may be off, since it works in absolute coordinates.
  rasterError: f32,
  size: vec2u,
  // A pixel's width at `depth` is x + y * depth.
  pixelWidth: vec2f,
  frameIndex: u32,
  frameSeed: u32,
  near: f32,
  // Frames since the scene last changed.
  stillFrames: u32,
  // The last frame's history textures have this many pixels.
  previousSize: vec2u,
  // Undoes the `intensity` option: light that rays bring back to their pixel would grow by it in every frame.
  // It is 0 if that option is.
  pastLightScale: f32,
  // 1 if the last frame showed another place, so that none of its history holds.
  isCut: u32,
  // 1 if the last frame was lit from this very G-buffer, whose motion then does not hold.
  isRepeat: u32,
}

var<uniform> view: View;

fn pixelCenter(pixel: vec2i) -> vec3f {
  return vec3f(vec2f(pixel) + 0.5, 1.0);
}

fn positionAt(pixel: vec2i, depth: f32) -> vec3f {
  let p = pixelCenter(pixel);
  return view.origin_from_pixel * p + depth * (view.direction_from_pixel * p);
}

fn toEyeAt(pixel: vec2i) -> vec3f {
  return -normalize(view.direction_from_pixel * pixelCenter(pixel));
}

fn pixelWidthAt(depth: f32) -> f32 {
  return view.pixelWidth.x + view.pixelWidth.y * depth;
}

// Pixel coordinates and depth.
fn project(pixel_from_world: mat4x4f, position: vec3f) -> vec3f {
  let p = pixel_from_world * vec4f(position, 1.0);
  return vec3f(p.xy / p.w, p.z);
}

// Turns pixel coordinates into those of the last frame's textures, which differ when the lit size has changed.
fn inPreviousPixels(pixel: vec2f) -> vec2f {
  return pixel * (vec2f(view.previousSize) / vec2f(view.size));
}

fn isInside(pixel: vec2i, size: vec2u) -> bool {
  return all(vec2u(pixel) < size);
}
