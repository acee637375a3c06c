// glTF's whole material, as lobes that can each be sampled and evaluated. With no finish it is the BRDF of the real-time light.
import package::shading::brdf::{ggxAlbedoTerms, ggxAlpha, scatteredAlbedo};
import package::shading::dielectric::{headOnReflectance, refractivePower, tintedReflectance};
import package::shading::finish::Finish;
import package::shading::math::{PI, TINY, basisAround, maxOf, square};
import package::shading::microfacet::{anisotropicAlpha, grazingWeight, sampleMicrofacet, unshadowedShare, visibleNormalDensity};
import package::shading::sampling::sampleCosine;
import package::shading::surface::{Surface, backShareOf};
import package::shading::thin_film::filmHeadOn;

// With the sheen.
const LOBE_DIFFUSE = 0u;
// The diffuse light of a translucent sheet's other side.
const LOBE_BACK = 1u;
const LOBE_SPECULAR = 2u;
const LOBE_COAT = 3u;
// What a thin sheet lets through, or all that a solid's boundary reflects and refracts.
const LOBE_GLASS = 4u;
const LOBE_COUNT = 5u;

const COAT_HEAD_ON = 0.04;
// A normal map may turn a normal from the eye. It is turned back until it has this cosine.
const MIN_EYE_COSINE = 0.005;

struct Bsdf {
  world_from_base: mat3x3f,
  world_from_coat: mat3x3f,
  toEye: vec3f,
  // How much of an even surrounding light each lobe sends toward the eye.
  albedos: array<vec3f, LOBE_COUNT>,
  // The lobes' factors. A microfacet lobe's makes up for its multiple scattering too.
  scales: array<vec3f, LOBE_COUNT>,
  alphas: array<vec2f, LOBE_COUNT>,
  // The reflectance head on: of the specular lobe, of the non-metal part alone, and of a solid's boundary.
  headOn: vec3f,
  dielectricHeadOn: f32,
  glassHeadOn: vec3f,
  grazing: f32,
  // The share of the specular lobe that is metal under a coat. A coat bends light to within 42 degrees of the normal,
  // where a metal still has its own colour, so that share does not turn white at grazing angles.
  coatedMetal: f32,
  dielectricAlbedo: f32,
  sheen: vec3f,
  sheenAlpha: f32,
  tint: vec3f,
  // 0 unless the surface bounds a solid.
  eta: f32,
}

fn frameFacing(normal: vec3f, tangent: vec3f, toEye: vec3f) -> mat3x3f {
  let z = normalize(normal + max(0.0, MIN_EYE_COSINE - dot(normal, toEye)) * toEye);
  let y = cross(z, tangent);
  if (dot(y, y) < 1e-6) {
    return basisAround(z);
  }
  return mat3x3f(cross(normalize(y), z), normalize(y), z);
}

// A least-squares fit to the integral of the sheen lobe, which is over 1 at grazing angles.
fn sheenAlbedo(roughness: f32, cosEye: f32) -> f32 {
  let terms = mat3x3f(-0.449, -0.446, 1.701, -0.44, 1.159, -1.581, 0.202, -2.16, -0.073);
  return exp(dot(vec3f(1.0, cosEye, sqrt(cosEye)), terms * vec3f(1.0, roughness, 1.0 / (roughness + 0.1))));
}

