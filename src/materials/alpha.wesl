// The ways that a ray can meet a cut-out. The two cheap ones read nothing but a word of the triangle itself.
import package::shading::random::{GOLDEN_STEP, hash};

// The texture decides, up to a cap on tests.
const ALPHA_EXACT = 0u; // @host
// The triangle is solid, and shrunk about its middle to the share of its area that is not holes.
const ALPHA_SHRUNK = 1u; // @host
// The ray stops by chance, as often as the triangle is not holes.
const ALPHA_DITHERED = 2u; // @host
// For a triangle: the ray's own method holds.
const ALPHA_BY_RAY = 3u; // @host
// For a ray: the texture decides, whatever the triangle says and however many it meets.
const ALPHA_TRUTH = 3u;

// A triangle's opacity word is its method in two bits, under the square root of its opacity in this many steps.
const OPACITY_STEPS = 16383.0;

// The thread's method in two bits, under its noise. Until it chooses, that is ALPHA_EXACT.
var<private> alphaChoice: u32;

// For the rays that this thread traces next. `noise` is from 0 to 1, and only dithering reads it.
fn chooseAlphaMethod(method: u32, noise: f32) {
  alphaChoice = (u32(noise * 16777216.0) << 8u) | method;
}

fn wantsTruth() -> bool {
  return (alphaChoice & 3u) == ALPHA_TRUTH;
}

fn packOpacity(method: u32, opacity: f32) -> u32 {
  return (u32(sqrt(opacity) * OPACITY_STEPS + 0.5) << 2u) | method;
}

fn alphaMethodFor(opacityWord: u32) -> u32 {
  let method = select(opacityWord & 3u, alphaChoice & 3u, (opacityWord & 3u) == ALPHA_BY_RAY);
  return select(method, ALPHA_EXACT, wantsTruth());
}

// Whether a cheap `method` stops the ray. `triangle` is a number that differs from one triangle to the next.
fn stopsCheaply(method: u32, opacityWord: u32, barycentrics: vec2f, triangle: u32) -> bool {
  let side = f32(opacityWord >> 2u) / OPACITY_STEPS;
  if (method == ALPHA_SHRUNK) {
    return 1.0 - 3.0 * min(min(barycentrics.x, barycentrics.y), 1.0 - barycentrics.x - barycentrics.y) < side * 1.0001;
  }
  // Each triangle shifts the noise by its own amount. A ray that brought none gets it from where it meets the triangle.
  let noise = select(alphaChoice, bitcast<u32>(barycentrics.x) * GOLDEN_STEP, alphaChoice < 256u) + hash(triangle);
  return f32(noise >> 8u) < side * side * 16777216.0;
}
