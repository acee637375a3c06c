// Makes a sample of each diffuse ray, with one shadow ray each for the emitters and the bright sky.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::diffuse::horizon::horizonOpenness;
import package::render::diffuse::links::{MAX_CELL_RAYS, cellRaysAt, diffuseLinks, rayTexel, turnOfRay};
import package::render::diffuse::lobe::{NO_LOBE, packLobe};
import package::render::diffuse::paths::{OpenPath, packPath, pathsOut};
import package::render::diffuse::sample::{DiffuseSample, storeSample};
import package::render::rays::batches::{NO_RAY, ownSlot};
import package::render::rays::direct::shadowOf;
import package::render::rays::light_sum::MIN_CHANCE;
import package::render::rays::past_light::{pastLight, pastLightAt};
import package::render::rays::queue::{FATE_BITS, FATE_MISS, OWNER_CONTINUED, bounceOf, cellOfOwner, goesOn, ownerOf, resultOf, slots};
import package::render::screen::cell_pixel::pixelOfCell;
import package::render::screen::faces::{PixelFace, faceAt, faceOfCell};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::{centerAt, gridStride, likeness, packGuide};
import package::render::screen::signal::HIT_DISTANCE_PIXELS;
import package::render::screen::view::{pixelWidthAt, toEyeAt, view};
import package::shading::brdf::{ggxAlbedoTerms, ggxAlpha, ggxDistribution, ggxVisibility};
import package::shading::math::{PI, TINY, keptAbove, luminance, maxOf, safeRadiance};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::random::{evenRandom2, seedRandom};
import package::shading::surface::{SURFACE_CATCHER, depthOf, flagsOf, kindOf, roughnessOf, smoothNormalOf};
import package::world::lights::emitters::sampleEmitters;
import package::world::lights::lights::LightSample;
import package::world::sky::sky::{gatheredSky, sampleBrightSky};
import package::world::world::world;

const PIXEL_EMITTER_CANDIDATES = 4u;
// A ray nearer to the horizon adds to the direction of the light only what such rays do on average.
const MIN_DIRECTION_COSINE = 0.2;

// Diffuse rays are too few for a narrower specular lobe, or for the peak of one at a grazing angle.
const MIN_LOBE_ROUGHNESS = 0.45;
const MAX_LOBE_WEIGHT = 24.0;

// A light sample under this share of the pixel's light gets its shadow ray only by chance. Neighbouring cells draw one
// number for that, so that their threads skip their rays together.
const FAINT_SHARE = 0.05;

override HAS_HORIZON_OCCLUSION = false;

var diffuseWeights: texture_2d<u32>;

struct RoughLobe {
  normal: vec3f,
  toEye: vec3f,
  alpha: f32,
  albedo: f32,
}

fn roughLobeAt(pixel: vec2i, geometry: vec4u) -> RoughLobe {
  let normal = smoothNormalOf(geometry);
  let toEye = keptAbove(toEyeAt(pixel), normal);
  let roughness = max(roughnessOf(geometry), MIN_LOBE_ROUGHNESS);
  return RoughLobe(normal, toEye, ggxAlpha(roughness), dot(ggxAlbedoTerms(roughness, dot(normal, toEye)), vec2f(1.0)));
}

// The lobe over the diffuse one, each with an albedo of 1.
fn lobeWeight(lobe: RoughLobe, toLight: vec3f) -> f32 {
  let visibility = ggxVisibility(dot(lobe.normal, lobe.toEye), saturate(dot(lobe.normal, toLight)), lobe.alpha);
  return PI * ggxDistribution(lobe.normal, normalize(lobe.toEye + toLight), lobe.alpha) * visibility / lobe.albedo;
}

fn keepPath(ray: u32, slot: u32, weight: vec3f) {
  let bounce = bounceOf(slots[slot].tail);
  let path = OpenPath(bitcast<vec3f>(slots[slot].head.xyz), bounce.direction, weight * bounce.throughput);
  textureStore(pathsOut, rayTexel(ray), select(vec4u(0u), packPath(path), goesOn(bounce)));
}

// The face at a random one of the pixels that a cell stands for, if that lies on the cell's own surface. A sun in the
// environment casts a sharp shadow, whose edge would otherwise show the cells as steps.
fn faceInCell(cell: vec2u, own: vec2i, turn: u32, geometry: vec4u, isBack: bool) -> PixelFace {
  let offset = (evenRandom2(cell, turn, 12u) - 0.5) * f32(gridStride());
  let pixel = clamp(own + vec2i(round(offset)), vec2i(0), vec2i(view.size) - 1);
  let other = loadGeometry(pixel);
  let isAlike = likeness(centerAt(own, packGuide(geometry)), pixel, packGuide(other), 1.0) > 0.5;
  return faceAt(select(own, pixel, isAlike), select(geometry, other, isAlike), isBack);
}

