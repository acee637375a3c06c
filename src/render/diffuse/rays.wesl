// Makes the rays of each cell whose turn it is, or whose last path goes on.
import package::render::diffuse::guiding::{guideAround, loadGuidingTexel, sampleGuided};
import package::render::diffuse::links::{CellRays, diffuseLinksOut, packCellRays, rayTexel, turnOfRay};
import package::render::diffuse::paths::{OpenPath, unpackPath};
import package::render::diffuse::rate::{PastCell, pastCellOf, raysDue};
import package::render::rays::batches::ownBatch;
import package::render::rays::queue::{OWNER_MAY_GO_ON, groupHasRays, makeRay, ownerOfCell, reserveRays, storeRay};
import package::render::screen::faces::{faceAt, faceOfCell};
import package::render::screen::gbuffer::{isMovingAt, loadGeometry};
import package::render::screen::guide::{gridSize, gridStride, guideOut, packGuide};
import package::render::screen::view::{positionAt, view};
import package::render::volume::grid::probeGrid;
import package::shading::math::{FAR, keptAbove, maxOf};
import package::shading::packing::packRadiance;
import package::shading::random::{evenRandom2, hash, random2, seedRandom};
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

var<uniform> diffuse: Diffuse;
// Each ray's packed weight.
var diffuseWeightsOut: texture_storage_2d<r32uint, write>;

// A path that goes on takes the next frame's ray. Were that always the same step on from the one that began the path,
// some directions would be left out more than others, so such a cell shuffles each run of 64 turns.
fn shuffledTurn(cell: vec2u, turn: u32) -> u32 {
  let key = hash((turn >> 6u) + hash((cell.x >> 6u) + 4096u * (cell.y >> 6u)));
  var shuffled = turn;
  for (var i = 0u; i < 3u; i++) {
    shuffled = ((shuffled + (key >> (8u * i))) * 37u) & 63u;
    shuffled ^= shuffled >> 3u;
  }
  return (turn & ~63u) | shuffled;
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
  let guiding = guideAround(path.normal);
  seedRandom(cell, view.frameSeed + 0x20000000u);
  for (var i = 0u; i < rays.count; i++) {
    let turn = turnOfRay(rays, i, view.frameSeed);
    let even = evenRandom2(cell, select(turn, shuffledTurn(cell, turn), hasTime && rays.interval == 1u), 0u);
    let drawn = sampleGuided(guiding, select(even, random2(), rays.isContinued));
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
  let middle = vec2i(min((id.xy & vec2u(~7u)) + 4u, gridSize() - 1u)) * gridStride();
  let guiding = loadGeometry(middle);
  if (groupHasRays() && takesLight(guiding)) {
    loadGuidingTexel(lane, positionAt(middle, depthOf(guiding)), smoothNormalOf(guiding));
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
