// The pixel that a cell's rays leave from. That is its first pixel, unless a thin thing crosses the sky between the first
// pixels of all the cells around. No cell would have light for it, so this one takes a pixel of that thing.
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::gridStride;
import package::render::screen::tiles::isInLitTile;
import package::render::screen::view::{isInside, view};
import package::shading::math::cornerOffset;
import package::shading::surface::takesLight;

fn isLitAt(pixel: vec2i) -> bool {
  return isInside(pixel, view.size) && takesLight(loadGeometry(pixel));
}

fn pixelOfCell(cell: vec2u) -> vec2i {
  let stride = gridStride();
  let first = vec2i(cell) * stride;
  if (isLitAt(first)) {
    return first;
  }
  // Most of the sky lies in tiles that take no light, and needs no search.
  var touchesLitTile = false;
  for (var corner = 0u; corner < 4u; corner++) {
    touchesLitTile |= isInLitTile(min(first + (stride - 1) * cornerOffset(corner), vec2i(view.size) - 1));
  }
  // A pixel blends the four cells around it, so one of those with light is enough.
  if (!touchesLitTile || isLitAt(first + vec2i(stride, 0)) || isLitAt(first + vec2i(0, stride)) || isLitAt(first + stride)) {
    return first;
  }
  for (var i = 1; i < stride * stride; i++) {
    let pixel = first + vec2i(i % stride, i / stride);
    if (isLitAt(pixel)) {
      return pixel;
    }
  }
  return first;
}
