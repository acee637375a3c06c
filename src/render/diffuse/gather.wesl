// Makes each cell's sample from its ray, and from one shadow ray each for the emitters and the bright sky.
import package::render::diffuse::horizon::horizonOpenness;
import package::render::diffuse::paths::{OpenPath, packPath, pathsOut};
import package::render::rays::direct::shadowOf;
import package::render::rays::light_sum::MIN_CHANCE;
import package::render::rays::past_light::{pastLight, pastLightAt};
import package::render::rays::queue::{FATE_BITS, FATE_MISS, bounceOf, goesOn};
import package::render::rays::results::{LINK_CONTINUED, NO_LINK, intervalOf, linkedResult, linkedSlot, litSlots, rayLinks};
import package::render::screen::faces::{PixelFace, faceAt, faceOfCell};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::{centerAt, gridStride, likeness, packGuide};
import package::render::screen::signal::HIT_DISTANCE_PIXELS;
import package::render::screen::view::{isInside, pixelWidthAt, toEyeAt, view};
import package::shading::brdf::{ggxAlbedoTerms, ggxAlpha, ggxDistribution, ggxVisibility};
import package::shading::math::{PI, TINY, keptAbove, luminance, maxOf, safeRadiance};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::random::{evenRandom2, seedRandom};
import package::shading::surface::{SURFACE_CATCHER, depthOf, flagsOf, kindOf, roughnessOf, smoothNormalOf, takesLight};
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

// A light sample under this share of the pixel's light gets its shadow ray only by chance. A workgroup draws one number
// for that, so that its threads skip their rays together.
const FAINT_SHARE = 0.05;

override HAS_HORIZON_OCCLUSION = false;

var rawSignalOut: texture_storage_2d<rgba16float, write>;
var rawDirectionOut: texture_storage_2d<rgba16float, write>;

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

fn keepPath(cell: vec2u, link: u32, weight: vec3f) {
  var texel = vec4u(0u);
  if (link != NO_LINK) {
    let bounce = bounceOf(litSlots[linkedSlot(link)].tail);
    if (goesOn(bounce)) {
      texel = packPath(OpenPath(bitcast<vec3f>(litSlots[linkedSlot(link)].head.xyz), bounce.direction, weight * bounce.throughput));
    }
  }
  textureStore(pathsOut, cell, texel);
}

// The face at a random one of the pixels that a cell stands for, if that lies on the cell's own surface. A sun in the
// environment casts a sharp shadow, whose edge would otherwise show the cells as steps.
fn faceInCell(cell: vec2u, geometry: vec4u, isBack: bool) -> PixelFace {
  let own = vec2i(cell) * gridStride();
  let offset = (evenRandom2(cell, view.frameSeed, 12u) - 0.5) * f32(gridStride());
  let pixel = clamp(own + vec2i(round(offset)), vec2i(0), vec2i(view.size) - 1);
  let other = loadGeometry(pixel);
  let isAlike = likeness(centerAt(own, packGuide(geometry)), pixel, packGuide(other), 1.0) > 0.5;
  return faceAt(select(own, pixel, isAlike), select(geometry, other, isAlike), isBack);
}

// The light is kept as the first two bands of spherical harmonics: its colour at the smooth normal, and the vector
// irradiance of its luminance. That vector's part along the normal says nothing new, so it gives way to the luminance
// that a rough specular lobe sees. Light from the back counts as if it came from the opposite way.
@compute @workgroup_size(8, 8)
fn gatherDiffuse(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy) * gridStride();
  let geometry = loadGeometry(pixel);
  if (!isInside(pixel, view.size) || !takesLight(geometry)) {
    return;
  }
  let link = textureLoad(rayLinks, id.xy, 0).xy;
  let normal = smoothNormalOf(geometry);
  let picked = faceOfCell(id.xy, geometry);
  let isContinued = (link.x & LINK_CONTINUED) != 0u;
  let drawnWeight = unpackRadiance(link.y);
  var weight = drawnWeight * select(picked.weight, vec3f(1.0), isContinued);
  if (HAS_HORIZON_OCCLUSION && link.x != NO_LINK && !picked.isBack && !isContinued) {
    weight *= horizonOpenness(pixel, depthOf(geometry), normal, evenRandom2(id.xy, view.frameSeed, 8u));
  }
  seedRandom(id.xy, ~view.frameSeed);
  keepPath(id.xy, link.x, weight);
  if (link.x == NO_LINK) {
    textureStore(rawSignalOut, id.xy, vec4f(0.0));
    textureStore(rawDirectionOut, id.xy, vec4f(0.0));
    return;
  }
  let result = linkedResult(link.x);
  let interval = f32(intervalOf(link.x));
  var light = unpackRadiance(result.found.x) * weight;
  if (isContinued) {
    textureStore(rawSignalOut, id.xy, vec4f(safeRadiance(light), 0.0));
    textureStore(rawDirectionOut, id.xy, vec4f(luminance(safeRadiance(light)) * normal, -interval));
    return;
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

  let face = faceAt(pixel, geometry, picked.isBack);
  let faintLevel = max(FAINT_SHARE * pastLevel, TINY);
  let draw = evenRandom2(id.xy / 8u, view.frameSeed, 9u).x;
  for (var source = u32(world.emitterCount == 0u || isCatcher); source < 1u + u32(world.environmentScale > 0.0); source++) {
    var sample: LightSample;
    var start = face;
    if (source == 0u) {
      sample = sampleEmitters(face.origin, face.normal, PIXEL_EMITTER_CANDIDATES);
    } else {
      sample = sampleBrightSky(evenRandom2(id.xy, view.frameSeed, 1u).x);
      start = faceInCell(id.xy, geometry, picked.isBack);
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
  textureStore(rawSignalOut, id.xy, vec4f(safeRadiance(light), 1.0 - drawnWeight.x * (1.0 - reach)));
  textureStore(rawDirectionOut, id.xy, vec4f(clamp(flow, vec3f(-6e4), vec3f(6e4)), interval));
}
