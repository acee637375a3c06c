// A ray keeps one slot from the kernel that makes it to the filter that reads its radiance. Each stage takes the slots
// that are in its state, and writes what it found over what they held.
import package::bvh::traverse::Hit;
import package::render::rays::batches::{NO_RAY, ownBatch};
import package::render::rays::mirror::COLOR_KEYS;
import package::shading::packing::{packColor, packDirection, packRadiance, unpackColor, unpackDirection, unpackRadiance};
import package::shading::surface::{Surface, packColors, surfaceGeometry, unpackSurface};

const FATE_MISS = 0u;
const FATE_WORLD_HIT = 1u;
const FATE_SCREEN_HIT = 2u;
// A sharp ray has met a solid of glass, and goes on through it. No result has this fate.
const FATE_GLASS = 3u;
const FATE_BITS = 3u;

// state          head                body                                      tail
// SLOT_RAY       origin, owner       direction, maxDistance, start, cone
// SLOT_MISS      origin, owner       direction, maxDistance, start, cone       -, -, -, transmittance
// SLOT_TRACED    origin, owner       direction, distance, instance, cone       barycentrics, triangle, transmittance
// SLOT_HIT       position, owner     geometry, as in the G-buffer              colours, direction, transmittance and flags
// SLOT_LIT       position, owner     a `RayResult`                             -, -, -, transmittance
// SLOT_BOUNCE    position, owner     a `RayResult`                             direction, throughput, lobe width, flat bit and colour key
struct Slot { // @host size
  head: vec4u,
  body: vec4u,
  // The state is in the top three bits of the last word.
  tail: vec4u,
}

const SLOT_RAY = 0u;
const SLOT_MISS = 1u;
const SLOT_TRACED = 2u;
const SLOT_HIT = 3u;
const SLOT_LIT = 4u;
const SLOT_BOUNCE = 5u;
const STATE_SHIFT = 29u;

const HIT_BACK_FACE = 4u;
const HIT_UNDER_TERRAIN = 8u;
const HIT_SHARP = 16u;

var<storage, read_write> slots: array<Slot>;
// `rayCounts`, while the rays are made.
var<storage, read_write> rayCountsOut: array<atomic<u32>, 20>;

fn stateOf(slot: u32) -> u32 {
  return slots[slot].tail.w >> STATE_SHIFT;
}

// A diffuse ray's owner has the first bit if its path may go on from the hit, and the second if it carries on a path.
const OWNER_MAY_GO_ON = 0x80000000u;
const OWNER_CONTINUED = 0x40000000u;
// A sharp ray's owner has the first bit if its image is small or distorted: it is not bent by glass, and goes on only from a
// perfect mirror. With the second bit the image is faint too, and its hit is lit as a rough ray's.
const OWNER_DISTORTED = 0x80000000u;
const OWNER_FAINT = 0x40000000u;

// A cell's x + 65536 y, or a probe's ray.
fn ownerOf(slot: u32) -> u32 {
  return slots[slot].head.w;
}

fn ownerOfCell(cell: vec2u) -> u32 {
  return cell.x | (cell.y << 16u);
}

fn cellOfOwner(owner: u32) -> vec2u {
  return vec2u(owner & 0xffffu, (owner >> 16u) & 0x3fffu);
}

fn transmittanceOf(slot: u32) -> vec3f {
  return unpackColor(slots[slot].tail.w).rgb;
}

fn lastWord(state: u32, transmittance: vec3f) -> u32 {
  return packColor(transmittance, 0.0) | (state << STATE_SHIFT);
}

struct QueuedRay {
  origin: vec3f,
  owner: u32,
  direction: u32,
  maxDistance: f32,
  // The ray is known to be free up to here.
  start: f32,
  // As half floats: its cone's angle, and the base-2 logarithm of the density with which it was drawn.
  cone: u32,
}

fn makeRay(origin: vec3f, owner: u32, direction: vec3f, maxDistance: f32, spread: f32, density: f32) -> QueuedRay {
  return QueuedRay(origin, owner, packDirection(direction), maxDistance, 0.0, pack2x16float(vec2f(spread, log2(max(density, 1e-6)))));
}

// A narrower cone shows what it hits in some detail. It is that of a roughness of 0.2.
const SHARP_SPREAD = 0.02;

fn isSharp(ray: QueuedRay) -> bool {
  return spreadOf(ray) < SHARP_SPREAD && (ray.owner & OWNER_FAINT) == 0u;
}

fn isRefracted(ray: QueuedRay) -> bool {
  return isSharp(ray) && (ray.owner & OWNER_DISTORTED) == 0u;
}

fn spreadOf(ray: QueuedRay) -> f32 {
  return unpack2x16float(ray.cone).x;
}

fn densityOf(ray: QueuedRay) -> f32 {
  return exp2(unpack2x16float(ray.cone).y);
}

// A run of rays in `ownBatch`, numbered from its first.
struct RayRun {
  first: u32,
  count: u32,
  // How many runs of its workgroup lie before it.
  rank: u32,
}

