// Finds the shadows on a catcher that neither layer of the G-buffer shows, since glass is before it and an opaque mesh behind.
import package::materials::alpha::{ALPHA_EXACT, chooseAlphaMethod};
import package::render::glass::inner::{
  INNER_STRIDE, STEP_BRIGHT_SKY, STEP_EMITTERS, STEP_KEY_LIGHTS, innerGuideOut, sampleOfStep, storeAveraged, withShadow
};
import package::render::rays::direct::shadowOf;
import package::render::rays::on_screen::opaqueGeometry;
import package::render::screen::gbuffer::{glassGeometry, loadGeometry, rayOriginAt};
import package::render::screen::view::{isInside, view};
import package::shading::math::{FAR, PI, safeRadiance};
import package::shading::random::{evenRandom2, seedRandom};
import package::shading::sampling::sampleCosine;
import package::shading::surface::{SURFACE_CATCHER, depthOf, faceNormalOf, flagsOf, kindOf, smoothNormalOf};
import package::world::lights::lights::LightSample;
import package::world::sky::sky::{gatheredSky, openSkyLight};
import package::world::world::unoccludedRadiance;

// No filter smooths this light across the screen, so each cell takes several rays to the sky.
const SKY_RAYS = 8u;

fn isHiddenIn(cell: vec2u) -> bool {
  for (var i = 0u; i < INNER_STRIDE * INNER_STRIDE; i++) {
    let pixel = min(cell * INNER_STRIDE + vec2u(i % INNER_STRIDE, i / INNER_STRIDE), view.size - 1u);
    let glass = textureLoad(glassGeometry, pixel, 0);
    if (depthOf(glass) > 0.0 && kindOf(flagsOf(glass)) != SURFACE_CATCHER && kindOf(flagsOf(textureLoad(opaqueGeometry, pixel, 0))) != SURFACE_CATCHER) {
      return true;
    }
  }
  return false;
}

@compute @workgroup_size(8, 8)
fn lightHiddenCatchers(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy * INNER_STRIDE);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let geometry = loadGeometry(pixel);
  if (depthOf(geometry) == 0.0 || !isHiddenIn(id.xy)) {
    textureStore(innerGuideOut, id.xy, vec4u(0u));
    return;
  }
  seedRandom(id.xy, view.frameSeed);
  chooseAlphaMethod(ALPHA_EXACT, 0.0);
  let origin = rayOriginAt(pixel, geometry);
  let normal = smoothNormalOf(geometry);
  var light = mat4x4f();
  for (var step = STEP_KEY_LIGHTS; step <= STEP_BRIGHT_SKY + SKY_RAYS; step++) {
    var sample = LightSample();
    var cosine = 1.0;
    if (step > STEP_BRIGHT_SKY) {
      let direction = sampleCosine(normal, evenRandom2(id.xy, SKY_RAYS * view.frameSeed + step, 24u));
      sample = LightSample(direction, FAR, PI * gatheredSky(direction) / f32(SKY_RAYS));
    } else if (step != STEP_EMITTERS) {
      sample = sampleOfStep(step, origin, normal, evenRandom2(id.xy, view.frameSeed, 22u));
      cosine = saturate(dot(sample.direction, normal));
    }
    let seen = shadowOf(sample, origin, normal, faceNormalOf(geometry), flagsOf(geometry));
    if (step >= STEP_EMITTERS) {
      light[0] += vec4f(safeRadiance((1.0 - seen) * sample.irradiance * cosine / PI), 0.0);
    } else {
      light = withShadow(light, step, seen);
    }
  }
  light[1] = vec4f(openSkyLight(normal) + unoccludedRadiance(normal), 0.0);
  storeAveraged(id.xy, origin, light);
}
