// Where geometry or materials changed in this frame.
import package::shading::math::TINY;

const MAX_DIRTY_REGIONS = 16u; // @host

struct DirtyRegion {
  sphere: vec4f,
  // The share of its contents that changed: about its motion over its radius, or 1 if it was added or removed.
  rate: f32,
}

struct Changes { // @host
  count: u32,
  // The share by which the lights changed.
  lightRate: f32,
  regions: array<DirtyRegion, 16>,
}

var<uniform> changes: Changes;

// About the share by which light from around `position` changes in a frame. A thing that moves changes it by as much
// of the view as it fills. `along` is the way to where the light comes from, if that is known, and `blur` its angle.
fn changeRateAt(position: vec3f, along: vec3f, blur: f32) -> f32 {
  var rate = changes.lightRate;
  for (var i = 0u; i < changes.count; i++) {
    let toCenter = changes.regions[i].sphere.xyz - position;
    let ahead = max(0.0, dot(toCenter, along));
    let radius = changes.regions[i].sphere.w;
    let reach = radius + blur * ahead;
    let aside = toCenter - ahead * along;
    rate += changes.regions[i].rate * radius * reach / max(max(reach * reach, 0.25 * dot(aside, aside)), TINY);
  }
  return rate;
}

// The longest history whose mean trails light that changes at `rate` by little. Shorter would be all noise.
fn framesForRate(rate: f32) -> f32 {
  return max(3.0, 0.1 / max(rate, 1e-6));
}
