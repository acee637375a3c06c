// One cosine-distributed ray for each cell whose turn it is, and one shadow ray each for the emitters and the bright sky.
import package::render::diffuse::horizon::horizonOpenness;
import package::render::diffuse::rate::{isTurnOf, rayInterval};
import package::render::rays::direct::shadowOf;
import package::render::rays::light_sum::MIN_CHANCE;
import package::render::rays::past_light::{pastLight, pastLightAt};
import package::render::rays::queue::{FATE_BITS, FATE_MISS, makeRay, ownerOfCell, pushRay};
import package::render::rays::results::{NO_LINK, intervalOf, linkAt, linkToSparseSlot, linkedResult, rayLinksOut};
import package::render::screen::faces::{PixelFace, faceAt};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::{centerAt, gridSize, gridStride, guideOut, likeness, packGuide};
import package::render::screen::signal::HIT_DISTANCE_PIXELS;
import package::render::screen::view::{isInside, pixelWidthAt, view};
import package::shading::math::{FAR, PI, TINY, keptAbove, luminance, maxOf, safeRadiance};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::random::{evenRandom2, hash, seedRandom, unitFloats};
import package::shading::sampling::sampleCosine;
import package::shading::surface::{SURFACE_CATCHER, depthOf, faceNormalOf, flagsOf, kindOf, smoothNormalOf, takesLight, wholeFlagsOf};
import package::shading::translucency::{Face, isTranslucent, pickFace};
import package::render::volume::grid::probeGrid;
import package::world::lights::emitters::sampleEmitters;
import package::world::lights::lights::LightSample;
import package::world::sky::sky::{gatheredSky, sampleBrightSky};
import package::world::world::world;

struct Diffuse { // @host
  // In finest probe spacings, and longer for a far pixel. 0 for no limit.
  rayLength: f32,
}

// Wide enough that a hit reads a coarse level of its textures.
const DIFFUSE_RAY_SPREAD = 0.15;
const PIXEL_EMITTER_CANDIDATES = 4u;
// A ray nearer to the horizon adds to the direction of the light only what such rays do on average.
const MIN_DIRECTION_COSINE = 0.2;
// Steps evenly through the faces' shares, and out of step with the rays' directions.
const GOLDEN_STEP = 0x9e3779b9u;

// A light sample under this share of the pixel's light gets its shadow ray only by chance. A workgroup draws one number
// for that, so that its threads skip their rays together.
const FAINT_SHARE = 0.05;

override HAS_HORIZON_OCCLUSION = false;

var<uniform> diffuse: Diffuse;
var rawSignalOut: texture_storage_2d<rgba16float, write>;
var rawDirectionOut: texture_storage_2d<rgba16float, write>;

// `turn` counts the cell's rays. Frames would not do: every fourth point of an even sequence is less even.
fn rayDirection(cell: vec2u, geometry: vec4u, turn: u32) -> vec3f {
  return keptAbove(sampleCosine(smoothNormalOf(geometry), evenRandom2(cell, turn, 0u)), faceNormalOf(geometry));
}

// A translucent pixel's rays all leave one of its faces.
fn faceOf(cell: vec2u, geometry: vec4u) -> Face {
  if (isTranslucent(flagsOf(geometry))) {
    return pickFace(wholeFlagsOf(geometry), unitFloats(vec2u(hash(ownerOfCell(cell)) + view.frameSeed * GOLDEN_STEP)).x);
  }
  return Face(false, vec3f(1.0));
}

// The face at a random one of the pixels that a cell stands for, if that lies on the cell's own surface. A sun in the
// environment casts a sharp shadow, whose edge would otherwise show the cells as steps.
fn faceInCell(cell: vec2u, geometry: vec4u, isBack: bool) -> PixelFace {
  let own = vec2i(cell) * gridStride();
  let offset = (evenRandom2(cell, view.frameSeed, 10u) - 0.5) * f32(gridStride());
  let pixel = clamp(own + vec2i(round(offset)), vec2i(0), vec2i(view.size) - 1);
  let other = loadGeometry(pixel);
  let isAlike = likeness(centerAt(own, packGuide(geometry)), pixel, packGuide(other), 1.0) > 0.5;
  return faceAt(select(own, pixel, isAlike), select(geometry, other, isAlike), isBack);
}

