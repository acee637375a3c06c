// Gives an engine its light in plain textures, and an image that is shaded with it.
import package::render::compose::texel::unpackLight;
import package::render::screen::gbuffer::{loadGeometry, loadSurface};
import package::render::screen::view::{isInside, positionAt, toEyeAt, view};
import package::shading::brdf::{lobeAlbedos, reflectedShare};
import package::shading::surface::{Surface, depthOf, takesLight};
import package::world::lights::light_index::{NO_LIGHT, nextLight, walkLights};
import package::world::lights::lights::sampleLight;
import package::world::sky::sky::skyRadiance;
import package::world::world::world;

const MAX_HALF = 65504.0;

var packedLight: texture_2d<u32>;
var diffuseOut: texture_storage_2d<rgba16float, write>;
var specularOut: texture_storage_2d<rgba16float, write>;
var keyShadowsOut: texture_storage_2d<rgba16float, write>;
var lampShadowsOut: texture_storage_2d<rgba16float, write>;
var pictureOut: texture_storage_2d<rgba16float, write>;

fn unexposed(radiance: vec3f) -> vec4f {
  return vec4f(min(radiance / world.preExposure, vec3f(MAX_HALF)), 1.0);
}

@compute @workgroup_size(8, 8)
fn spreadLight(@builtin(global_invocation_id) id: vec3u) {
  if (isInside(vec2i(id.xy), view.size)) {
    let light = unpackLight(textureLoad(packedLight, id.xy, 0));
    textureStore(diffuseOut, id.xy, unexposed(light[0].rgb));
    textureStore(specularOut, id.xy, unexposed(light[1].rgb));
    textureStore(keyShadowsOut, id.xy, light[2]);
    textureStore(lampShadowsOut, id.xy, light[3]);
  }
}

// `seen` is the share of the light that reaches the diffuse lobe, and then the specular.
fn directLight(index: u32, surface: Surface, position: vec3f, toEye: vec3f, seen: mat2x3f) -> vec3f {
  let sample = sampleLight(index, position, vec2f(0.5));
  let share = reflectedShare(surface, toEye, sample.direction);
  return sample.irradiance * (share.diffuse * seen[0] + share.specular * seen[1]);
}

fn radianceAt(pixel: vec2i) -> vec3f {
  let geometry = loadGeometry(pixel);
  let toEye = toEyeAt(pixel);
  if (!takesLight(geometry)) {
    return skyRadiance(-toEye);
  }
  let surface = loadSurface(pixel, geometry);
  let position = positionAt(pixel, depthOf(geometry));
  let light = unpackLight(textureLoad(packedLight, pixel, 0));
  let albedos = lobeAlbedos(surface, toEye);
  var radiance = surface.emission + albedos.diffuse * light[0].rgb + albedos.specular * light[1].rgb;
  for (var i = 0u; i < world.keyLightCount; i++) {
    let seen = select(light[2].aaa, light[2].rgb, i == 0u);
    radiance += directLight(i, surface, position, toEye, mat2x3f(seen, seen));
  }
  var walk = walkLights(position, world.keyLightCount);
  for (var i = nextLight(&walk); i != NO_LIGHT; i = nextLight(&walk)) {
    radiance += directLight(i, surface, position, toEye, mat2x3f(light[3].rgb, light[3].aaa));
  }
  return radiance;
}

@compute @workgroup_size(8, 8)
fn shadePicture(@builtin(global_invocation_id) id: vec3u) {
  if (isInside(vec2i(id.xy), view.size)) {
    textureStore(pictureOut, id.xy, unexposed(radianceAt(vec2i(id.xy))));
  }
}
