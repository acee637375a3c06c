// The shadows of all lights but the key ones, for a few rays however many lights there are. The host shades them
// unshadowed, and this pass estimates the share of that light which arrives: for the diffuse lobe in colour,
// and for the specular lobe in alpha. Heitz et al. 2018, "Combining Analytic Direct Illumination and Stochastic Shadows".
import package::render::rays::direct::shadowOf;
import package::render::screen::cell_pixel::pixelOfCell;
import package::render::screen::faces::faceToward;
import package::render::screen::gbuffer::{loadGeometry, rayOriginAt};
import package::render::screen::view::{isInside, toEyeAt, view};
import package::shading::brdf::{ggxAlpha, ggxDistribution};
import package::shading::math::{TINY, luminance};
import package::shading::random::evenRandom2;
import package::shading::surface::{flagsOf, roughnessOf, smoothNormalOf, takesLight, wholeFlagsOf};
import package::shading::translucency::diffuseCosine;
import package::world::lights::light_index::{NO_LIGHT, nextLight, walkLights};
import package::world::lights::lights::{Pick, offer, sampleLight};
import package::world::world::world;

// A rougher surface's highlights are shadowed as its diffuse light is.
const MAX_HIGHLIGHT_ROUGHNESS = 0.6;

var localShadowsOut: texture_storage_2d<rgba16float, write>;

struct LightPicks {
  // Two lights for the diffuse lobe, and one for the specular.
  indices: vec3u,
  // The light of all lights, unshadowed.
  total: vec3f,
}

fn pickLights(origin: vec3f, normal: vec3f, flags: u32, toEye: vec3f, alpha: f32, choice: vec2f, u: vec2f) -> LightPicks {
  var picks = LightPicks(vec3u(world.keyLightCount), vec3f(0.0));
  var first = Pick(0.0, 0.5 * choice.x, 0.0);
  var second = Pick(0.0, 0.5 * choice.x + 0.5, 0.0);
  var highlight = Pick(0.0, choice.y, 0.0);
  var walk = walkLights(origin, world.keyLightCount);
  for (var i = nextLight(&walk); i != NO_LIGHT; i = nextLight(&walk)) {
    let sample = sampleLight(i, origin, u);
    let arriving = sample.irradiance * diffuseCosine(flags, dot(sample.direction, normal));
    let weight = luminance(arriving);
    if (weight > 0.0) {
      let gloss = ggxDistribution(normal, normalize(toEye + sample.direction), alpha);
      let taken = vec3<bool>(offer(&first, weight), offer(&second, weight), offer(&highlight, weight * gloss));
      picks.indices = select(picks.indices, vec3u(i), taken);
      picks.total += arriving;
    }
  }
  return picks;
}

@compute @workgroup_size(8, 8)
fn traceLocalShadows(@builtin(global_invocation_id) id: vec3u) {
  let pixel = pixelOfCell(id.xy);
  let geometry = loadGeometry(pixel);
  if (!isInside(pixel, view.size) || !takesLight(geometry)) {
    return;
  }
  let origin = rayOriginAt(pixel, geometry);
  let normal = smoothNormalOf(geometry);
  let roughness = roughnessOf(geometry);
  let u = evenRandom2(id.xy, view.frameSeed, 4u);
  let picks = pickLights(origin, normal, wholeFlagsOf(geometry), toEyeAt(pixel), ggxAlpha(roughness), evenRandom2(id.xy, view.frameSeed, 5u), u);

  var seen = vec4f(0.0);
  var shadow = vec3f(0.0);
  for (var i = 0u; i < select(2u, 3u, roughness < MAX_HIGHLIGHT_ROUGHNESS); i++) {
    let sample = sampleLight(picks.indices[i], origin, u);
    if (i == 0u || picks.indices[i] != picks.indices[i - 1u]) {
      let face = faceToward(pixel, geometry, sample.direction);
      shadow = shadowOf(sample, face.origin, face.normal, face.faceNormal, flagsOf(geometry));
    }
    let arriving = sample.irradiance * diffuseCosine(wholeFlagsOf(geometry), dot(sample.direction, normal));
    let hue = arriving / max(luminance(arriving), TINY);
    // A colour that no light has here is shadowed as the rest is, since the filter takes it to pixels that have it.
    let share = select(vec3f(1.0), hue * luminance(picks.total) / max(picks.total, vec3f(TINY)), picks.total > vec3f(0.0));
    seen = select(seen + 0.5 * vec4f(min(share, vec3f(64.0)) * shadow, luminance(shadow)), vec4f(seen.rgb, luminance(shadow)), i == 2u);
  }
  textureStore(localShadowsOut, id.xy, seen);
}
