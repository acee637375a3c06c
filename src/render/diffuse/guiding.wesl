// Draws a share of the diffuse rays toward the bright parts of a nearby probe's radiance, and weights all rays by both
// ways of drawing them. Wright 2021, "Radiance Caching for Real-Time Global Illumination"; Karlík et al. 2019,
// "MIS Compensation".
import package::render::volume::grid::{
  CASCADE_COUNT, PROBE_OFF, PROBE_SIDE, PROBE_TEXELS, mapTaps, probeGrid, probeIndexIn, probeIrradiance, probes
};
import package::render::volume::lookup::{cascadeAround, cellsFrom};
import package::shading::math::{PI, TINY, luminance};
import package::shading::packing::{directionFromEqualArea, equalAreaFromDirection, unpackRadiance};
import package::shading::sampling::sampleCosine;

// The rest are cosine-distributed, which bounds the noise where the probe misleads.
const MAX_GUIDED_SHARE = 0.6;
// Only radiance over this many times the mean draws rays, so that even light stays free of noise.
const GUIDED_OVER_MEAN = 1.0;
const MIN_GUIDED_SHARE = 0.1;

// For each texel of the workgroup's probe: its direction, and by how much it is brighter than the rest.
var<workgroup> guidingTexels: array<vec4f, PROBE_TEXELS>;
var<workgroup> guidingMean: f32;

fn texelDirection(texel: u32, within: vec2f) -> vec3f {
  return directionFromEqualArea((vec2f(vec2u(texel & 7u, texel >> 3u)) + within) / f32(PROBE_SIDE));
}

// Each of the workgroup's 64 threads calls it with the same point, and then waits at a barrier.
fn loadGuidingTexel(texel: u32, position: vec3f, normal: vec3f) {
  let cascade = cascadeAround(position, 1.0);
  if (cascade == CASCADE_COUNT) {
    return;
  }
  let probe = probeIndexIn(probeGrid.cascades[cascade], vec3i(round(cellsFrom(cascade, position) + 0.5 * normal)));
  if (probes[probe].state > PROBE_OFF) {
    let mean = luminance(probeIrradiance(probe, mapTaps(normal)));
    let excess = max(0.0, luminance(unpackRadiance(probes[probe].radiance[texel])) - GUIDED_OVER_MEAN * mean);
    guidingTexels[texel] = vec4f(texelDirection(texel, vec2f(0.5)), excess);
    if (texel == 0u) {
      guidingMean = mean;
    }
  }
}

fn texelWeight(texel: u32, normal: vec3f) -> f32 {
  return guidingTexels[texel].w * saturate(dot(guidingTexels[texel].xyz, normal));
}

// The probe's map as a surface sees it.
struct Guiding {
  normal: vec3f,
  // The share of the rays that are guided.
  share: f32,
  // The weights of the map's eight rows, each added to those before it.
  lowRows: vec4f,
  highRows: vec4f,
}

fn guideAround(normal: vec3f) -> Guiding {
  var guiding = Guiding(normal, 0.0, vec4f(0.0), vec4f(0.0));
  for (var row = 0u; row < 8u; row++) {
    var sum = 0.0;
    for (var column = 0u; column < 8u; column++) {
      sum += texelWeight(8u * row + column, normal);
    }
    guiding.lowRows += select(vec4f(0.0), vec4f(sum), vec4u(row) <= vec4u(0u, 1u, 2u, 3u));
    guiding.highRows += select(vec4f(0.0), vec4f(sum), vec4u(row) <= vec4u(4u, 5u, 6u, 7u));
  }
  // A texel is 4 pi / 64 wide, so this is the bright parts' share of the irradiance.
  let bright = guiding.highRows.w / 16.0;
  guiding.share = min(bright / max(GUIDED_OVER_MEAN * guidingMean, TINY), MAX_GUIDED_SHARE);
  return guiding;
}

// Returns a direction, and the cosine's density over the density with which it was drawn.
fn sampleGuided(guiding: Guiding, u: vec2f) -> vec4f {
  let normal = guiding.normal;
  let share = guiding.share;
  let total = guiding.highRows.w;
  if (share < MIN_GUIDED_SHARE) {
    return vec4f(sampleCosine(normal, u), 1.0);
  }
  var direction: vec3f;
  if (u.x < share) {
    var rest = total * min(u.x / share, 0.99999);
    let low = guiding.lowRows <= vec4f(rest);
    let high = guiding.highRows <= vec4f(rest);
    let passed = max(select(vec4f(0.0), guiding.lowRows, low), select(vec4f(0.0), guiding.highRows, high));
    rest -= max(max(passed.x, passed.y), max(passed.z, passed.w));
    var texel = 8u * dot(vec4u(low) + vec4u(high), vec4u(1u));
    for (; texel % 8u < 7u && rest >= texelWeight(texel, normal); texel++) {
      rest -= texelWeight(texel, normal);
    }
    direction = texelDirection(texel, vec2f(min(rest / max(texelWeight(texel, normal), TINY), 0.999), u.y));
  } else {
    direction = sampleCosine(normal, vec2f((u.x - share) / (1.0 - share), u.y));
  }
  let place = min(vec2u(equalAreaFromDirection(direction) * f32(PROBE_SIDE)), vec2u(7u));
  let guidedDensity = texelWeight(place.x + 8u * place.y, normal) / total * (16.0 / PI);
  let cosineDensity = saturate(dot(direction, normal)) / PI;
  return vec4f(direction, cosineDensity / max(mix(cosineDensity, guidedDensity, share), TINY));
}
