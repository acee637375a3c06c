// Makes each probe's maps from its cached rays and from the probes that those are linked to. It traces nothing,
// so every probe in use can take one more bounce of light each frame.
import package::render::probes::relocate::{forgetRays, noteRay, relocate};
import package::render::probes::work::{
  ALBEDO_SUNLIT, CachedRay, LINK_PROBE, LINK_SOURCE, RAY_GLOSSY, RAY_HIT, cacheIndex, cachedDistance, cachedSkyGain, linkTo,
  probeRayDirection, probeRays, probeWork
};
import package::shading::math::{PI, safeRadiance, square};
import package::shading::packing::{directionFromEqualArea, directionFromOctahedral, packRadiance, unpackColor, unpackRadiance};
import package::render::volume::grid::{
  PROBE_FULL, PROBE_OFF, PROBE_ROUGH, PROBE_SIDE, PROBE_TEXELS, mapTaps, probeLight, probes
};
import package::render::volume::lookup::OPEN_SKY;
import package::world::lights::lights::lights;
import package::world::sky::sky::{gatheredSky, gatheredSkyLight, withSkyGain};
import package::world::world::world;

// A probe keeps those that it reads in use for this many frames less than itself, so that a ring of them runs down.
const WANT_DECAY_FRAMES = 24u;
// No point that looks a probe up is farther than this many spacings from it.
const MAX_MOMENT_DISTANCE = 2.5;
const MAX_AMBIENT_ALBEDO = 0.9;

// The light that arrives from the linked probe, and 1 if that is not known yet.
fn linkedLight(probe: u32, link: u32, toward: vec3f) -> vec4f {
  var source = link & LINK_PROBE;
  if (source == OPEN_SKY) {
    return vec4f(select(gatheredSkyLight(toward), gatheredSky(toward), (link & RAY_GLOSSY) != 0u), 0.0);
  }
  let wanted = probes[probe].wantedFrame - WANT_DECAY_FRAMES;
  let isBroken = linkTo(source) != (link & LINK_SOURCE);
  if (isBroken) {
    probes[probe].brokenFrame = probeWork.now;
  } else if (probes[source].wantedFrame < wanted) {
    probes[source].wantedFrame = wanted;
  }
  // The probe itself sees the hit, so its own light is a stand-in that cannot leak.
  source = select(source, probe, isBroken || probes[source].state <= PROBE_OFF);
  if (probes[source].state <= PROBE_OFF) {
    return vec4f(0.0, 0.0, 0.0, 1.0);
  }
  return vec4f(probeLight(source, mapTaps(toward), (link & RAY_GLOSSY) != 0u), 0.0);
}

// A ray's radiance is `known`, and `albedo` times the light that no probe has yet.
struct RayLight {
  known: vec3f,
  albedo: vec3f,
}

fn cachedLight(probe: u32, ray: u32, cached: CachedRay) -> RayLight {
  let albedo = unpackColor(cached.albedo);
  let normal = directionFromOctahedral(unpack4x8snorm(cached.shape).xy);
  var toward = normal;
  if ((cached.link & (RAY_HIT | RAY_GLOSSY)) != RAY_HIT) {
    let direction = probeRayDirection(probe, ray, probes[probe].rayCount);
    if ((cached.link & RAY_HIT) == 0u) {
      return RayLight(albedo.rgb * gatheredSky(direction), vec3f(0.0));
    }
    toward = reflect(direction, normal);
  }
  let isSunlit = (cached.albedo & ALBEDO_SUNLIT) != 0u;
  let sunlight = lights[0].color * (f32(world.sunCount) * f32(isSunlit) * saturate(-dot(lights[0].direction, normal)) / PI);
  let linked = linkedLight(probe, cached.link, toward);
  let glossy = vec3f(f32((cached.link & RAY_GLOSSY) != 0u));
  let indirect = withSkyGain(linked.rgb, cachedSkyGain(cached), normal, 1.0 - glossy, toward, glossy);
  let arriving = sunlight + unpackRadiance(cached.localLight) + indirect;
  return RayLight(safeRadiance(unpackRadiance(cached.emission) + albedo.rgb * arriving), albedo.rgb * linked.a);
}

struct TexelMean {
  radiance: vec3f,
  unlitAlbedo: vec3f,
  direction: vec3f,
  moments: vec2f,
}

