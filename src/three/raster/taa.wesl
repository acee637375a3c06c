// Temporal anti-aliasing: a running mean of jittered frames, held to what the pixel's neighbours show now.
// Karis 2014, "High Quality Temporal Supersampling". The mean is of linear light, so small highlights keep theirs.
// @host source
import package::shading::math::{PI, TINY, luminance, maxOf, safeRadiance};

// The longest history of a pixel that stands still, and of one that moves. More would round away in half floats, and
// each resampling blurs a little.
const STILL_FRAMES = 28.0;
const MOVING_FRAMES = 4.0;
// A pixel that moves less than this many pixels in a frame stands still.
const STILL_PIXELS = 0.01;
// What a mirror or glass shows does not move with its surface, so a longer history would smear it.
const MOVING_MIRROR_FRAMES = 2.2;
// The weight of each neighbour that makes the interpolated frames, on average, as sharp as a box filter.
const BOX_SOFTNESS = 1.0 / 24.0;
// Between these ratios of the brightest neighbour to the darkest, bilinear interpolation takes over from the parabola,
// which would ring. It is a little softer, and so hides the steps that a short history leaves in a strong edge.
const RINGING_CONTRASTS = vec2f(1.5, 4.0);
// How far history outside its neighbours' range is pulled in while the whole picture stands still. Less is less biased,
// and slower to drop a change.
const STILL_PULL = 0.5;
// Moving history stays within this many standard deviations of the neighbours' mean. Fewer leave less of a ghost.
const MOVING_DEVIATIONS = 1.5;
// A surface whose depth is off by this share is another one.
const DEPTH_TOLERANCE = 0.03;

struct Neighbors {
  low: vec4f,
  high: vec4f,
  mean: vec4f,
  deviation: vec4f,
  // The frame's colour at the pixel's centre.
  centered: vec4f,
}

fn colorAt(colors: texture_2d<f32>, pixel: vec2i) -> vec4f {
  let color = textureLoad(colors, clamp(pixel, vec2i(0), vec2i(textureDimensions(colors)) - 1), 0);
  return vec4f(safeRadiance(color.rgb), saturate(color.a));
}

// With `isWide`, the range takes in a second ring, since a gap that is narrower than a pixel often shows in none of the first.
// A parabola through three pixels each way undoes the jitter, so that a short history does not wobble with it.
fn neighborsOf(colors: texture_2d<f32>, pixel: vec2i, jitter: vec2f, isWide: bool) -> Neighbors {
  let side = 0.5 * jitter * jitter + BOX_SOFTNESS;
  var weights = array(side - 0.5 * jitter, 1.0 - 2.0 * side, side + 0.5 * jitter);
  let own = colorAt(colors, pixel);
  var bilinear = vec4f();
  var around = Neighbors(own, own, vec4f(), vec4f(), vec4f());
  for (var i = 0; i < 9; i++) {
    let color = colorAt(colors, pixel + vec2i(i % 3, i / 3) - 1);
    around.low = min(around.low, color);
    around.high = max(around.high, color);
    around.mean += color / 9.0;
    around.deviation += color * color / 9.0;
    around.centered += weights[i % 3].x * weights[i / 3].y * color;
    let near = saturate(1.0 - abs(vec2f(vec2i(i % 3, i / 3) - 1) - jitter));
    bilinear += near.x * near.y * color;
  }
  around.deviation = sqrt(max(around.deviation - around.mean * around.mean, vec4f(0.0)));
  let ringing = smoothstep(RINGING_CONTRASTS.x, RINGING_CONTRASTS.y, maxOf(around.high.rgb) / (maxOf(around.low.rgb) + TINY));
  around.centered = mix(clamp(around.centered, around.low, around.high), bilinear, ringing);
  for (var i = 0; isWide && i < 9; i++) {
    let color = colorAt(colors, pixel + 2 * (vec2i(i % 3, i / 3) - 1));
    around.low = min(around.low, color);
    around.high = max(around.high, color);
  }
  return around;
}

fn lanczos(distance: vec2f) -> vec2f {
  let x = PI * max(abs(distance), vec2f(0.01));
  return sin(x) * sin(x / 3.0) / (x * x);
}

// A Lanczos filter of 6 x 6 texels, which blurs far less than a bicubic. One bilinear tap takes the middle two of each
// row and column, and the outer corners are left out, so it has 13 taps.
fn resampled(history: texture_2d<f32>, bilinear: sampler, place: vec2f) -> vec4f {
  let size = vec2f(textureDimensions(history));
  let first = floor(place - 0.5) + 0.5;
  let t = place - first;
  var weights = array(lanczos(t + 2.0), lanczos(t + 1.0), lanczos(t) + lanczos(t - 1.0), lanczos(t - 2.0), lanczos(t - 3.0));
  var offsets = array(vec2f(-2.0), vec2f(-1.0), lanczos(t - 1.0) / weights[2], vec2f(2.0), vec2f(3.0));
  var sum = vec4f(0.0);
  var total = 0.0;
  for (var y = 0; y < 5; y++) {
    for (var x = abs(y - 2); x < 5 - abs(y - 2); x++) {
      let weight = weights[x].x * weights[y].y;
      sum += weight * textureSampleLevel(history, bilinear, (first + vec2f(offsets[x].x, offsets[y].y)) / size, 0.0);
      total += weight;
    }
  }
  return sum / total;
}

