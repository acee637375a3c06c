// Makes the rays of each cell whose turn it is, or whose last path goes on.
import package::render::diffuse::guiding::{guideAround, sampleGuided, shareLobe};
import package::render::diffuse::links::{CellRays, MAX_CELL_RAYS, diffuseLinksOut, packCellRays, rayTexel};
import package::render::diffuse::paths::{OpenPath, unpackPath};
import package::render::diffuse::rate::{PastCell, pastCellOf, pastDiffuseStatistics, raysDue};
import package::render::rays::batches::ownBatch;
import package::render::rays::past_light::{pastLight, pastLightAt};
import package::render::rays::queue::{OWNER_MAY_GO_ON, groupHasRays, makeRay, ownerOfCell, reserveRays, storeRay};
import package::render::screen::faces::{faceAt, faceOfCell};
import package::render::screen::gbuffer::{isMovingAt, loadGeometry};
import package::render::screen::guide::{gridLayout, gridSize, gridStride, guideOut, packGuide};
import package::render::screen::view::view;
import package::render::volume::grid::probeGrid;
import package::shading::math::{FAR, TINY, keptAbove, luminance, maxOf};
import package::shading::packing::packRadiance;
import package::shading::random::{hash, hilbertIndex};
import package::shading::sobol::sobol4;
import package::shading::surface::{SURFACE_CATCHER, depthOf, faceNormalOf, flagsOf, kindOf, smoothNormalOf, takesLight};

struct Diffuse { // @host
  // In finest probe spacings, and longer for a far pixel. 0 for no limit.
  rayLength: f32,
}

// Wide enough that a hit reads a coarse level of its textures.
const DIFFUSE_RAY_SPREAD = 0.15;
// A path goes on only from a cell with this much history, which hides that the rest of its light comes a frame late.
const MIN_PATH_SAMPLES = 6.0;
// A fainter path ends at the probes.
const MIN_PATH_WEIGHT = 0.15;
// A cell's lobe counts in full once it is the pick of this many samples. One lucky cell counts as a few others at most.
const SURE_LOBE_SAMPLES = 8.0;
const MAX_LOBE_WEIGHT = 4.0;

var<uniform> diffuse: Diffuse;
var pastDiffuseSignal: texture_2d<f32>;
// Each ray's packed weight.
var diffuseWeightsOut: texture_storage_2d<r32uint, write>;

// A lobe weighs as much as its cell's own samples found, over the filtered light there. A cell that has just come into
// view borrows the lobe of what was in its place, or of the cell that mirrors it in the picture's edge.
fn sharePastLobe(lane: u32, pixel: vec2i, normal: vec3f, past: PastCell) {
  let last = vec2i(gridLayout.previousSize) - 1;
  let cell = clamp(last - abs(last - abs(past.cell)), vec2i(0), last);
  let statistics = textureLoad(pastDiffuseStatistics, cell, 0);
  let own = luminance(textureLoad(pastDiffuseSignal, cell, 0).rgb);
  let around = max(luminance(pastLightAt(pastLight, vec2u(pixel))), TINY);
  let weight = select(1.0, clamp(own / around, 0.0, MAX_LOBE_WEIGHT), past.samples > 0.0);
  shareLobe(lane, statistics.w, normal, weight * saturate(statistics.x / SURE_LOBE_SAMPLES));
}

fn castCellRays(cell: vec2u, geometry: vec4u, past: PastCell, rays: CellRays) {
  let pixel = vec2i(cell) * gridStride();
  var path = unpackPath(past.path);
  var faceNormal = path.normal;
  var side = 1.0;
  if (!rays.isContinued) {
    let isBack = faceOfCell(cell, geometry).isBack;
    path = OpenPath(faceAt(pixel, geometry, isBack).origin, smoothNormalOf(geometry), vec3f(1.0));
    faceNormal = faceNormalOf(geometry);
    side = select(1.0, -1.0, isBack);
  }
  let hasTime = past.samples >= MIN_PATH_SAMPLES && rays.count == 1u;
  let spacing = max(probeGrid.cascades[0].spacing, depthOf(geometry) / 8.0);
  let maxDistance = select(FAR, diffuse.rayLength * spacing, diffuse.rayLength > 0.0);
  var guiding = guideAround(path.normal);
  // The lobes are of what the cells see, and not of where their paths have got to.
  guiding.share *= f32(!rays.isContinued);
  for (var i = 0u; i < rays.count; i++) {
    // Any square of cells gets evenly spread points, so the spatial filter leaves little of their noise.
    let even = sobol4(hilbertIndex(cell), hash(MAX_CELL_RAYS * view.frameSeed + i) + (cell.x >> 6u) + 4096u * (cell.y >> 6u));
    let drawn = sampleGuided(guiding, even.xy);
    let weight = path.weight * drawn.w;
    let mayGoOn = hasTime && maxOf(weight) > MIN_PATH_WEIGHT && kindOf(flagsOf(geometry)) != SURFACE_CATCHER;
    let owner = ownerOfCell(cell) | select(0u, OWNER_MAY_GO_ON, mayGoOn);
    let direction = side * keptAbove(drawn.xyz, faceNormal);
    storeRay(ownBatch.firstSlot + rays.first + i, makeRay(path.position, owner, direction, maxDistance, DIFFUSE_RAY_SPREAD, 1.0));
    textureStore(diffuseWeightsOut, rayTexel(rays.first + i), vec4u(packRadiance(weight)));
  }
}

@compute @workgroup_size(8, 8)
fn makeDiffuseRays(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let pixel = vec2i(id.xy) * gridStride();
  let geometry = loadGeometry(pixel);
  let isCell = all(id.xy < gridSize());
  var past = PastCell();
  var rays = CellRays();
  if (isCell && takesLight(geometry)) {
    past = pastCellOf(pixel, geometry);
    rays = raysDue(id.xy, past, isMovingAt(pixel));
  }
  let run = reserveRays(rays.count, lane);
  rays.first = run.first;
  rays.count = run.count;
  if (groupHasRays() && isCell && takesLight(geometry) && view.isCut == 0u) {
    sharePastLobe(lane, pixel, smoothNormalOf(geometry), past);
  }
  workgroupBarrier();
  if (rays.count > 0u) {
    castCellRays(id.xy, geometry, past, rays);
  }
  if (isCell) {
    textureStore(guideOut, id.xy, vec4u(packGuide(geometry), 0u, 0u));
    textureStore(diffuseLinksOut, id.xy, vec4u(packCellRays(rays)));
  }
}
