// A slim copy of the G-buffer that tells the filters which pixels belong together. A signal at lower resolution
// has a cell for every `stride` pixels each way, and the filters take it to lie at the first of them.
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{inPreviousPixels, isInside, pixelCenter, pixelWidthAt, positionAt, toEyeAt, view};
import package::shading::math::square;
import package::shading::packing::directionFromOctahedral;
import package::shading::surface::{SURFACE_VEGETATION, flagsOf, takesLight};

struct GridLayout { // @host
  size: vec2u,
  previousSize: vec2u,
  stride: i32,
  previousStride: i32,
}

// Whether the cells are the pixels themselves.
override IS_PIXEL_GRID = false;

var<uniform> gridLayout: GridLayout;

// This guide has a texel for each cell. The pixel grid reads the G-buffer instead.
var guide: texture_2d<u32>;
// This guide has a texel for each of the last frame's pixels.
var previousGuide: texture_2d<u32>;
var guideOut: texture_storage_2d<rg32uint, write>;
var pixelGuideOut: texture_storage_2d<r32uint, write>;

struct Guide {
  // 0 where nothing takes light.
  depth: f32,
  normal: vec3f,
  kind: u32,
}

// The filters keep pixels of different kinds apart, by these bits of the kind.
const GUIDE_KIND = 3u;

// The kind takes the depth's last two bits.
fn packGuide(geometry: vec4u) -> vec2u {
  return select(vec2u(0u), vec2u((geometry.x & ~GUIDE_KIND) | (flagsOf(geometry) & GUIDE_KIND), geometry.z), takesLight(geometry));
}

// One word is enough to tell whether a surface is the same: the depth's exponent and 10 bits of its fraction,
// the kind, and an octahedral normal of 6 + 6 bits.
fn packPixelGuide(geometry: vec4u) -> u32 {
  let normal = vec2u(31.5 + 31.0 * unpack4x8snorm(geometry.z).xy);
  let depth = ((geometry.x + 0x1000u) << 1u) & 0xffffc000u;
  return select(0u, depth | ((flagsOf(geometry) & GUIDE_KIND) << 12u) | (normal.y << 6u) | normal.x, takesLight(geometry));
}

fn unpackPixelGuide(word: u32) -> Guide {
  let normal = directionFromOctahedral(vec2f(vec2u(word, word >> 6u) & vec2u(63u)) / 31.0 - 1.0);
  return Guide(bitcast<f32>((word & 0xffffc000u) >> 1u), normal, (word >> 12u) & GUIDE_KIND);
}

fn gridSize() -> vec2u {
  return gridLayout.size;
}

fn gridStride() -> i32 {
  return select(gridLayout.stride, 1, IS_PIXEL_GRID);
}

// Where pixel coordinates lie among the last frame's cells, whose centres are at whole numbers.
fn inPreviousCells(pixel: vec2f) -> vec2f {
  return (inPreviousPixels(pixel) - 0.5) / f32(gridLayout.previousStride);
}

fn loadGuide(cell: vec2i) -> vec2u {
  if (IS_PIXEL_GRID) {
    return packGuide(loadGeometry(cell));
  }
  return textureLoad(guide, cell, 0).xy;
}

fn unpackGuide(texel: vec2u) -> Guide {
  return Guide(bitcast<f32>(texel.x), directionFromOctahedral(unpack4x8snorm(texel.y).xy), texel.x & GUIDE_KIND);
}

// A pixel that others are compared with.
struct Center {
  guide: Guide,
  // A point's height over the pixel's plane is dot(heightAtEye + depth * heightPerDepth, (x, y, 1)) pixel widths.
  heightAtEye: vec3f,
  heightPerDepth: vec3f,
  // How far the depth of the same surface may be from this pixel's, a pixel away.
  depthSlack: f32,
}

fn centerAt(pixel: vec2i, texel: vec2u) -> Center {
  let own = unpackGuide(texel);
  let faceNormal = directionFromOctahedral(unpack4x8snorm(texel.y).zw);
  let width = pixelWidthAt(own.depth);
  let up = faceNormal / width;
  return Center(
    own,
    up * view.origin_from_pixel - vec3f(0.0, 0.0, dot(up, positionAt(pixel, own.depth))),
    up * view.direction_from_pixel,
    width / max(abs(dot(faceNormal, toEyeAt(pixel))), 0.05),
  );
}

// From 1 for a pixel on the same smooth surface to 0 for one that is not. `reach` is how many pixels away it is.
fn likeness(center: Center, pixel: vec2i, texel: vec2u, reach: f32) -> f32 {
  let other = unpackGuide(texel);
  let height = dot(center.heightAtEye + other.depth * center.heightPerDepth, pixelCenter(pixel));
  // Leaves point every way and lie at every depth: their light is closer than their shapes.
  let isVegetation = center.guide.kind == SURFACE_VEGETATION;
  let onPlane = saturate(1.0 - abs(height) / (select(1.0, 20.0, isVegetation) * (1.0 + 0.3 * reach)));
  let facing = saturate(dot(center.guide.normal, other.normal));
  let aligned = select(square(square(square(facing))), 0.1 + 0.9 * facing, isVegetation);
  return select(0.0, onPlane * aligned, texel.x != 0u && other.kind == center.guide.kind);
}

// Whether the last frame's `cell` showed the centre's surface, which was at `previousDepth` then.
fn wasSameSurface(center: Center, previousDepth: f32, cell: vec2i) -> bool {
  if (view.isCut != 0u || !isInside(cell, gridLayout.previousSize)) {
    return false;
  }
  let texel = textureLoad(previousGuide, cell * gridLayout.previousStride, 0).x;
  let other = unpackPixelGuide(texel);
  let isVegetation = center.guide.kind == SURFACE_VEGETATION;
  let slack = center.depthSlack * (1.0 + 0.75 * f32(gridStride())) * select(1.0, 4.0, isVegetation) + 0.002 * previousDepth;
  return texel != 0u && other.kind == center.guide.kind && abs(other.depth - previousDepth) < slack
    && (isVegetation || dot(other.normal, center.guide.normal) > select(0.9, 0.7, IS_PIXEL_GRID));
}
