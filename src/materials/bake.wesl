// Reads the application's own GPU textures, whatever their format, into the atlas and into averages.
// The atlas holds the square root of linear colour, and plain alpha.

struct Bake { // @host
  layer: u32,
  // What an alpha map's red channel counts for: 0 or 1.
  alphaMapWeight: f32,
  colorMapWeight: f32,
}

var<uniform> bake: Bake;
var bakeSource: texture_2d<f32>;
var bakeAlphaSource: texture_2d<f32>;
var bakeSampler: sampler;
var finerLevel: texture_2d_array<f32>;
var atlasLevel: texture_storage_2d_array<rgba8unorm, write>;
var<storage, read_write> textureAverage: array<vec4f, 2>;

// Four taps across a cell of a grid of `cells`, each from the mip level of its own size.
fn boxSample(source: texture_2d<f32>, cell: vec2u, cells: f32) -> vec4f {
  let size = textureDimensions(source);
  let texelsPerCell = f32(max(size.x, size.y)) / cells;
  let spread = select(0.0, 0.5, texelsPerCell > 1.0);
  var sum = vec4f(0.0);
  for (var i = 0u; i < 4u; i++) {
    let uv = (vec2f(cell) + 0.5 + spread * (vec2f(vec2u(i & 1u, i >> 1u)) - 0.5)) / cells;
    sum += textureSampleLevel(source, bakeSampler, uv, log2(0.5 * texelsPerCell));
  }
  return max(0.25 * sum, vec4f(0.0));
}

@compute @workgroup_size(8, 8)
fn bakeLayer(@builtin(global_invocation_id) id: vec3u) {
  let size = textureDimensions(atlasLevel).x;
  if (any(id.xy >= vec2u(size))) {
    return;
  }
  let color = mix(vec4f(1.0), boxSample(bakeSource, id.xy, f32(size)), bake.colorMapWeight);
  let alpha = mix(1.0, boxSample(bakeAlphaSource, id.xy, f32(size)).r, bake.alphaMapWeight);
  textureStore(atlasLevel, id.xy, bake.layer, vec4f(sqrt(color.rgb), color.a * alpha));
}

// Weighted by alpha, so that the colour of a cut-out's holes does not tint it from afar.
@compute @workgroup_size(8, 8)
fn shrinkLayer(@builtin(global_invocation_id) id: vec3u) {
  if (any(id.xy >= textureDimensions(atlasLevel))) {
    return;
  }
  var sum = vec4f(0.0);
  var alpha = 0.0;
  for (var i = 0u; i < 4u; i++) {
    let texel = textureLoad(finerLevel, 2u * id.xy + vec2u(i & 1u, i >> 1u), bake.layer, 0);
    sum += vec4f(texel.rgb * texel.rgb, 1.0) * (texel.a + 1e-3);
    alpha += 0.25 * texel.a;
  }
  textureStore(atlasLevel, id.xy, bake.layer, vec4f(sqrt(sum.rgb / sum.a), alpha));
}

const AVERAGE_CELLS = 64u;
var<workgroup> rowSums: array<array<vec4f, 2>, AVERAGE_CELLS>;

// First the colour weighted by alpha with the mean alpha, then the plain mean.
@compute @workgroup_size(AVERAGE_CELLS)
fn averageTexture(@builtin(local_invocation_index) row: u32) {
  var sums = array<vec4f, 2>();
  for (var x = 0u; x < AVERAGE_CELLS; x++) {
    let texel = boxSample(bakeSource, vec2u(x, row), f32(AVERAGE_CELLS));
    sums[0] += vec4f(texel.rgb, 1.0) * texel.a;
    sums[1] += texel;
  }
  rowSums[row] = sums;
  workgroupBarrier();
  if (row == 0u) {
    for (var y = 1u; y < AVERAGE_CELLS; y++) {
      sums[0] += rowSums[y][0];
      sums[1] += rowSums[y][1];
    }
    let count = f32(AVERAGE_CELLS * AVERAGE_CELLS);
    textureAverage[0] = vec4f(sums[0].rgb / max(sums[0].a, 1e-6), sums[0].a / count);
    textureAverage[1] = sums[1] / count;
  }
}