var<workgroup> texelMeans: array<TexelMean, PROBE_TEXELS>;
// The count of the probes that take a bounce in this frame, and then each one.
var<storage, read> dueProbes: array<u32>;

fn meanOfTexel(probe: u32, texel: u32, isJustTraced: bool) -> TexelMean {
  let count = probes[probe].rayCount;
  let share = f32(PROBE_TEXELS) / f32(count);
  var mean = TexelMean();
  mean.direction = directionFromEqualArea((vec2f(vec2u(texel & 7u, texel >> 3u)) + 0.5) / f32(PROBE_SIDE));
  for (var ray = texel; ray < count; ray += PROBE_TEXELS) {
    let cached = probeRays[cacheIndex(probe, ray)];
    let distance = min(cachedDistance(cached), MAX_MOMENT_DISTANCE);
    let light = cachedLight(probe, ray, cached);
    mean.radiance += share * light.known;
    mean.unlitAlbedo += share * light.albedo;
    mean.moments += share * vec2f(distance, distance * distance);
    if (isJustTraced) {
      noteRay(ray, cached);
    }
  }
  return mean;
}

// A new probe would start with one bounce, and fade in from dark. So its hits take the even light that all further
// bounces would add up to. Cohen et al. 1988, "A Progressive Refinement Approach to Fast Radiosity Image Generation".
// Returns what that adds to the irradiance round `direction`, and the even light itself.
fn ambientEstimate(direction: vec3f) -> mat2x3f {
  var known = vec3f(0.0);
  var albedo = vec3f(0.0);
  var facing = vec4f(0.0);
  for (var i = 0u; i < PROBE_TEXELS; i++) {
    known += texelMeans[i].radiance;
    albedo += texelMeans[i].unlitAlbedo;
    facing += saturate(dot(direction, texelMeans[i].direction)) * vec4f(texelMeans[i].unlitAlbedo, 1.0);
  }
  let ambient = known / max(f32(PROBE_TEXELS) - albedo, vec3f((1.0 - MAX_AMBIENT_ALBEDO) * f32(PROBE_TEXELS)));
  return mat2x3f(ambient * facing.rgb / facing.a, ambient);
}

fn convolve(probe: u32, texel: u32, isJustTraced: bool) {
  let direction = texelMeans[texel].direction;
  var wide = vec4f(0.0);
  var narrow = vec4f(0.0);
  var moments = vec2f(0.0);
  for (var i = 0u; i < PROBE_TEXELS; i++) {
    let cosine = saturate(dot(direction, texelMeans[i].direction));
    let focused = square(square(square(square(square(cosine)))));
    wide += cosine * vec4f(texelMeans[i].radiance, 1.0);
    narrow += focused * vec4f(texelMeans[i].radiance, 1.0);
    moments += focused * texelMeans[i].moments;
  }
  if (isJustTraced) {
    let ambient = ambientEstimate(direction);
    wide += vec4f(wide.a * ambient[0], 0.0);
    narrow += vec4f(narrow.a * texelMeans[texel].unlitAlbedo * ambient[1], 0.0);
  }
  probes[probe].irradiance[texel] = packRadiance(wide.rgb / wide.a);
  probes[probe].radiance[texel] = packRadiance(narrow.rgb / narrow.a);
  probes[probe].moments[texel] = pack2x16float(moments / narrow.a);
}

fn bounceProbe(probe: u32, texel: u32) {
  let isJustTraced = probes[probe].tracedFrame == probeWork.now;
  // It may have been emptied since it was listed.
  let hasRays = probes[probe].rayCount > 0u;
  if (hasRays) {
    texelMeans[texel] = meanOfTexel(probe, texel, isJustTraced);
  }
  workgroupBarrier();
  if (hasRays) {
    convolve(probe, texel, isJustTraced);
  }
  storageBarrier();
  workgroupBarrier();
  if (texel == 0u && hasRays && isJustTraced) {
    probes[probe].state = select(PROBE_ROUGH, PROBE_FULL, probes[probe].rayCount == probeWork.fullRays);
    relocate(probe);
    forgetRays();
  }
  workgroupBarrier();
}

// The workgroups share the list between them.
@compute @workgroup_size(PROBE_TEXELS)
fn bounceProbes(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) texel: u32) {
  for (var i = group.x; i < dueProbes[0]; i += groups.x) {
    bounceProbe(dueProbes[1u + i], texel);
  }
}
