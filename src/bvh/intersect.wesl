// A ray against a node's four boxes, and against a triangle. Both err only toward a hit.

import package::bvh::layout::NodeBoxes;

// A ray in the space of the BVH that it is in. Distances along it are those of the world.
struct LocalRay {
  origin: vec3f,
  inverseDirection: vec3f,
  // The axes in cyclic order, ending with the one that the ray runs most along.
  axes: vec3u,
  // The origin in that order.
  shearOrigin: vec3f,
  // The slopes of the first two axes over the last, and the inverse direction along the last.
  shear: vec3f,
}

// No component of a direction is taken as less than this share of the largest, which keeps 0 * infinity out.
const LEAST_SLOPE = 1e-18;
// Covers the rounding of distances to planes, here and in the triangle test (Ize 2013, "Robust BVH Ray Traversal").
const FAR_SLACK = 1.000002;
// The sort key of a child that the ray misses.
const MISSED_CHILD = 0xffffffffu;

fn localRay(origin: vec3f, direction: vec3f) -> LocalRay {
  let size = abs(direction);
  let largest = max(size.x, max(size.y, size.z));
  let least = vec3f(largest * LEAST_SLOPE);
  let inverse = 1.0 / select(direction, least, size < least);
  let alongX = size.x == largest;
  let alongY = size.y == largest;
  let axes = select(select(vec3u(0u, 1u, 2u), vec3u(2u, 0u, 1u), alongY), vec3u(1u, 2u, 0u), alongX);
  let shearOrigin = select(select(origin, origin.zxy, alongY), origin.yzx, alongX);
  let across = select(select(direction.xy, direction.zx, alongY), direction.yz, alongX);
  let along = select(select(inverse.z, inverse.y, alongY), inverse.x, alongX);
  return LocalRay(origin, inverse, axes, shearOrigin, vec3f(across * along, along));
}

// Where a ray enters and leaves four boxes along one axis.
struct Slabs {
  near: vec4f,
  far: vec4f,
}

// A centre and a half size need no choice of the near plane, and half floats need no shifts or masks:
// integer instructions are what traversal is short of.
fn intersectSlabs(halves: vec4u, perCell: f32, toOrigin: f32) -> Slabs {
  let centres = vec4f(unpack2x16float(halves.x), unpack2x16float(halves.y));
  let halfSizes = vec4f(unpack2x16float(halves.z), unpack2x16float(halves.w));
  let middle = fma(centres, vec4f(perCell), vec4f(toOrigin));
  return Slabs(fma(halfSizes, vec4f(-abs(perCell)), middle), fma(halfSizes, vec4f(abs(perCell)), middle));
}

// For each child, its rank with the child's number in the two lowest bits, or MISSED_CHILD. The nearest box ranks first,
// or with `isFarFirst` the one that reaches farthest.
fn intersectChildren(ray: LocalRay, maxDistance: f32, boxes: NodeBoxes, isFarFirst: bool) -> vec4u {
  let toOrigin = (boxes.origin - ray.origin) * ray.inverseDirection;
  let perCell = boxes.cell * ray.inverseDirection;
  let x = intersectSlabs(boxes.x, perCell.x, toOrigin.x);
  let y = intersectSlabs(boxes.y, perCell.y, toOrigin.y);
  let z = intersectSlabs(boxes.z, perCell.z, toOrigin.z);
  let near = max(max(x.near, y.near), max(z.near, vec4f(0.0)));
  let far = min(min(x.far, y.far), min(z.far, vec4f(maxDistance)));
  let keys = (select(bitcast<vec4u>(near), ~bitcast<vec4u>(far), isFarFirst) & vec4u(0x7ffffffcu)) | vec4u(0u, 1u, 2u, 3u);
  return select(vec4u(MISSED_CHILD), keys, near * (1.0 / FAR_SLACK) <= far);
}

fn sortKeys(keys: vec4u) -> vec4u {
  let low = min(keys.xz, keys.yw);
  let high = max(keys.xz, keys.yw);
  let middle = vec2u(max(low.x, low.y), min(high.x, high.y));
  return vec4u(min(low.x, low.y), min(middle.x, middle.y), max(middle.x, middle.y), max(high.x, high.y));
}

// Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection". `x`, `y` and `z` hold the vertices'
// coordinates in the order of `ray.axes`. Returns the distance, not positive for a miss, and two barycentrics.
fn intersectTriangle(ray: LocalRay, x: vec3f, y: vec3f, z: vec3f) -> vec3f {
  let depth = z - ray.shearOrigin.z;
  let u = fma(depth, vec3f(-ray.shear.x), x - ray.shearOrigin.x);
  let v = fma(depth, vec3f(-ray.shear.y), y - ray.shearOrigin.y);
  // The edge functions' products are compared, not subtracted: a compiler may fuse a subtraction with one
  // product, and then the two triangles at an edge can both see the ray pass outside.
  let left = u.yzx * v.zxy;
  let right = v.yzx * u.zxy;
  let inside = all(left >= right) | all(left <= right);
  let weights = abs(left - right);
  let total = weights.x + weights.y + weights.z;
  if (!(inside & (total > 0.0))) {
    return vec3f(0.0);
  }
  let barycentrics = weights * (1.0 / total);
  return vec3f(dot(barycentrics, depth) * ray.shear.z, barycentrics.yz);
}