// The point in view space that has `stored` in the depth buffer. `range` is the near plane, the far one, 1 if the
// buffer is logarithmic, and 1 if it is reversed.
fn pointAt(uv: vec2f, stored: f32, view_from_clip: mat4x4f, range: vec4f) -> vec3f {
  let point = view_from_clip * vec4f(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, select(stored, 0.5, range.z == 1.0), 1.0);
  if (range.z == 1.0) {
    return point.xyz * (range.x * pow(range.y / range.x, stored) / -point.z);
  }
  return point.xyz / point.w;
}

// The nearest of the nine pixels around, whose motion an edge follows: its place, its stored depth and the farthest one's.
fn nearestAround(depths: texture_depth_2d, pixel: vec2i, isReversed: bool) -> vec4f {
  let own = textureLoad(depths, pixel, 0);
  var nearest = vec4f(vec2f(pixel), own, own);
  for (var i = 0; i < 9; i++) {
    let tap = clamp(pixel + vec2i(i % 3, i / 3) - 1, vec2i(0), vec2i(textureDimensions(depths)) - 1);
    let depth = textureLoad(depths, tap, 0);
    if (select(nearest.z > depth, depth > nearest.z, isReversed)) {
      nearest = vec4f(vec2f(tap), depth, nearest.w);
    }
    nearest.w = select(max(nearest.w, depth), min(nearest.w, depth), isReversed);
  }
  return nearest;
}

// Returns the pixel's colour, and its state: frames of history, whether it moves, and the signed fourth root of its depth.
// The velocity's z is how much of the pixel is a mirror or glass.
// `previousDepth` gives a point's depth in the last frame. `frame` says whether there is history, whether this
// picture is the same as the last, and how many pixels it was jittered by.
fn antialiased(
  colors: texture_2d<f32>, velocities: texture_2d<f32>, depths: texture_depth_2d, history: texture_2d<f32>, bilinear: sampler,
  states: texture_2d<f32>, uv: vec2f, view_from_clip: mat4x4f, range: vec4f, previousDepth: vec4f, frame: vec4f,
) -> mat4x4f {
  let size = vec2f(textureDimensions(colors));
  let pixel = vec2i(uv * size);
  let nearest = nearestAround(depths, pixel, range.w == 1.0);
  let point = pointAt(uv, nearest.z, view_from_clip, range);
  let motion = textureLoad(velocities, vec2i(nearest.xy), 0).xy * vec2f(0.5, -0.5) * size;
  let place = vec2f(pixel) + 0.5 - motion;
  let isMoving = length(motion) >= STILL_PIXELS;
  let isStill = frame.y == 1.0 && !isMoving;
  var around = neighborsOf(colors, pixel, frame.zw, isStill);
  let current = around.centered;
  var state = vec4f(1.0, f32(isMoving), -sign(point.z) * sqrt(sqrt(abs(point.z))), 0.0);
  if (frame.x == 0.0 || !all((place >= vec2f(0.0)) & (place < size))) {
    return mat4x4f(current, state, vec4f(), vec4f());
  }

  let was = textureLoad(states, vec2i(place), 0);
  let expected = dot(previousDepth, vec4f(point, 1.0));
  let slack = DEPTH_TOLERANCE * abs(expected) + 2.0 * abs(pointAt(uv, nearest.w, view_from_clip, range).z - point.z);
  if ((isMoving || was.y == 1.0) && abs(was.z * was.z * was.z * abs(was.z) - expected) > slack) {
    return mat4x4f(current, state, vec4f(), vec4f());
  }

  var past = textureLoad(history, pixel, 0);
  if (isMoving) {
    past = resampled(history, bilinear, place);
    around.low = max(around.low, around.mean - MOVING_DEVIATIONS * around.deviation);
    around.high = min(around.high, around.mean + MOVING_DEVIATIONS * around.deviation);
  }
  let held = clamp(past, around.low, around.high);
  // History that lay outside the range by more than the range is wide shows another light, and what is left of it goes quickly.
  let strayed = maxOf(abs(past - held).rgb) / (maxOf((around.high - around.low).rgb) + 0.02 * luminance(held.rgb) + TINY);
  let moving = 1.0 / mix(1.0 / MOVING_FRAMES, 1.0 / MOVING_MIRROR_FRAMES, saturate(textureLoad(velocities, pixel, 0).z));
  let most = select(select(STILL_FRAMES, moving, isMoving), 3.0, !isStill && strayed > 1.0);
  state.x = min(was.x + 1.0, most);
  return mat4x4f(mix(mix(past, held, select(1.0, STILL_PULL, isStill)), current, 1.0 / state.x), state, vec4f(), vec4f());
}
