// Every probe in a form that is easy to draw.
import package::gpu::dispatch::{LINEAR_GROUP, linearIndex};
import package::render::volume::grid::{PROBE_COUNT, PROBE_OFF, mapTaps, probeIrradiance, probePosition, probeSpacing, probes};

// A probe's position and spacing, which is 0 if it is not in use; then its irradiance toward +x, -x, +y, -y, +z and -z.
const LISTED_VECTORS = 7u; // @host

var<storage, read_write> probeList: array<vec4f>;

@compute @workgroup_size(LINEAR_GROUP)
fn listProbes(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let probe = linearIndex(id, groups);
  if (probe >= PROBE_COUNT || probes[probe].state <= PROBE_OFF) {
    return;
  }
  probeList[probe * LISTED_VECTORS] = vec4f(probePosition(probe), probeSpacing(probe));
  for (var side = 0u; side < 6u; side++) {
    let direction = vec3f(vec3u(side / 2u) == vec3u(0u, 1u, 2u)) * (1.0 - 2.0 * f32(side & 1u));
    probeList[probe * LISTED_VECTORS + 1u + side] = vec4f(probeIrradiance(probe, mapTaps(direction)), 0.0);
  }
}
