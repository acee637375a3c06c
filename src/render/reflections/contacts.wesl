// The contact shadows of what a mirror shows from off screen. The probes are too coarse for them, and a ray for each
// pixel would be grainy. So hits share their short rays through a hash grid, whose cells are a few pixels wide.
// Gautron 2020, "Real-Time Ray-Traced Ambient Occlusion of Complex Scenes using Spatial Hashing".
import package::bvh::traverse::Ray;
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::materials::alpha::{ALPHA_SHRUNK, chooseAlphaMethod};
import package::render::rays::batches::{NO_RAY, ownSlot};
import package::render::rays::past_pixel::pastPixelOf;
import package::render::rays::queue::{FATE_GLASS, RayHit, SLOT_HIT, cellOfOwner, loadHit, ownerOf, stateOf, storeOcclusion};
import package::render::screen::view::{pixelWidthAt, project, view};
import package::render::volume::grid::probeGrid;
import package::render::volume::lookup::cascadeAround;
import package::shading::math::{basisAround, luminance, maxOf};
import package::shading::random::{hash, random, random2, seedRandom};
import package::shading::sampling::sampleCosine;
import package::shading::surface::{SURFACE_VEGETATION, kindOf};
import package::world::changes::{changeRateAt, framesForRate};
import package::world::hit_surface::resolveHit;
import package::world::trace::{FIND_NEAREST, isHit, traceWorld};
import package::world::world::MASK_SEEN;

const CONTACT_CELLS = 524288u; // @host
// A cell is between this many pixels wide and twice that.
const CELL_PIXELS = 3.0;
// In probe spacings. The probes see what is farther.
const REACH = 0.7;
// A cell with this many rays halves its counts, and then takes a ray from only this share of its hits.
const MAX_RAYS = 256.0;
const SETTLED_SHARE = 0.06;
// About how many hits a cell has in a frame.
const HITS_PER_FRAME = 8.0;
// A key is looked for in this many places.
const PLACES = 4u;

// A cell is a word: 8 bits of its key, 4 of the time at which it was last seen, 10 of rays and 10 of blocked rays.
const KEY_BITS = 0xff000000u;
const TIME_SHIFT = 20u;
const ONE_RAY = 1024u;
// The time counts in this many frames. A cell that was not seen in this step or the last is free.
const FRAMES_PER_STEP = 8u;

var<storage, read_write> contactCells: array<atomic<u32>>;

// A point is jittered by a cell's width, so that the cells blend into each other.
fn keyOf(hit: RayHit) -> u32 {
  let mirrorDepth = project(view.pixel_from_world, hit.position - hit.distance * hit.direction).z;
  let level = ceil(log2(CELL_PIXELS * pixelWidthAt(mirrorDepth + hit.distance)));
  let normal = hit.surface.faceNormal;
  let cell = bitcast<vec3u>(vec3i(floor((hit.position - probeGrid.anchor) / exp2(level) + 0.37 + basisAround(normal) * vec3f(random2() - 0.5, 0.0))));
  let facing = dot(vec3i(round(1.2 * normal)), vec3i(1, 3, 9)) + 32 * i32(level);
  return hash(cell.x + hash(cell.y + hash(cell.z + hash(bitcast<u32>(facing)))));
}

// Returns the cell's index and its word, which is new if the key had none.
fn findCell(key: u32) -> vec2u {
  let now = view.frameIndex / FRAMES_PER_STEP;
  let head = (key & KEY_BITS) | ((now & 15u) << TIME_SHIFT);
  var found = vec2u(key % CONTACT_CELLS, head);
  for (var i = PLACES; i > 0u; i--) {
    let index = (key + i - 1u) % CONTACT_CELLS;
    let word = atomicLoad(&contactCells[index]);
    if (word == 0u || ((now - (word >> TIME_SHIFT)) & 15u) > 1u) {
      found.x = index;
    } else if ((word & KEY_BITS) == (key & KEY_BITS)) {
      return vec2u(index, head | (word % (ONE_RAY * ONE_RAY)));
    }
  }
  return found;
}

// Returns the rays and the blocked rays that it counts as. What blocks a ray bounces back its albedo's share of the light
// that the cell has, and so with that chance the ray does not count.
fn castShortRay(hit: RayHit) -> vec2u {
  let reach = REACH * ldexp(probeGrid.cascades[0].spacing, i32(cascadeAround(hit.position, random())));
  let ray = Ray(hit.position, reach * sqrt(random()), sampleCosine(hit.surface.faceNormal, random2()), MASK_SEEN);
  chooseAlphaMethod(ALPHA_SHRUNK, 0.0);
  let met = traceWorld(ray, FIND_NEAREST).hit;
  if (!isHit(met)) {
    return vec2u(1u, 0u);
  }
  let blocker = resolveHit(ray, met, reach).surface;
  return vec2u(u32(random() >= luminance(blocker.baseColor) && maxOf(blocker.emission) == 0.0));
}

// Threads that update one cell at once may lose a few of its rays, which does no harm.
fn occlusionAt(hit: RayHit) -> f32 {
  let cell = findCell(keyOf(hit));
  var counts = vec2u(cell.y / ONE_RAY, cell.y) % ONE_RAY;
  let most = min(MAX_RAYS, HITS_PER_FRAME * framesForRate(changeRateAt(hit.position, vec3f(0.0), 0.0)));
  if (f32(counts.x) >= most) {
    counts = vec2u(vec2f(counts) * (0.5 * most / f32(counts.x)) + vec2f(0.5, random()));
  }
  let word = (cell.y & ~(ONE_RAY * ONE_RAY - 1u)) | (counts.x * ONE_RAY + counts.y);
  if (word != cell.y || atomicLoad(&contactCells[cell.x]) >> TIME_SHIFT != word >> TIME_SHIFT) {
    atomicStore(&contactCells[cell.x], word);
  }
  if (f32(counts.x) < 0.5 * MAX_RAYS || random() < SETTLED_SHARE) {
    let added = castShortRay(hit);
    atomicAdd(&contactCells[cell.x], added.x * ONE_RAY + added.y);
    counts += added;
  }
  // A new cell starts from open.
  return f32(counts.y) / f32(counts.x + 2u);
}

@compute @workgroup_size(LINEAR_GROUP)
fn shadeContacts(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = ownSlot(linearIndex(id, groups));
  if (slot == NO_RAY || stateOf(slot) != SLOT_HIT) {
    return;
  }
  let hit = loadHit(slot);
  let flags = hit.surface.flags;
  // What the camera sees has its contact shadows already, and foliage has too much detail for them to show.
  if (hit.isSharp && hit.fate != FATE_GLASS && kindOf(flags) != SURFACE_VEGETATION && pastPixelOf(hit.position, hit.surface.faceNormal, flags).x < 0) {
    seedRandom(cellOfOwner(ownerOf(slot)), view.frameSeed + 0x60000000u);
    storeOcclusion(slot, occlusionAt(hit), random());
  }
}
