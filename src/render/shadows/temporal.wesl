// Adds each cell's one sample of its visibilities to their history.
import package::render::screen::guide::{gridSize, loadGuide};
import package::render::screen::temporal::{Samples, addToHistory, pastOfCell, storeTrend};
import package::render::screen::signal::levelOf;
import package::shading::math::square;

var visibilities: texture_2d<f32>;

@compute @workgroup_size(8, 8)
fn accumulateShadows(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  let cell = vec2i(id.xy);
  var trend = vec4f(0.0);
  if (all(id.xy < gridSize()) && loadGuide(cell).x != 0u) {
    let seen = textureLoad(visibilities, cell, 0);
    trend = addToHistory(cell, pastOfCell(cell), Samples(seen, vec3f(0.0), square(levelOf(seen)), 1.0, 1.0, 0.0, 1.0));
  }
  storeTrend(cell, lane, trend);
}
