// A translucent pixel takes light on both of its faces.
import package::render::screen::gbuffer::rayOriginAt;
import package::render::screen::view::{positionAt, view};
import package::shading::random::{GOLDEN_STEP, hash, unitFloats};
import package::shading::surface::{depthOf, faceNormalOf, flagsOf, smoothNormalOf, wholeFlagsOf};
import package::shading::translucency::{Face, isTranslucent, pickFace};

struct PixelFace {
  origin: vec3f,
  normal: vec3f,
  faceNormal: vec3f,
}

fn faceAt(pixel: vec2i, geometry: vec4u, isBack: bool) -> PixelFace {
  let front = rayOriginAt(pixel, geometry);
  if (isBack) {
    return PixelFace(2.0 * positionAt(pixel, depthOf(geometry)) - front, -smoothNormalOf(geometry), -faceNormalOf(geometry));
  }
  return PixelFace(front, smoothNormalOf(geometry), faceNormalOf(geometry));
}

// The face that takes the light which comes from `direction`.
fn faceToward(pixel: vec2i, geometry: vec4u, direction: vec3f) -> PixelFace {
  return faceAt(pixel, geometry, isTranslucent(flagsOf(geometry)) && dot(direction, smoothNormalOf(geometry)) < 0.0);
}

// The face of a translucent cell that its diffuse ray number `ray` of this frame leaves. The rays go evenly
// through the faces' shares, and out of step with their directions.
fn faceOfCell(cell: vec2u, geometry: vec4u, ray: u32) -> Face {
  if (isTranslucent(flagsOf(geometry))) {
    return pickFace(wholeFlagsOf(geometry), unitFloats(vec2u(hash(cell.x | (cell.y << 16u)) + (view.frameSeed + ray) * GOLDEN_STEP)).x);
  }
  return Face(false, vec3f(1.0));
}
