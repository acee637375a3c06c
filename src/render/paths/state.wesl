// A path of the path tracer, as far as it has come.
import package::bvh::traverse::Ray;

struct Path {
  ray: Ray,
  throughput: vec3f,
  // It is pre-exposed, and premultiplied by the share of the host's own background that the path hides.
  radiance: vec3f,
  alpha: f32,
  steps: u32,
  // It has not scattered yet, though it may have passed through glass.
  isCameraRay: bool,
  hasMetGlass: bool,
  // It has met only mirrors and clear glass.
  isSharp: bool,
  // It has met no diffuse lobe.
  isSpecular: bool,
  // It has met a wide lobe, so what it finds from here on is a caustic at its sharpest.
  isWide: bool,
  // How far it has come, for the fog.
  depth: f32,
  // The density of the last scattering, and the way from there to the ray's origin, past any glass.
  density: f32,
  passed: f32,
  // The same density, or 0 if that vertex left the bright sky to light sampling alone.
  skyDensity: f32,
  // The solids that it is in, and its colour once one has dispersed it.
  media: vec4u,
  hue: f32,
  // How the glass since it was last in the open has bent it.
  bend: vec4f,
  // How far it has gone straight on since its last scattering, and how far the shadow ray from there to each of the
  // first three kinds of light did.
  straight: f32,
  straightShadows: vec3f,
  // What the sky gains of the surfaces so far make of the environment's light, and of that of lights and emitters.
  gains: vec2f,
}

var<private> path: Path;
