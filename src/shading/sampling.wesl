import package::shading::math::{PI, basisAround};

fn sampleDisc(u: vec2f) -> vec2f {
  let angle = 2.0 * PI * u.y;
  return sqrt(u.x) * vec2f(cos(angle), sin(angle));
}

// Its density is cos / PI.
fn sampleCosine(normal: vec3f, u: vec2f) -> vec3f {
  return basisAround(normal) * vec3f(sampleDisc(u), sqrt(1.0 - u.x));
}

// The weights of vertices 1 and 2 for a point spread evenly over a triangle.
fn sampleTriangle(u: vec2f) -> vec2f {
  return sqrt(u.x) * vec2f(1.0 - u.y, u.y);
}

// A GGX microfacet normal among those that `toEye` sees, where z is the normal and `alpha` the width along x and y.
// Dupuy and Benyoub 2023, "Sampling Visible GGX Normals with Spherical Caps".
// A small `u.x` gives the lobe's core and a large one its tail.
fn sampleStretchedNormal(toEye: vec3f, alpha: vec2f, u: vec2f) -> vec3f {
  let stretch = vec3f(alpha, 1.0);
  let eye = normalize(toEye * stretch);
  let z = (1.0 - u.x) * (1.0 + eye.z) - eye.z;
  let angle = 2.0 * PI * u.y;
  let onCap = vec3f(sqrt(saturate(1.0 - z * z)) * vec2f(cos(angle), sin(angle)), z);
  return normalize((onCap + eye) * stretch);
}

// The same for an isotropic lobe round any normal.
fn sampleVisibleNormal(normal: vec3f, toEye: vec3f, alpha: f32, u: vec2f) -> vec3f {
  let world_from_local = basisAround(normal);
  return world_from_local * sampleStretchedNormal(toEye * world_from_local, vec2f(alpha), u);
}

// Veach's power heuristic: the share of the first of two ways to sample one path.
fn powerHeuristic(density: f32, otherDensity: f32) -> f32 {
  let ratio = min(otherDensity / max(density, 1e-30), 1e15);
  return 1.0 / (1.0 + ratio * ratio);
}
