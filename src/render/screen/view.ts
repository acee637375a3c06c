import { lengthOf, relativeTo, type Vector } from '../../world/description.js';
import type { Size } from '../../gpu/resources.js';
import type { View } from './view.gen.js';

/** Matrices are column-major, and the camera looks down its -Z. */
export interface CameraDescription {
  /** A rotation and a translation. */
  world_from_view: readonly number[];
  /** Perspective or orthographic, as the G-buffer was drawn: with any jitter. Its depth row is not read. */
  clip_from_view: readonly number[];
  near: number;
}

/** A few units in the last place of a 32-bit float. */
const FLOAT_ERROR = 3e-7;

export const positionOf = ({ world_from_view: m }: CameraDescription): Vector => [m[12], m[13], m[14]];

function rotate(m: readonly number[], x: number, y: number, z: number): number[] {
  return [0, 1, 2].map((row) => m[row] * x + m[4 + row] * y + m[8 + row] * z);
}

function pixelFromWorld(camera: CameraDescription, origin: Vector, [width, height]: Size): number[] {
  const { world_from_view: m, clip_from_view: p } = camera;
  const eye = relativeTo(origin, positionOf(camera));
  const toView = (v: readonly number[]): number[] =>
    [0, 4, 8].map((c) => m[c] * v[0] + m[c + 1] * v[1] + m[c + 2] * v[2]);
  const column = (v: readonly number[], one: number): number[] => {
    const [x, y, z] = toView(v);
    const clip = (row: number): number => p[row] * x + p[4 + row] * y + p[8 + row] * z + p[12 + row] * one;
    return [((clip(3) + clip(0)) * width) / 2, ((clip(3) - clip(1)) * height) / 2, -z, clip(3)];
  };
  return [
    column([1, 0, 0], 0),
    column([0, 1, 0], 0),
    column([0, 0, 1], 0),
    column([-eye[0], -eye[1], -eye[2]], 1),
  ].flat();
}

type Counters = Pick<View, 'frameIndex' | 'frameSeed' | 'stillFrames'> &
  Partial<Pick<View, 'previousSize' | 'pastLightScale' | 'isCut' | 'isRepeat' | 'picturePart'>>;

export function viewUniform(
  camera: CameraDescription,
  previous: CameraDescription,
  origin: Vector,
  size: Size,
  counters: Counters,
): View {
  const { world_from_view: m, clip_from_view: p } = camera;
  const eye = relativeTo(origin, positionOf(camera));
  const isPerspective = p[11] !== 0;
  const step = [2 / (size[0] * p[0]), -2 / (size[1] * p[5])];
  const across = [...rotate(m, step[0], 0, 0), ...rotate(m, 0, step[1], 0)];
  const none = [0, 0, 0, 0, 0, 0];
  const corner = isPerspective
    ? rotate(m, (p[8] - 1) / p[0], (p[9] + 1) / p[5], -1)
    : rotate(m, (-1 - p[12]) / p[0], (1 - p[13]) / p[5], 0).map((value, i) => value + eye[i]);
  return {
    previousSize: size,
    pastLightScale: 1,
    isCut: 0,
    isRepeat: 0,
    picturePart: [0, 0, 1, 1],
    ...counters,
    origin_from_pixel: isPerspective ? [...none, ...eye] : [...across, ...corner],
    direction_from_pixel: isPerspective ? [...across, ...corner] : [...none, ...rotate(m, 0, 0, -1)],
    pixel_from_world: pixelFromWorld(camera, origin, size),
    previous_pixel_from_world: pixelFromWorld(previous, origin, size),
    cameraPosition: eye,
    rasterError: FLOAT_ERROR * lengthOf(positionOf(camera)),
    size,
    pixelWidth: isPerspective ? [0, Math.abs(step[1])] : [Math.abs(step[1]), 0],
    near: camera.near,
  };
}
