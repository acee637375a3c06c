// One ray for each cell whose turn it is, or whose last path goes on.
import package::render::diffuse::guiding::{loadGuidingTexel, sampleGuided};
import package::render::diffuse::paths::{OpenPath, pastPaths, unpackPath};
import package::render::diffuse::rate::{isTurnOf, pastCellOf, rayInterval};
import package::render::rays::queue::{OWNER_MAY_GO_ON, makeRay, ownerOfCell, pushRay};
import package::render::rays::results::{LINK_CONTINUED, NO_LINK, linkToSparseSlot};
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
  // 0 in a frame in which the last one's positions do not hold.
  resumesPaths: u32,
}

// Wide enough that a hit reads a coarse level of its textures.
const DIFFUSE_RAY_SPREAD = 0.15;
// A path goes on only from a cell with this much history, which hides that the rest of its light comes a frame late.
// A moving cell is noisier, and waits until it has frames to spare.
const MIN_PATH_FRAMES = 6.0;
// A fainter path ends at the probes.
const MIN_PATH_WEIGHT = 0.15;

var<uniform> diffuse: Diffuse;
// The link to each cell's ray, and its packed weight.
var diffuseLinksOut: texture_storage_2d<rg32uint, write>;

// The cell's place in its sequence of directions. It counts rays, since every fourth point of an even sequence is less
// even. A path that goes on takes the next frame's ray. Were that always the same step on from the one that began the
// path, some directions would be left out more than others, so such a cell shuffles each run of 64 turns.
fn turnOf(cell: vec2u, interval: u32, losesTurns: bool) -> u32 {
  let turn = view.frameSeed / interval;
  if (!losesTurns) {
    return turn;
  }
  let key = hash((turn >> 6u) + hash((cell.x >> 6u) + 4096u * (cell.y >> 6u)));
  var shuffled = turn;
  for (var i = 0u; i < 3u; i++) {
    shuffled = ((shuffled + (key >> (8u * i))) * 37u) & 63u;
    shuffled ^= shuffled >> 3u;
  }
  return (turn & ~63u) | shuffled;
}

fn castDiffuseRay(cell: vec2u, geometry: vec4u) -> vec2u {
  let pixel = vec2i(cell) * gridStride();
  let past = pastCellOf(pixel, geometry);
  let isMoving = isMovingAt(pixel);
  let interval = select(1u, rayInterval(past.frames), isMoving);
  let open = textureLoad(pastPaths, past.cell, 0);
  let isContinued = past.frames > 0.0 && open.w != 0u && diffuse.resumesPaths != 0u;
  if (!isContinued && !isTurnOf(cell, interval)) {
    return vec2u(NO_LINK);
  }
  var path = unpackPath(open);
  seedRandom(cell, view.frameSeed + 0x20000000u);
  var u = random2();
  var faceNormal = path.normal;
  var side = 1.0;
  if (!isContinued) {
    let isBack = faceOfCell(cell, geometry).isBack;
    path = OpenPath(faceAt(pixel, geometry, isBack).origin, smoothNormalOf(geometry), vec3f(1.0));
    u = evenRandom2(cell, turnOf(cell, interval, !isMoving && past.frames >= MIN_PATH_FRAMES), 0u);
    faceNormal = faceNormalOf(geometry);
    side = select(1.0, -1.0, isBack);
  }
  let drawn = sampleGuided(path.normal, u);
  let direction = side * keptAbove(drawn.xyz, faceNormal);
  path.weight *= drawn.w;
  let mayGoOn = past.frames >= MIN_PATH_FRAMES && (interval > 1u || !isMoving) && maxOf(path.weight) > MIN_PATH_WEIGHT && kindOf(flagsOf(geometry)) != SURFACE_CATCHER;
  let spacing = max(probeGrid.cascades[0].spacing, depthOf(geometry) / 8.0);
  let maxDistance = select(FAR, diffuse.rayLength * spacing, diffuse.rayLength > 0.0);
  let owner = ownerOfCell(cell) | select(0u, OWNER_MAY_GO_ON, mayGoOn);
  let slot = pushRay(makeRay(path.position, owner, direction, maxDistance, DIFFUSE_RAY_SPREAD, 1.0));
  return vec2u(linkToSparseSlot(slot, interval) | select(0u, LINK_CONTINUED, isContinued), packRadiance(path.weight));
}

@compute @workgroup_size(8, 8)
fn makeDiffuseRays(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let middle = vec2i(min((id.xy & vec2u(~7u)) + 4u, gridSize() - 1u)) * gridStride();
  let guiding = loadGeometry(middle);
  if (takesLight(guiding)) {
    loadGuidingTexel(lane, positionAt(middle, depthOf(guiding)), smoothNormalOf(guiding));
  }
  workgroupBarrier();
  if (any(id.xy >= gridSize())) {
    return;
  }
  let geometry = loadGeometry(vec2i(id.xy) * gridStride());
  textureStore(guideOut, id.xy, vec4u(packGuide(geometry), 0u, 0u));
  if (takesLight(geometry)) {
    textureStore(diffuseLinksOut, id.xy, vec4u(castDiffuseRay(id.xy, geometry), 0u, 0u));
  }
}
