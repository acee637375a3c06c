// Lights one slot, be it a miss or a hit, into the thread's `lightSum`.
import package::materials::material::HAS_SOLIDS;
import package::render::rays::batches::{BATCH_REFLECTIONS, batch, batchKind};
import package::render::rays::light_sum::{addLight, lightSum};
import package::render::rays::mirror::{FLAT_COSINE, colorKeyOf, isPerfectMirror, lobeShare, rayAlpha};
import package::render::rays::past_light::pixelLightOf;
import package::render::rays::queue::{
  Bounce, FATE_GLASS, FATE_MISS, FATE_WORLD_HIT, OWNER_DISTORTED, OWNER_MAY_GO_ON, QueuedRay, RayHit, RayResult, SHARP_SPREAD,
  SLOT_HIT, cellOfOwner, densityOf, loadRay, ownerOf, packFound, slots, spreadOf, stateOf, storeResult, transmittanceOf
};
import package::render::rays::shade::{Arrival, addSurfaceLight};
import package::render::reflections::anisotropy::{HAS_ANISOTROPY, sampleStretched, stretchedLobe};
import package::render::screen::view::{project, view};
import package::render::volume::grid::{CASCADE_COUNT, mapTaps, probeGrid, probeRadiance};
import package::render::volume::lookup::{isProbe, makeQuery};
import package::render::volume::trust::{Viewer, addProbeLight, findProbe};
import package::shading::brdf::lobeAlbedos;
import package::shading::math::{FAR, keptAbove, luminance};
import package::shading::packing::{packDirection, unpackDirection};
import package::shading::random::{hash, random2, seedRandom};
import package::shading::sampling::sampleVisibleNormal;
import package::shading::translucency::HAS_TRANSLUCENCY;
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
// The probes are too coarse to end a path between surfaces that are within this many spacings. It gets more bounces there.
const CREVICE_SPACINGS = 1.0;
const CREVICE_BOUNCES = 3u;
// This share of a narrow lobe at a hit, from its tail, gets no rays: no filter is wide enough to spread what they find.
// The cut fades out between these values of roughness, since a wider lobe's tail may be all that meets a lamp.
const BOUNCE_TAIL_CUT = 0.1;
const TAIL_CUT_ROUGHNESS = vec2f(0.15, 0.2);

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
    if (spreadOf(ray) < SHARP_SPREAD) {
      whole = skyRadiance(direction);
    }
    // The pixel's light sample brings the rest of the bright parts.
    sky = mix(sky, whole, lobeShare(densityOf(ray), brightSkyDensity(direction)));
  }
  addLight(transmittance * sky);
}

// A ray's way from its pixel.
struct Path {
  owner: u32,
  pixelLight: vec3f,
  // The pixel's depth, and the length of the rays since.
  depth: f32,
  length: f32,
  throughput: vec3f,
  hits: u32,
}

// The path of a pixel whose ray has ended at `hit`.
fn pathTo(owner: u32, hit: RayHit) -> Path {
  return Path(owner, pixelLightOf(owner), project(view.pixel_from_world, hit.position - hit.distance * hit.direction).z, 0.0, vec3f(1.0), 0u);
}

// Whether a reflection goes on from the hit. A mirror with an environment of its own shows that, and not the scene.
fn reflectsOn(path: Path, hit: RayHit, albedo: f32) -> bool {
  let surface = hit.surface;
  let isTrueMirror = isPerfectMirror(surface.roughness) && albedo > MIN_MIRROR_ALBEDO && surface.metalness > 0.5;
  let showsGloss = hit.isSharp && (path.owner & OWNER_DISTORTED) == 0u;
  let isMirror = isTrueMirror || (showsGloss && surface.roughness < MAX_BOUNCE_ROUGHNESS && albedo > MIN_BOUNCE_ALBEDO);
  let isInCrevice = hitLighting.reflectionBounces > 1u && hit.distance < CREVICE_SPACINGS * probeGrid.cascades[0].spacing;
  return isMirror && surface.skyGain > 0.0 && path.hits + 1u < hitLighting.reflectionBounces + select(0u, CREVICE_BOUNCES, isInCrevice);
}

