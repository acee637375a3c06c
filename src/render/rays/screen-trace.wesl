// Marches rays over the depth pyramid. A ray ends as a hit that the depth confirms, as a miss over its whole length,
// or as unknown, and then goes on in the world.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::rays::depth_pyramid::pixelDepth;
import package::render::rays::on_screen::{depthSlackAt, opaqueGeometry, seenByRay, surfaceOnScreen};
import package::render::rays::batches::{BATCH_PROBES, NO_RAY, batchKind, enterRay};
import package::render::rays::queue::{FATE_SCREEN_HIT, isSharp, loadRay, makeHit, storeHit, storeMiss, storeStart};
import package::render::screen::gbuffer::rayOriginAt;
import package::render::screen::view::{isInside, positionAt, project, view};
import package::shading::math::{FAR, maxOf};
import package::shading::packing::unpackDirection;
import package::shading::surface::{SURFACE_UNTRACED, depthOf, faceNormalOf};

// True when rays can meet what the depth does not show: glass, or a mesh that is traced but not drawn.
// Then only hits on untraced meshes count, and the rest is left to the world.
override HAS_UNSEEN_SURFACES = false;
const MAX_SCREEN_STEPS = 64;
// An endless ray is followed to this many times its origin's depth, where it has all but reached its vanishing point.
const VANISHING_DEPTHS = 1e4;

var depthPyramid: texture_2d<f32>;

const SCREEN_UNKNOWN = 0u;
const SCREEN_HIT = 1u;
const SCREEN_MISS = 2u;

struct Marched {
  outcome: u32,
  pixel: vec2i,
  // To the hit, or as far as the ray is known to be free.
  distance: f32,
}

// A ray's image: x, y, depth / w and 1 / w, which all change evenly along it.
struct Line {
  start: vec4f,
  step: vec4f,
  length: f32,
}

fn projectRay(origin: vec3f, direction: vec3f, maxDistance: f32) -> Line {
  let first = view.pixel_from_world * vec4f(origin, 1.0);
  let along = view.pixel_from_world * vec4f(direction, 0.0);
  let toNearPlane = select(FAR, (view.near - first.z) / along.z, along.z < 0.0);
  let length = min(min(maxDistance, toNearPlane), VANISHING_DEPTHS * first.z);
  let last = first + length * along;
  let start = vec4f(first.xyz, 1.0) / first.w;
  return Line(start, vec4f(last.xyz, 1.0) / last.w - start, length);
}

fn depthOnLine(line: Line, t: f32) -> f32 {
  return (line.start.z + t * line.step.z) / (line.start.w + t * line.step.w);
}

fn distanceOnLine(line: Line, t: f32) -> f32 {
  return line.length * t * (line.start.w + line.step.w) / (line.start.w + t * line.step.w);
}

fn march(origin: vec3f, direction: vec3f, maxDistance: f32) -> Marched {
  let line = projectRay(origin, direction, maxDistance);
  let perPixel = 1.0 / select(line.step.xy, vec2f(1e-9), abs(line.step.xy) < vec2f(1e-9));
  let nudge = 0.01 * min(abs(perPixel.x), abs(perPixel.y));
  var t = 0.0;
  var level = 0u;
  var wentBehind = FAR;
  for (var i = 0; i < MAX_SCREEN_STEPS && t < 1.0; i++) {
    let pixel = vec2i(floor(line.start.xy + t * line.step.xy));
    if (!isInside(pixel, view.size)) {
      break;
    }
    let cell = pixel >> vec2u(level);
    let exits = (vec2f((cell + vec2i(perPixel > vec2f(0.0))) << vec2u(level)) - line.start.xy) * perPixel;
    let exit = min(min(exits.x, exits.y), 1.0);
    var nearest: f32;
    if (level == 0u) {
      nearest = pixelDepth(pixel);
    } else {
      nearest = textureLoad(depthPyramid, cell, level - 1u).x;
    }
    if (max(depthOnLine(line, t), depthOnLine(line, exit)) < nearest) {
      t = exit + nudge;
      level = min(level + 1u, textureNumLevels(depthPyramid));
    } else if (level > 0u) {
      level--;
    } else {
      let geometry = textureLoad(opaqueGeometry, pixel, 0);
      let point = positionAt(pixel, depthOf(geometry));
      let normal = faceNormalOf(geometry);
      let height = dot(origin - point, normal);
      let approach = -dot(direction, normal);
      let slack = depthSlackAt(pixel, geometry);
      if (height > 0.0 && approach > 0.0 && distance(origin + direction * (height / approach), point) < slack) {
        return Marched(SCREEN_HIT, pixel, height / approach);
      }
      if (depthOnLine(line, t) > nearest + slack) {
        wentBehind = distanceOnLine(line, t);
        break;
      }
      t = exit + nudge;
    }
  }
  let isWhole = line.length == maxDistance || depthOnLine(line, 1.0) > 2.0 * depthOnLine(line, 0.0);
  return Marched(select(SCREEN_UNKNOWN, SCREEN_MISS, t >= 1.0 && isWhole), vec2i(0), min(wentBehind, distanceOnLine(line, min(t, 1.0))));
}

fn settleOnScreen(slot: u32) {
  let ray = loadRay(slot);
  let direction = unpackDirection(ray.direction);
  // A path that goes on may start behind the camera.
  if (project(view.pixel_from_world, ray.origin).z < 0.5 * view.near) {
    return;
  }
  let marched = march(ray.origin, direction, ray.maxDistance);
  if (marched.outcome == SCREEN_HIT) {
    let geometry = textureLoad(opaqueGeometry, marched.pixel, 0);
    let surface = seenByRay(surfaceOnScreen(marched.pixel, geometry), ray);
    // Only the world knows what share of an emitter's light is sampled, and so not to be gathered.
    let needsWorld = HAS_UNSEEN_SURFACES || maxOf(surface.emission) > 0.0;
    if (!needsWorld || (surface.flags & SURFACE_UNTRACED) != 0u) {
      var hit = makeHit(surface, rayOriginAt(marched.pixel, geometry), direction, marched.distance);
      hit.fate = FATE_SCREEN_HIT;
      hit.isSharp = isSharp(ray);
      storeHit(slot, ray.owner, hit);
    }
  } else if (!HAS_UNSEEN_SURFACES && marched.outcome == SCREEN_MISS) {
    storeMiss(slot, vec3f(1.0));
  } else if (!HAS_UNSEEN_SURFACES) {
    // Well short of where it stopped, since a pixel says nothing of what lies within it.
    storeStart(slot, 0.5 * marched.distance);
  }
}

@compute @workgroup_size(LINEAR_GROUP)
fn traceOnScreen(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let slot = enterRay(linearIndex(id, groups));
  // What probes cache must not depend on the view.
  if (slot != NO_RAY && batchKind() != BATCH_PROBES) {
    settleOnScreen(slot);
  }
}