fn runInBatch(first: u32, count: u32, rank: u32) -> RayRun {
  let start = min(first, ownBatch.capacity);
  return RayRun(start, min(count, ownBatch.capacity - start), rank);
}

// Each run adds its rays and ONE_RUN, so that one atomic gives both its place and its rank.
const ONE_RUN = 0x10000u;
var<workgroup> groupRuns: atomic<u32>;
var<workgroup> groupFirstRay: u32;

// Every thread of a workgroup calls it once, and their runs lie together. A run is shorter than `count` if the batch is
// full. Each of its slots must then be given a ray.
fn reserveRays(count: u32, lane: u32) -> RayRun {
  let before = atomicAdd(&groupRuns, count + ONE_RUN);
  workgroupBarrier();
  if (lane == 0u && groupRayCount() > 0u) {
    groupFirstRay = atomicAdd(&rayCountsOut[4u * ownBatch.index], groupRayCount());
  }
  workgroupBarrier();
  return runInBatch(groupFirstRay + before % ONE_RUN, count, before / ONE_RUN);
}

// All that the workgroup has reserved.
fn groupRun() -> RayRun {
  return runInBatch(groupFirstRay, groupRayCount(), 0u);
}

fn groupRayCount() -> u32 {
  return atomicLoad(&groupRuns) % ONE_RUN;
}

fn storeRay(slot: u32, ray: QueuedRay) {
  slots[slot] = Slot(
    vec4u(bitcast<vec3u>(ray.origin), ray.owner), vec4u(ray.direction, bitcast<u32>(ray.maxDistance), 0u, ray.cone),
    vec4u(0u, 0u, 0u, SLOT_RAY << STATE_SHIFT),
  );
}

// Adds a ray to `ownBatch`. Returns its slot, or NO_RAY if the batch is full.
fn pushRay(ray: QueuedRay) -> u32 {
  let index = atomicAdd(&rayCountsOut[4u * ownBatch.index], 1u);
  if (index >= ownBatch.capacity) {
    return NO_RAY;
  }
  storeRay(ownBatch.firstSlot + index, ray);
  return ownBatch.firstSlot + index;
}

fn loadRay(slot: u32) -> QueuedRay {
  let head = slots[slot].head;
  let body = slots[slot].body;
  return QueuedRay(bitcast<vec3f>(head.xyz), head.w, body.x, bitcast<f32>(body.y), bitcast<f32>(body.z), body.w);
}

fn storeStart(slot: u32, start: f32) {
  slots[slot].body.z = bitcast<u32>(start);
}

fn storeMiss(slot: u32, transmittance: vec3f) {
  slots[slot].tail.w = lastWord(SLOT_MISS, transmittance);
}

// The hit's distance counts from the ray's `start`, and is stored from its origin.
fn storeTraced(slot: u32, hit: Hit, transmittance: vec3f) {
  let body = slots[slot].body;
  slots[slot].body = vec4u(body.x, bitcast<u32>(bitcast<f32>(body.z) + hit.distance), hit.instance, body.w);
  slots[slot].tail = vec4u(bitcast<vec2u>(hit.barycentrics), hit.triangle, lastWord(SLOT_TRACED, transmittance));
}

fn loadTraced(slot: u32) -> Hit {
  let body = slots[slot].body;
  let tail = slots[slot].tail;
  return Hit(bitcast<f32>(body.y), bitcast<vec2f>(tail.xy), tail.z, body.z);
}

struct RayHit {
  surface: Surface,
  position: vec3f,
  direction: vec3f,
  distance: f32,
  transmittance: vec3f,
  fate: u32,
  isBackFace: bool,
  isUnderTerrain: bool,
  isSharp: bool,
  // The share of the probes' light that it loses to things too near for them to see.
  occlusion: f32,
  // The packed stretch of an anisotropic surface, which is under 0, or else 0.
  stretch: f32,
  // A slot has this in the last bit of its direction.
  isFlat: bool,
}

// A hit in the world by a ray that nothing has dimmed. The caller sets the other fields that apply.
fn makeHit(surface: Surface, position: vec3f, direction: vec3f, distance: f32) -> RayHit {
  var hit = RayHit();
  hit.surface = surface;
  hit.position = position;
  hit.direction = direction;
  hit.distance = distance;
  hit.transmittance = vec3f(1.0);
  hit.fate = FATE_WORLD_HIT;
  hit.isFlat = true;
  return hit;
}

// A hit's occlusion takes these bits of its distance.
const OCCLUSION_BITS = 63u;

// `dither` is from 0 to 1.
fn storeOcclusion(slot: u32, occlusion: f32, dither: f32) {
  slots[slot].body.x |= min(u32(occlusion * f32(OCCLUSION_BITS) + dither), OCCLUSION_BITS);
}

