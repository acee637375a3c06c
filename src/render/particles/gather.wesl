// Finds every particle on a ray in one walk of their BVH. A particle is one quad in one leaf, so it counts once.
import package::materials::material::{AtlasMap, sampleMap};
import package::render::particles::blend::{Blended, addFragment, blendFragments};
import package::shading::math::TINY;
import package::world::world::{fogShare, world};

const STANCE_AS_GIVEN = 0u; // @host
// It turns to face each ray: its edges and its offset are across the ray.
const STANCE_FACING = 1u; // @host
// Upright, in a cloud where every second one is turned 90 degrees about the vertical.
const STANCE_CROSSED = 2u; // @host

const LEAF_COUNT_BITS = 3u; // @host
// Keeps the optical depth of a solid fragment finite.
const MAX_ALPHA = 0.999;
// More keeps a crossed cloud's density for steeper rays, with more grain. This does so up to 75 degrees.
const MAX_STAND_IN = 32.0;

struct Particle { // @host
  center: vec3f,
  look: u32,
  right: vec3f,
  stance: u32,
  up: vec3f,
  color: vec4f,
  offset: vec2f,
  uv: vec2f,
}

struct ParticleLook { // @host
  colorMap: AtlasMap,
  uv_from_quad: mat2x2f,
  baseColor: vec3f,
  opacity: f32,
  alphaCutoff: f32,
  blended: u32,
  additive: u32,
  fogged: u32,
  verticalAxis: u32,
}

struct ParticleNode { // @host
  low: vec3f,
  // The node after all of this one's own.
  next: u32,
  high: vec3f,
  // The first particle, over LEAF_COUNT_BITS of how many there are. 0 for a node with children.
  leaf: u32,
}

var<storage, read> particles: array<Particle>;
var<storage, read> particleLooks: array<ParticleLook>;
var<storage, read> particleNodes: array<ParticleNode>;

struct ParticleRay {
  origin: vec3f,
  direction: vec3f,
  maxDistance: f32,
  // How far the path had come from the camera, for fog.
  travelled: f32,
  // Its cone is x + y * distance wide.
  width: vec2f,
}

struct Outlook {
  // What a viewer who looks along the ray has for right and up.
  world_from_picture: mat2x3f,
  // How many particles a crossed one stands for, over the cosine at which the ray meets it.
  standIn: f32,
}

fn outlookAlong(direction: vec3f) -> Outlook {
  let axis = particleLooks[0].verticalAxis;
  let vertical = vec3f(vec3u(axis) == vec3u(0u, 1u, 2u));
  let level = cross(direction, vertical);
  let right = select(vertical.yzx, level / max(length(level), TINY), dot(level, level) > TINY);
  // Each half of a crossed cloud shows the ray its area times a cosine, where the raster shows all of it. A weight
  // of that cosine again keeps quads that are met edge on from showing as streaks.
  let shown = 0.5 * dot(level, level);
  return Outlook(mat2x3f(right, cross(right, direction)), 1.0 / max(shown, 1.0 / MAX_STAND_IN));
}

fn meetParticle(ray: ParticleRay, outlook: Outlook, index: u32) {
  var center = particles[index].center;
  var right = particles[index].right;
  var up = particles[index].up;
  let stance = particles[index].stance;
  if (stance == STANCE_FACING) {
    center += outlook.world_from_picture * particles[index].offset;
    right = outlook.world_from_picture * right.xy;
    up = outlook.world_from_picture * up.xy;
  }
  // Cramer's rule for origin + distance * direction = center + x * right + y * up.
  let normal = cross(right, up);
  let facing = dot(ray.direction, normal);
  let toCenter = center - ray.origin;
  let moment = cross(toCenter, ray.direction);
  let place = vec2f(dot(moment, up), -dot(moment, right));
  if (any(abs(place) >= vec2f(0.5 * abs(facing)))) {
    return;
  }
  let distance = dot(toCenter, normal) / facing;
  if (distance <= 0.0 || distance >= ray.maxDistance) {
    return;
  }

  let look = particleLooks[particles[index].look];
  let uv = particles[index].uv + look.uv_from_quad * (place / facing);
  let footprint = (ray.width.x + ray.width.y * distance) * sqrt(abs(determinant(look.uv_from_quad) / facing));
  let color = vec4f(look.baseColor, look.opacity) * particles[index].color * sampleMap(look.colorMap, uv, footprint);
  if (color.a <= look.alphaCutoff) {
    return;
  }
  let alpha = select(1.0, saturate(color.a), look.blended != 0u);
  let count = select(1.0, outlook.standIn * abs(facing) / length(normal), stance == STANCE_CROSSED);
  let fog = f32(look.fogged) * fogShare(ray.travelled, ray.travelled + distance);
  let seen = mix(color.rgb, world.fogColor / world.preExposure, fog);
  let adds = f32(look.additive);
  addFragment(distance, seen, (adds - 1.0) * count * log(1.0 - min(alpha, MAX_ALPHA)), adds * count * alpha * seen);
}

// Once for each thread. The light is pre-exposed.
fn gatherParticles(ray: ParticleRay) -> Blended {
  let outlook = outlookAlong(ray.direction);
  let inverse = 1.0 / select(ray.direction, vec3f(1e-20), abs(ray.direction) < vec3f(1e-20));
  let end = particleNodes[0].next;
  var index = 0u;
  while (index < end) {
    let node = particleNodes[index];
    let a = (node.low - ray.origin) * inverse;
    let b = (node.high - ray.origin) * inverse;
    let near = min(a, b);
    let far = max(a, b);
    if (max(max(near.x, near.y), max(near.z, 0.0)) > min(min(far.x, far.y), min(far.z, ray.maxDistance))) {
      index = node.next;
      continue;
    }
    for (var i = 0u; i < (node.leaf & ((1u << LEAF_COUNT_BITS) - 1u)); i++) {
      meetParticle(ray, outlook, (node.leaf >> LEAF_COUNT_BITS) + i);
    }
    index++;
  }
  var blended = blendFragments();
  blended.light *= world.preExposure;
  return blended;
}
