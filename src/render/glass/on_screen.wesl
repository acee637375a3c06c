// The opaque layer has no glass in it, so it shows most of what is seen through glass. Its light has been filtered,
// has contact shadows, and costs no further ray.
import package::render::compose::texel::unpackLight;
import package::render::rays::batches::NO_RAY;
import package::render::rays::on_screen::{depthSlackAt, opaqueColor, opaqueGeometry};
import package::render::screen::view::{isInside, positionAt, project, toEyeAt, view};
import package::shading::brdf::{lobeAlbedos, reflectedShare};
import package::shading::math::luminance;
import package::shading::random::random2;
import package::shading::surface::{
  SURFACE_BAKED, SURFACE_TRANSLUCENT, SURFACE_UNLIT, depthOf, faceNormalOf, flagsOf, kindOf, takesLight, unpackSurface
};
import package::world::hit_surface::HitPoint;
import package::world::lights::light_index::{NO_LIGHT, nextLight, walkLights};
import package::world::lights::lights::sampleLight;
import package::world::world::world;

// A surface that is smoother, and whose reflection is a greater share of its light, looks too different from another side.
const MIN_ROUGHNESS_FROM_ANY_SIDE = 0.5;
const MAX_SPECULAR_SHARE = 0.35;

var opaqueLight: texture_2d<u32>;

// The index of the pixel that shows `point` much as a ray along `direction` sees it, or NO_RAY.
fn pixelShowing(point: HitPoint, direction: vec3f) -> u32 {
  let place = project(view.pixel_from_world, point.position);
  let pixel = vec2i(floor(place.xy));
  if (place.z < view.near || !isInside(pixel, view.size)) {
    return NO_RAY;
  }
  let geometry = textureLoad(opaqueGeometry, pixel, 0);
  let albedos = lobeAlbedos(point.surface, -direction);
  let isMatte = point.surface.roughness > MIN_ROUGHNESS_FROM_ANY_SIDE
    || luminance(albedos.specular) <= MAX_SPECULAR_SHARE * luminance(albedos.diffuse + albedos.specular);
  let isThere = abs(depthOf(geometry) - place.z) < depthSlackAt(pixel, geometry) && dot(faceNormalOf(geometry), point.surface.faceNormal) > 0.9;
  // The host has its own ways to light the other kinds.
  let kind = kindOf(flagsOf(geometry));
  let isPlain = kind <= SURFACE_UNLIT && kind != SURFACE_BAKED && (flagsOf(geometry) & SURFACE_TRANSLUCENT) == 0u
    && point.surface.skyGain == 1.0;
  return select(NO_RAY, u32(pixel.x) + u32(pixel.y) * view.size.x, isThere && isPlain && isMatte);
}

// What the host will make of that pixel's light.
fn radianceOfPixel(index: u32) -> vec3f {
  let pixel = vec2i(vec2u(index % view.size.x, index / view.size.x));
  let geometry = textureLoad(opaqueGeometry, pixel, 0);
  let surface = unpackSurface(geometry, textureLoad(opaqueColor, pixel, 0).xy);
  if (!takesLight(geometry)) {
    return surface.emission;
  }
  let light = unpackLight(textureLoad(opaqueLight, pixel, 0));
  let toEye = toEyeAt(pixel);
  let position = positionAt(pixel, depthOf(geometry));
  let albedos = lobeAlbedos(surface, toEye);
  var radiance = surface.emission + albedos.diffuse * light[0].rgb + albedos.specular * light[1].rgb;
  var walk = walkLights(position, 0u);
  for (var i = nextLight(&walk); i != NO_LIGHT; i = nextLight(&walk)) {
    let sample = sampleLight(i, position, random2());
    let share = reflectedShare(surface, toEye, sample.direction);
    let arriving = select(light[3].rgb, select(light[2].aaa, light[2].rgb, i == 0u), i < world.keyLightCount);
    radiance += sample.irradiance * (share.diffuse + share.specular) * select(arriving, vec3f(1.0), sample.reach <= 0.0);
  }
  return radiance;
}
