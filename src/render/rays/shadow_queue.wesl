// Shading never traverses. It queues each shadow ray with the light that the ray decides on, and one kernel traces them
// all. Laine, Karras and Aila 2013, "Megakernels Considered Harmful".

struct ShadowRay { // @host size
  origin: vec3f,
  maxDistance: f32,
  direction: u32,
  // Packed radiance. Tracing leaves what the ray adds in the first.
  ifClear: u32,
  ifBlocked: u32,
  // The link to the same slot's shadow ray before this one, under the flags below. A link is an index plus 1, or 0.
  flags: u32,
}

const SHADOW_LINK = 0x3fffffu; // @host
// The ray asks whether a probe is in sight, so all that rays can see blocks it, cut-outs and glass too.
const SHADOW_TO_PROBE = 0x400000u;
// Cut-outs are tested against their textures, and not by chance.
const SHADOW_EXACT = 0x1000000u;
// Of a pair of rays, the second counts only if the first is blocked.
const SHADOW_HAS_FALLBACK = 0x2000000u;
const SHADOW_FALLBACK = 0x4000000u;
const SHADOW_BLOCKED = 0x8000000u;

var<storage, read_write> shadowRays: array<ShadowRay>;
