// Packs an engine's own G-buffer into ours.
import package::render::screen::view::{isInside, pixelCenter, positionAt, project, toEyeAt, view};
import package::shading::math::TINY;
import package::shading::surface::{packColors, packGeometry};
import package::world::world::world;

override HAS_EMISSION = false;
override HAS_MOTION = false;

// The reflectance of most non-metals, head on.
const SPECULAR = 0.04;
// A normal from depths that is farther than this from the engine's own was taken across an edge.
const LEAST_AGREEMENT = 0.5;

var engineDepth: texture_2d<f32>;
var engineNormal: texture_2d<f32>;
var engineColor: texture_2d<f32>;
var engineEmission: texture_2d<f32>;
var engineMotion: texture_2d<f32>;
var geometryOut: texture_storage_2d<rgba32uint, write>;
var colorOut: texture_storage_2d<rg32uint, write>;
var motionOut: texture_storage_2d<rgba16float, write>;

fn depthAt(pixel: vec2i) -> f32 {
  return select(0.0, textureLoad(engineDepth, pixel, 0).x, isInside(pixel, view.size));
}

// Along the surface, from whichever neighbour is likelier to lie on it.
fn tangentAt(pixel: vec2i, along: vec2i) -> vec3f {
  let depth = depthAt(pixel);
  let other = pixel + select(-along, along, abs(depthAt(pixel + along) - depth) < abs(depthAt(pixel - along) - depth));
  return normalize(positionAt(other, depthAt(other)) - positionAt(pixel, depth));
}

fn faceNormalAt(pixel: vec2i, normal: vec3f) -> vec3f {
  let across = cross(tangentAt(pixel, vec2i(1, 0)), tangentAt(pixel, vec2i(0, 1)));
  let face = faceForward(across, -toEyeAt(pixel), across) / max(length(across), TINY);
  return select(normal, face, dot(face, normal) > LEAST_AGREEMENT);
}

// Returns the motion of a point that stands still.
fn cameraMotionAt(pixel: vec2i, depth: f32) -> vec3f {
  let before = project(view.previous_pixel_from_world, positionAt(pixel, depth));
  return vec3f((pixelCenter(pixel).xy - before.xy) / vec2f(view.size) * vec2f(2.0, -2.0), before.z - depth);
}

@compute @workgroup_size(8, 8)
fn packGBuffer(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let depth = depthAt(pixel);
  if (!(depth > 0.0)) {
    textureStore(geometryOut, pixel, vec4u(0u));
    return;
  }
  let shape = textureLoad(engineNormal, pixel, 0);
  let normal = normalize(shape.xyz);
  let color = textureLoad(engineColor, pixel, 0);
  let emission = select(vec3f(0.0), textureLoad(engineEmission, pixel, 0).rgb, HAS_EMISSION);
  let motion = select(cameraMotionAt(pixel, depth), textureLoad(engineMotion, pixel, 0).xyz, HAS_MOTION);
  textureStore(geometryOut, pixel, packGeometry(depth, normal, normal, faceNormalAt(pixel, normal), vec4f(shape.w, SPECULAR, 1.0, 0.0)));
  textureStore(colorOut, pixel, vec4u(packColors(color.rgb, color.a, emission * world.preExposure), 0u, 0u));
  textureStore(motionOut, pixel, vec4f(motion, 1.0));
}