@compute @workgroup_size(8, 8)
fn makeDiffuseRays(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy) * gridStride();
  let geometry = loadGeometry(pixel);
  if (any(id.xy >= gridSize())) {
    return;
  }
  textureStore(guideOut, id.xy, vec4u(packGuide(geometry), 0u, 0u));
  if (!takesLight(geometry)) {
    return;
  }
  let interval = rayInterval(id.xy, geometry);
  if (!isTurnOf(id.xy, interval)) {
    textureStore(rayLinksOut, id.xy, vec4u(NO_LINK));
    return;
  }
  let spacing = max(probeGrid.cascades[0].spacing, depthOf(geometry) / 8.0);
  let maxDistance = select(FAR, diffuse.rayLength * spacing, diffuse.rayLength > 0.0);
  let isBack = faceOf(id.xy, geometry).isBack;
  let direction = rayDirection(id.xy, geometry, view.frameSeed / interval) * select(1.0, -1.0, isBack);
  let slot = pushRay(makeRay(faceAt(pixel, geometry, isBack).origin, ownerOfCell(id.xy), direction, maxDistance, DIFFUSE_RAY_SPREAD));
  textureStore(rayLinksOut, id.xy, vec4u(linkToSparseSlot(slot, interval)));
}

// The light is kept as the first two bands of spherical harmonics: its colour at the smooth normal, and the vector
// irradiance of its luminance. Light from the back counts as if it came from the opposite way.
@compute @workgroup_size(8, 8)
fn gatherDiffuse(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy) * gridStride();
  let geometry = loadGeometry(pixel);
  if (!isInside(pixel, view.size) || !takesLight(geometry)) {
    return;
  }
  let link = linkAt(vec2i(id.xy));
  if (link == NO_LINK) {
    textureStore(rawSignalOut, id.xy, vec4f(0.0));
    textureStore(rawDirectionOut, id.xy, vec4f(0.0));
    return;
  }
  let normal = smoothNormalOf(geometry);
  let result = linkedResult(link);
  let picked = faceOf(id.xy, geometry);
  let direction = unpackDirection(result.direction) * select(1.0, -1.0, picked.isBack);
  var light = unpackRadiance(result.found.x) * picked.weight;
  let isCatcher = kindOf(flagsOf(geometry)) == SURFACE_CATCHER;
  if (isCatcher) {
    light = gatheredSky(direction) * f32((result.found.y & FATE_BITS) != FATE_MISS);
  } else if (HAS_HORIZON_OCCLUSION && !picked.isBack) {
    light *= horizonOpenness(pixel, depthOf(geometry), normal, evenRandom2(id.xy, view.frameSeed, 8u));
  }
  let cosine = dot(direction, normal);
  var flow = luminance(light) * direction / select(cosine, 0.5 * MIN_DIRECTION_COSINE, cosine < MIN_DIRECTION_COSINE);

  let face = faceAt(pixel, geometry, picked.isBack);
  seedRandom(id.xy, ~view.frameSeed);
  let faintLevel = max(FAINT_SHARE * luminance(pastLightAt(pastLight, vec2u(pixel))), TINY);
  let draw = evenRandom2(id.xy / 8u, view.frameSeed, 9u).x;
  for (var source = u32(world.emitterCount == 0u || isCatcher); source < 1u + u32(world.environmentScale > 0.0); source++) {
    var sample: LightSample;
    var start = face;
    if (source == 0u) {
      sample = sampleEmitters(face.origin, face.normal, PIXEL_EMITTER_CANDIDATES);
    } else {
      sample = sampleBrightSky(evenRandom2(id.xy, view.frameSeed, 1u).x);
      start = faceInCell(id.xy, geometry, picked.isBack);
    }
    let chance = clamp(maxOf(sample.irradiance) / (PI * faintLevel), MIN_CHANCE, 1.0);
    sample.irradiance *= f32(draw < chance) / chance;
    let seen = shadowOf(sample, start.origin, face.normal, start.faceNormal, flagsOf(geometry));
    let arriving = safeRadiance(sample.irradiance * picked.weight * select(seen, 1.0 - seen, isCatcher) / PI);
    light += arriving * saturate(dot(sample.direction, face.normal));
    flow += luminance(arriving) * select(sample.direction, -sample.direction, picked.isBack);
  }
  let reach = saturate(bitcast<f32>(result.found.y) / (HIT_DISTANCE_PIXELS * pixelWidthAt(depthOf(geometry))));
  textureStore(rawSignalOut, id.xy, vec4f(safeRadiance(light), reach));
  textureStore(rawDirectionOut, id.xy, vec4f(clamp(flow, vec3f(-6e4), vec3f(6e4)), f32(intervalOf(link))));
}
