// Adds a round's paths, and what the raster has drawn behind and over them, to the sums of a still's pixels.
import package::render::screen::gbuffer::loadSurface;
import package::render::screen::view::{isInside, toEyeAt};
import package::render::stills::layers::{caughtShadowAt, frontOf, isThere, layersAt, seenEmission};
import package::render::stills::sums::{Sums, indexOf, meanSquareOf, pixelSums, tile};
import package::shading::brdf::lobeAlbedos;
import package::shading::math::safeRadiance;
import package::shading::packing::unpackDirection;
import package::shading::surface::depthOf;
import package::world::world::world;

// Keeps a black texel from magnifying its noise.
const MIN_ALBEDO = 0.02;

var pathMean: texture_2d<f32>;
// Premultiplied. The backdrop shows where the G-buffer has no surface, and the overlay lies over the surfaces.
var backdrop: texture_2d<f32>;
var overlay: texture_2d<f32>;

// A layer that the scene does not need is one empty texel.
fn texelOf(layer: texture_2d<f32>, pixel: vec2i) -> vec4f {
  return textureLoad(layer, min(pixel, vec2i(textureDimensions(layer)) - 1), 0);
}

fn rasterAt(layer: texture_2d<f32>, pixel: vec2i) -> vec4f {
  let texel = texelOf(layer, pixel);
  return vec4f(safeRadiance(texel.rgb) * world.preExposure, saturate(texel.a));
}

fn sampleAt(pixel: vec2i) -> Sums {
  let layers = layersAt(pixel);
  var front = frontOf(layers);
  let behind = rasterAt(backdrop, pixel);
  var over = rasterAt(overlay, pixel);
  var albedo = vec3f(1.0);
  if (!isThere(front)) {
    if (!isThere(layers.catcher)) {
      var sample = Sums();
      sample.clean = vec4f(behind.rgb, 1.0 - behind.a);
      return sample;
    }
    // The backdrop is to a catcher what a texture is to a surface, and it holds the overlay already.
    front = layers.catcher;
    albedo = behind.rgb + MIN_ALBEDO;
    over = vec4f(0.0);
  } else if (!isThere(layers.glass)) {
    let lobes = lobeAlbedos(loadSurface(pixel, front), toEyeAt(pixel));
    albedo = lobes.diffuse + lobes.specular + MIN_ALBEDO;
  }
  // A catcher darkens the backdrop, and the surfaces too if it lies in front of them.
  let light = textureLoad(pathMean, pixel, 0);
  let caught = caughtShadowAt(pixel);
  let pastCatcher = 1.0 - caught.x;
  let unshaded = select(1.0, pastCatcher, caught.y < depthOf(front));
  let noisy = vec4f(unshaded * light.rgb, 0.0) + pastCatcher * (1.0 - light.a) * vec4f(behind.rgb, 1.0 - behind.a);
  let shown = 1.0 - over.a;
  let clean = vec4f(over.rgb + shown * unshaded * seenEmission(pixel, layers), 0.0);
  return Sums(
    shown * noisy, clean, shown * albedo, 0.0, shown * unpackDirection(front.y), shown * noisy.a * noisy.a,
    shown * noisy.rgb / albedo, shown, vec3f(0.0),
  );
}

fn withSample(sums: Sums, sample: Sums) -> Sums {
  var ranked = array(sums.brightest, sums.secondBrightest, sample.brightest);
  for (var i = 2; i > 0 && meanSquareOf(ranked[i]) > meanSquareOf(ranked[i - 1]); i--) {
    let risen = ranked[i];
    ranked[i] = ranked[i - 1];
    ranked[i - 1] = risen;
  }
  return Sums(
    sums.noisy + sample.noisy, sums.clean + sample.clean, sums.albedo + sample.albedo,
    sums.lightSquare + meanSquareOf(ranked[2]), sums.normal + sample.normal,
    sums.transparencySquare + sample.transparencySquare, ranked[0], sums.weight + sample.weight, ranked[1],
  );
}

@compute @workgroup_size(8, 8)
fn gatherStill(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, tile.size)) {
    return;
  }
  var sums = Sums();
  if (tile.rounds > 0u) {
    sums = pixelSums[indexOf(pixel)];
  }
  let side = i32(tile.supersampling);
  for (var i = 0; i < side * side; i++) {
    sums = withSample(sums, sampleAt(side * pixel + vec2i(i % side, i / side)));
  }
  pixelSums[indexOf(pixel)] = sums;
}
