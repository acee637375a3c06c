// Light from infinitely far. An environment map is split in two: its bright parts are sampled as lights,
// and the rest is gathered by diffuse rays.
import package::shading::math::{FAR, PI, TINY, luminance, safeRadiance};
import package::shading::packing::{equalAreaFromDirection, unpackDirection, unpackRadiance};
import package::world::lights::lights::LightSample;
import package::world::world::world;

const SMALL_SKY_SIZE = 64u; // @host
const BRIGHT_SKY_SAMPLES = 1024u; // @host

var environmentMap: texture_2d<f32>;
var environmentSampler: sampler;
// Equal-area octahedral: packed radiance without the bright parts, then with them, and then both as a white matte surface
// with that normal reflects them.
var smallSky: texture_2d<u32>;
// Directions spread over the bright parts, each with all of their irradiance.
var brightSky: texture_2d<u32>;

fn plainSky(direction: vec3f) -> vec3f {
  return select(world.skyBelow, world.skyAbove, dot(direction, world.skyAxis) >= 0.0);
}

fn equirectangularUv(direction: vec3f) -> vec2f {
  return vec2f(atan2(direction.z, direction.x + 1e-12) / (2.0 * PI) + 0.5, acos(clamp(direction.y, -1.0, 1.0)) / PI);
}

fn environmentRadiance(direction: vec3f) -> vec3f {
  return safeRadiance(textureSampleLevel(environmentMap, environmentSampler, equirectangularUv(direction), 0.0).rgb);
}

fn smallSkyTexel(direction: vec3f) -> vec4u {
  if (world.environmentScale == 0.0) {
    return vec4u(0u);
  }
  let texel = min(vec2u(equalAreaFromDirection(direction) * f32(SMALL_SKY_SIZE)), vec2u(SMALL_SKY_SIZE - 1u));
  return textureLoad(smallSky, texel, 0);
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

// About the density with which `sampleBrightSky` draws `direction`.
fn brightSkyDensity(direction: vec3f) -> f32 {
  let texel = smallSkyTexel(direction);
  let bright = max(0.0, luminance(unpackRadiance(texel.y) - unpackRadiance(texel.x)));
  return bright / max(luminance(unpackRadiance(textureLoad(brightSky, vec2u(0u), 0).y)), TINY);
}

fn plainSkyLight(normal: vec3f) -> vec3f {
  return mix(world.skyBelow, world.skyAbove, 0.5 + 0.5 * dot(normal, world.skyAxis));
}

// The radiance of a white matte surface from which nothing hides the sky.
fn openSkyLight(normal: vec3f) -> vec3f {
  return plainSkyLight(normal) + world.environmentScale * unpackRadiance(smallSkyTexel(normal).w);
}

// The same, less what `sampleBrightSky` brings.
fn gatheredSkyLight(normal: vec3f) -> vec3f {
  return plainSkyLight(normal) + world.environmentScale * unpackRadiance(smallSkyTexel(normal).z);
}

// Scales as much of `light` as the environment could have given, as the raster does. The light is what a surface reflects
// with the albedo `diffuse` from round its normal, and with `specular` from along the mirrored ray.
fn withSkyGain(light: vec3f, gain: f32, normal: vec3f, diffuse: vec3f, mirrored: vec3f, specular: vec3f) -> vec3f {
  if (gain == 1.0) {
    return light;
  }
  let open = diffuse * openSkyLight(normal) + specular * blurredSky(mirrored);
  let ambient = diffuse * plainSkyLight(normal) + specular * plainSky(mirrored);
  return light + min(light, open) * (gain - 1.0) * saturate(1.0 - ambient / max(open, vec3f(TINY)));
}
