// A noisy signal of four channels, as the denoiser sees it.
import package::shading::math::luminance;

// Diffuse light: colour and hit distance, with a second texture for its direction. Otherwise four visibilities.
override IS_LIGHT = false;

// Hit distances are stored as a share of this many pixel widths.
const HIT_DISTANCE_PIXELS = 64.0;

// In place of its error, for a cell that has had no sample yet.
const NO_SAMPLE = -1.0;

// The one number by which noise and change are judged.
fn levelOf(signal: vec4f) -> f32 {
  return luminance(signal.rgb) + select(signal.a, 0.0, IS_LIGHT);
}
