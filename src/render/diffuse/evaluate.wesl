// Reads the filtered diffuse light at a pixel.
import package::render::screen::upsample::{Upsample, upsampled};
import package::shading::math::{TINY, luminance};

var diffuseSignal: texture_2d<f32>;
var diffuseDirection: texture_2d<f32>;

struct DiffuseLight {
  // The radiance of a white surface with the smooth normal.
  color: vec3f,
  // How that grows as the normal leans, as a share of it. Its length is the tangent of the light's mean angle.
  slope: vec3f,
  // The mean length of the rays, as a share of HIT_DISTANCE_PIXELS.
  openness: f32,
  // How much brighter a rough specular lobe finds the light.
  glossiness: f32,
}

// Past this the harmonics would turn light negative on a gentle bump.
const MAX_SLOPE = 2.0;
// Past these it is noise.
const MIN_GLOSSINESS = 0.1;
const MAX_GLOSSINESS = 12.0;

fn diffuseLightAt(upsample: Upsample, smoothNormal: vec3f) -> DiffuseLight {
  let signal = upsampled(diffuseSignal, upsample);
  let flow = upsampled(diffuseDirection, upsample).xyz;
  let slope = (flow - smoothNormal * dot(flow, smoothNormal)) / max(luminance(signal.rgb), TINY);
  let glossiness = dot(flow, smoothNormal) / max(luminance(signal.rgb), TINY);
  return DiffuseLight(signal.rgb, slope * min(1.0, MAX_SLOPE / max(length(slope), TINY)), saturate(signal.a), clamp(glossiness, MIN_GLOSSINESS, MAX_GLOSSINESS));
}

fn diffuseToward(light: DiffuseLight, normal: vec3f) -> vec3f {
  return light.color * max(0.0, 1.0 + dot(light.slope, normal));
}
