// Works out a matrix for each instance that a shader places, from where a few of its vertices were drawn.
import { Matrix4, Vector3 } from 'three/webgpu';

/** A fourth corner that is nearer to the plane of the others than this share of their span makes a flat shape. */
const FLATNESS = 1e-3;

/** A point that is missing was not drawn. */
type Points = readonly (Vector3 | undefined)[];

/** Four of `points` that lie far apart, or three if all lie in a plane. */
function anchorsOf(points: Points): number[] {
  const best = (score: (point: Vector3) => number): number =>
    points.reduce((most, point, i) => (point && (!points[most] || score(point) > score(points[most])) ? i : most), 0);
  const a = best(() => 0);
  const from = (point: Vector3): Vector3 => point.clone().sub(points[a]!);
  const b = best((point) => from(point).lengthSq());
  const c = best((point) => from(point).cross(from(points[b]!)).lengthSq());
  const normal = from(points[b]!).cross(from(points[c]!)).normalize();
  const d = best((point) => Math.abs(from(point).dot(normal)));
  return Math.abs(from(points[d]!).dot(normal)) > FLATNESS * from(points[b]!).length() ? [a, b, c, d] : [a, b, c];
}

const [origin, x, y, z] = [new Vector3(), new Vector3(), new Vector3(), new Vector3()];

/** The frame whose origin is the first anchor and whose axes end at the others. */
function frameOf(anchors: readonly number[], read: (index: number, out: Vector3) => Vector3, out: Matrix4): Matrix4 {
  read(anchors[0], origin);
  read(anchors[1], x).sub(origin);
  read(anchors[2], y).sub(origin);
  if (anchors.length > 3) read(anchors[3], z).sub(origin);
  else z.crossVectors(x, y).divideScalar(Math.sqrt(z.length()) || 1);
  return out.makeBasis(x, y, z).setPosition(origin);
}

/**
 * Returns sixteen numbers an instance, which take `points` to where that instance has them. `drawn` holds four floats
 * for each point, instance after instance.
 */
export function fitPlacements(points: Points, drawn: Float32Array, count: number): Float32Array {
  const matrices = new Float32Array(16 * count);
  if (!points.some(Boolean)) return matrices;
  const anchors = anchorsOf(points);
  const frame_from_shape = frameOf(anchors, (i, out) => out.copy(points[i]!), new Matrix4()).invert();
  const frame = new Matrix4();
  for (let instance = 0; instance < count; instance++) {
    frameOf(anchors, (i, out) => out.fromArray(drawn, 4 * (instance * points.length + i)), frame);
    frame.multiply(frame_from_shape).toArray(matrices, 16 * instance);
  }
  return matrices;
}
