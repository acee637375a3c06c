// Reads the application's own GPU textures, whatever their format, into the atlas and into averages.
// The atlas holds colour encoded as sRGB, and plain alpha.

const SOURCE_NONE = 0u; // @host
const SOURCE_PLAIN = 1u; // @host
// A texel holds a sum of colours, and their number in alpha.
const SOURCE_SUMMED = 2u; // @host

struct Bake { // @host
  corner: vec2u,
  page: u32,
  size: u32,
  // What a summed source's empty texels take.
  meanColor: vec3f,
  meanAlpha: f32,
  colorKind: u32,
  alphaKind: u32,
  // Colours are divided by it.
  brightness: f32,
  // If over 0, the tile's alpha is the share of the source that is above it.
  cutoff: f32,
  pageSize: u32,
  // 1 if the colour source counts as white, and 1 if it counts as opaque.
  ignored: vec2f,
}

var<uniform> bake: Bake;
var bakeSource: texture_2d<f32>;
var bakeAlphaSource: texture_2d<f32>;
var bakeSampler: sampler;
var finerLevel: texture_2d_array<f32>;
var atlasLevel: texture_storage_2d_array<rgba8unorm, write>;
var<storage, read_write> textureAverage: array<vec4f, 3>;

// The most taps along each side of a cell.
const TAPS = 4u;
// Holes count this much in a mean colour, so that one with nothing but holes has a colour too.
const HOLE_WEIGHT = 1e-3;

fn encodeSrgb(linear: vec3f) -> vec3f {
  return select(1.055 * pow(linear, vec3f(1.0 / 2.4)) - 0.055, 12.92 * linear, linear <= vec3f(0.0031308));
}

fn decodeSrgb(encoded: vec3f) -> vec3f {
  return select(pow((encoded + 0.055) / 1.055, vec3f(2.4)), encoded / 12.92, encoded <= vec3f(0.04045));
}

fn texelsPerCell(source: texture_2d<f32>, cells: u32) -> f32 {
  let size = textureDimensions(source);
  return f32(max(size.x, size.y)) / f32(cells);
}

// Tap `index` of `taps` a side, in a cell of a grid of `cells`.
fn tapAt(cell: vec2u, cells: u32, index: u32, taps: u32) -> vec2f {
  return (vec2f(cell) + (vec2f(vec2u(index % taps, index / taps)) + 0.5) / f32(taps)) / f32(cells);
}

fn readSource(source: texture_2d<f32>, kind: u32, mean: vec3f, uv: vec2f, taps: u32) -> vec4f {
  // A cut-out is tested at full size, since its mip levels have lost its shape.
  let level = select(log2(texelsPerCell(source, bake.size * taps)), 0.0, bake.cutoff > 0.0);
  let texel = max(textureSampleLevel(source, bakeSampler, uv, level), vec4f(0.0));
  let unsummed = vec4f(select(mean, texel.rgb / texel.a, texel.a > 0.0), 1.0);
  return select(select(texel, unsummed, kind == SOURCE_SUMMED), vec4f(1.0), kind == SOURCE_NONE);
}

