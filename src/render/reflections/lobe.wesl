// Which pixels trace reflections, which of them do so in this frame, and how wide their blur is on screen.
import package::render::rays::mirror::{COLOR_KEYS, isPerfectMirror, rayAlpha};
import package::render::reflections::anisotropy::{HAS_ANISOTROPY, isAnisotropicAt, stretchedLobeAt};
import package::render::screen::view::{pixelWidthAt, positionAt, project, toEyeAt, view};
import package::shading::brdf::{MIN_ROUGHNESS, lobeAlbedos};
import package::shading::math::{TINY, luminance, square};
import package::shading::packing::{packRadiance, unpackRadiance};
import package::shading::surface::Surface;

struct Reflections { // @host
  rayBudget: f32,
  // The share of the lobe, from its tail, that gets no rays.
  tailCut: f32,
  // A surface that mostly scatters takes its reflection from the diffuse light when it is rougher than this.
  maxRoughness: f32,
  // The length of a ray at roughness 1, in finest probe spacings. 0 for no limit.
  roughRayLength: f32,
  maxFrames: f32,
  fireflyLimit: f32,
  // 1 filters plain radiance; less filters its power, which calms bright spots and loses some of their light.
  compression: f32,
  // 0 gives every tile the same rate.
  variableRate: u32,
  // Frames since a particle last changed, which the view's count leaves out.
  stillParticleFrames: u32,
  // 1 if the picture is large and moves, so that the passes are to save time.
  savesTime: u32,
}

// A tile traces 1 in 2 ^ level of its pixels.
const MAX_RATE_LEVEL = 6u;
// The filters reach over normals that differ by this share of the lobe's width.
const CURVE_SHARE = 0.3;

// Whether the compression is under 1.
override HAS_COMPRESSION = false;

var<uniform> reflections: Reflections;

fn compressed(radiance: vec3f, power: f32) -> vec3f {
  return select(radiance, pow(radiance + TINY, vec3f(power)), HAS_COMPRESSION);
}

// The specular lobe's part in what the surface reflects.
fn specularShare(surface: Surface, toEye: vec3f) -> f32 {
  let albedos = lobeAlbedos(surface, toEye);
  let specular = luminance(albedos.specular);
  return select(0.0, specular / (specular + luminance(albedos.diffuse)), specular > 0.002);
}

// How much of the reflection is traced; the diffuse light stands in for the rest.
fn tracedWeight(roughness: f32, share: f32) -> f32 {
  let limit = reflections.maxRoughness * (1.0 + share);
  return select(0.0, saturate((limit - roughness) / 0.1), share > 0.0);
}

// Visits all 64 offsets in turn, in Bayer's order: each as far as can be from those before.
fn latticeOrigin() -> vec2i {
  var origin = vec2u(0u);
  for (var bit = 0u; bit < 3u; bit++) {
    let pair = (view.frameSeed >> (2u * bit)) & 3u;
    origin |= vec2u(pair & 1u, (pair & 1u) ^ (pair >> 1u)) << vec2u(bit);
  }
  return vec2i(origin);
}

// Even levels are square lattices, odd ones checkerboards of them. Each level's pixels are among the last one's.
fn isOnLattice(pixel: vec2i, level: u32) -> bool {
  let p = vec2u(pixel + 8 - latticeOrigin());
  let shift = level >> 1u;
  return ((p.x | p.y) & ((1u << shift) - 1u)) == 0u && (((p.x ^ p.y) >> shift) & level & 1u) == 0u;
}

// How much of the whole path from the camera to the image lies beyond the pixel: 0 at contact and 1 for the sky.
fn remoteness(distance: f32, onwardLength: f32, depth: f32) -> f32 {
  return 1.0 - depth / ((distance + depth) * (1.0 + onwardLength));
}

// The reflection's blur on screen: an ellipse that is long toward the normal, and narrow across it at a grazing angle.
// That of an anisotropic surface is long along the tangent.
struct Blur {
  axis: vec2f,
  // Along the axis and across it, in pixels.
  radii: vec2f,
  // The lobe's widths along the tangent and across it. A round lobe has no tangent.
  alphas: vec2f,
  tangent: vec3f,
}