// `eta` is 0, or the relative refractive index behind the boundary of a solid.
fn makeBsdf(s: Surface, finish: Finish, toEye: vec3f, eta: f32) -> Bsdf {
  var b = Bsdf();
  b.world_from_base = frameFacing(s.normal, finish.tangent, toEye);
  b.world_from_coat = b.world_from_base;
  b.toEye = toEye;
  b.eta = eta;
  b.tint = s.baseColor;
  b.grazing = s.specularGrazing;
  let cosEye = dot(b.world_from_base[2], toEye);
  var dielectric = s.specular * finish.specularTint;
  var metal = s.baseColor;
  if (finish.iridescence > 0.0) {
    dielectric = mix(dielectric, filmHeadOn(dielectric, finish.filmIor, finish.filmThickness, cosEye), finish.iridescence);
    metal = mix(metal, filmHeadOn(metal, finish.filmIor, finish.filmThickness, cosEye), finish.iridescence);
  }
  b.dielectricHeadOn = maxOf(dielectric);

  // What the layers on top leave for those under them.
  var under = 1.0;
  if (finish.coat > 0.0) {
    b.world_from_coat = frameFacing(finish.coatNormal, finish.tangent, toEye);
    b.alphas[LOBE_COAT] = vec2f(ggxAlpha(finish.coatRoughness));
    b.scales[LOBE_COAT] = vec3f(finish.coat);
    b.albedos[LOBE_COAT] = vec3f(finish.coat * dot(ggxAlbedoTerms(finish.coatRoughness, dot(b.world_from_coat[2], toEye)), vec2f(COAT_HEAD_ON, 1.0)));
    under -= b.albedos[LOBE_COAT].x;
  }
  if (maxOf(finish.sheen) > 0.0) {
    let roughness = max(finish.sheenRoughness, 0.1);
    let albedo = sheenAlbedo(roughness, cosEye);
    b.sheenAlpha = roughness * roughness;
    b.sheen = under * finish.sheen / max(albedo, 1.0);
    b.albedos[LOBE_DIFFUSE] = b.sheen * albedo;
    under -= maxOf(b.albedos[LOBE_DIFFUSE]);
  }

  let alpha = anisotropicAlpha(ggxAlpha(s.roughness), finish.anisotropy);
  // The isotropic lobe of this roughness loses about as much to masking.
  let terms = ggxAlbedoTerms(select(s.roughness, sqrt(sqrt(0.5 * dot(alpha, alpha))), finish.anisotropy > 0.0), cosEye);
  let clear = (1.0 - s.metalness) * finish.transmission;
  let solid = select(0.0, clear, eta > 0.0);
  let metalShare = s.metalness / max(1.0 - solid, TINY);
  let reflected = scatteredAlbedo(dielectric, b.grazing, terms);
  b.dielectricAlbedo = maxOf(reflected);
  b.headOn = mix(dielectric, metal, metalShare);
  b.coatedMetal = finish.coat * metalShare;
  let metalTerms = terms + finish.coat * vec2f(terms.y, -terms.y);
  b.alphas[LOBE_SPECULAR] = alpha;
  // Turquin 2019, "Practical multiple scattering compensation for microfacet models".
  b.scales[LOBE_SPECULAR] = under * (1.0 - solid) * (1.0 + b.headOn * (1.0 / (terms.x + terms.y) - 1.0));
  b.albedos[LOBE_SPECULAR] = under * (1.0 - solid) * mix(reflected, scatteredAlbedo(metal, b.grazing, metalTerms), metalShare);

  let diffuse = under * s.baseColor * (1.0 - s.metalness - clear);
  b.alphas[LOBE_DIFFUSE] = vec2f(1.0);
  b.alphas[LOBE_BACK] = vec2f(1.0);
  b.scales[LOBE_BACK] = diffuse * backShareOf(s.flags);
  b.scales[LOBE_DIFFUSE] = diffuse - b.scales[LOBE_BACK];
  b.albedos[LOBE_BACK] = b.scales[LOBE_BACK] * (1.0 - b.dielectricAlbedo);
  b.albedos[LOBE_DIFFUSE] += b.scales[LOBE_DIFFUSE] * (1.0 - b.dielectricAlbedo);

  if (eta > 0.0) {
    b.alphas[LOBE_GLASS] = alpha;
    b.scales[LOBE_GLASS] = vec3f(under * clear);
    b.glassHeadOn = saturate(dielectric * headOnReflectance(eta) / max(headOnReflectance(finish.ior), 1e-6));
  } else {
    b.alphas[LOBE_GLASS] = max(alpha * square(refractivePower(finish.ior)), vec2f(ggxAlpha(0.0)));
    b.scales[LOBE_GLASS] = under * clear * s.baseColor * (1.0 - reflected);
  }
  b.albedos[LOBE_GLASS] = b.scales[LOBE_GLASS];
  return b;
}

fn frameOf(b: ptr<function, Bsdf>, lobe: u32) -> mat3x3f {
  if (lobe == LOBE_COAT) {
    return (*b).world_from_coat;
  }
  return (*b).world_from_base;
}

struct LobeValue {
  // The BSDF times the cosine.
  share: vec3f,
  // The density with which `sampleLobe` gives the direction.
  density: f32,
}

// A solid's boundary loses no light to masking: what a microfacet sends out at all is taken to get away.
fn boundaryValue(b: ptr<function, Bsdf>, toEye: vec3f, toLight: vec3f, alpha: vec2f) -> LobeValue {
  let isReflected = toLight.z > 0.0;
  let eta = select((*b).eta, 1.0, isReflected);
  var half = normalize(toEye + eta * toLight + vec3f(0.0, 0.0, 1e-9));
  half *= select(-1.0, 1.0, half.z >= 0.0);
  let cosines = vec2f(dot(toEye, half), dot(toLight, half));
  if (cosines.x <= 0.0 || (cosines.y > 0.0) != isReflected) {
    return LobeValue();
  }
  let density = visibleNormalDensity(toEye, half, alpha) * cosines.x * eta * eta * abs(cosines.y) / max(square(cosines.x + eta * cosines.y), 1e-9);
  let reflectance = tintedReflectance(cosines.x, (*b).eta, (*b).glassHeadOn, (*b).grazing);
  let taken = select(1.0 - reflectance, reflectance, isReflected);
  return LobeValue(density * taken * select((*b).tint, vec3f(1.0), isReflected), density * dot(taken, vec3f(1.0 / 3.0)));
}

