// Adds a light sample of the bright sky, and one of the emitters, to each reflection ray. A rough lobe's own rays find a
// sun or a small lamp too seldom.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::batches::{NO_RAY, ownSlot};
import package::render::rays::direct::shadowOf;
import package::render::rays::light_sum::MIN_CHANCE;
import package::render::rays::mirror::{isPerfectMirror, lobeShare};
import package::render::rays::onward::dropOnward;
import package::render::rays::past_light::{pastLight, pastLightAt};
import package::render::rays::queue::{FATE_BITS, cellOfOwner, ownerOf, packFound, slots};
import package::render::reflections::anisotropy::{evaluateStretched, isAnisotropicAt, stretchedLobeAt};
import package::render::screen::gbuffer::{loadGeometry, rayOriginAt};
import package::render::screen::view::{toEyeAt, view};
import package::shading::brdf::{ggxAlbedoTerms, ggxAlpha, ggxDistribution, ggxVisibility, reflectionDensity};
import package::shading::math::{TINY, luminance, maxOf, safeRadiance};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::random::{evenRandom2, random, random2, seedRandom};
import package::shading::surface::{faceNormalOf, roughnessOf, smoothNormalOf};
import package::world::lights::emitters::{EmitterSample, sampleEmitter};
import package::world::sky::sky::{brightSkyDensity, sampleBrightSky};
import package::world::world::world;

// A sample under this share of the pixel's light gets its shadow ray only by chance, and one far under it gets none.
const FAINT_SHARE = 0.1;
const UNSEEN_SHARE = 0.0001;

// Returns the light, and the distance to the source that gives most of it.
fn highlightAt(pixel: vec2u, geometry: vec4u) -> vec4f {
  let origin = rayOriginAt(vec2i(pixel), geometry);
  let normal = unpackDirection(geometry.y);
  let toEye = toEyeAt(vec2i(pixel));
  let cosEye = saturate(dot(normal, toEye));
  let alpha = ggxAlpha(roughnessOf(geometry));
  // The reflection is the mean radiance over the lobe, which the material then multiplies by the lobe's albedo.
  let albedo = dot(ggxAlbedoTerms(roughnessOf(geometry), cosEye), vec2f(1.0));
  let level = max(luminance(pastLightAt(pastLight, pixel)), TINY);
  seedRandom(pixel, view.frameSeed + 0x40000000u);
  var sum = vec4f(0.0);
  for (var source = u32(world.emitterCount == 0u); source < 1u + u32(world.environmentScale > 0.0); source++) {
    var sample: EmitterSample;
    if (source == 0u) {
      sample = sampleEmitter(origin, random(), random2());
    } else {
      sample.light = sampleBrightSky(evenRandom2(pixel, view.frameSeed, 11u).x);
      sample.directionDensity = brightSkyDensity(sample.light.direction);
    }
    let toLight = sample.light.direction;
    let cosine = saturate(dot(normal, toLight));
    var lobe = ggxDistribution(normal, normalize(toEye + toLight), alpha) * ggxVisibility(cosEye, cosine, alpha) * cosine / albedo;
    var density = reflectionDensity(normal, toEye, toLight, alpha);
    if (isAnisotropicAt(vec2i(pixel))) {
      let stretched = evaluateStretched(stretchedLobeAt(vec2i(pixel), normal, roughnessOf(geometry)), toEye, toLight);
      lobe = stretched.x;
      density = stretched.y;
    }
    let share = 1.0 - lobeShare(density, sample.directionDensity);
    // A steep normal map may face what lies under its own surface.
    let isAbove = dot(toLight, smoothNormalOf(geometry)) > 0.0;
    let light = safeRadiance(sample.light.irradiance * (lobe * share * f32(isAbove)));
    let chance = clamp(maxOf(light) / (FAINT_SHARE * level), MIN_CHANCE, 1.0);
    if (maxOf(light) > UNSEEN_SHARE * level && random() < chance) {
      let seen = light / chance * shadowOf(sample.light, origin, normal, faceNormalOf(geometry), 0u);
      sum = vec4f(sum.rgb + seen, select(sum.a, sample.light.reach, luminance(seen) > luminance(sum.rgb)));
    }
  }
  return sum;
}

@compute @workgroup_size(LINEAR_GROUP)
fn addHighlights(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = ownSlot(linearIndex(id, groups));
  if (slot == NO_RAY) {
    return;
  }
  let pixel = cellOfOwner(ownerOf(slot));
  let geometry = loadGeometry(vec2i(pixel));
  if (!isPerfectMirror(roughnessOf(geometry))) {
    let highlight = highlightAt(pixel, geometry);
    let body = slots[slot].body;
    let own = unpackRadiance(body.x);
    // The filters blur and reproject by the ray's length, so it is that of whichever gives more light.
    let isBrighter = luminance(highlight.rgb) > luminance(own);
    slots[slot].body = vec4u(packFound(own + highlight.rgb, select(bitcast<f32>(body.y), highlight.a, isBrighter), body.y & FATE_BITS), body.zw);
    if (isBrighter) {
      dropOnward(slot);
    }
  }
}