// How blurred a reflection at `meanRemoteness` is: as the sky would be in a lobe of this width.
fn blurWidthAt(pixel: vec2i, normal: vec3f, roughness: f32, meanRemoteness: f32) -> f32 {
  if (isAnisotropicAt(pixel)) {
    return stretchedLobeAt(pixel, normal, roughness).alpha.x * meanRemoteness;
  }
  return rayAlpha(roughness) * meanRemoteness;
}

fn blurAt(pixel: vec2i, depth: f32, normal: vec3f, roughness: f32, blurWidth: f32) -> Blur {
  let width = pixelWidthAt(depth);
  var along = normal;
  // A blur that is wider than the lobe is that of a surface which the pixel mirrors, whose tilt is not known.
  var narrowing = select(max(dot(normal, toEyeAt(pixel)), 0.05), 1.0, isPerfectMirror(roughness) && blurWidth > rayAlpha(roughness));
  var blur = Blur(vec2f(0.0), vec2f(0.0), vec2f(square(roughness)), vec3f(0.0));
  if (isAnisotropicAt(pixel)) {
    let lobe = stretchedLobeAt(pixel, normal, roughness);
    along = lobe.world_from_local[0];
    narrowing = lobe.alpha.y / lobe.alpha.x;
    blur.alphas = lobe.alpha;
    blur.tangent = along;
  }
  let lean = project(view.pixel_from_world, positionAt(pixel, depth) + 8.0 * width * along).xy - vec2f(pixel) - 0.5;
  blur.radii = 2.0 * blurWidth * vec2f(1.0, narrowing) * depth / width;
  blur.axis = select(vec2f(0.0, 1.0), lean / max(length(lean), TINY), length(lean) > 0.01);
  return blur;
}

// How far two normals differ, against `share` of the lobe's width that way. A neighbour's weight falls exponentially with this.
fn turnPenalty(blur: Blur, normal: vec3f, other: vec3f, share: f32) -> f32 {
  let along = select(0.0, 0.5 * square(dot(other - normal, blur.tangent)), HAS_ANISOTROPY);
  let widths = share * blur.alphas;
  return dot(vec2f(along, 1.0 - dot(normal, other) - along), 1.0 / (widths * widths + 1e-4));
}

// On a curve the mirror direction turns from pixel to pixel, so a filter would widen every highlight.
fn curvePenalty(blur: Blur, smoothNormal: vec3f, other: vec3f) -> f32 {
  return turnPenalty(blur, smoothNormal, other, CURVE_SHARE);
}

// What the reflection filters keep of a pixel. No frames means no reflection.
struct Reflection {
  radiance: vec3f,
  frames: f32,
  blurWidth: f32,
  // A perfect mirror has the colour key of the glossy surface that it shows.
  colorKey: u32,
}

// The second word has the frames as a half float with no sign, 6 bits of kind and 11 of the blur width's root. A kind under
// COLOR_KEYS is the surface's roughness. A perfect mirror's is its colour key plus COLOR_KEYS.
fn packReflection(reflection: Reflection, roughness: f32) -> vec2u {
  let steps = vec2u(saturate(vec2f(roughness, sqrt(reflection.blurWidth))) * vec2f(31.0, 2047.0) + 0.5);
  let kind = select(steps.x, COLOR_KEYS + reflection.colorKey, isPerfectMirror(roughness));
  return vec2u(packRadiance(reflection.radiance), (pack2x16float(vec2f(reflection.frames, 0.0)) & 0x7fffu) | (kind << 15u) | (steps.y << 21u));
}

fn unpackReflection(texel: vec2u) -> Reflection {
  return Reflection(unpackRadiance(texel.x), unpack2x16float(texel.y & 0x7fffu).x, square(f32(texel.y >> 21u) / 2047.0), (texel.y >> 15u) % COLOR_KEYS);
}

fn roughnessOfReflection(texel: vec2u) -> f32 {
  let kind = (texel.y >> 15u) & 63u;
  return select(f32(kind) / 31.0, MIN_ROUGHNESS, kind >= COLOR_KEYS);
}