// Adds the light of the next hit of `path`. Every kernel calls it in one place, since most of a kernel's compile time goes to it.
fn addHitLight(path: Path, hit: ptr<function, RayHit>) -> Bounce {
  let front = *hit;
  let isDiffuse = batchKind() != BATCH_REFLECTIONS;
  let start = path.depth + path.length;
  let fog = fogShare(start, start + front.distance) * f32(!isDiffuse);
  addLight(path.throughput * fog * world.fogColor);
  let throughput = path.throughput * (1.0 - fog) * front.transmittance;
  if (HAS_SOLIDS && front.fate == FATE_GLASS) {
    return Bounce(front.direction, throughput, 0.0, false, 0u);
  }
  lightSum.faintLevel = luminance(path.pixelLight) * select(FAINT_SHARE, SHARP_FAINT_SHARE, front.isSharp);
  let surface = front.surface;
  let albedo = lobeAlbedos(surface, -front.direction).specular;
  let bounces = !isDiffuse && reflectsOn(path, front, luminance(albedo));
  let viewer = Viewer(path.pixelLight, path.length + front.distance);
  let goingOn = addSurfaceLight(hit, Arrival(viewer, throughput, isDiffuse, bounces, (path.owner & OWNER_MAY_GO_ON) != 0u));
  if (!bounces) {
    return Bounce((*hit).surface.faceNormal, goingOn, 0.0, false, 0u);
  }
  let alpha = rayAlpha(surface.roughness);
  let u = random2();
  let cut = BOUNCE_TAIL_CUT * (1.0 - smoothstep(TAIL_CUT_ROUGHNESS.x, TAIL_CUT_ROUGHNESS.y, surface.roughness));
  var direction = reflect(front.direction, sampleVisibleNormal(surface.normal, -front.direction, alpha, u * vec2f(1.0 - cut, 1.0)));
  if (HAS_ANISOTROPY && front.stretch < 0.0) {
    direction = sampleStretched(stretchedLobe(surface.normal, surface.roughness, front.stretch), -front.direction, u);
  }
  let isFlat = front.isFlat && dot(surface.normal, surface.faceNormal) > FLAT_COSINE;
  return Bounce(keptAbove(direction, surface.faceNormal), throughput * albedo * surface.skyGain, alpha, isFlat, colorKeyOf(surface.baseColor));
}

fn seedSlot(slot: u32, stream: u32) {
  // A cell's diffuse rays of one frame differ in their directions.
  let direction = select(0u, slots[slot].tail.z, batchKind() != BATCH_REFLECTIONS && stateOf(slot) == SLOT_HIT);
  seedRandom(cellOfOwner(ownerOf(slot)), 16u * view.frameSeed + 8u * stream + batch.index + 64u * hash(direction));
}

fn lightMiss(slot: u32) {
  let ray = loadRay(slot);
  addMissLight(ray, transmittanceOf(slot));
  if (!lightSum.isIncomplete) {
    storeResult(slot, RayResult(packFound(lightSum.radiance, FAR, FATE_MISS), ray.direction, lightSum.lastShadowRay), Bounce());
  }
}

// `left` is the face that the slot's first hit was lit on.
fn storeLitHit(slot: u32, hit: RayHit, left: RayHit, bounce: Bounce) {
  let found = packFound(lightSum.radiance, hit.distance, select(hit.fate, FATE_WORLD_HIT, hit.fate == FATE_GLASS));
  storeResult(slot, RayResult(found, packDirection(hit.direction), lightSum.lastShadowRay), bounce);
  if (HAS_TRANSLUCENCY && batchKind() != BATCH_REFLECTIONS) {
    slots[slot].head = vec4u(bitcast<vec3u>(left.position), ownerOf(slot));
  }
}
