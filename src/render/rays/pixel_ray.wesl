// The reflection ray that each pixel cast in this frame.

const NO_PIXEL_RAY = 0u;

// A packed direction, byte by byte, so that the key lights' shadows can use the same texture later.
var reflectionRays: texture_2d<f32>;

fn pixelRay(pixel: vec2i) -> u32 {
  return pack4x8unorm(textureLoad(reflectionRays, pixel, 0));
}
