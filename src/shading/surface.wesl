// What the raster and the rays both know of a point, and its packed form: the G-buffer's.
// @host source
import package::shading::packing::{
  directionFromOctahedral, octahedralFromDirection, packColor, packDirection, packRadiance, unpackColor,
  unpackDirection, unpackRadiance
};

// The filters keep pixels of different kinds apart.
const SURFACE_VEGETATION = 1u; // @host
const SURFACE_CHARACTER = 2u; // @host
const SURFACE_KIND = 3u;
// It shows its own colour and takes no light.
const SURFACE_UNLIT = 4u; // @host
// Rays meet it only on screen.
const SURFACE_UNTRACED = 8u; // @host
// No light casts a shadow on it.
const SURFACE_UNSHADOWED = 16u; // @host
// The traced surface is not quite the drawn one. The motion texture's last channel says how far off it may be.
const SURFACE_LOOSE = 128u; // @host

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

// The G-buffer's `color` texel.
fn packColors(baseColor: vec3f, metalness: f32, emission: vec3f) -> vec2u {
  return vec2u(packColor(baseColor, metalness), packRadiance(emission));
}

fn surfaceGeometry(s: Surface, depth: f32) -> vec4u {
  let finish = vec4f(s.roughness, s.specular, s.specularGrazing, f32(s.flags));
  return packGeometry(depth, s.normal, s.smoothNormal, s.faceNormal, finish);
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

// False for the sky and for unlit materials.
fn takesLight(geometry: vec4u) -> bool {
  return depthOf(geometry) > 0.0 && (flagsOf(geometry) & SURFACE_UNLIT) == 0u;
}

fn unpackSurface(geometry: vec4u, colors: vec2u) -> Surface {
  let finish = unpack4x8unorm(geometry.w);
  let base = unpackColor(colors.x);
  return Surface(
    unpackDirection(geometry.y), smoothNormalOf(geometry), faceNormalOf(geometry), base.rgb, base.a, finish.x,
    finish.y * finish.y, finish.z, unpackRadiance(colors.y), flagsOf(geometry),
  );
}
