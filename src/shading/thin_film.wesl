// The colours of a thin film. Belcour and Barla 2017, "A Practical Extension to Microfacet Theory for the Modeling of
// Varying Iridescence", as KHR_materials_iridescence applies it.
import package::shading::dielectric::headOnReflectance;
import package::shading::microfacet::grazingWeight;

// The eye's response as four Gaussians over wave numbers, in radians per nanometre, and their colours in linear sRGB.
const RESPONSE_CENTERS = vec4f(0.010562, 0.014074, 0.011280, 0.013876);
const RESPONSE_VARIANCES = vec4f(1.7085e-7, 1.7877e-7, 3.6733e-7, 2.6104e-7);
const RESPONSE_COLORS = mat4x3f(2.7434, -0.8206, 0.0471, 0.4987, -0.1492, 0.0086, -1.5374, 1.8764, -0.2041, -0.4991, 0.0416, 1.0584);

// The reflectance head on with which Schlick's formula gives, at `cosine`, that of a film over a base of `baseHeadOn`.
fn filmHeadOn(baseHeadOn: vec3f, filmIor: f32, thicknessNanometers: f32, cosine: f32) -> vec3f {
  let inner = sqrt(1.0 - (1.0 - cosine * cosine) / (filmIor * filmIor));
  let root = sqrt(min(baseHeadOn, vec3f(0.9999)));
  let baseIor = (1.0 + root) / (1.0 - root);
  let contrast = (baseIor - filmIor) / (baseIor + filmIor);
  let top = mix(headOnReflectance(filmIor), 1.0, grazingWeight(cosine));
  let bottom = mix(contrast * contrast, vec3f(1.0), grazingWeight(inner));
  let roundTrip = min(top * bottom, vec3f(0.9999));
  let returned = (1.0 - top) * (1.0 - top) * bottom / (1.0 - roundTrip);
  var reflectance = top + returned;
  var amplitude = returned - (1.0 - top);
  for (var order = 1.0; order <= 2.0; order += 1.0) {
    // Exactly one of the two reflections turns the phase by half a wave where the base is denser than the film.
    amplitude *= sqrt(roundTrip) * select(vec3f(-1.0), vec3f(1.0), baseIor < vec3f(filmIor));
    let path = order * 2.0 * filmIor * thicknessNanometers * inner;
    reflectance += 2.0 * amplitude * (RESPONSE_COLORS * (cos(RESPONSE_CENTERS * path) * exp(-RESPONSE_VARIANCES * path * path)));
  }
  let grazing = min(grazingWeight(cosine), 0.9999);
  return select(baseHeadOn, saturate((reflectance - grazing) / (1.0 - grazing)), thicknessNanometers > 0.0);
}
