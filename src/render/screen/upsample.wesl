// Finds the cells of a signal at lower resolution that belong to a pixel.
import package::render::screen::guide::{gridStride, centerAt, gridSize, likeness, loadGuide};
import package::render::screen::view::isInside;
import package::shading::math::{bilinearWeight, cornerOffset};

struct Upsample {
  // The first of four cells, and their weights, which add up to 1 unless no cell near by takes light.
  first: vec2i,
  weights: vec4f,
}

fn upsampleAt(pixel: vec2i, texel: vec2u) -> Upsample {
  let first = vec2i((vec2f(pixel) + 0.5) / f32(gridStride()));
  if (all(first * gridStride() == pixel)) {
    return Upsample(first, vec4f(1.0, 0.0, 0.0, 0.0));
  }
  let center = centerAt(pixel, texel);
  let size = gridSize();
  let fraction = vec2f(pixel - first * gridStride()) / f32(gridStride());
  var weights = vec4f(0.0);
  for (var corner = 0u; corner < 4u; corner++) {
    let cell = first + cornerOffset(corner);
    if (isInside(cell, size)) {
      let alike = likeness(center, cell * gridStride(), loadGuide(cell), f32(gridStride()));
      weights[corner] = alike * (bilinearWeight(fraction, corner) + 0.01);
    }
  }
  let total = dot(weights, vec4f(1.0));
  if (total > 0.002) {
    return Upsample(first, weights / total);
  }
  // Something thin that no cell beside it caught: take the most similar one from a little farther.
  var best = Upsample(first, vec4f(0.0));
  var bestScore = -1e9;
  for (var i = 0; i < 16; i++) {
    let cell = first + vec2i(i & 3, i >> 2u) - 1;
    let other = loadGuide(clamp(cell, vec2i(0), vec2i(size) - 1));
    let gap = abs(bitcast<f32>(other.x) - center.guide.depth) / center.guide.depth;
    let score = likeness(center, cell * gridStride(), other, 8.0 * f32(gridStride())) - min(gap, 1.0);
    if (isInside(cell, size) && other.x != 0u && score > bestScore) {
      best = Upsample(cell, vec4f(1.0, 0.0, 0.0, 0.0));
      bestScore = score;
    }
  }
  return best;
}

fn upsampled(signal: texture_2d<f32>, upsample: Upsample) -> vec4f {
  var sum = vec4f(0.0);
  for (var corner = 0u; corner < 4u; corner++) {
    if (upsample.weights[corner] > 0.0) {
      sum += upsample.weights[corner] * textureLoad(signal, upsample.first + cornerOffset(corner), 0);
    }
  }
  return sum;
}
