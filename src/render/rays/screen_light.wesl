// A matte hit that the camera saw in the last frame takes that pixel's light. It has the contact shadows that the probes
// lack, and it needs no shadow ray.
import package::render::compose::texel::unpackLight;
import package::render::rays::past_light::pastLight;
import package::render::rays::past_pixel::pastPixelOf;
import package::render::rays::queue::RayHit;
import package::render::screen::view::view;
import package::render::volume::grid::probeGrid;
import package::render::volume::lookup::cascadeAround;
import package::shading::math::luminance;
import package::shading::random::random;
import package::shading::translucency::isTranslucent;
import package::world::world::unoccludedRadiance;

// A diffuse ray does so only within this many probe spacings, where the probes are too coarse. Farther, more of the
// picture would feed on its own past, and follow a change more slowly.
const DIFFUSE_REACH = 0.7;
// Over this share of the picture at each side, the probes take over by chance, so that no seam shows.
const BORDER = 0.04;
// A surface that is smoother, and whose reflection is a greater share of its light, would lose its highlights.
const MIN_MATTE_ROUGHNESS = 0.5;
const MAX_MATTE_SPECULAR = 0.1;

struct ScreenLight {
  isKnown: bool,
  // The radiance of a white surface, from all but the light objects and the unoccluded ambient light.
  indirect: vec3f,
  // The share of the first key light that arrives, and that of the lights which are not key.
  firstKey: vec3f,
  locals: vec3f,
}

// `diffuse` and `specular` are its lobes' albedos.
fn looksMatte(roughness: f32, diffuse: vec3f, specular: vec3f) -> bool {
  return roughness > MIN_MATTE_ROUGHNESS || luminance(specular) <= MAX_MATTE_SPECULAR * luminance(diffuse + specular);
}

fn screenLightAt(hit: RayHit, isDiffuse: bool) -> ScreenLight {
  let surface = hit.surface;
  if (view.pastLightScale == 0.0 || surface.skyGain != 1.0 || isTranslucent(surface.flags)) {
    return ScreenLight();
  }
  if (isDiffuse && hit.distance > DIFFUSE_REACH * ldexp(probeGrid.cascades[0].spacing, i32(cascadeAround(hit.position, 0.5)))) {
    return ScreenLight();
  }
  let pixel = pastPixelOf(hit.position, surface.faceNormal, surface.flags);
  let place = (vec2f(pixel) + 0.5) / vec2f(view.previousSize);
  if (any(min(place, 1.0 - place) < vec2f(BORDER * f32(!isDiffuse) * random()))) {
    return ScreenLight();
  }
  let light = unpackLight(textureLoad(pastLight, pixel, 0));
  let indirect = max(light[0].rgb - unoccludedRadiance(surface.normal), vec3f(0.0));
  return ScreenLight(true, view.pastLightScale * indirect, light[2].rgb, light[3].rgb);
}
