// The raster knows more of a surface than rays do: its normal and roughness maps, its node graph, its decals.
// A hit that the camera sees too takes all that, and is then lit like any other, so no seam shows.
import package::render::rays::queue::{QueuedRay, spreadOf};
import package::render::screen::gbuffer::{glassColor, glassGeometry, glassMotion};
import package::render::screen::view::{isInside, pixelWidthAt, project, toEyeAt, view};
import package::shading::surface::{
  SURFACE_CATCHER, SURFACE_GLOWS_ONLY, SURFACE_LOOSE, SURFACE_UNLIT, Surface, depthOf, faceNormalOf, flagsOf, kindOf, unpackSurface
};

// A wider cone than that of roughness 0.1 finds a tiny emitter too seldom for a calm reflection.
const MAX_GLOW_SPREAD = 0.005;

var opaqueGeometry: texture_2d<u32>;
var opaqueColor: texture_2d<u32>;

// How far the depth of the pixel's own surface can be from the pixel's, within the pixel.
fn depthSlackAt(pixel: vec2i, geometry: vec4u) -> f32 {
  return 1.5 * pixelWidthAt(depthOf(geometry)) / max(abs(dot(faceNormalOf(geometry), toEyeAt(pixel))), 0.1);
}

fn surfaceOnScreen(pixel: vec2i, geometry: vec4u) -> Surface {
  var surface = unpackSurface(geometry, textureLoad(opaqueColor, pixel, 0).xy);
  if (isInside(pixel, textureDimensions(glassGeometry))) {
    let over = textureLoad(glassGeometry, pixel, 0);
    let isDecal = (flagsOf(over) & SURFACE_LOOSE) == 0u && kindOf(flagsOf(over)) != SURFACE_CATCHER;
    if (isDecal && abs(depthOf(over) - depthOf(geometry)) < depthSlackAt(pixel, geometry)) {
      let decal = unpackSurface(over, textureLoad(glassColor, pixel, 0).xy);
      let opacity = saturate(textureLoad(glassMotion, pixel, 0).a);
      surface.baseColor = mix(surface.baseColor, decal.baseColor, opacity);
      surface.metalness = mix(surface.metalness, decal.metalness, opacity);
      surface.emission = mix(surface.emission, decal.emission, opacity);
    }
  }
  return surface;
}

// `traced` with the raster's material, if the camera sees that very point.
fn refinedOnScreen(traced: Surface, position: vec3f) -> Surface {
  let place = project(view.pixel_from_world, position);
  let pixel = vec2i(floor(place.xy));
  if (place.z < view.near || !isInside(pixel, view.size)) {
    return traced;
  }
  let geometry = textureLoad(opaqueGeometry, pixel, 0);
  if (abs(depthOf(geometry) - place.z) > depthSlackAt(pixel, geometry) || dot(faceNormalOf(geometry), traced.faceNormal) < 0.99) {
    return traced;
  }
  // From the unlit kind on, a kind says how a surface is lit, which rays may know in another way than the raster.
  let kinds = vec2u(kindOf(flagsOf(geometry)), kindOf(traced.flags));
  if (kinds.x != kinds.y && max(kinds.x, kinds.y) >= SURFACE_UNLIT) {
    return traced;
  }
  var surface = surfaceOnScreen(pixel, geometry);
  surface.skyGain = traced.skyGain;
  return surface;
}

// Only a mirror's rays see an emitter that is kept out of the lighting.
fn hidesGlowFrom(surface: Surface, ray: QueuedRay) -> bool {
  return (surface.flags & SURFACE_GLOWS_ONLY) != 0u && spreadOf(ray) >= MAX_GLOW_SPREAD;
}

fn seenByRay(surface: Surface, ray: QueuedRay) -> Surface {
  var seen = surface;
  seen.emission *= f32(!hidesGlowFrom(surface, ray));
  return seen;
}
