// A guiding lobe is a direction from which a ray brought much light. Each cell keeps one, as a whole number that a half
// float holds exactly: a texel of an equal-area map of the sphere, counted from 1.
import package::shading::packing::{directionFromEqualArea, equalAreaFromDirection};

const NO_LOBE = 0.0;
const LOBE_MAP_SIDE = 45u;
// Only radiance over this many times the cell's mean draws rays, so that even light stays free of noise.
const GUIDED_OVER_MEAN = 2.0;

fn packLobe(direction: vec3f, radiance: f32, mean: f32) -> f32 {
  let texel = min(vec2u(equalAreaFromDirection(direction) * f32(LOBE_MAP_SIDE)), vec2u(LOBE_MAP_SIDE - 1u));
  return select(NO_LOBE, f32(1u + texel.x + LOBE_MAP_SIDE * texel.y), radiance > GUIDED_OVER_MEAN * mean);
}

// Any number gives some direction, since a cell that took no light holds what the filters left there.
fn lobeDirection(lobe: f32) -> vec3f {
  let index = (u32(max(lobe, 1.0)) - 1u) % (LOBE_MAP_SIDE * LOBE_MAP_SIDE);
  return directionFromEqualArea((vec2f(vec2u(index % LOBE_MAP_SIDE, index / LOBE_MAP_SIDE)) + 0.5) / f32(LOBE_MAP_SIDE));
}
