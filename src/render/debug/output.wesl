struct Debug { // @host
  // The view's index in its own list.
  shown: u32,
  // The depth that shows as white.
  farDepth: f32,
}

var<uniform> debugView: Debug;
var debugOut: texture_storage_2d<rgba32float, write>;

// Blue through green to red, for 0 to 1.
fn heatColor(value: f32) -> vec3f {
  let t = saturate(value);
  return saturate(vec3f(2.0 * t - 0.8, 1.2 - 2.4 * abs(t - 0.5), 1.0 - 2.2 * t) * 1.2);
}
