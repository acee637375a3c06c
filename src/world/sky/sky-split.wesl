// Splits an environment map into its bright parts and the rest.
import package::shading::math::{PI, TINY, luminance};
import package::shading::packing::{directionFromEqualArea, equalAreaFromDirection, packDirection, packRadiance, unpackDirection, unpackRadiance};
import package::shading::random::{random2, seedRandom};
import package::shading::sampling::sampleCosine;
import package::world::sky::sky::{BRIGHT_SKY_SAMPLES, SMALL_SKY_SIZE, brightSky, environmentRadiance};

// Cells are 0.8 degrees wide: about the sun.
const SKY_CELLS = 256u; // @host
// The cells are summed in strips, one a thread.
const SKY_STRIPS = 128u; // @host
const STRIP_CELLS = SKY_CELLS * SKY_CELLS / SKY_STRIPS;
// Enough to take in every texel of a map 1024 wide.
const TAPS_PER_SIDE = 6u;
// What is this many times the mean counts as bright. Lower moves noise from diffuse rays to shadow rays.
const BRIGHT_OVER_MEAN = 4.0;
// The directions over which a matte surface's light is summed.
const MATTE_TAPS = 128u;

struct SkySums { // @host size
  threshold: f32,
  // The bright luminance in each strip and all before it.
  cumulative: array<f32, 128>,
}

var<storage, read_write> skyCells: array<vec4f>;
var<storage, read_write> skySums: SkySums;
var smallSkyOut: texture_storage_2d<rgba32uint, write>;
var brightSkyOut: texture_storage_2d<rg32uint, write>;

fn cellDirection(cell: vec2u, within: vec2f) -> vec3f {
  return directionFromEqualArea((vec2f(cell) + within) / f32(SKY_CELLS));
}

fn brightPart(cell: u32, threshold: f32) -> vec4f {
  return skyCells[cell] * saturate(1.0 - threshold / max(skyCells[cell].a, TINY));
}

@compute @workgroup_size(8, 8)
fn resampleSky(@builtin(global_invocation_id) id: vec3u) {
  var sum = vec3f(0.0);
  for (var i = 0u; i < TAPS_PER_SIDE * TAPS_PER_SIDE; i++) {
    let within = (vec2f(vec2u(i % TAPS_PER_SIDE, i / TAPS_PER_SIDE)) + 0.5) / f32(TAPS_PER_SIDE);
    sum += environmentRadiance(cellDirection(id.xy, within)) / f32(TAPS_PER_SIDE * TAPS_PER_SIDE);
  }
  skyCells[id.y * SKY_CELLS + id.x] = vec4f(sum, luminance(sum));
}

var<workgroup> stripSums: array<f32, SKY_STRIPS>;

// The luminance over `threshold` in the strips up to `last`. Every thread of the workgroup must call it.
fn sumStrips(strip: u32, last: u32, threshold: f32) -> f32 {
  var own = 0.0;
  for (var i = 0u; i < STRIP_CELLS; i++) {
    own += brightPart(strip * STRIP_CELLS + i, threshold).a;
  }
  workgroupBarrier();
  stripSums[strip] = own;
  workgroupBarrier();
  var sum = 0.0;
  for (var i = 0u; i <= last; i++) {
    sum += stripSums[i];
  }
  return sum;
}

@compute @workgroup_size(SKY_STRIPS)
fn sumSky(@builtin(local_invocation_index) strip: u32) {
  let threshold = BRIGHT_OVER_MEAN * sumStrips(strip, SKY_STRIPS - 1u, 0.0) / f32(SKY_CELLS * SKY_CELLS);
  skySums.cumulative[strip] = sumStrips(strip, strip, threshold);
  skySums.threshold = threshold;
}

@compute @workgroup_size(64)
fn pickBrightSky(@builtin(global_invocation_id) id: vec3u) {
  let total = skySums.cumulative[SKY_STRIPS - 1u];
  let goal = total * (f32(id.x) + 0.5) / f32(BRIGHT_SKY_SAMPLES);
  var strip = 0u;
  var sum = 0.0;
  for (; strip < SKY_STRIPS - 1u && skySums.cumulative[strip] < goal; strip++) {
    sum = skySums.cumulative[strip];
  }
  var cell = strip * STRIP_CELLS;
  for (var i = cell; i < (strip + 1u) * STRIP_CELLS && sum < goal; i++) {
    let bright = brightPart(i, skySums.threshold).a;
    cell = select(cell, i, bright > 0.0);
    sum += bright;
  }
  seedRandom(id.xy, 0u);
  let direction = cellDirection(vec2u(cell % SKY_CELLS, cell / SKY_CELLS), random2());
  let hue = skyCells[cell].rgb / max(skyCells[cell].a, TINY);
  let irradiance = hue * total * 4.0 * PI / f32(SKY_CELLS * SKY_CELLS);
  textureStore(brightSkyOut, id.xy, vec4u(packDirection(direction), packRadiance(irradiance), 0u, 0u));
}

// The radiance of a white matte surface under the sky without its bright parts, and under those alone.
fn matteLight(normal: vec3f) -> mat2x3f {
  var sum = mat2x3f();
  for (var i = 0u; i < MATTE_TAPS; i++) {
    let u = (f32(i) + 0.5) / f32(MATTE_TAPS);
    let place = equalAreaFromDirection(sampleCosine(normal, vec2f(u, fract(f32(i) * 0.618034))));
    let cell = dot(min(vec2u(place * f32(SKY_CELLS)), vec2u(SKY_CELLS - 1u)), vec2u(1u, SKY_CELLS));
    let bright = textureLoad(brightSky, vec2u(u32(u * f32(BRIGHT_SKY_SAMPLES)), 0u), 0);
    sum[0] += skyCells[cell].rgb - brightPart(cell, skySums.threshold).rgb;
    sum[1] += unpackRadiance(bright.y) * saturate(dot(unpackDirection(bright.x), normal)) / PI;
  }
  return sum * (1.0 / f32(MATTE_TAPS));
}

@compute @workgroup_size(8, 8)
fn shrinkSky(@builtin(global_invocation_id) id: vec3u) {
  let side = SKY_CELLS / SMALL_SKY_SIZE;
  var whole = vec3f(0.0);
  var bright = vec3f(0.0);
  for (var i = 0u; i < side * side; i++) {
    let cell = (id.y * side + i / side) * SKY_CELLS + id.x * side + i % side;
    whole += skyCells[cell].rgb / f32(side * side);
    bright += brightPart(cell, skySums.threshold).rgb / f32(side * side);
  }
  let matte = matteLight(cellDirection(id.xy * side, vec2f(0.5 * f32(side))));
  textureStore(smallSkyOut, id.xy, vec4u(packRadiance(whole - bright), packRadiance(whole), packRadiance(matte[0]), packRadiance(matte[0] + matte[1])));
}
