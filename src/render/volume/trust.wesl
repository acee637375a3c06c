// The probe for a point that a pixel's ray found. The pixel sees the point, so its own light tells which probes can be
// taken with no ray, and stands in for one that is hidden.
import package::bvh::traverse::Ray;
import package::render::rays::light_sum::{addLight, addShadowedLight};
import package::render::rays::shadow_queue::SHADOW_TO_PROBE;
import package::shading::math::{TINY, luminance};
import package::shading::packing::equalAreaFromDirection;
import package::render::volume::grid::{CASCADE_COUNT, MapTaps, PROBE_SIDE, probeGrid, probeIrradiance, probeTexel};
import package::render::volume::lookup::{LIKELY_SEEN, NO_PROBE, Query, chooseProbe, confirmingRay, cornerOf, drawnOrSky, want};

// A probe within this factor of light that is known to be right is taken as right too.
const TRUSTED_RATIO = 2.0;
// Probes that agree with each other are still tested once they are this much brighter than the pixel.
const MAX_UNTESTED_RATIO = 8.0;
// Where a faint leak would show, the depth moments must be this sure, and all of the point's probes within this factor.
const SURELY_SEEN = 0.99;
const WARY_RATIO = 1.5;
// A point within this many spacings of the pixel lies in a corner or a gap, where the depth moments are too coarse, and where light that
// was trusted for being like the pixel's comes back to the pixel and grows. Further costs more rays.
const CORNER_REACH = 0.35;
// The share of the pixel's light that stands in for a probe in a corner. The probes' own level caps it, since the pixel
// has light that the point samples for itself. Less than all, so that it dies out in a white crack.
const MIN_CORNER_SHARE = 0.5;
const MAX_CORNER_SHARE = 0.95;

struct Viewer {
  // The pixel's diffuse light in the last frame.
  light: vec3f,
  // From the pixel's surface to the point.
  distance: f32,
}

struct Found {
  // This is a probe's index, or OPEN_SKY where no cascade has one.
  probe: u32,
  cascade: u32,
  // Unless the probe is trusted, `ray` must confirm that it is in sight.
  isTrusted: bool,
  ray: Ray,
  // Whether the depth moments expect that, and are fine enough to tell.
  isLikelySeen: bool,
  // If it is hidden, this probe takes its place. If that is NO_PROBE, this share of the viewer's light does.
  substitute: u32,
  viewerShare: f32,
}

// A probe that is not much brighter than the viewer, or than the point's other probes, cannot be a leak worth a ray.
// If `isWary`, both must hold, and it must be in plain sight.
fn findProbe(query: Query, direction: vec3f, viewer: Viewer, isWary: bool) -> Found {
  let choice = chooseProbe(query, probeTexel(vec2i(equalAreaFromDirection(direction) * f32(PROBE_SIDE))));
  let hasDrawn = choice.cascade < CASCADE_COUNT;
  let isInCorner = viewer.distance < CORNER_REACH * ldexp(probeGrid.cascades[0].spacing, i32(choice.cascade));
  let mayTrust = !isWary && !isInCorner;
  let level = luminance(viewer.light);
  let safeLevel = TRUSTED_RATIO * max(level, min(choice.darkestLevel, MAX_UNTESTED_RATIO * level));
  let isPlausible = choice.drawn.seen > LIKELY_SEEN && choice.drawnLevel <= safeLevel;
  let isBeyondDoubt = choice.drawn.seen > SURELY_SEEN && choice.brightestLevel <= WARY_RATIO * min(choice.dimmestLevel, level);
  let isTrusted = probeGrid.tracesVisibility == 0u || (!isInCorner && select(isPlausible, isBeyondDoubt, isWary));
  var found = Found(drawnOrSky(choice), choice.cascade, isTrusted && hasDrawn, confirmingRay(query, choice), choice.drawn.seen > LIKELY_SEEN && !isInCorner, NO_PROBE, 0.0);
  if (!hasDrawn) {
    return found;
  }
  want(found.probe);
  if (found.isTrusted) {
    return found;
  }
  if (mayTrust && choice.darkestLevel <= level) {
    found.substitute = choice.darkest;
    want(found.substitute);
  } else {
    // A hidden probe may be out of doors: its colour means nothing, and its level only caps the viewer's.
    let cap = select(select(choice.drawnLevel, choice.darkestLevel, choice.darkest != NO_PROBE), choice.brightestLevel, isInCorner);
    found.viewerShare = clamp(cap / max(level, TINY), MIN_CORNER_SHARE * f32(isInCorner), MAX_CORNER_SHARE);
  }
  return found;
}

// `flags` are added to those of the confirming ray.
fn addProbeLight(found: Found, flags: u32, ifSeen: vec3f, ifHidden: vec3f) {
  if (found.isTrusted) {
    addLight(ifSeen);
  } else {
    addShadowedLight(found.ray, SHADOW_TO_PROBE | flags, ifSeen, ifHidden);
  }
}

// Irradiance with no noise from the draw, for where it is seen directly: all of the cell's probes that agree
// with the one that was found.
fn blendedIrradiance(query: Query, found: Found, taps: MapTaps) -> vec3f {
  let confirmed = luminance(probeIrradiance(found.probe, taps));
  var sum = vec4f(0.0);
  for (var corner = 0u; corner < 8u; corner++) {
    let candidate = cornerOf(query, found.cascade, corner);
    if (candidate.weight > 0.0) {
      let irradiance = probeIrradiance(candidate.probe, taps);
      let level = luminance(irradiance);
      if (level <= TRUSTED_RATIO * confirmed && confirmed <= TRUSTED_RATIO * level) {
        sum += candidate.weight * vec4f(irradiance, 1.0);
      }
    }
  }
  return sum.rgb / max(sum.a, TINY);
}
