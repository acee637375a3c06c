// Makes the rays of each cell whose turn it is, and those of its paths that go on.
import package::render::diffuse::guiding::{guideAround, sampleGuided, shareLobe};
import package::render::diffuse::links::{CellRays, MAX_CELL_RAYS, diffuseLinksOut, packCellRays, rayTexel};
import package::render::diffuse::orders::{CellOrder, GROUP_CELLS, openPathOf, orderOfRay, placeOrder};
import package::render::diffuse::past_cell::{PastCell, pastCellOf, pastDiffuseStatistics};
import package::render::diffuse::paths::OpenPath;
import package::render::diffuse::rate::{diffuseRates, raysDue};
import package::render::rays::batches::ownBatch;
import package::render::rays::past_light::{pastLight, pastLightAt};
import package::render::rays::queue::{OWNER_CONTINUED, OWNER_MAY_GO_ON, groupRayCount, groupRun, makeRay, ownerOfCell, reserveRays, storeRay};
import package::render::screen::cell_pixel::pixelOfCell;
import package::render::screen::faces::{faceAt, faceOfCell};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::{gridSize, gridStride, guideOut, packGuide};
import package::render::screen::view::view;
import package::render::volume::grid::probeGrid;
import package::shading::math::{FAR, TINY, keptAbove, luminance, maxOf};
import package::shading::packing::packRadiance;
import package::shading::random::{R2_STEP, hash, hilbertIndex, random2, seedRandom, unitFloats};
import package::shading::sampling::sampleCosine;
import package::shading::sobol::sobol4;
import package::shading::surface::{SURFACE_CATCHER, depthOf, faceNormalOf, flagsOf, kindOf, smoothNormalOf, takesLight};

struct Diffuse { // @host
  // In finest probe spacings, and longer for a far pixel. 0 for no limit.
  rayLength: f32,
}

// Wide enough that a hit reads a coarse level of its textures.
const DIFFUSE_RAY_SPREAD = 0.15;
// The points that rays are drawn from are shuffled anew after this many frames.
const PATTERN_FRAMES = 16u;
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
// view borrows the lobe of what was in its place.
fn sharePastLobe(lane: u32, pixel: vec2i, normal: vec3f, past: PastCell) {
  let statistics = textureLoad(pastDiffuseStatistics, past.cell, 0);
  let own = luminance(textureLoad(pastDiffuseSignal, past.cell, 0).rgb);
  let around = max(luminance(pastLightAt(pastLight, vec2u(pixel))), TINY);
  let weight = select(1.0, clamp(own / around, 0.0, MAX_LOBE_WEIGHT), past.samples > 0.0);
  shareLobe(lane, statistics.w, normal, weight * saturate(statistics.x / SURE_LOBE_SAMPLES));
}

// Point `i` of a cell's new paths. They are evenly spread, and so are those of any square of cells that have as many, so the
// spatial filter leaves little of their noise. From frame to frame they step along Roberts's R2 sequence, unless the cell
// skips frames, whose rhythm would beat with that.
fn evenPoint(cell: vec2u, i: u32, order: CellOrder) -> vec2f {
  let count = order.rays.count - order.continued;
  let pattern = view.frameSeed - select(0u, view.frameSeed % PATTERN_FRAMES, order.rays.interval == 1u);
  let seed = hash(32u * pattern + count) + (cell.x >> 6u) + 4096u * (cell.y >> 6u);
  return fract(sobol4(hilbertIndex(cell) * count + i, seed).xy + unitFloats((view.frameSeed - pattern) * R2_STEP));
}

fn castCellRay(cell: vec2u, order: CellOrder, ray: u32) {
  let pixel = pixelOfCell(cell);
  let geometry = loadGeometry(pixel);
  let i = ray - order.rays.first;
  let isContinued = i < order.continued;
  let isBack = !isContinued && faceOfCell(cell, geometry, i).isBack;
  var path = OpenPath(faceAt(pixel, geometry, isBack).origin, smoothNormalOf(geometry), vec3f(1.0));
  var drawn: vec4f;
  if (isContinued) {
    // The lobes are of what the cells see, and not of where their paths have got to.
    path = openPathOf(order, i);
    seedRandom(cell, MAX_CELL_RAYS * view.frameSeed + i + 0x50000000u);
    drawn = vec4f(sampleCosine(path.normal, random2()), 1.0);
  } else {
    drawn = sampleGuided(guideAround(path.normal), evenPoint(cell, i - order.continued, order));
  }
  let weight = path.weight * drawn.w;
  let mayGoOn = order.mayGoOn != 0u && maxOf(weight) > MIN_PATH_WEIGHT && kindOf(flagsOf(geometry)) != SURFACE_CATCHER;
  let owner = ownerOfCell(cell) | select(0u, OWNER_MAY_GO_ON, mayGoOn) | select(0u, OWNER_CONTINUED, isContinued);
  let direction = select(1.0, -1.0, isBack) * keptAbove(drawn.xyz, select(faceNormalOf(geometry), path.normal, isContinued));
  let spacing = max(probeGrid.cascades[0].spacing, depthOf(geometry) / 8.0);
  let maxDistance = select(FAR, diffuse.rayLength * spacing, diffuse.rayLength > 0.0);
  storeRay(ownBatch.firstSlot + ray, makeRay(path.position, owner, direction, maxDistance, DIFFUSE_RAY_SPREAD, 1.0));
  textureStore(diffuseWeightsOut, rayTexel(ray), vec4u(packRadiance(weight)));
}

@compute @workgroup_size(8, 8)
fn makeDiffuseRays(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  // The filters take a cell's surface to lie at its first pixel, and look for its history from there.
  let pixel = vec2i(id.xy) * gridStride();
  let geometry = loadGeometry(pixelOfCell(id.xy));
  let isCell = all(id.xy < gridSize());
  var past = PastCell();
  var rays = CellRays();
  if (isCell && takesLight(geometry)) {
    past = pastCellOf(pixel, geometry, diffuseRates.resumesPaths != 0u);
    rays = raysDue(id.xy, past);
  }
  let run = reserveRays(rays.count, lane);
  rays.first = run.first;
  rays.count = run.count;
  placeOrder(run.rank, lane, rays, past);
  if (groupRayCount() > 0u && isCell && takesLight(geometry) && view.isCut == 0u) {
    sharePastLobe(lane, pixel, smoothNormalOf(geometry), past);
  }
  if (isCell) {
    textureStore(guideOut, id.xy, vec4u(packGuide(geometry), 0u, 0u));
    textureStore(diffuseLinksOut, id.xy, vec4u(packCellRays(rays)));
  }
  workgroupBarrier();
  let group = groupRun();
  for (var ray = group.first + lane; ray < group.first + group.count; ray += GROUP_CELLS) {
    let order = orderOfRay(ray);
    castCellRay((id.xy & vec2u(~7u)) + vec2u(order.lane & 7u, order.lane >> 3u), order, ray);
  }
}
