// The cheapest lighting: the key lights' shadows, with the sky's light as if nothing were in its way.
import package::render::compose::texel::packLight;
import package::render::rays::direct::needsRay;
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{isInside, toEyeAt, view};
import package::render::shadows::key::{channelsOf, keyCount, keyShadow, traceKey};
import package::shading::math::safeRadiance;
import package::shading::surface::{SURFACE_CATCHER, SURFACE_OWN_SKY, flagsOf, kindOf, smoothNormalOf, takesLight};
import package::world::sky::sky::{blurredSky, openSkyLight};
import package::world::world::unoccludedRadiance;

var firstLightOut: texture_storage_2d<rgba32uint, write>;

fn firstLightAt(pixel: vec2i, geometry: vec4u) -> vec4u {
  var seen = 0u;
  var clear = vec2f(1.0);
  for (var key = 0u; key < keyCount(); key++) {
    let shadow = keyShadow(key, pixel, geometry, seen);
    clear = select(clear, vec2f(shadow.clear), vec2u(0u, 1u) == vec2u(key));
    var found = channelsOf(key);
    if (needsRay(shadow)) {
      found = traceKey(key, shadow);
    }
    seen |= found;
  }
  let normal = smoothNormalOf(geometry);
  let fill = unoccludedRadiance(normal);
  var diffuse = openSkyLight(normal) + fill;
  var specular = blurredSky(reflect(-toEyeAt(pixel), normal)) + fill;
  if (kindOf(flagsOf(geometry)) == SURFACE_CATCHER) {
    specular = diffuse;
    diffuse = vec3f(0.0);
  } else if (kindOf(flagsOf(geometry)) == SURFACE_OWN_SKY) {
    diffuse = vec3f(1.0);
  }
  return packLight(safeRadiance(diffuse), safeRadiance(specular), unpack4x8unorm(seen) * clear.xxxy, vec4f(1.0));
}

@compute @workgroup_size(8, 8)
fn traceFirstLight(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let geometry = loadGeometry(pixel);
  var texel = vec4u(0u);
  if (takesLight(geometry)) {
    texel = firstLightAt(pixel, geometry);
  }
  textureStore(firstLightOut, pixel, texel);
}
