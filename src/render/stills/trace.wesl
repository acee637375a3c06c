// Traces a few paths through each pixel of a still's G-buffer, in a band of rows.
import package::render::paths::path::tracePath;
import package::render::screen::view::{isInside, positionAt, toEyeAt, view};
import package::render::stills::band::{band, pixelInBand};
import package::render::stills::layers::{frontOf, layersAt, seenEmission};
import package::shading::math::safeRadiance;
import package::shading::random::seedRandom;
import package::shading::surface::depthOf;

// The mean radiance and coverage of the paths.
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
  var mean = vec4f(0.0);
  for (var i = 0u; i < band.paths && depth > 0.0; i++) {
    seedRandom(band.corner + vec2u(pixel), view.frameSeed + i);
    let radiance = safeRadiance(tracePath(positionAt(pixel, view.near), -toEyeAt(pixel))) - emission;
    mean += vec4f(radiance, 1.0);
  }
  textureStore(meanOut, pixel, mean / f32(band.paths));
}
