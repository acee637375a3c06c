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

// Returns a direction, and the cosine's density over the density with which it was drawn.
fn sampleGuided(normal: vec3f, u: vec2f) -> vec4f {
  var total = 0.0;
  for (var texel = 0u; texel < PROBE_TEXELS; texel++) {
    total += texelWeight(texel, normal);
  }
  // A texel is 4 pi / 64 wide, so this is the bright parts' share of the irradiance.
  let bright = total / 16.0;
  let share = min(bright / max(GUIDED_OVER_MEAN * guidingMean, TINY), MAX_GUIDED_SHARE);
  if (share < MIN_GUIDED_SHARE) {
    return vec4f(sampleCosine(normal, u), 1.0);
  }
  var direction: vec3f;
  if (u.x < share) {
    var rest = total * u.x / share;
    var texel = 0u;
    for (; texel < PROBE_TEXELS - 1u && rest >= texelWeight(texel, normal); texel++) {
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
