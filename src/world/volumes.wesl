// Boxes that the user places to tell the probes what the geometry cannot.

const MAX_VOLUMES = 16u; // @host

struct Volumes { // @host
  // A bit for each box that is of that kind.
  indoor: u32,
  underground: u32,
  // Each box spans -1..1 in its own space.
  box_from_world: array<mat4x3f, 16>,
}

var<uniform> volumes: Volumes;

fn isInAnyOf(boxes: u32, position: vec3f) -> bool {
  for (var left = boxes; left != 0u; left &= left - 1u) {
    if (all(abs(volumes.box_from_world[firstTrailingBit(left)] * vec4f(position, 1.0)) <= vec3f(1.0))) {
      return true;
    }
  }
  return false;
}

// A point takes light only from probes on its own side of an indoor box's walls.
fn isIndoors(position: vec3f) -> bool {
  return isInAnyOf(volumes.indoor, position);
}

// There is room here, though it lies under a terrain.
fn isUnderground(position: vec3f) -> bool {
  return isInAnyOf(volumes.underground, position);
}
