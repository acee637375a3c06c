// Lights the surface behind the nearest see-through one, such as water outside a window, which has no G-buffer. A ray
// from each cell finds it, and it takes the probes' light and one shadow ray for each kind of light.
import package::bvh::traverse::{HIT_MISS, Ray};
import package::materials::alpha::{ALPHA_EXACT, chooseAlphaMethod};
import package::materials::material::materials;
import package::render::compose::texel::{SAME_SURFACE_GAP, packLight, unpackLight};
import package::render::rays::direct::{HAS_MAPPED_SUN, shadowPast};
import package::render::rays::on_screen::opaqueGeometry;
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::view::{inPreviousPixels, isInside, positionAt, project, toEyeAt, view};
import package::render::volume::grid::{CASCADE_COUNT, mapTaps, probeIrradiance, probeRadiance};
import package::render::volume::lookup::{cascadeAround, cornerOf, makeQuery, want};
import package::shading::math::{FAR, PI, TINY, luminance, safeRadiance};
import package::shading::random::{evenRandom2, random, seedRandom};
import package::shading::surface::{depthOf, takesLight};
import package::world::changes::{changeRateAt, framesForRate};
import package::world::hit_surface::{HitPoint, resolveHit};
import package::world::lights::emitters::sampleEmitters;
import package::world::lights::lights::{LightSample, sampleLight, sampleLocalLights};
import package::world::sky::sky::{gatheredSky, gatheredSkyLight, sampleBrightSky};
import package::world::trace::{FIND_ANY, FIND_GLASS, isHit, traceWorld};
import package::world::world::{MASK_SEEN, unoccludedRadiance, world};

// Pixels between cells.
const INNER_STRIDE = 2u; // @host
// A guide is a depth, with the frames of its history in these last bits.
const GUIDE_FRAMES = 15u;
// The steps of a cell, each of which traces one ray at most. Two look for the surface, since the first may find the undrawn
// back of the nearest mesh.
const STEP_KEY_LIGHTS = 2u;
const STEP_LOCAL_LIGHTS = 4u;
const STEP_EMITTERS = 5u;
const STEP_BRIGHT_SKY = 6u;

var opaqueLight: texture_2d<u32>;
var pastInnerLight: texture_2d<u32>;
var pastInnerGuide: texture_2d<u32>;
var innerLightOut: texture_storage_2d<rgba32uint, write>;
var innerGuideOut: texture_storage_2d<r32uint, write>;

// The diffuse light and the reflection, as the first two columns of a light texel have them.
fn probeLightAt(point: HitPoint, ray: Ray) -> mat2x3f {
  let normal = point.surface.normal;
  let mirrored = reflect(ray.direction, normal);
  let query = makeQuery(point.position, point.surface.faceNormal, ray.origin - point.position, false);
  let cascade = cascadeAround(point.position, 0.0);
  var sum = mat2x3f(gatheredSkyLight(normal), gatheredSky(mirrored)) * TINY;
  var total = TINY;
  for (var i = 0u; i < 8u && cascade < CASCADE_COUNT; i++) {
    let corner = cornerOf(query, cascade, i);
    if (corner.weight > 0.0) {
      want(corner.probe);
      sum += corner.weight * mat2x3f(probeIrradiance(corner.probe, mapTaps(normal)), probeRadiance(corner.probe, mapTaps(mirrored)));
      total += corner.weight;
    }
  }
  return sum * (1.0 / total);
}

fn sampleOfStep(step: u32, position: vec3f, normal: vec3f, u: vec2f) -> LightSample {
  if (step == STEP_BRIGHT_SKY) {
    return sampleBrightSky(u.x);
  }
  if (step == STEP_EMITTERS) {
    return sampleEmitters(position, normal, 2u);
  }
  if (step == STEP_LOCAL_LIGHTS && world.lightCount > world.keyLightCount) {
    return sampleLocalLights(position, normal, random(), u);
  }
  if (step - STEP_KEY_LIGHTS < world.keyLightCount) {
    return sampleLight(select(step - STEP_KEY_LIGHTS, 0u, HAS_MAPPED_SUN), position, u);
  }
  return LightSample();
}

// The columns of a light texel, with the visibility that one of the lights' steps has found.
fn withShadow(columns: mat4x4f, step: u32, seen: vec3f) -> mat4x4f {
  var light = columns;
  if (step == STEP_KEY_LIGHTS + 1u) {
    light[2].a = select(light[2].a, luminance(seen), world.keyLightCount > 1u);
  } else {
    light[select(2u, 3u, step == STEP_LOCAL_LIGHTS)] = vec4f(seen, luminance(seen));
  }
  return light;
}

fn storeInner(cell: vec2u, light: vec4u, depth: f32, frames: u32) {
  textureStore(innerLightOut, cell, light);
  textureStore(innerGuideOut, cell, vec4u((bitcast<u32>(depth) & ~GUIDE_FRAMES) | frames));
}

