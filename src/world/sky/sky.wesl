// Light from infinitely far. An environment map is split in two: its bright parts are sampled as lights,
// and the rest is gathered by diffuse rays.
import package::shading::math::{FAR, PI, TINY, luminance, safeRadiance};
import package::shading::packing::{equalAreaFromDirection, unpackDirection, unpackRadiance};
import package::shading::sampling::sampleCosine;
import package::world::lights::lights::LightSample;
import package::world::world::world;

const SMALL_SKY_SIZE = 64u; // @host
const BRIGHT_SKY_SAMPLES = 1024u; // @host
// Enough for the sum of the sky's light to be within about a tenth.
const OPEN_SKY_SAMPLES = 16u;

var environmentMap: texture_2d<f32>;
var environmentSampler: sampler;
// Equal-area octahedral: packed radiance without the bright parts, then with them.
var smallSky: texture_2d<u32>;
// Directions spread over the bright parts, each with all of their irradiance.
var brightSky: texture_2d<u32>;

fn plainSky(direction: vec3f) -> vec3f {
  return select(world.skyBelow, world.skyAbove, dot(direction, world.skyAxis) >= 0.0);
}

fn environmentRadiance(direction: vec3f) -> vec3f {
  let uv = vec2f(atan2(direction.z, direction.x + 1e-12) / (2.0 * PI) + 0.5, acos(clamp(direction.y, -1.0, 1.0)) / PI);
  return safeRadiance(textureSampleLevel(environmentMap, environmentSampler, uv, 0.0).rgb);
}

fn smallSkyTexel(direction: vec3f) -> vec2u {
  if (world.environmentScale == 0.0) {
    return vec2u(0u);
  }
  let texel = min(vec2u(equalAreaFromDirection(direction) * f32(SMALL_SKY_SIZE)), vec2u(SMALL_SKY_SIZE - 1u));
  return textureLoad(smallSky, texel, 0).xy;
}

// All of the sky, sharp.
fn skyRadiance(direction: vec3f) -> vec3f {
  return plainSky(direction) + world.environmentScale * environmentRadiance(direction);
}

// All of the sky, for a wide cone.
fn blurredSky(direction: vec3f) -> vec3f {
  return plainSky(direction) + world.environmentScale * unpackRadiance(smallSkyTexel(direction).y);
}

// The sky less what `sampleBrightSky` brings.
fn gatheredSky(direction: vec3f) -> vec3f {
  return plainSky(direction) + world.environmentScale * unpackRadiance(smallSkyTexel(direction).x);
}

fn sampleBrightSky(choice: f32) -> LightSample {
  let texel = textureLoad(brightSky, vec2u(u32(choice * f32(BRIGHT_SKY_SAMPLES)), 0u), 0);
  return LightSample(unpackDirection(texel.x), FAR, world.environmentScale * unpackRadiance(texel.y));
}

// One of OPEN_SKY_SAMPLES directions that are spread round `normal` by the cosine.
fn openSkyDirection(normal: vec3f, i: u32) -> vec3f {
  return sampleCosine(normal, vec2f((f32(i) + 0.5) / f32(OPEN_SKY_SAMPLES), fract(f32(i) * 0.618034)));
}

// About the density with which `sampleBrightSky` draws `direction`.
fn brightSkyDensity(direction: vec3f) -> f32 {
  let texel = smallSkyTexel(direction);
  let bright = max(0.0, luminance(unpackRadiance(texel.y) - unpackRadiance(texel.x)));
  return bright / max(luminance(unpackRadiance(textureLoad(brightSky, vec2u(0u), 0).y)), TINY);
}

// The radiance of a white matte surface from which nothing hides the sky.
fn openSkyLight(normal: vec3f) -> vec3f {
  var sum = vec3f(0.0);
  for (var i = 0u; i < OPEN_SKY_SAMPLES; i++) {
    let bright = sampleBrightSky((f32(i) + 0.5) / f32(OPEN_SKY_SAMPLES));
    sum += gatheredSky(openSkyDirection(normal, i)) + bright.irradiance * saturate(dot(bright.direction, normal)) / PI;
  }
  return sum / f32(OPEN_SKY_SAMPLES);
}