// The lobe is widened to `minAlpha`. The diffuse lobe gets what the specular one leaves: of a light object by the
// angle of the half vector, and of all other light by that lobe's albedo. three.js does the same.
fn evaluateLobe(b: ptr<function, Bsdf>, lobe: u32, direction: vec3f, minAlpha: f32, isLightObject: bool) -> LobeValue {
  let toEye = (*b).toEye * frameOf(b, lobe);
  var toLight = direction * frameOf(b, lobe);
  let alpha = max((*b).alphas[lobe], vec2f(minAlpha));
  let scale = (*b).scales[lobe];
  if (lobe == LOBE_GLASS && (*b).eta > 0.0) {
    let value = boundaryValue(b, toEye, toLight, alpha);
    return LobeValue(scale * value.share, value.density);
  }
  // What comes out of a sheet's other side is the mirror image of a reflection.
  toLight.z *= select(1.0, -1.0, lobe == LOBE_BACK || lobe == LOBE_GLASS);
  if (toLight.z <= 0.0) {
    return LobeValue();
  }
  let half = normalize(toEye + toLight);
  let grazing = grazingWeight(dot(toEye, half));
  if (lobe <= LOBE_BACK) {
    var color = scale * (1.0 - select((*b).dielectricAlbedo, mix((*b).dielectricHeadOn, (*b).grazing, grazing), isLightObject));
    if (lobe == LOBE_DIFFUSE && (*b).sheenAlpha > 0.0) {
      // The distribution of Estevez and Kulla 2017, with the visibility of Neubelt and Pettineo 2013.
      let fibers = (1.0 + 0.5 / (*b).sheenAlpha) * pow(max(dot(half.xy, half.xy), 1e-9), 0.5 / (*b).sheenAlpha);
      color += (*b).sheen * fibers * min(1.0, 0.25 / (toLight.z + toEye.z - toLight.z * toEye.z));
    }
    return LobeValue(color * toLight.z / PI, toLight.z / PI);
  }
  let density = 0.25 * visibleNormalDensity(toEye, half, alpha);
  let base = mix((*b).headOn, vec3f((*b).grazing), grazing * (1.0 - (*b).coatedMetal));
  let reflectance = select(base, vec3f(mix(COAT_HEAD_ON, 1.0, grazing)), lobe == LOBE_COAT);
  return LobeValue(scale * density * select(reflectance * unshadowedShare(toEye, toLight, alpha), vec3f(1.0), lobe == LOBE_GLASS), density);
}

struct LobeSample {
  // For the glass lobe it may lie on the wrong side of the surface, and is then to be mirrored back.
  direction: vec3f,
  // The BSDF times the cosine, over the density.
  weight: vec3f,
  // 0 for the glass lobe, which no other way of sampling is weighed against.
  density: f32,
  isTransmitted: bool,
}

// `u.z` decides whether a solid reflects.
fn sampleLobe(b: ptr<function, Bsdf>, lobe: u32, u: vec3f) -> LobeSample {
  let world_from_local = frameOf(b, lobe);
  let toEye = (*b).toEye * world_from_local;
  let half = sampleMicrofacet(toEye, (*b).alphas[lobe], u.xy);
  var sample = LobeSample(reflect(-toEye, half), (*b).scales[lobe], 0.0, lobe == LOBE_BACK || lobe == LOBE_GLASS);
  if (lobe <= LOBE_BACK) {
    sample.direction = sampleCosine(vec3f(0.0, 0.0, 1.0), u.xy);
  }
  if (lobe == LOBE_GLASS && (*b).eta > 0.0) {
    let reflectance = tintedReflectance(dot(toEye, half), (*b).eta, (*b).glassHeadOn, (*b).grazing);
    sample.isTransmitted = reflectance.g < 1.0 && u.z >= dot(reflectance, vec3f(1.0 / 3.0));
    let taken = select(reflectance, 1.0 - reflectance, sample.isTransmitted);
    sample.weight *= taken / max(dot(taken, vec3f(1.0 / 3.0)), TINY);
    if (sample.isTransmitted) {
      sample.direction = refract(-toEye, half, 1.0 / (*b).eta);
      sample.weight *= (*b).tint;
    }
  } else if (sample.isTransmitted) {
    sample.direction.z = -sample.direction.z;
  }
  sample.direction = world_from_local * sample.direction;
  if (lobe != LOBE_GLASS) {
    let value = evaluateLobe(b, lobe, sample.direction, 0.0, false);
    sample.weight = value.share / max(value.density, TINY);
    sample.density = value.density;
  }
  return sample;
}