fn storeAveraged(cell: vec2u, position: vec3f, now: mat4x4f) {
  let previous = project(view.previous_pixel_from_world, position);
  let pastCell = min(vec2u(inPreviousPixels(previous.xy)) / INNER_STRIDE, textureDimensions(pastInnerGuide) - 1u);
  let guide = textureLoad(pastInnerGuide, pastCell, 0).x;
  let wasOnScreen = isInside(vec2i(floor(previous.xy)), view.size);
  let pastFrames = select(0u, guide & GUIDE_FRAMES, wasOnScreen && abs(bitcast<f32>(guide) - previous.z) < 2.0 * SAME_SURFACE_GAP * previous.z);
  let frames = min(pastFrames + 1u, u32(min(framesForRate(changeRateAt(position, vec3f(0.0), 0.0)), f32(GUIDE_FRAMES))));
  let past = unpackLight(textureLoad(pastInnerLight, pastCell, 0));
  let mean = past + (now - past) * (1.0 / f32(frames));
  storeInner(cell, packLight(mean[0].rgb, mean[1].rgb, mean[2], mean[3]), project(view.pixel_from_world, position).z, frames);
}

@compute @workgroup_size(8, 8)
fn lightInnerSurfaces(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy * INNER_STRIDE);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let nearest = loadGeometry(pixel);
  let opaque = textureLoad(opaqueGeometry, pixel, 0);
  let start = (1.0 + SAME_SURFACE_GAP) * depthOf(nearest);
  let end = select(FAR, (1.0 - 0.1 * SAME_SURFACE_GAP) * depthOf(opaque), depthOf(opaque) > 0.0);
  seedRandom(id.xy, view.frameSeed);
  chooseAlphaMethod(ALPHA_EXACT, 0.0);
  var sight = Ray(positionAt(pixel, start), (end - start) * distance(positionAt(pixel, 1.0), positionAt(pixel, 0.0)), -toEyeAt(pixel), MASK_SEEN);
  var point = HitPoint();
  var isFound = false;
  var light = mat4x4f();
  for (var step = 0u; takesLight(nearest) && start < end && step <= select(STEP_KEY_LIGHTS - 1u, STEP_BRIGHT_SKY, isFound); step++) {
    var ray = sight;
    var sample = LightSample();
    var seen = vec3f(1.0);
    if (isFound) {
      sample = sampleOfStep(step, point.position, point.surface.normal, evenRandom2(id.xy, view.frameSeed, 22u));
      let shadow = shadowPast(0.0, sample, point.position, point.surface.normal, point.surface.faceNormal, 0u);
      ray = shadow.ray;
      seen = vec3f(shadow.clear);
    }
    if (ray.maxDistance > 0.0) {
      let traced = traceWorld(ray, select(FIND_GLASS, FIND_ANY, isFound));
      seen *= f32(traced.hit.instance == HIT_MISS) * traced.transmittance;
      if (!isFound) {
        if (!isHit(traced.hit)) {
          break;
        }
        point = resolveHit(ray, traced.hit, FAR);
        isFound = point.isDrawn && (materials[point.material].blended != 0u || point.transmission > 0.0);
        step = select(step, STEP_KEY_LIGHTS - 1u, isFound);
        if (!isFound) {
          sight.origin = point.position - 2.0 * point.offset * point.surface.faceNormal;
          sight.maxDistance -= traced.hit.distance;
        }
      }
    }
    if (step >= STEP_EMITTERS) {
      light[0] += vec4f(safeRadiance(seen * sample.irradiance * saturate(dot(sample.direction, point.surface.normal)) / PI), 0.0);
    } else if (step >= STEP_KEY_LIGHTS) {
      light = withShadow(light, step, seen);
    }
  }
  if (isFound) {
    let around = probeLightAt(point, sight);
    let fill = unoccludedRadiance(point.surface.normal);
    light[0] += vec4f(around[0] + fill, 0.0);
    light[1] = vec4f(around[1] + fill, 0.0);
    storeAveraged(id.xy, point.position, light);
  } else if (takesLight(nearest) && takesLight(opaque)) {
    // A decal, or a mesh that rays do not meet, takes the light of the opaque surface if that is the nearer to it.
    storeInner(id.xy, textureLoad(opaqueLight, pixel, 0), depthOf(opaque), 0u);
  } else {
    textureStore(innerGuideOut, id.xy, vec4u(0u));
  }
}

// Copies the frame's result to its history, so that the host reads the same textures in every frame.
@compute @workgroup_size(8, 8)
fn keepInnerLight(@builtin(global_invocation_id) id: vec3u) {
  if (isInside(vec2i(id.xy), textureDimensions(innerGuideOut))) {
    let guide = textureLoad(pastInnerGuide, id.xy, 0);
    textureStore(innerGuideOut, id.xy, guide);
    if (guide.x != 0u) {
      textureStore(innerLightOut, id.xy, textureLoad(pastInnerLight, id.xy, 0));
    }
  }
}
