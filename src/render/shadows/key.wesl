// A shadow ray from every pixel to each key light: the first one's visibility in colour, the second's in alpha.
import package::render::rays::direct::{HAS_MAPPED_SUN, mappedReachAt, shadowPast};
import package::render::screen::faces::faceToward;
import package::render::screen::gbuffer::{loadGeometry, rayOriginAt};
import package::render::screen::view::{isInside, view};
import package::shading::math::{FAR, luminance};
import package::shading::random::evenRandom2;
import package::shading::surface::{flagsOf, takesLight};
import package::world::lights::lights::sampleLight;
import package::world::world::world;

var keyShadowsOut: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn traceKeyShadows(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  let geometry = loadGeometry(pixel);
  if (!isInside(pixel, view.size) || !takesLight(geometry)) {
    return;
  }
  let origin = rayOriginAt(pixel, geometry);
  var seen = vec4f(0.0);
  for (var i = 0u; i < select(world.keyLightCount, 2u, HAS_MAPPED_SUN); i++) {
    let sample = sampleLight(select(i, 0u, HAS_MAPPED_SUN), origin, evenRandom2(id.xy, view.frameSeed, 2u + i));
    // A mapped sun's second ray is for the casters past its map. There are none if the first met nothing.
    let start = select(0.0, select(mappedReachAt(origin), FAR, all(seen.rgb == vec3f(1.0))), HAS_MAPPED_SUN && i == 1u);
    let face = faceToward(pixel, geometry, sample.direction);
    let shadow = shadowPast(start, sample, face.origin, face.normal, flagsOf(geometry));
    seen = select(vec4f(seen.rgb, luminance(shadow)), vec4f(shadow, 0.0), i == 0u);
  }
  textureStore(keyShadowsOut, pixel, seen);
}
