// A thin sheet scatters some of its diffuse light out of its other side. Its base colour is then all that it
// scatters, both ways, and its back share is how much of that comes from light behind it.
import package::shading::math::TINY;
import package::shading::surface::{SURFACE_TRANSLUCENT, SURFACE_WRAPPED, Surface, backShareOf, kindOf, withBackShare};

// Whether any traced material is translucent. A pixel can be so without.
override HAS_TRANSLUCENCY = false;

// `surface`, when the share `translucency` of its diffuse light passes through it with `color`.
fn madeTranslucent(surface: Surface, translucency: f32, color: vec3f) -> Surface {
  var sheet = surface;
  let through = translucency * (1.0 - surface.metalness) * color;
  sheet.baseColor = surface.baseColor * (1.0 - translucency * (1.0 - surface.metalness)) + through;
  sheet.flags = withBackShare(surface.flags, through / max(sheet.baseColor, vec3f(TINY)));
  return sheet;
}

fn isTranslucent(flags: u32) -> bool {
  return (flags & SURFACE_TRANSLUCENT) != 0u;
}

// What the diffuse lobe takes of light whose direction has `cosine` with the normal.
fn diffuseCosine(flags: u32, cosine: f32) -> vec3f {
  if (kindOf(flags) == SURFACE_WRAPPED) {
    // These are the two steps of three.js's toon material.
    return vec3f(select(0.7, 1.0, cosine > 0.4));
  }
  return mix(vec3f(saturate(cosine)), vec3f(saturate(-cosine)), backShareOf(flags));
}

// One face, picked at random to stand for both.
struct Face {
  isBack: bool,
  weight: vec3f,
}

fn pickFace(flags: u32, choice: f32) -> Face {
  let share = backShareOf(flags);
  let chance = (share.r + share.g + share.b) / 3.0;
  let isBack = choice < chance;
  return Face(isBack, select((1.0 - share) / max(1.0 - chance, TINY), share / max(chance, TINY), isBack));
}