@compute @workgroup_size(8, 8)
fn bakeTile(@builtin(global_invocation_id) id: vec3u) {
  if (any(id.xy >= vec2u(bake.size))) {
    return;
  }
  let texels = max(texelsPerCell(bakeSource, bake.size), texelsPerCell(bakeAlphaSource, bake.size));
  // A filtered tap covers two texels each way. Colours are weighted by alpha texel by texel, and a cut-out's edge is finer still.
  let isOpaque = bake.ignored.y > 0.0 && bake.alphaKind == SOURCE_NONE;
  let wanted = select(texels * select(1.0, 0.5, isOpaque), f32(TAPS), bake.cutoff > 0.0 && texels > 1.0);
  let taps = clamp(u32(ceil(wanted)), 1u, TAPS);
  var sum = vec4f(0.0);
  var alphas = 0.0;
  for (var i = 0u; i < taps * taps; i++) {
    let uv = tapAt(id.xy, bake.size, i, taps);
    let color = select(readSource(bakeSource, bake.colorKind, bake.meanColor, uv, taps), vec4f(1.0), bake.ignored.xxxy > vec4f(0.0));
    var alpha = color.a * readSource(bakeAlphaSource, bake.alphaKind, vec3f(bake.meanAlpha), uv, taps).r;
    alpha = select(alpha, f32(alpha > bake.cutoff), bake.cutoff > 0.0);
    sum += vec4f(color.rgb, 1.0) * (alpha + HOLE_WEIGHT);
    alphas += alpha;
  }
  let texel = vec4f(encodeSrgb(sum.rgb / (sum.a * bake.brightness)), alphas / f32(taps * taps));
  textureStore(atlasLevel, bake.corner + id.xy, bake.page, texel);
}

// Weighted by alpha, so that the colour of a cut-out's holes does not tint it from afar.
@compute @workgroup_size(8, 8)
fn shrinkTile(@builtin(global_invocation_id) id: vec3u) {
  let reduction = bake.pageSize / textureDimensions(atlasLevel).x;
  if (any(id.xy >= vec2u(bake.size / reduction))) {
    return;
  }
  let at = bake.corner / reduction + id.xy;
  var sum = vec4f(0.0);
  var alpha = 0.0;
  for (var i = 0u; i < 4u; i++) {
    let texel = textureLoad(finerLevel, 2u * at + vec2u(i & 1u, i >> 1u), bake.page, 0);
    sum += vec4f(decodeSrgb(texel.rgb), 1.0) * (texel.a + HOLE_WEIGHT);
    alpha += 0.25 * texel.a;
  }
  textureStore(atlasLevel, at, bake.page, vec4f(encodeSrgb(sum.rgb / sum.a), alpha));
}

override IS_SUMMED = false;
const AVERAGE_ROWS = 64u;
const AVERAGE_TAPS = 2u;
var<workgroup> rowSums: array<array<vec4f, 3>, AVERAGE_ROWS>;

// First the colour weighted by alpha with the mean alpha, then the plain mean, then the brightest colour.
@compute @workgroup_size(AVERAGE_ROWS)
fn averageTexture(@builtin(local_invocation_index) row: u32) {
  let taps = AVERAGE_TAPS * AVERAGE_TAPS;
  let level = log2(texelsPerCell(bakeSource, AVERAGE_ROWS * AVERAGE_TAPS));
  var sums = array<vec4f, 3>();
  for (var i = 0u; i < AVERAGE_ROWS * taps; i++) {
    let uv = tapAt(vec2u(i / taps, row), AVERAGE_ROWS, i % taps, AVERAGE_TAPS);
    let texel = max(textureSampleLevel(bakeSource, bakeSampler, uv, level), vec4f(0.0));
    sums[0] += select(vec4f(texel.rgb, 1.0) * texel.a, texel, IS_SUMMED);
    sums[1] += texel;
    sums[2] = max(sums[2], texel / select(1.0, texel.a, IS_SUMMED && texel.a > 0.0));
  }
  rowSums[row] = sums;
  workgroupBarrier();
  if (row == 0u) {
    for (var y = 1u; y < AVERAGE_ROWS; y++) {
      sums[0] += rowSums[y][0];
      sums[1] += rowSums[y][1];
      sums[2] = max(sums[2], rowSums[y][2]);
    }
    let count = f32(AVERAGE_ROWS * AVERAGE_ROWS * taps);
    let covered = vec4f(sums[0].rgb / max(sums[0].a, 1e-6), select(sums[0].a / count, 1.0, IS_SUMMED));
    textureAverage = array(covered, select(sums[1] / count, covered, IS_SUMMED), sums[2]);
  }
}
