// The solids of glass that a path is in. Where they overlap, as a drink may the wall of its tumbler, the one that was
// entered last counts. A boundary with no partner, as an open mesh has, refracts once and traps nothing.
import package::materials::material::materials;
import package::shading::dielectric::dispersedIor;

// Media are the numbers of their materials plus one, the latest first. A fifth pushes the first out.

// A path's light has all colours until it meets a solid that disperses them.
const NO_HUE = -1.0;

fn iorOf(medium: u32, hue: f32) -> f32 {
  if (medium == 0u) {
    return 1.0;
  }
  return dispersedIor(materials[medium - 1u].ior, select(materials[medium - 1u].dispersion, 0.0, hue == NO_HUE), abs(hue));
}

// The share of light that is left after `distance` in the current medium, by Beer's law.
fn mediumTransmittance(media: vec4u, distance: f32) -> vec3f {
  return select(exp(-distance * materials[max(media.x, 1u) - 1u].absorption), vec3f(1.0), media.x == 0u);
}

// A ray that leaves a solid which it never entered began inside it.
fn mediaBefore(media: vec4u, material: u32, isLeaving: bool) -> vec4u {
  return select(media, vec4u(material + 1u, media.xyz), isLeaving && all(media != vec4u(material + 1u)));
}

fn mediaBehind(media: vec4u, material: u32, isLeaving: bool) -> vec4u {
  if (!isLeaving) {
    return vec4u(material + 1u, media.xyz);
  }
  let at = media == vec4u(material + 1u);
  return select(media, vec4u(media.yzw, 0u), vec4(at.x, any(at.xy), any(at.xyz), true));
}

// The relative refractive index of the way from one to the other.
fn etaBetween(before: vec4u, behind: vec4u, hue: f32) -> f32 {
  return iorOf(behind.x, hue) / iorOf(before.x, hue);
}
