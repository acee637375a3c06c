// A translucent pixel takes light on both of its faces.
import package::render::screen::gbuffer::rayOriginAt;
import package::render::screen::view::positionAt;
import package::shading::surface::{depthOf, faceNormalOf, flagsOf, smoothNormalOf};
import package::shading::translucency::isTranslucent;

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
