// What the raster has drawn at a pixel of a still.
import package::render::screen::gbuffer::{gbufferColor, gbufferGeometry, glassGeometry, glassMotion};
import package::shading::surface::{SURFACE_CATCHER, depthOf, flagsOf, kindOf, unpackSurface};

// Each is a texel of the G-buffer's geometry, or zero if the pixel shows no such surface.
struct Layers {
  catcher: vec4u,
  glass: vec4u,
  opaque: vec4u,
}

fn isThere(geometry: vec4u) -> bool {
  return depthOf(geometry) > 0.0;
}

fn isCatcher(geometry: vec4u) -> bool {
  return kindOf(flagsOf(geometry)) == SURFACE_CATCHER;
}

fn layersAt(pixel: vec2i) -> Layers {
  var layers = Layers(vec4u(), vec4u(), textureLoad(gbufferGeometry, pixel, 0));
  // A scene with no see-through surfaces binds one empty texel.
  let texel = min(pixel, vec2i(textureDimensions(glassGeometry)) - 1);
  let glass = textureLoad(glassGeometry, texel, 0);
  // A clear coat is in that layer too, with no opacity. To a path it is a part of the surface under it.
  let isCoat = textureLoad(glassMotion, texel, 0).a == 0.0;
  if (isThere(glass) && !isCoat && (!isThere(layers.opaque) || depthOf(glass) <= depthOf(layers.opaque))) {
    layers.glass = glass;
  }
  // A catcher may be in either layer, or in both.
  if (isCatcher(layers.opaque)) {
    layers = Layers(layers.opaque, layers.glass, vec4u());
  }
  if (isCatcher(layers.glass)) {
    layers = Layers(layers.glass, vec4u(), layers.opaque);
  }
  return layers;
}

// The nearest surface that paths start from.
fn frontOf(layers: Layers) -> vec4u {
  return select(layers.opaque, layers.glass, isThere(layers.glass));
}

var caughtShadow: texture_2d<f32>;

// The share of the light from behind that a pixel's catcher blocks, and its depth.
fn caughtShadowAt(pixel: vec2i) -> vec2f {
  return textureLoad(caughtShadow, min(pixel, vec2i(textureDimensions(caughtShadow)) - 1), 0).xy;
}

// Emission that the camera sees directly has no noise, and is kept out of the filter.
fn seenEmission(pixel: vec2i, layers: Layers) -> vec3f {
  if (isThere(layers.glass) || !isThere(layers.opaque)) {
    return vec3f(0.0);
  }
  return unpackSurface(layers.opaque, textureLoad(gbufferColor, pixel, 0).xy).emission;
}
