// The queues that probes, diffuse light and reflections pass their rays through, one batch after another.
// Each stage appends only what survives it, so the next runs on full workgroups.
import package::shading::packing::{packColor, packDirection, packRadiance, unpackColor, unpackDirection};
import package::shading::surface::{Surface, packColors, surfaceGeometry, unpackSurface};

const BATCH_PROBES = 0u; // @host
const BATCH_DIFFUSE = 1u; // @host
const BATCH_REFLECTIONS = 2u; // @host

const FATE_MISS = 0u;
const FATE_WORLD_HIT = 1u;
const FATE_SCREEN_HIT = 2u;
const FATE_BITS = 3u;

struct Batch { // @host
  kind: u32,
  // Rays past this many are refused.
  capacity: u32,
  // Pixels between the cells that own its rays.
  stride: u32,
}

struct QueuedRay { // @host
  origin: vec3f,
  // Whose it is: a cell's x + 65536 y, or a probe's texel.
  owner: u32,
  direction: u32,
  maxDistance: f32,
  // It is known to be free up to here.
  start: f32,
  // The angle of its cone as a float, with the flags of the surface that it leaves in the low byte.
  cone: u32,
}

fn makeRay(origin: vec3f, owner: u32, direction: vec3f, maxDistance: f32, spread: f32, flags: u32) -> QueuedRay {
  return QueuedRay(origin, owner, packDirection(direction), maxDistance, 0.0, (bitcast<u32>(spread) & ~255u) | flags);
}

// Whether the ray shows what it hits in any detail: its roughness is under about 0.2.
fn isSharp(ray: QueuedRay) -> bool {
  return spreadOf(ray) < 0.02;
}

fn spreadOf(ray: QueuedRay) -> f32 {
  return bitcast<f32>(ray.cone);
}

struct QueuedHit { // @host
  position: vec3f,
  owner: u32,
  // As in the G-buffer, with the ray's length for depth.
  geometry: vec4u,
  colors: vec2u,
  direction: u32,
  // What glass let through, and in the top byte the fate, plus the flags below.
  passage: u32,
}

const HIT_BACK_FACE = 4u;
const HIT_UNDER_TERRAIN = 8u;
const HIT_SHARP = 16u;

const QUEUE_HEADER_BYTES = 16u; // @host

struct RayQueue {
  count: atomic<u32>,
  items: array<QueuedRay>,
}

struct HitQueue {
  count: atomic<u32>,
  items: array<QueuedHit>,
}

struct MissQueue {
  count: atomic<u32>,
  dropped: atomic<u32>,
  // A ray's index, and what glass let through.
  @align(16) items: array<vec2u>,
}

// The rays that a stage is to take, by index.
struct RayOrder {
  count: atomic<u32>,
  @align(16) items: array<u32>,
}

// Without one, a stage takes every ray as it was queued.
override HAS_ORDER = false;

var<uniform> batch: Batch;
var<storage, read_write> rayQueue: RayQueue;
var<storage, read_write> hitQueue: HitQueue;
var<storage, read_write> missQueue: MissQueue;
var<storage, read_write> rayOrder: RayOrder;
// For each cell: radiance, then the ray's length with its fate in the last two bits.
var rayResultsOut: texture_storage_2d<rg32uint, write>;

const NO_RAY = 0xffffffffu;

fn rayCount() -> u32 {
  return min(atomicLoad(&rayQueue.count), batch.capacity);
}

// The ray that a stage's thread takes, or NO_RAY.
fn rayIndexFor(thread: u32) -> u32 {
  if (HAS_ORDER) {
    return select(NO_RAY, rayOrder.items[thread], thread < atomicLoad(&rayOrder.count));
  }
  return select(NO_RAY, thread, thread < rayCount());
}

fn ownerOfCell(cell: vec2u) -> u32 {
  return cell.x | (cell.y << 16u);
}

fn cellOfOwner(owner: u32) -> vec2u {
  return vec2u(owner & 0xffffu, owner >> 16u);
}

// False if the batch is full.
fn pushRay(ray: QueuedRay) -> bool {
  let index = atomicAdd(&rayQueue.count, 1u);
  if (index < batch.capacity) {
    rayQueue.items[index] = ray;
  }
  return index < batch.capacity;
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
}

// Returns its index in the queue.
fn pushHit(owner: u32, hit: RayHit) -> u32 {
  let s = hit.surface;
  let flags = HIT_BACK_FACE * u32(hit.isBackFace) + HIT_UNDER_TERRAIN * u32(hit.isUnderTerrain) + HIT_SHARP * u32(hit.isSharp);
  let passage = packColor(hit.transmittance, 0.0) | ((hit.fate + flags) << 24u);
  let place = atomicAdd(&hitQueue.count, 1u);
  hitQueue.items[place] = QueuedHit(
    hit.position, owner, surfaceGeometry(s, hit.distance), packColors(s.baseColor, s.metalness, s.emission),
    packDirection(hit.direction), passage,
  );
  return place;
}

fn unpackHit(hit: QueuedHit) -> RayHit {
  let flags = hit.passage >> 24u;
  return RayHit(
    unpackSurface(hit.geometry, hit.colors), hit.position, unpackDirection(hit.direction), bitcast<f32>(hit.geometry.x),
    unpackColor(hit.passage).rgb, flags & FATE_BITS, (flags & HIT_BACK_FACE) != 0u, (flags & HIT_UNDER_TERRAIN) != 0u,
    (flags & HIT_SHARP) != 0u,
  );
}

fn pushMiss(rayIndex: u32, transmittance: vec3f) {
  missQueue.items[atomicAdd(&missQueue.count, 1u)] = vec2u(rayIndex, packColor(transmittance, 0.0));
}

fn storeResult(owner: u32, radiance: vec3f, distance: f32, fate: u32) {
  textureStore(rayResultsOut, cellOfOwner(owner), vec4u(packRadiance(radiance), (bitcast<u32>(distance) & ~FATE_BITS) | fate, 0u, 0u));
}
