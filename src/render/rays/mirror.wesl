import package::shading::brdf::{MIN_ROUGHNESS, ggxAlpha};

// The lobe that a surface's reflection rays are drawn from. The least roughness is there to give a light's highlight
// a size; drawn from, its long tail would speckle a mirror.
fn rayAlpha(roughness: f32) -> f32 {
  return ggxAlpha(roughness) * max(smoothstep(MIN_ROUGHNESS, 1.4 * MIN_ROUGHNESS, roughness), 0.01);
}
