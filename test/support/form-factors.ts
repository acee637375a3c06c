// The share of the diffuse light at a point that comes from a rectangle.

/** For a rectangle `width` by `depth` that faces the point, with one corner `height` straight above it. */
export function parallelFormFactor(width: number, depth: number, height: number) {
  const term = (a, b) => (a / Math.hypot(a, height)) * Math.atan(b / Math.hypot(a, height));
  return (term(width, depth) + term(depth, width)) / (2 * Math.PI);
}

/** For a wall that stands on the point's plane, with the middle of its foot `distance` away. */
export function wallFormFactor(width: number, height: number, distance: number) {
  const toTop = Math.hypot(height, distance);
  return (Math.atan(width / 2 / distance) - (distance / toTop) * Math.atan(width / 2 / toTop)) / Math.PI;
}