// The light is kept as the first two bands of spherical harmonics: its colour at the smooth normal, and the vector
// irradiance of its luminance. That vector's part along the normal says nothing new, so it gives way to the luminance
// that a rough specular lobe sees. Light from the back counts as if it came from the opposite way.
fn sampleOf(ray: u32, slot: u32) -> DiffuseSample {
  let cell = cellOfOwner(ownerOf(slot));
  let pixel = pixelOfCell(cell);
  let geometry = loadGeometry(pixel);
  let rays = cellRaysAt(diffuseLinks, vec2i(cell));
  let turn = turnOfRay(rays, ray - rays.first, view.frameSeed);
  let normal = smoothNormalOf(geometry);
  let isContinued = (ownerOf(slot) & OWNER_CONTINUED) != 0u;
  let picked = faceOfCell(cell, geometry, ray - rays.first);
  let drawnWeight = unpackRadiance(textureLoad(diffuseWeights, rayTexel(ray), 0).x);
  var weight = drawnWeight * select(picked.weight, vec3f(1.0), isContinued);
  if (HAS_HORIZON_OCCLUSION && !picked.isBack && !isContinued) {
    weight *= horizonOpenness(pixel, depthOf(geometry), normal, evenRandom2(cell, turn, 8u));
  }
  seedRandom(cell, ~(MAX_CELL_RAYS * view.frameSeed + ray - rays.first));
  keepPath(ray, slot, weight);
  let result = resultOf(slots[slot].body);
  var light = unpackRadiance(result.found.x) * weight;
  if (isContinued) {
    return DiffuseSample(vec4f(safeRadiance(light), 0.0), luminance(safeRadiance(light)) * normal, NO_LOBE, true);
  }
  let direction = unpackDirection(result.direction) * select(1.0, -1.0, picked.isBack);
  let isCatcher = kindOf(flagsOf(geometry)) == SURFACE_CATCHER;
  if (isCatcher) {
    light = drawnWeight * gatheredSky(direction) * f32((result.found.y & FATE_BITS) != FATE_MISS);
  }
  let cosine = dot(direction, normal);
  var flow = luminance(light) * direction / select(cosine, 0.5 * MIN_DIRECTION_COSINE, cosine < MIN_DIRECTION_COSINE);
  // The lobe's weight is 1 on average, so only how far the ray is from the pixel's mean need be weighted by it.
  let pastLevel = luminance(pastLightAt(pastLight, vec2u(pixel)));
  let lobe = roughLobeAt(pixel, geometry);
  var glossy = pastLevel + min(lobeWeight(lobe, direction), MAX_LOBE_WEIGHT) * (luminance(light) - drawnWeight.x * pastLevel);

  let rayLevel = luminance(light);
  let face = faceAt(pixel, geometry, picked.isBack);
  let faintLevel = max(FAINT_SHARE * pastLevel, TINY);
  let draw = evenRandom2(cell / 8u, turn, 9u).x;
  for (var source = u32(world.emitterCount == 0u || isCatcher); source < 1u + u32(world.environmentScale > 0.0); source++) {
    var sample: LightSample;
    var start = face;
    if (source == 0u) {
      sample = sampleEmitters(face.origin, face.normal, PIXEL_EMITTER_CANDIDATES);
    } else {
      sample = sampleBrightSky(evenRandom2(cell, turn, 1u).x);
      start = faceInCell(cell, pixel, turn, geometry, picked.isBack);
    }
    let chance = clamp(maxOf(sample.irradiance) / (PI * faintLevel), MIN_CHANCE, 1.0);
    sample.irradiance *= f32(draw < chance) / chance;
    let seen = shadowOf(sample, start.origin, face.normal, start.faceNormal, flagsOf(geometry));
    let arriving = safeRadiance(sample.irradiance * picked.weight * select(seen, 1.0 - seen, isCatcher) / PI);
    light += arriving * saturate(dot(sample.direction, face.normal));
    flow += luminance(arriving) * select(sample.direction, -sample.direction, picked.isBack);
    glossy += luminance(arriving) * saturate(dot(sample.direction, normal)) * lobeWeight(lobe, sample.direction);
  }
  flow += (glossy - dot(flow, normal)) * normal;
  let reach = saturate(bitcast<f32>(result.found.y) / (HIT_DISTANCE_PIXELS * pixelWidthAt(depthOf(geometry))));
  // A sample that is mostly its light samples' is no reason to send rays its way.
  let radiance = select(0.0, luminance(unpackRadiance(result.found.x)), rayLevel > 0.5 * luminance(light));
  return DiffuseSample(vec4f(safeRadiance(light), 1.0 - drawnWeight.x * (1.0 - reach)), flow, packLobe(direction, radiance, pastLevel), false);
}

@compute @workgroup_size(LINEAR_GROUP)
fn gatherDiffuse(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let ray = linearIndex(id, groups);
  let slot = ownSlot(ray);
  if (slot != NO_RAY) {
    storeSample(slot, sampleOf(ray, slot));
  }
}
