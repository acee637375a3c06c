// Traces a few paths through each pixel of a still's G-buffer, in a band of rows.
// @define STARTS_FROM_RASTER
import package::render::paths::path::tracePremultiplied;
import package::render::paths::rasterized::rasterPixel;
import package::render::screen::view::{isInside, positionAt, toEyeAt, view};
import package::render::stills::band::{band, pixelInBand};
import package::render::stills::layers::{frontOf, layersAt, seenEmission};
import package::shading::math::{FAR, safeRadiance};
import package::shading::random::seedRandom;
import package::shading::surface::depthOf;

// The mean radiance, less the emission that is seen, and the mean alpha of the paths.
var meanOut: texture_storage_2d<rgba32float, write>;

@compute @workgroup_size(8, 8)
fn traceStill(@builtin(global_invocation_id) id: vec3u) {
  let pixel = pixelInBand(id);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let layers = layersAt(pixel);
  let depth = depthOf(frontOf(layers));
  let emission = seenEmission(pixel, layers);
  rasterPixel = pixel;
  var mean = vec4f(0.0);
  for (var i = 0u; i < band.paths && depth > 0.0; i++) {
    seedRandom(band.corner + vec2u(pixel), view.frameSeed + i);
    let light = tracePremultiplied(positionAt(pixel, view.near), -toEyeAt(pixel));
    mean += vec4f(safeRadiance(light.rgb) - emission, select(1.0, light.a, abs(light.a) < FAR));
  }
  textureStore(meanOut, pixel, mean / f32(band.paths));
}
