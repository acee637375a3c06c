// What the raster and the rays both know of a point, and its packed form: the G-buffer's.
// @host source
import package::shading::packing::{
  directionFromOctahedral, octahedralFromDirection, packColor, packDirection, packRadiance, unpackColor,
  unpackDirection, unpackRadiance
};

// The lowest three bits of a surface's flags are its kind: 0 for a plain one, or one of these.
const SURFACE_KIND = 7u;
const SURFACE_VEGETATION = 1u; // @host
const SURFACE_CHARACTER = 2u; // @host
// Its bounce light is baked, as in a light map, and has been added to its emission.
const SURFACE_BAKED = 3u; // @host
// It shows its own colour and takes no light.
const SURFACE_UNLIT = 4u; // @host
// The host lights it with an environment of its own, and wants to know only how open it is.
const SURFACE_OWN_SKY = 5u; // @host
// Light wraps round to its far side, as in toon shading.
const SURFACE_WRAPPED = 6u; // @host
// It shows only the shadows that fall on it, so its diffuse light is the part of the sky's that is blocked.
const SURFACE_CATCHER = 7u; // @host
// Rays meet it only on screen.
const SURFACE_UNTRACED = 8u; // @host
// No light casts a shadow on it.
const SURFACE_UNSHADOWED = 16u; // @host
// The traced surface is not quite the drawn one. The motion texture's last channel says how far off it may be.
const SURFACE_LOOSE = 128u; // @host
// It takes light on its back too. The flags' upper three bytes then hold its back share.
const SURFACE_TRANSLUCENT = 32u;
// Its emission is seen, and lights nothing.
const SURFACE_GLOWS_ONLY = 64u; // @host
// The reflectance of a translucent surface that has a specular lobe: the G-buffer has no room for its own.
const TRANSLUCENT_SPECULAR = 0.04;

struct Surface {
  // With the normal map. All three normals face the viewer.
  normal: vec3f,
  // Interpolated, with no normal map.
  smoothNormal: vec3f,
  faceNormal: vec3f,
  baseColor: vec3f,
  metalness: f32,
  roughness: f32,
  // The reflectance of the non-metal part, head on and at a grazing angle.
  specular: f32,
  specularGrazing: f32,
  emission: vec3f,
  flags: u32,
  // How many times as bright the sky is for it. At 0 it takes no indirect light. The G-buffer does not hold it.
  skyGain: f32,
}

// The G-buffer's `geometry` texel, whose first word is free for the depth.
fn packGeometry(depth: f32, normal: vec3f, smoothNormal: vec3f, faceNormal: vec3f, finish: vec4f) -> vec4u {
  return vec4u(
    bitcast<u32>(depth),
    packDirection(normal),
    pack4x8snorm(vec4f(octahedralFromDirection(smoothNormal), octahedralFromDirection(faceNormal))),
    pack4x8unorm(vec4f(finish.x, sqrt(finish.y), finish.z, finish.w / 255.0)),
  );
}

// For each colour, the share of the diffuse light that comes from behind the surface.
fn backShareOf(flags: u32) -> vec3f {
  return unpack4x8unorm(flags).yzw;
}

fn withBackShare(flags: u32, share: vec3f) -> u32 {
  return (flags & 255u) | SURFACE_TRANSLUCENT | pack4x8unorm(vec4f(0.0, share));
}

// The two bytes of reflectance give way to the back share's square roots, and to whether there is a specular lobe.
fn translucentGeometry(geometry: vec4u, share: vec3f) -> vec4u {
  let steps = vec3u(sqrt(saturate(share)) * 31.0 + 0.5);
  let bits = steps.r | (steps.g << 5u) | (steps.b << 10u) | (u32((geometry.w & 0xff00u) != 0u) << 15u);
  return vec4u(geometry.xyz, (geometry.w & 0xff0000ffu) | (bits << 8u) | (SURFACE_TRANSLUCENT << 24u));
}

// The G-buffer's `color` texel.
fn packColors(baseColor: vec3f, metalness: f32, emission: vec3f) -> vec2u {
  return vec2u(packColor(baseColor, metalness), packRadiance(emission));
}

fn surfaceGeometry(s: Surface, depth: f32) -> vec4u {
  let finish = vec4f(s.roughness, s.specular, s.specularGrazing, f32(s.flags & 255u));
  let geometry = packGeometry(depth, s.normal, s.smoothNormal, s.faceNormal, finish);
  if ((s.flags & SURFACE_TRANSLUCENT) != 0u) {
    return translucentGeometry(geometry, backShareOf(s.flags));
  }
  return geometry;
}

fn depthOf(geometry: vec4u) -> f32 {
  return bitcast<f32>(geometry.x);
}

fn smoothNormalOf(geometry: vec4u) -> vec3f {
  return directionFromOctahedral(unpack4x8snorm(geometry.z).xy);
}

fn faceNormalOf(geometry: vec4u) -> vec3f {
  return directionFromOctahedral(unpack4x8snorm(geometry.z).zw);
}

fn roughnessOf(geometry: vec4u) -> f32 {
  return f32(geometry.w & 255u) / 255.0;
}

fn flagsOf(geometry: vec4u) -> u32 {
  return geometry.w >> 24u;
}

fn kindOf(flags: u32) -> u32 {
  return flags & SURFACE_KIND;
}

// Returns the flags with the back share, as a `Surface` has them.
fn wholeFlagsOf(geometry: vec4u) -> u32 {
  let flags = flagsOf(geometry);
  if ((flags & SURFACE_TRANSLUCENT) == 0u) {
    return flags;
  }
  let roots = vec3f((vec3u(geometry.w) >> vec3u(8u, 13u, 18u)) & vec3u(31u)) / 31.0;
  return withBackShare(flags, roots * roots);
}

// False for the sky and for unlit materials.
fn takesLight(geometry: vec4u) -> bool {
  return depthOf(geometry) > 0.0 && kindOf(flagsOf(geometry)) != SURFACE_UNLIT;
}

fn unpackSurface(geometry: vec4u, colors: vec2u) -> Surface {
  let finish = unpack4x8unorm(geometry.w);
  let base = unpackColor(colors.x);
  let ofSheet = vec2f(TRANSLUCENT_SPECULAR, 1.0) * f32((geometry.w >> 23u) & 1u);
  let specular = select(vec2f(finish.y * finish.y, finish.z), ofSheet, (flagsOf(geometry) & SURFACE_TRANSLUCENT) != 0u);
  return Surface(
    unpackDirection(geometry.y), smoothNormalOf(geometry), faceNormalOf(geometry), base.rgb, base.a, finish.x,
    specular.x, specular.y, unpackRadiance(colors.y), wholeFlagsOf(geometry), 1.0,
  );
}
