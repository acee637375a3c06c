// Turns a still's sums into signals for the filter, and the filtered signals into the picture.
import package::render::screen::view::isInside;
import package::render::stills::sums::{indexOf, meanSquareOf, pixelSums, tile};
import package::shading::math::{FAR, TINY};
import package::world::world::world;

// A sample is a firefly as far as it is brighter than this many times the root mean square of the pixel's others.
const FIREFLY_RATIO = 4.0;
// Fewer samples do not tell a firefly from an edge.
const MIN_SAMPLES_FOR_FIREFLIES = 8.0;
// Evenly spread samples leave about as much noise as this many times as many random ones. More keeps detail, and more noise.
const EVEN_SAMPLE_WORTH = 2.0;

// A signal is three values and the variance of their mean. The fireflies have that of all the light.
var light: texture_2d<f32>;
var fireflies: texture_2d<f32>;
var transparency: texture_2d<f32>;
var lightOut: texture_storage_2d<rgba32float, write>;
var firefliesOut: texture_storage_2d<rgba32float, write>;
var transparencyOut: texture_storage_2d<rgba32float, write>;
// The mean normal, and 1 if the pixel has a signal.
var guideOut: texture_storage_2d<rgba16float, write>;
// Linear light, premultiplied, and its alpha.
var pictureOut: texture_storage_2d<rgba32float, write>;

fn limited(color: vec3f, most: f32) -> vec3f {
  let size = sqrt(meanSquareOf(color));
  return color * select(1.0, most / size, size > most);
}

// Textures are divided out of the light, so that the filter cannot blur them. Fireflies become a signal of their own, which
// is spread as widely as the filter reaches: among the rest, their variance would let it blur the edges round them.
@compute @workgroup_size(8, 8)
fn splitStill(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, tile.size)) {
    return;
  }
  let sums = pixelSums[indexOf(pixel)];
  let count = max(sums.weight, TINY);
  let freedom = EVEN_SAMPLE_WORTH * max(count - 1.0, 1.0);
  let mean = sums.noisy.rgb / max(sums.albedo, vec3f(TINY));
  let clear = saturate(sums.noisy.a / count);
  let most = select(FAR, FIREFLY_RATIO * sqrt(sums.lightSquare / (count - 2.0)), count >= MIN_SAMPLES_FOR_FIREFLIES);
  let first = limited(sums.brightest, most);
  let second = limited(sums.secondBrightest, most);
  let excess = (sums.brightest - first + sums.secondBrightest - second) / count;
  let meanSquare = (sums.lightSquare + meanSquareOf(first) + meanSquareOf(second)) / count;
  textureStore(lightOut, pixel, vec4f(mean - excess, max(meanSquare - meanSquareOf(mean - excess), 0.0) / freedom));
  let wholeSquare = (sums.lightSquare + meanSquareOf(sums.brightest) + meanSquareOf(sums.secondBrightest)) / count;
  textureStore(firefliesOut, pixel, vec4f(excess, max(wholeSquare - meanSquareOf(mean), 0.0) / freedom));
  textureStore(transparencyOut, pixel, vec4f(vec3f(clear), max(sums.transparencySquare / count - clear * clear, 0.0) / freedom));
  textureStore(guideOut, pixel, vec4f(sums.normal / count, f32(sums.weight > 0.0)));
}

@compute @workgroup_size(8, 8)
fn joinStill(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, tile.size)) {
    return;
  }
  let sums = pixelSums[indexOf(pixel)];
  let count = f32(tile.rounds * tile.supersampling * tile.supersampling);
  let color = (textureLoad(light, pixel, 0).rgb + textureLoad(fireflies, pixel, 0).rgb) * sums.albedo + sums.clean.rgb;
  let clear = textureLoad(transparency, pixel, 0).x * sums.weight + sums.clean.a;
  textureStore(pictureOut, pixel, vec4f(max(color, vec3f(0.0)) / (count * world.preExposure), saturate(1.0 - clear / count)));
}
