// Lights one slot, be it a miss or a hit, into the thread's `lightSum`.
import package::materials::material::HAS_SOLIDS;
import package::render::rays::batches::{BATCH_REFLECTIONS, batch, batchKind};
import package::render::rays::light_sum::{addLight, lightSum};
import package::render::rays::mirror::{isPerfectMirror, rayAlpha};
import package::render::rays::past_light::pixelLightOf;
import package::render::rays::queue::{
  Bounce, FATE_GLASS, FATE_MISS, FATE_WORLD_HIT, OWNER_MAY_GO_ON, QueuedRay, RayHit, RayResult, SLOT_MISS, cellOfOwner, densityOf,
  isSharp, loadHit, loadRay, ownerOf, packFound, stateOf, transmittanceOf
};
import package::render::rays::shade::{addGlossyLight, addMatteLight};
import package::render::screen::view::{project, view};
import package::render::volume::grid::{CASCADE_COUNT, mapTaps, probeRadiance};
import package::render::volume::lookup::{isProbe, makeQuery};
import package::render::volume::trust::{Viewer, addProbeLight, findProbe};
import package::shading::brdf::lobeAlbedos;
import package::shading::math::{FAR, keptAbove, luminance};
import package::shading::packing::{packDirection, unpackDirection};
import package::shading::random::{random2, seedRandom};
import package::shading::sampling::{powerHeuristic, sampleVisibleNormal};
import package::world::sky::sky::{blurredSky, brightSkyDensity, gatheredSky, skyRadiance};
import package::world::world::{fogShare, world};

struct HitLighting { // @host
  reflectionBounces: u32,
  shadowCapacity: u32,
}

// Whether any ray is short enough to end among the probes.
override HAS_SHORT_RAYS = false;
// A hit that is rougher, or reflects less, takes its reflection from the probes.
const MAX_BOUNCE_ROUGHNESS = 0.35;
const MIN_BOUNCE_ALBEDO = 0.2;
// A perfect mirror that reflects this much sends a wide lobe's rays on too.
const MIN_MIRROR_ALBEDO = 0.5;

// Light under this share of the pixel's is faint. A wide lobe's rays differ by far more than that anyway, while a sharp
// one shows every ray.
const FAINT_SHARE = 0.25;
const SHARP_FAINT_SHARE = 0.01;

var<uniform> hitLighting: HitLighting;

fn addMissLight(ray: QueuedRay, transmittance: vec3f) {
  let direction = unpackDirection(ray.direction);
  if (HAS_SHORT_RAYS && ray.maxDistance < FAR) {
    let path = ray.maxDistance * direction;
    let viewer = Viewer(pixelLightOf(ray.owner), ray.maxDistance);
    let found = findProbe(makeQuery(ray.origin + path, vec3f(0.0), -path, false), direction, viewer, false);
    if (found.cascade < CASCADE_COUNT) {
      let taps = mapTaps(direction);
      var ifHidden = found.viewerShare * viewer.light;
      if (isProbe(found.substitute)) {
        ifHidden = probeRadiance(found.substitute, taps);
      }
      addProbeLight(found, 0u, transmittance * probeRadiance(found.probe, taps), transmittance * ifHidden);
      return;
    }
  }
  var sky = gatheredSky(direction);
  if (batchKind() == BATCH_REFLECTIONS) {
    var whole = blurredSky(direction);
    if (isSharp(ray)) {
      whole = skyRadiance(direction);
    }
    // The pixel's light sample brings the rest of the bright parts.
    sky = mix(sky, whole, powerHeuristic(densityOf(ray), brightSkyDensity(direction)));
  }
  addLight(transmittance * sky);
}

// A reflection's way from its pixel.
struct Path {
  pixelLight: vec3f,
  // The pixel's depth, and the length of the rays since.
  depth: f32,
  length: f32,
  throughput: vec3f,
  hits: u32,
}

// The path of a pixel whose ray along `direction` has ended `distance` away, at `position`.
fn pathFrom(owner: u32, position: vec3f, direction: vec3f, distance: f32) -> Path {
  return Path(pixelLightOf(owner), project(view.pixel_from_world, position - distance * direction).z, 0.0, vec3f(1.0), 0u);
}

// Adds the light of the next hit of `path`.
fn addReflectedLight(path: Path, hit: RayHit) -> Bounce {
  let start = path.depth + path.length;
  let fog = fogShare(start, start + hit.distance);
  addLight(path.throughput * fog * world.fogColor);
  let throughput = path.throughput * (1.0 - fog) * hit.transmittance;
  if (HAS_SOLIDS && hit.fate == FATE_GLASS) {
    return Bounce(hit.direction, throughput, 0.0);
  }
  lightSum.faintLevel = luminance(path.pixelLight) * select(FAINT_SHARE, SHARP_FAINT_SHARE, hit.isSharp);
  let surface = hit.surface;
  let albedo = lobeAlbedos(surface, -hit.direction).specular;
  let isTrueMirror = isPerfectMirror(surface.roughness) && luminance(albedo) > MIN_MIRROR_ALBEDO && surface.metalness > 0.5;
  let isMirror = isTrueMirror || (hit.isSharp && surface.roughness < MAX_BOUNCE_ROUGHNESS && luminance(albedo) > MIN_BOUNCE_ALBEDO);
  // A mirror with an environment of its own shows that, and not the scene.
  let bounces = isMirror && surface.skyGain > 0.0 && path.hits + 1u < hitLighting.reflectionBounces;
  addGlossyLight(hit, Viewer(path.pixelLight, path.length + hit.distance), throughput, !bounces);
  if (!bounces) {
    return Bounce();
  }
  let alpha = rayAlpha(surface.roughness);
  let direction = reflect(hit.direction, sampleVisibleNormal(surface.normal, -hit.direction, alpha, random2()));
  return Bounce(keptAbove(direction, surface.faceNormal), throughput * albedo * surface.skyGain, alpha);
}

fn seedSlot(slot: u32, stream: u32) {
  seedRandom(cellOfOwner(ownerOf(slot)), 16u * view.frameSeed + 8u * stream + batch.index);
}

struct LitSlot {
  result: RayResult,
  bounce: Bounce,
}

fn lightSlot(slot: u32) -> LitSlot {
  seedSlot(slot, 0u);
  if (stateOf(slot) == SLOT_MISS) {
    let ray = loadRay(slot);
    addMissLight(ray, transmittanceOf(slot));
    return LitSlot(RayResult(packFound(lightSum.radiance, FAR, FATE_MISS), ray.direction, lightSum.lastShadowRay), Bounce());
  }
  let hit = loadHit(slot);
  var bounce = Bounce();
  if (batchKind() == BATCH_REFLECTIONS) {
    bounce = addReflectedLight(pathFrom(ownerOf(slot), hit.position, hit.direction, hit.distance), hit);
  } else {
    let viewer = Viewer(pixelLightOf(ownerOf(slot)), hit.distance);
    lightSum.faintLevel = FAINT_SHARE * luminance(viewer.light);
    bounce = addMatteLight(hit, viewer, (ownerOf(slot) & OWNER_MAY_GO_ON) != 0u);
  }
  return LitSlot(RayResult(packFound(lightSum.radiance, hit.distance, select(hit.fate, FATE_WORLD_HIT, hit.fate == FATE_GLASS)), packDirection(hit.direction), lightSum.lastShadowRay), bounce);
}
