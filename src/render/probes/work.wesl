// What the passes that update the probes share: the frame's list of jobs, and each probe's cache of what it saw.
import package::shading::packing::directionFromEqualArea;
import package::shading::random::{hash, unitFloats};
import package::render::volume::grid::{PROBE_EMPTY, PROBE_SIDE, PROBE_TEXELS, probes};

const MAX_PROBE_JOBS = 4096u; // @host
// A probe has at most four rays for each texel of its maps.
const PROBE_RAYS = 256u; // @host

// A job is a probe's index, plus one of these. 0 is none.
const JOB_ROUGH_TRACE = 0x10000u;
const JOB_FULL_TRACE = 0x20000u;
const JOB_RELIGHT = 0x30000u;

struct ProbeWork { // @host
  now: u32,
  // The last frames in which any light, and any geometry, changed.
  lightFrame: u32,
  geometryFrame: u32,
  budget: u32,
  // A probe's cache holds this many rays: PROBE_RAYS, or one for each texel.
  fullRays: u32,
  // The pool has this many caches.
  cacheCount: u32,
  // Every probe in use takes another bounce once in this many frames.
  bounceInterval: u32,
}

// What one of a probe's rays found. The sun and the sky are kept out of it, and put in at each bounce, so that
// a change in their colour or strength reaches every probe at once.
struct CachedRay { // @host size
  emission: u32,
  // What arrives from lights, emitters and the bright sky, as the radiance of a white surface.
  localLight: u32,
  // The albedo, then 7 bits of sky gain, and whether the sun reaches the hit. For a miss, what glass lets through.
  albedo: u32,
  // The octahedral normal in two bytes, and the distance in spacings as a half float.
  shape: u32,
  // The probe that lights the hit, in 14 bits, with 8 of its generation; then the flags below.
  link: u32,
}

const ALBEDO_SUNLIT = 0x80000000u;
// The steps of a cached sky gain in each doubling.
const SKY_GAIN_STEPS = 10.0;

const LINK_PROBE = 0x3fffu;
const LINK_SOURCE = 0x3fffffu;
const RAY_HIT = 0x400000u;
const RAY_BACK_FACE = 0x800000u;
// The hit is on a translucent sheet, and takes the light of its far side.
const RAY_THROUGH = 0x1000000u;
const RAY_UNDER_TERRAIN = 0x2000000u;
// The hit is on glossy metal, and on metal so smooth that it shows no light object.
const RAY_GLOSSY = 0x4000000u;
const RAY_MIRROR = 0x8000000u;

var<uniform> probeWork: ProbeWork;
var<uniform> probeJobs: array<vec4u, 1024>;
var<storage, read_write> probeRays: array<CachedRay>;

fn jobAt(index: u32) -> u32 {
  return probeJobs[index >> 2u][index & 3u];
}

fn cacheIndex(probe: u32, ray: u32) -> u32 {
  return (probes[probe].cache - 1u) * probeWork.fullRays + ray;
}

fn linkTo(probe: u32) -> u32 {
  return probe | ((probes[probe].generation & 255u) << 14u);
}

// The same for a probe's cell every time, so that it does not flicker, and different from its neighbours',
// so that their errors cancel.
fn probeRaySeed(probe: u32, ray: u32) -> u32 {
  let cell = bitcast<vec3u>(probes[probe].cell);
  return hash(ray + hash(cell.x + hash(cell.y + hash(cell.z + hash(bitcast<u32>(probes[probe].level))))));
}

// Ray `texel + 64 * quarter` lies in that quarter of that texel; with 64 rays, anywhere in it.
fn probeRayDirection(probe: u32, ray: u32, rayCount: u32) -> vec3f {
  let seed = probeRaySeed(probe, ray);
  var within = unitFloats(vec2u(seed, hash(seed)));
  if (rayCount == PROBE_RAYS) {
    within = 0.5 * (within + vec2f(vec2u(ray >> 6u, ray >> 7u) & vec2u(1u)));
  }
  return directionFromEqualArea((vec2f(vec2u(ray, ray >> 3u) & vec2u(7u)) + within) / f32(PROBE_SIDE));
}

fn packSkyGain(gain: f32) -> u32 {
  return (bitcast<u32>(i32(clamp(round(SKY_GAIN_STEPS * log2(max(gain, 1e-6))), -64.0, 63.0))) & 127u) << 24u;
}

fn cachedSkyGain(ray: CachedRay) -> f32 {
  return exp2(f32(extractBits(bitcast<i32>(ray.albedo), 24u, 7u)) / SKY_GAIN_STEPS);
}

fn cachedDistance(ray: CachedRay) -> f32 {
  return unpack2x16float(ray.shape).y;
}

// Drops what the probe has seen. Its light goes too, since a probe that is linked to it may read that at any time.
fn emptyProbe(probe: u32) {
  probes[probe].state = PROBE_EMPTY;
  probes[probe].rayCount = 0u;
  for (var texel = 0u; texel < PROBE_TEXELS; texel++) {
    probes[probe].irradiance[texel] = 0u;
  }
}

// A probe that nothing has asked for in this many frames is left alone.
const PROBE_IDLE_FRAMES = 120u;

fn isInUse(probe: u32) -> bool {
  return probeWork.now - probes[probe].wantedFrame < PROBE_IDLE_FRAMES;
}
