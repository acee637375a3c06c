// What the last frame left for the point that a cell shows.
import package::render::diffuse::links::{CellRays, cellRaysAt, pastDiffuseLinks, rayTexel};
import package::render::diffuse::noise::NOISE_TILE;
import package::render::diffuse::paths::pastPaths;
import package::render::screen::gbuffer::reprojectPixel;
import package::render::screen::guide::{centerAt, gridLayout, inPreviousCells, packGuide, wasSameSurface};
import package::render::screen::view::{isInside, positionAt, view};
import package::world::changes::{changeRateAt, framesForRate};

// The last frame's statistics of the diffuse light, with the samples of history in x and the guiding lobe in w.
var pastDiffuseStatistics: texture_2d<f32>;
var pastTileNoise: texture_2d<f32>;

struct PastCell {
  // Where it was. A point that was off screen has the cell that mirrors it in the picture's edge.
  cell: vec2i,
  // How many samples of its history still hold.
  samples: f32,
  // Its tile's noise over the usual.
  noise: f32,
  // The first of its rays, and a bit for each of them whose path is to go on.
  firstRay: u32,
  openPaths: u32,
}

fn openPathsOf(rays: CellRays) -> u32 {
  var bits = 0u;
  for (var i = 0u; i < rays.count; i++) {
    bits |= u32(textureLoad(pastPaths, rayTexel(rays.first + i), 0).w != 0u) << i;
  }
  return bits;
}

fn pastCellOf(pixel: vec2i, geometry: vec4u, resumesPaths: bool) -> PastCell {
  let center = centerAt(pixel, packGuide(geometry));
  let previous = reprojectPixel(pixel, center.guide.depth);
  let nearest = vec2i(round(inPreviousCells(previous.xy)));
  let last = vec2i(gridLayout.previousSize) - 1;
  var past = PastCell(clamp(last - abs(last - abs(nearest)), vec2i(0), last), 0.0, 1.0, 0u, 0u);
  let noise = textureLoad(pastTileNoise, past.cell / NOISE_TILE, 0).x;
  past.noise = select(1.0, noise, noise > 0.0 && view.isCut == 0u);
  var hasHistory = wasSameSurface(center, previous.z, nearest);
  if (hasHistory && resumesPaths) {
    let rays = cellRaysAt(pastDiffuseLinks, nearest);
    past.firstRay = rays.first;
    past.openPaths = openPathsOf(rays);
  }
  // At a silhouette, jitter alone swaps the surface from frame to frame, and the history comes from a neighbour.
  // The filter also looks at the diagonal ones. A cell that has only those gets a new cell's rays, which does no harm.
  if (!hasHistory && isInside(nearest, gridLayout.previousSize)) {
    for (var i = 0; i < 4; i++) {
      let cell = nearest + (1 - (i & 2)) * vec2i(i & 1, 1 - (i & 1));
      if (wasSameSurface(center, previous.z, cell)) {
        past.cell = cell;
        hasHistory = true;
      }
    }
  }
  if (hasHistory) {
    let allowed = framesForRate(changeRateAt(positionAt(pixel, center.guide.depth), vec3f(0.0), 0.0));
    past.samples = min(textureLoad(pastDiffuseStatistics, past.cell, 0).x, 2.0 * allowed);
  }
  return past;
}
