import { Matrix3, Vector3 } from 'three/webgpu';

/** The CIE x and y of red, green, blue and white, in the order of both .hdr and .exr headers. */
export type Chromaticities = readonly number[];

const D65 = [0.3127, 0.329];
const ACES_WHITE = [0.32168, 0.33767];

export const PRIMARIES = {
  rec709: [0.64, 0.33, 0.3, 0.6, 0.15, 0.06, ...D65],
  rec2020: [0.708, 0.292, 0.17, 0.797, 0.131, 0.046, ...D65],
  p3d65: [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, ...D65],
  adobergb: [0.64, 0.33, 0.21, 0.71, 0.15, 0.06, ...D65],
  ap0: [0.7347, 0.2653, 0, 1, 0.0001, -0.077, ...ACES_WHITE],
  ap1: [0.713, 0.293, 0.165, 0.83, 0.128, 0.044, ...ACES_WHITE],
} satisfies Record<string, Chromaticities>;

/** The Bradford cone responses, in which one white is adapted to another. */
const cone_from_xyz = new Matrix3(0.8951, 0.2664, -0.1614, -0.7502, 1.7135, 0.0367, 0.0389, -0.0685, 1.0296);

export const diagonal = ([x, y, z]: Iterable<number>): Matrix3 => new Matrix3(x, 0, 0, 0, y, 0, 0, 0, z);

const xyzOf = ([x, y]: readonly number[]): Vector3 => new Vector3(x / y, 1, (1 - x - y) / y);

export function xyzFromRgb([rx, ry, gx, gy, bx, by, ...white]: Chromaticities): Matrix3 {
  const primaries = new Matrix3(rx, gx, bx, ry, gy, by, 1 - rx - ry, 1 - gx - gy, 1 - bx - by);
  return primaries.multiply(diagonal(xyzOf(white).applyMatrix3(primaries.clone().invert())));
}

/** Converts to linear Rec. 709, so that `neutral` stays neutral. By default that is the white of the primaries. */
export function rec709From(primaries: Chromaticities, neutral?: readonly number[]): Matrix3 {
  // Channels that hold CIE XYZ itself have the primaries (1, 0), (0, 1) and (0, 0), and need no adaptation.
  const isXyz = primaries.slice(0, 6).join() === '1,0,0,1,0,0';
  const [from, to] = [neutral ?? (isXyz ? D65 : primaries.slice(6)), D65].map((white) =>
    xyzOf(white).applyMatrix3(cone_from_xyz),
  );
  const adaptation = cone_from_xyz
    .clone()
    .invert()
    .multiply(diagonal(to.divide(from)))
    .multiply(cone_from_xyz);
  const matrix = xyzFromRgb(PRIMARIES.rec709).invert().multiply(adaptation).multiply(xyzFromRgb(primaries));
  if (!(Math.abs(matrix.determinant()) > 0))
    throw new Error(
      `its primaries (chromaticities ${primaries.map((x) => x.toFixed(3)).join(' ')}) are no colour space`,
    );
  return matrix;
}
