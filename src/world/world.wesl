// What every pass knows of the scene as a whole. Positions are relative to an origin that stays near the camera,
// and all light is multiplied by `preExposure`.

// Instance masks.
const MASK_SEEN = 1u; // @host
const MASK_SHADOWS = 2u; // @host
// Each instance has one of these two: whether any of its materials transmits light.
const MASK_GLASS = 4u; // @host
const MASK_NO_GLASS = 8u; // @host

// What shows through glass: the sky, the host's one colour, or its map, which lies round the scene or over the picture.
const BACKGROUND_SKY = 0u; // @host
const BACKGROUND_COLOR = 1u; // @host
const BACKGROUND_AROUND = 2u; // @host
const BACKGROUND_ON_SCREEN = 3u; // @host

struct World { // @host
  skyAbove: vec3f,
  preExposure: f32,
  skyBelow: vec3f,
  // 0 when there is no environment map.
  environmentScale: f32,
  skyAxis: vec3f,
  lightCount: u32,
  unoccludedAbove: vec3f,
  // 1 if the first light is the sun: the brightest directional light.
  sunCount: u32,
  fogColor: vec3f,
  // The first lights, which each get a shadow ray from every pixel.
  keyLightCount: u32,
  // Near, far, density, and 1 if there is fog.
  fog: vec4f,
  unoccludedBelow: vec3f,
  emitterCount: u32,
  maxAlphaTests: u32,
  backgroundKind: u32,
  // The premultiplied colour that the host fills its picture with, or the factor of its map.
  background: vec4f,
}

var<uniform> world: World;

// The ambient and hemisphere light that nothing blocks, averaged over the side that `normal` faces.
fn unoccludedRadiance(normal: vec3f) -> vec3f {
  return mix(world.unoccludedBelow, world.unoccludedAbove, 0.5 + 0.5 * dot(normal, world.skyAxis));
}

// three.js's two kinds of fog, between depths `start` and `end` of a path, over what the raster adds up to `start`.
fn fogShare(start: f32, end: f32) -> f32 {
  let depths = min(vec2f(start, end), vec2f(1e18));
  let linear = smoothstep(vec2f(world.fog.x), vec2f(world.fog.y), depths);
  let thickness = depths * world.fog.z;
  let clear = select(1.0 - linear, exp(-min(thickness * thickness, vec2f(80.0))), world.fog.z > 0.0);
  return world.fog.w * (1.0 - saturate(clear.y / max(clear.x, 1e-6)));
}
