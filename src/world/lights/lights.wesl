// The scene's light objects, with three.js's units and falloff.
import package::shading::math::{FAR, PI, TINY, basisAround, luminance, square};
import package::shading::sampling::sampleDisc;
import package::world::lights::light_index::{NO_LIGHT, nextLight, walkLights};
import package::world::lights::light_maps::{HAS_LIGHT_MAPS, lightMapAt};
import package::world::world::world;

const LIGHT_DIRECTIONAL = 0u; // @host
const LIGHT_POINT = 1u; // @host
const LIGHT_RECT = 2u; // @host

struct Light { // @host
  position: vec3f,
  kind: u32,
  color: vec3f,
  range: f32,
  direction: vec3f,
  decay: f32,
  // A spot keeps the axes of its projected image in these two.
  halfWidth: vec3f,
  // A point light is a spot whose cone takes in everything.
  cosOuter: f32,
  halfHeight: vec3f,
  cosInner: f32,
  radius: f32,
  // Nothing this near to it blocks it: FAR if it casts no shadows.
  clearance: f32,
  // A spot's light maps, or 0: a projected image between two depths, and a profile in place of its cone.
  map: u32,
  profile: u32,
  mapDepths: vec2f,
  // Over 0 for a spot that fills its projected image's rectangle, and fades over this share of the way in.
  edge: f32,
}

var<storage, read> lights: array<Light>;

struct LightSample {
  direction: vec3f,
  // How far its shadow ray goes. Not over 0 if it needs none.
  reach: f32,
  // On a surface that faces it, unshadowed, over the chance of this sample.
  irradiance: vec3f,
}

// Stops a shadow ray just short of the surface that it aims at.
const SHADOW_REACH = 0.999;

// Lagarde and de Rousiers 2014, "Moving Frostbite to Physically Based Rendering", with three.js's floor.
fn distanceFalloff(distance: f32, range: f32, decay: f32) -> f32 {
  let power = select(pow(distance, decay), distance * distance, decay == 2.0);
  let window = select(1.0, square(saturate(1.0 - square(square(distance / range)))), range > 0.0);
  return window / max(power, 0.01);
}

// What a spot sends to the point that is `offset` from it, where its cone alone would send `cone`.
fn beamShare(light: Light, offset: vec3f, cone: f32) -> vec3f {
  let depth = dot(offset, light.direction);
  let place = vec2f(dot(offset, light.halfWidth), dot(offset, light.halfHeight)) / select(depth, TINY, depth == 0.0);
  let inset = 1.0 - max(abs(place.x), abs(place.y));
  var share = vec3f(cone);
  if (light.profile != 0u) {
    let angles = vec2f(acos(clamp(depth / max(length(offset), TINY), -1.0, 1.0)), 0.5 * (atan2(place.y, place.x + TINY) + PI));
    share = lightMapAt(light.profile, angles / PI, vec2(false, true)).rrr;
  } else if (light.edge > 0.0) {
    share = vec3f(f32(depth > 0.0) * saturate(inset / light.edge));
  }
  if (light.map != 0u && inset > 0.0 && depth > light.mapDepths.x && depth < light.mapDepths.y) {
    share *= lightMapAt(light.map, 0.5 + 0.5 * place, vec2(false));
  }
  return share;
}

fn isSoftLight(index: u32) -> bool {
  return lights[index].radius > 0.0 || lights[index].kind == LIGHT_RECT;
}

// `u` picks the point on a light that has a size.
fn sampleLight(index: u32, position: vec3f, u: vec2f) -> LightSample {
  let light = lights[index];
  if (light.kind == LIGHT_RECT) {
    let toPoint = light.position + mat2x3f(light.halfWidth, light.halfHeight) * (2.0 * u - 1.0) - position;
    let distance = max(length(toPoint), TINY);
    let area = 4.0 * length(light.halfWidth) * length(light.halfHeight);
    let solidAngle = min(area * saturate(-dot(toPoint, light.direction) / distance) / square(distance), 2.0 * PI);
    return LightSample(toPoint / distance, distance * SHADOW_REACH - light.clearance, light.color * solidAngle);
  }
  var sample = LightSample(-light.direction, FAR - light.clearance, light.color);
  var spread = light.radius;
  if (light.kind == LIGHT_POINT) {
    let distance = max(length(light.position - position), TINY);
    sample.direction = (light.position - position) / distance;
    sample.reach = distance * SHADOW_REACH - light.clearance;
    let inCone = saturate((dot(-sample.direction, light.direction) - light.cosOuter) / (light.cosInner - light.cosOuter));
    var share = vec3f(inCone * inCone * (3.0 - 2.0 * inCone));
    if (HAS_LIGHT_MAPS && ((light.map | light.profile) != 0u || light.edge > 0.0)) {
      share = beamShare(light, position - light.position, share.x);
    }
    sample.irradiance *= distanceFalloff(distance, light.range, light.decay) * share;
    spread = min(light.radius / distance, 1.0);
  }
  if (spread > 0.0) {
    sample.direction = normalize(basisAround(sample.direction) * vec3f(spread * sampleDisc(u), 1.0));
  }
  return sample;
}

// One of a stream of weighted items, picked with a single random number so that its evenness carries over.
struct Pick {
  total: f32,
  u: f32,
  weight: f32,
}

// Offers the next item. True if it is now the one picked.
fn offer(pick: ptr<function, Pick>, weight: f32) -> bool {
  if (!(weight > 0.0)) {
    return false;
  }
  (*pick).total += weight;
  let chance = weight / (*pick).total;
  let taken = (*pick).u < chance;
  (*pick).u = min(select(((*pick).u - chance) / (1.0 - chance), (*pick).u / chance, taken), 0.9999999);
  (*pick).weight = select((*pick).weight, weight, taken);
  return taken;
}

fn inverseChance(pick: Pick) -> f32 {
  return pick.total / max(pick.weight, TINY);
}

// What a sample would bring to a matte surface, as a weight for picking among samples.
fn sampleWeight(sample: LightSample, normal: vec3f) -> f32 {
  return luminance(sample.irradiance) * saturate(dot(sample.direction, normal));
}

// One of the lights after the sun, by what each would bring unshadowed.
fn sampleLocalLights(position: vec3f, normal: vec3f, choice: f32, u: vec2f) -> LightSample {
  var pick = Pick(0.0, choice, 0.0);
  var picked = LightSample();
  var walk = walkLights(position, world.sunCount);
  for (var i = nextLight(&walk); i != NO_LIGHT; i = nextLight(&walk)) {
    let sample = sampleLight(i, position, u);
    if (offer(&pick, sampleWeight(sample, normal))) {
      picked = sample;
    }
  }
  picked.irradiance *= inverseChance(pick);
  return picked;
}
