// Brings every signal to the pixel, with the pixel's own normal.
import package::render::compose::texel::packLight;
import package::render::diffuse::evaluate::{diffuseLightAt, diffuseToward};
import package::render::reflections::blur::blurredReflection;
import package::render::reflections::lobe::{specularShare, tracedWeight};
import package::render::screen::gbuffer::{loadGeometry, loadSurface};
import package::render::screen::guide::{packGuide, packPixelGuide, pixelGuideOut};
import package::render::screen::tiles::{isListed, listedPixel};
import package::render::screen::upsample::{upsampleAt, upsampled};
import package::render::screen::view::{isInside, toEyeAt, view};
import package::shading::math::safeRadiance;
import package::shading::surface::{SURFACE_CATCHER, SURFACE_OWN_SKY, kindOf, takesLight};
import package::world::sky::sky::openSkyLight;
import package::world::world::{unoccludedRadiance, world};

struct Compose { // @host
  // How much short rays darken the diffuse light, beyond what is physical.
  occlusion: f32,
  intensity: f32,
}

var<uniform> compose: Compose;
var keyShadows: texture_2d<f32>;
var localShadows: texture_2d<f32>;
var lightOut: texture_storage_2d<rgba32uint, write>;

fn lightAt(pixel: vec2i, geometry: vec4u) -> vec4u {
  let surface = loadSurface(pixel, geometry);
  let toEye = toEyeAt(pixel);
  let upsample = upsampleAt(pixel, packGuide(geometry));
  let light = diffuseLightAt(upsample, surface.smoothNormal);
  let diffuse = diffuseToward(light, surface.normal) * mix(1.0, light.openness, compose.occlusion);

  var specular = diffuseToward(light, surface.normal) * light.glossiness;
  let share = specularShare(surface, toEye);
  let traced = tracedWeight(surface.roughness, share);
  if (traced > 0.0) {
    let reflection = blurredReflection(pixel, geometry, traced * share);
    specular = mix(specular, reflection.rgb, traced * reflection.a);
  }

  var keys = vec4f(1.0);
  if (world.keyLightCount > 0u) {
    keys = textureLoad(keyShadows, pixel, 0);
  }
  var locals = vec4f(1.0);
  if (world.lightCount > world.keyLightCount) {
    locals = upsampled(localShadows, upsample);
  }
  let fill = unoccludedRadiance(surface.normal);
  if (kindOf(surface.flags) == SURFACE_CATCHER) {
    return packLight(safeRadiance(light.color), safeRadiance(openSkyLight(surface.normal) + fill), keys, locals);
  }
  if (kindOf(surface.flags) == SURFACE_OWN_SKY) {
    return packLight(vec3f(light.openness), vec3f(0.0), keys, locals);
  }
  return packLight(safeRadiance(compose.intensity * diffuse + fill), safeRadiance(specular + fill), keys, locals);
}

@compute @workgroup_size(8, 8)
fn composeLight(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) within: vec3u) {
  let pixel = listedPixel(group, within);
  if (!isListed(group) || !isInside(pixel, view.size)) {
    return;
  }
  let geometry = loadGeometry(pixel);
  var texel = vec4u(0u);
  if (takesLight(geometry)) {
    texel = lightAt(pixel, geometry);
  }
  textureStore(lightOut, pixel, texel);
  textureStore(pixelGuideOut, pixel, vec4u(packPixelGuide(geometry)));
}
