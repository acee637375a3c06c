// Curved glass and small glints show distorted images, whose hits need less care than a mirror's. One ray that goes on
// through glass holds up a whole dispatch.
import package::materials::material::{HAS_GLASS, HAS_SOLIDS};
import package::render::rays::batches::ownBatch;
import package::render::rays::queue::{OWNER_DISTORTED, OWNER_FAINT, SHARP_SPREAD};
import package::render::reflections::lobe::specularShare;
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{pixelWidthAt, toEyeAt};
import package::shading::brdf::ggxAlpha;
import package::shading::math::luminance;
import package::shading::packing::unpackDirection;
import package::shading::surface::{Surface, depthOf, roughnessOf, takesLight};

// An image that makes less than this share of its pixel's light is faint.
const FAINT_IMAGE_SHARE = 0.15;
const CURVE_PIXELS = 2;
// A smooth patch is a glint unless it reaches this far across and this far up or down, and turns by less than these
// angles on the way: one for a strong image, and one for a faint one.
const GLINT_PIXELS = 10;
const GLINT_TURNS = vec2f(0.25, 0.03);

// Right, down, left and up.
fn stepAround(i: i32) -> vec2i {
  return select(vec2i(1, 0), vec2i(0, 1), (i & 1) == 1) * select(1, -1, i >= 2);
}

// Whether the surface's radius is less than its depth. The straighter side counts, so that an edge is no curve.
fn isCurvedAt(pixel: vec2i, geometry: vec4u) -> bool {
  let normal = unpackDirection(geometry.y);
  var turns = vec4f(0.0);
  for (var i = 0; i < 4; i++) {
    turns[i] = distance(normal, unpackDirection(loadGeometry(pixel + CURVE_PIXELS * stepAround(i)).y));
  }
  return any(min(turns.xy, turns.zw) * depthOf(geometry) > vec2f(f32(CURVE_PIXELS) * pixelWidthAt(depthOf(geometry))));
}

// For a kernel that makes the rays of `ownBatch`. A clear coat is in the see-through layer too, but is black there.
fn isLensAt(pixel: vec2i, geometry: vec4u, surface: Surface) -> bool {
  let isClear = surface.specular < FAINT_IMAGE_SHARE * luminance(surface.baseColor) * (1.0 - surface.metalness);
  return HAS_GLASS && (ownBatch.index & 1u) != 0u && isClear && isCurvedAt(pixel, geometry);
}

fn isGlintAt(pixel: vec2i, normal: vec3f, maxTurn: f32) -> bool {
  var reaches = vec4(false);
  for (var i = 0; i < 4; i++) {
    let other = loadGeometry(pixel + GLINT_PIXELS * stepAround(i));
    reaches[i] = takesLight(other) && 0.5 * ggxAlpha(roughnessOf(other)) < SHARP_SPREAD && distance(normal, unpackDirection(other.y)) < maxTurn;
  }
  return !all(reaches.xy | reaches.zw);
}

// The bits that the owner of the pixel's sharp reflection ray takes.
fn distortionAt(pixel: vec2i, geometry: vec4u, surface: Surface) -> u32 {
  let isFaint = specularShare(surface, toEyeAt(pixel)) < FAINT_IMAGE_SHARE;
  if (isLensAt(pixel, geometry, surface)) {
    return OWNER_DISTORTED | select(0u, OWNER_FAINT, isFaint);
  }
  return select(0u, OWNER_DISTORTED, HAS_SOLIDS && isGlintAt(pixel, surface.normal, GLINT_TURNS[u32(isFaint)]));
}
