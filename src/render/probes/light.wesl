// Casts the shadow rays of the scheduled probes' cached hits, and links each hit to a probe that it can see.
import package::materials::alpha::{ALPHA_DITHERED, chooseAlphaMethod};
import package::render::probes::work::{
  ALBEDO_SUNLIT, JOB_RELIGHT, LINK_PROBE, LINK_SOURCE, RAY_HIT, RAY_MIRROR, RAY_THROUGH, cacheIndex, cachedDistance, cachedSkyGain,
  jobAt, linkTo, probeRayDirection, probeRaySeed, probeRays, probeWork
};
import package::render::rays::direct::{SOURCE_BRIGHT_SKY, SOURCE_COUNT, SOURCE_SUN, sampleSource, shadowAtHit, traceShadow};
import package::shading::math::PI;
import package::shading::packing::{directionFromOctahedral, packDirection, packRadiance, unpackDirection};
import package::shading::random::{random, seedRandom};
import package::render::volume::grid::{probePosition, probeSpacing, probes};
import package::render::volume::lookup::{NO_PROBE, findLink, isProbe, makeQuery};

// The cached distance is good to 1 part in 1,000, so the point is taken this far from it, in the open.
const HIT_MARGIN = 0.002;

fn lightCachedHit(index: u32, position: vec3f, normal: vec3f, isMirror: bool) {
  var localLight = vec3f(0.0);
  var isSunlit = false;
  chooseAlphaMethod(ALPHA_DITHERED, random());
  for (var source = 0u; source < SOURCE_COUNT; source++) {
    let drawn = sampleSource(source, position, normal);
    if (isMirror && drawn.isLightObject) {
      continue;
    }
    let sample = drawn.light;
    let shadow = traceShadow(shadowAtHit(source == SOURCE_SUN, sample, position, normal, normal, 0u));
    // Sunlight through tinted glass has a colour of its own, so it is kept with the local lights'.
    if (source == SOURCE_SUN && all(shadow == vec3f(1.0))) {
      isSunlit = true;
    } else {
      let gain = select(1.0, cachedSkyGain(probeRays[index]), source == SOURCE_BRIGHT_SKY);
      localLight += gain * sample.irradiance * shadow * saturate(dot(sample.direction, normal)) / PI;
    }
  }
  probeRays[index].localLight = packRadiance(localLight);
  probeRays[index].albedo = (probeRays[index].albedo & ~ALBEDO_SUNLIT) | select(0u, ALBEDO_SUNLIT, isSunlit);
}

// A job's first `fullRays` threads cast shadow rays and the next as many make links, so neither waits for the other.
@compute @workgroup_size(64)
fn lightProbes(@builtin(global_invocation_id) id: vec3u) {
  let job = jobAt(id.x / (2u * probeWork.fullRays));
  let probe = job & 0xffffu;
  let ray = id.x % probeWork.fullRays;
  if (job == 0u || ray >= probes[probe].rayCount) {
    return;
  }
  if (ray == 0u) {
    probes[probe].litFrame = probeWork.now;
    probes[probe].lightDrift = 0.0;
  }
  let index = cacheIndex(probe, ray);
  let cached = probeRays[index];
  if ((cached.link & RAY_HIT) == 0u) {
    return;
  }
  let direction = unpackDirection(packDirection(probeRayDirection(probe, ray, probes[probe].rayCount)));
  let path = direction * (cachedDistance(cached) * probeSpacing(probe));
  let isThrough = (cached.link & RAY_THROUGH) != 0u;
  let position = probePosition(probe) + path * select(1.0 - HIT_MARGIN, 1.0 + HIT_MARGIN, isThrough);
  let normal = directionFromOctahedral(unpack4x8snorm(cached.shape).xy);
  seedRandom(vec2u(probeRaySeed(probe, ray)), 0u);
  if ((id.x & probeWork.fullRays) == 0u) {
    lightCachedHit(index, position, normal, (cached.link & RAY_MIRROR) != 0u);
    return;
  }
  let source = cached.link & LINK_PROBE;
  if (job - probe != JOB_RELIGHT || !isProbe(source) || linkTo(source) != (cached.link & LINK_SOURCE)) {
    seedRandom(vec2u(probeRaySeed(probe, ray)), 1u);
    var found = findLink(makeQuery(position, normal, path * select(HIT_MARGIN - 1.0, HIT_MARGIN, isThrough), true));
    // The probe itself sees the hit, so its own light cannot leak.
    found = select(found, probe, found == NO_PROBE);
    probeRays[index].link = (cached.link & ~LINK_SOURCE) | select(found, linkTo(found), isProbe(found));
  }
}
