// Estimates how noisy each tile's light is for a given number of samples, which the next frame shares its rays out by.
// Most of a picture is wide and evenly lit, and the spatial filter cleans that with few samples. The error lies on small
// surfaces, in contact shade, and where the light comes from few directions.
import package::render::screen::guide::{gridSize, loadGuide};
import package::render::screen::view::isInside;
import package::shading::math::{TINY, luminance};

const NOISE_TILE = 8; // @host
// A greater share of the light than this is left over from one lucky ray.
const MAX_RELATIVE_ERROR = 0.15;
// The filter blurs contact shade, which its own estimate of the error leaves out. A cell whose rays are all short adds this.
const CONTACT_NOISE = 0.085;
// The noise of a plain wall in a room.
const USUAL_NOISE = 0.04;

var filteredSignal: texture_2d<f32>;
// The level's standard error is in w.
var filteredDirection: texture_2d<f32>;
// Samples of history in x.
var historyStatistics: texture_2d<f32>;
// The tile's noise over the usual, or 0 if nothing in it takes light.
var tileNoiseOut: texture_storage_2d<r32float, write>;

fn noiseOf(cell: vec2i) -> f32 {
  let signal = textureLoad(filteredSignal, cell, 0);
  let error = clamp(textureLoad(filteredDirection, cell, 0).w / max(luminance(signal.rgb), TINY), 0.0, MAX_RELATIVE_ERROR);
  return error * sqrt(max(textureLoad(historyStatistics, cell, 0).x, 1.0)) + CONTACT_NOISE * saturate(1.0 - signal.a);
}

// It looks at one cell in each row and column of the tile.
@compute @workgroup_size(8, 8)
fn surveyNoise(@builtin(global_invocation_id) id: vec3u) {
  var sum = vec2f(0.0);
  for (var i = 0; i < NOISE_TILE; i++) {
    let cell = NOISE_TILE * vec2i(id.xy) + vec2i(i, (3 * i + 1) % NOISE_TILE);
    sum += select(vec2f(0.0), vec2f(noiseOf(cell), 1.0), isInside(cell, gridSize()) && loadGuide(cell).x != 0u);
  }
  textureStore(tileNoiseOut, id.xy, vec4f(select(0.0, max(sum.x / (sum.y * USUAL_NOISE), TINY), sum.y > 0.0)));
}
