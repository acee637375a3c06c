// The probes: cascaded grids that scroll with the camera, each twice as wide as the one before.
import package::shading::math::{bilinearWeight, cornerOffset};
import package::shading::packing::{equalAreaFromDirection, unpackRadiance, wrappedOctahedralTexel};

const CASCADE_COUNT = 5u;
const CASCADE_SIZE = vec3i(14, 10, 14);
const CASCADE_PROBES = 1960u;
const PROBE_COUNT = 9800u; // @host
// A probe's maps are equal-area octahedral, this many texels a side.
const PROBE_SIDE = 8;
const PROBE_TEXELS = 64u; // @host

// Not traced where it stands.
const PROBE_EMPTY = 0u;
// Shut inside something or buried under a terrain, with no way out.
const PROBE_OFF = 1u;
// Traced with a quarter of its rays.
const PROBE_ROUGH = 2u;
const PROBE_FULL = 3u;

struct Cascade {
  // The lowest cell that it covers. Cell 0 of every cascade is at the grid's anchor.
  firstCell: vec3i,
  spacing: f32,
  // Where in its ring of probes that cell is.
  firstSlot: vec3i,
  firstProbe: u32,
}

struct ProbeGrid { // @host size
  // Finest first.
  cascades: array<Cascade, 5>,
  anchor: vec3f,
  // The finest spacing is the scene's unit times 2 to this power.
  finestLevel: i32,
  // The level that the view asks for, smoothed.
  wantedLevel: f32,
  // How far ahead of the camera the cascades are centred.
  lead: f32,
  // 0 until the camera has seen something.
  isPlaced: u32,
  // Whether a ray, and not the depth moments alone, decides which probes a point sees.
  tracesVisibility: u32,
  occlusionStrength: f32,
}

struct Probe { // @host size
  // From its grid point, in spacings.
  offset: vec3f,
  state: u32,
  cell: vec3i,
  level: i32,
  // Raised when it moves, so that what was linked to it knows.
  generation: u32,
  moves: u32,
  isIndoors: u32,
  isUnderground: u32,
  // Its place in the pool of ray caches plus 1, or 0 if it has none, and how many rays that holds.
  cache: u32,
  rayCount: u32,
  // Frame numbers count from PROBE_EPOCH, so that 0 is long ago.
  wantedFrame: u32,
  tracedFrame: u32,
  litFrame: u32,
  // The last frame in which geometry changed near it, and in which one of its links was found broken.
  disturbedFrame: u32,
  brokenFrame: u32,
  // The share by which the lights have changed since it was lit.
  lightDrift: f32,
  // Its ranks in this frame's two orders of work: tracing in the low byte, lighting in the next.
  rank: u32,
  // Irradiance over pi: the radiance of a white surface. Like `radiance`, it leaves out what is sampled as a light.
  irradiance: array<u32, 64>,
  radiance: array<u32, 64>,
  // The mean distance to geometry and its mean square, in spacings.
  moments: array<u32, 64>,
}

const PROBE_EPOCH = 1024u; // @host

var<uniform> probeGrid: ProbeGrid;
var<storage, read_write> probes: array<Probe>;

// `local` is a cell less the cascade's first. A cell keeps its probe while the cascade scrolls.
fn probeIndexIn(cascade: Cascade, local: vec3i) -> u32 {
  let sum = cascade.firstSlot + local;
  let slot = select(sum, sum - CASCADE_SIZE, sum >= CASCADE_SIZE);
  return cascade.firstProbe + u32(slot.x + CASCADE_SIZE.x * (slot.y + CASCADE_SIZE.y * slot.z));
}

fn probeSpacing(probe: u32) -> f32 {
  return ldexp(probeGrid.cascades[0].spacing, probes[probe].level - probeGrid.finestLevel);
}

fn probePosition(probe: u32) -> vec3f {
  return probeGrid.anchor + (vec3f(probes[probe].cell) + probes[probe].offset) * probeSpacing(probe);
}

fn probeTexel(texel: vec2i) -> u32 {
  let inside = wrappedOctahedralTexel(texel, PROBE_SIDE);
  return u32(inside.x + PROBE_SIDE * inside.y);
}

// Four texels of a probe's map and their weights.
struct MapTaps {
  texels: vec4u,
  weights: vec4f,
}

fn mapTaps(direction: vec3f) -> MapTaps {
  let place = equalAreaFromDirection(direction) * f32(PROBE_SIDE) - 0.5;
  var taps = MapTaps();
  for (var corner = 0u; corner < 4u; corner++) {
    taps.texels[corner] = probeTexel(vec2i(floor(place)) + cornerOffset(corner));
    taps.weights[corner] = bilinearWeight(fract(place), corner);
  }
  return taps;
}

fn blendTexels(words: vec4u, weights: vec4f) -> vec3f {
  return mat4x3f(unpackRadiance(words.x), unpackRadiance(words.y), unpackRadiance(words.z), unpackRadiance(words.w)) * weights;
}

fn probeIrradiance(probe: u32, taps: MapTaps) -> vec3f {
  let t = taps.texels;
  let words = vec4u(probes[probe].irradiance[t.x], probes[probe].irradiance[t.y], probes[probe].irradiance[t.z], probes[probe].irradiance[t.w]);
  return blendTexels(words, taps.weights);
}

fn probeRadiance(probe: u32, taps: MapTaps) -> vec3f {
  let t = taps.texels;
  let words = vec4u(probes[probe].radiance[t.x], probes[probe].radiance[t.y], probes[probe].radiance[t.z], probes[probe].radiance[t.w]);
  return blendTexels(words, taps.weights);
}

// What a glossy surface or a matte one takes from the probe.
fn probeLight(probe: u32, taps: MapTaps, isGlossy: bool) -> vec3f {
  if (isGlossy) {
    return probeRadiance(probe, taps);
  }
  return probeIrradiance(probe, taps);
}
