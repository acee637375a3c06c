// Traces a few paths through each pixel of a still's G-buffer, in a band of rows.
// @define STARTS_FROM_RASTER
import package::render::paths::path::{beginPath, stepPath};
import package::render::paths::rasterized::rasterPixel;
import package::render::paths::sampler::seedPath;
import package::render::paths::state::path;
import package::render::screen::view::{isInside, positionAt, toEyeAt, view};
import package::render::stills::band::{band, pixelInBand};
import package::render::stills::layers::{frontOf, layersAt, seenEmission};
import package::render::stills::sums::tile;
import package::shading::math::{FAR, safeRadiance};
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
  // The G-buffer's pixels that make one pixel of the still share its sequence.
  let side = tile.supersampling;
  let place = band.corner + vec2u(pixel);
  let pathsBefore = view.frameIndex * band.paths;
  var mean = vec4f(0.0);
  var goesOn = false;
  for (var done = 0u; done < band.paths && depth > 0.0; done += u32(!goesOn)) {
    if (!goesOn) {
      seedPath(place / side, view.frameSeed - pathsBefore, ((pathsBefore + done) * side + place.y % side) * side + place.x % side);
      beginPath(positionAt(pixel, view.near), -toEyeAt(pixel));
    }
    goesOn = stepPath();
    mean += select(vec4f(safeRadiance(path.radiance) - emission, select(1.0, path.alpha, abs(path.alpha) < FAR)), vec4f(0.0), goesOn);
  }
  textureStore(meanOut, pixel, mean / f32(band.paths));
}