// No hit needs its smooth normal, so the sky's gain takes that place. A hit with no gain of its own may have its stretch there.
fn hitGeometry(surface: Surface, distance: f32, stretch: f32) -> vec4u {
  var geometry = surfaceGeometry(surface, distance);
  geometry.z = insertBits(geometry.z, pack2x16float(vec2f(select(surface.skyGain, stretch, stretch < 0.0), 0.0)), 0u, 16u);
  return geometry;
}

fn gainOrStretchOf(slot: Slot) -> f32 {
  return unpack2x16float(slot.body.z & 0xffffu).x;
}

fn hitSurface(slot: Slot) -> Surface {
  var surface = unpackSurface(slot.body, slot.tail.xy);
  surface.smoothNormal = surface.normal;
  surface.skyGain = select(gainOrStretchOf(slot), 1.0, gainOrStretchOf(slot) < 0.0);
  return surface;
}

fn storeHit(slot: u32, owner: u32, hit: RayHit) {
  let s = hit.surface;
  let direction = insertBits(packDirection(hit.direction), u32(hit.isFlat), 0u, 1u);
  let flags = hit.fate + HIT_BACK_FACE * u32(hit.isBackFace) + HIT_UNDER_TERRAIN * u32(hit.isUnderTerrain) + HIT_SHARP * u32(hit.isSharp);
  slots[slot] = Slot(
    vec4u(bitcast<vec3u>(hit.position), owner), hitGeometry(s, bitcast<f32>(bitcast<u32>(hit.distance) & ~OCCLUSION_BITS), hit.stretch),
    vec4u(packColors(s.baseColor, s.metalness, s.emission), direction, lastWord(SLOT_HIT, hit.transmittance) | (flags << 24u)),
  );
}

fn loadHit(slot: u32) -> RayHit {
  let stored = slots[slot];
  let flags = stored.tail.w >> 24u;
  var hit = makeHit(hitSurface(stored), bitcast<vec3f>(stored.head.xyz), unpackDirection(stored.tail.z), bitcast<f32>(stored.body.x));
  hit.transmittance = unpackColor(stored.tail.w).rgb;
  hit.fate = flags & FATE_BITS;
  hit.isBackFace = (flags & HIT_BACK_FACE) != 0u;
  hit.isUnderTerrain = (flags & HIT_UNDER_TERRAIN) != 0u;
  hit.isSharp = (flags & HIT_SHARP) != 0u;
  hit.occlusion = f32(stored.body.x & OCCLUSION_BITS) / f32(OCCLUSION_BITS);
  hit.stretch = min(gainOrStretchOf(stored), 0.0);
  hit.isFlat = (stored.tail.z & 1u) != 0u;
  return hit;
}

// The ray's path went on from its hit, and the result's last word is an `Onward`.
const RESULT_WENT_ON = 1u;

struct RayResult {
  // Packed radiance, then the ray's length with its fate in the last two bits.
  found: vec2u,
  // Its last bit is RESULT_WENT_ON.
  direction: u32,
  // The link to the last of the shadow rays whose light is still to be added. Once a path has gone on, `onwardOf` reads this word.
  shadowsOrOnward: u32,
}

fn resultOf(body: vec4u) -> RayResult {
  return RayResult(body.xy, body.z, body.w);
}

fn packFound(radiance: vec3f, distance: f32, fate: u32) -> vec2u {
  return vec2u(packRadiance(radiance), (bitcast<u32>(distance) & ~FATE_BITS) | fate);
}

// How a path goes on from a hit. It ends there if its throughput is zero. A diffuse one has the hit's normal for its direction.
struct Bounce {
  direction: vec3f,
  throughput: vec3f,
  alpha: f32,
  // Whether a reflection leaves a flat surface, and that surface's `colorKeyOf`.
  isFlat: bool,
  colorKey: u32,
}

fn goesOn(bounce: Bounce) -> bool {
  return any(bounce.throughput > vec3f(0.0));
}

fn storeResult(slot: u32, result: RayResult, bounce: Bounce) {
  slots[slot].body = vec4u(result.found, result.direction & ~RESULT_WENT_ON, result.shadowsOrOnward);
  if (goesOn(bounce)) {
    let last = (SLOT_BOUNCE << STATE_SHIFT) | (bounce.colorKey << 1u) | u32(bounce.isFlat);
    slots[slot].tail = vec4u(packDirection(bounce.direction), packRadiance(bounce.throughput), bitcast<u32>(bounce.alpha), last);
  } else {
    slots[slot].tail.w = insertBits(slots[slot].tail.w, SLOT_LIT, STATE_SHIFT, 3u);
  }
}

fn bounceOf(tail: vec4u) -> Bounce {
  let throughput = unpackRadiance(select(0u, tail.y, tail.w >> STATE_SHIFT == SLOT_BOUNCE));
  return Bounce(unpackDirection(tail.x), throughput, bitcast<f32>(tail.z), (tail.w & 1u) != 0u, (tail.w >> 1u) % COLOR_KEYS);
}
