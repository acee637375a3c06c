// Boxes that the user marks as indoors. A point takes light only from probes on its own side of their walls.

const MAX_INDOOR_VOLUMES = 16u; // @host

struct IndoorVolumes { // @host
  count: u32,
  // Each box spans -1..1 in its own space.
  box_from_world: array<mat4x3f, 16>,
}

var<uniform> indoorVolumes: IndoorVolumes;

fn isIndoors(position: vec3f) -> bool {
  for (var i = 0u; i < indoorVolumes.count; i++) {
    if (all(abs(indoorVolumes.box_from_world[i] * vec4f(position, 1.0)) <= vec3f(1.0))) {
      return true;
    }
  }
  return false;
}
