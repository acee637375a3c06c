// Occlusion by what the world lacks, for when rays are not traced on screen: one slice of ground-truth ambient
// occlusion a frame, which the denoiser averages. Jimenez et al. 2016, "Practical Realtime Strategies for Accurate
// Indirect Occlusion".
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{isInside, pixelWidthAt, positionAt, toEyeAt, view};
import package::shading::math::{PI, TINY};
import package::shading::surface::{SURFACE_UNTRACED, depthOf, flagsOf};

const HORIZON_STEPS = 6;
// Of the screen's height. Farther finds more, with more halo round thin things.
const HORIZON_REACH = 0.15;

// The cosine of the angle from the eye to the highest untraced surface along `heading`.
fn horizonCosine(pixel: vec2i, position: vec3f, heading: vec2f, jitter: f32, lowest: f32) -> f32 {
  let reachPixels = HORIZON_REACH * f32(view.size.y);
  let reach = 2.0 * reachPixels * pixelWidthAt(depthOf(loadGeometry(pixel)));
  var highest = lowest;
  for (var i = 0; i < HORIZON_STEPS; i++) {
    let along = (f32(i) + jitter) / f32(HORIZON_STEPS);
    let tap = pixel + vec2i(round(heading * (1.0 + reachPixels * along * along)));
    let geometry = loadGeometry(tap);
    if (isInside(tap, view.size) && (flagsOf(geometry) & SURFACE_UNTRACED) != 0u) {
      let toTap = positionAt(tap, depthOf(geometry)) - position;
      let distance = max(length(toTap), TINY);
      highest = max(highest, mix(dot(toTap, toEyeAt(pixel)) / distance, lowest, smoothstep(0.5 * reach, reach, distance)));
    }
  }
  return highest;
}

fn arcIntegral(horizon: f32, normalAngle: f32) -> f32 {
  return cos(normalAngle) + 2.0 * horizon * sin(normalAngle) - cos(2.0 * horizon - normalAngle);
}

// The share of the hemisphere that untraced surfaces leave open.
fn horizonOpenness(pixel: vec2i, depth: f32, normal: vec3f, u: vec2f) -> f32 {
  let position = positionAt(pixel, depth);
  let toEye = toEyeAt(pixel);
  let heading = vec2f(cos(PI * u.x), sin(PI * u.x));
  let across = (view.origin_from_pixel + depth * view.direction_from_pixel) * vec3f(heading, 0.0);
  let side = normalize(across - toEye * dot(across, toEye));
  let normalAngle = atan2(dot(normal, side), max(dot(normal, toEye), 1e-4));
  let ahead = acos(clamp(horizonCosine(pixel, position, heading, u.y, -sin(normalAngle)), -1.0, 1.0));
  let behind = -acos(clamp(horizonCosine(pixel, position, -heading, u.y, sin(normalAngle)), -1.0, 1.0));
  let whole = arcIntegral(normalAngle + 0.5 * PI, normalAngle) + arcIntegral(normalAngle - 0.5 * PI, normalAngle);
  return saturate((arcIntegral(ahead, normalAngle) + arcIntegral(behind, normalAngle)) / whole);
}
