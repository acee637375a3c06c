// A panorama is drawn as the six faces of a cube, since the raster has only flat projections.
import { MathUtils, Matrix4, PerspectiveCamera, Vector3 } from 'three/webgpu';
import type { Size } from '../../engine/index.js';
import { nextTask } from '../../util/scheduler.js';
import type { ViewCamera } from '../raster/antialiasing.js';
import { putPixel, type StillImage } from './image.js';

/** A face reaches this many pixels past the cube's edges, so that it can be interpolated right up to them. */
const MARGIN = 1;
/** The page gets a turn after this many pixels. */
const PIXELS_PER_TASK = 1 << 19;

/** Each face turns the panorama's frame, whose middle is at -Z. */
const FACES = [
  ...[0, 1, 2, 3].map((quarter) => new Matrix4().makeRotationY((quarter * Math.PI) / 2)),
  ...[1, -1].map((way) => new Matrix4().makeRotationX((way * Math.PI) / 2)),
];

/** The side of a face whose middle is as sharp as the panorama. */
export const faceSideOf = ([width, height]: Size): number =>
  Math.ceil(Math.max(width, 2 * height) / Math.PI) + 2 * MARGIN;

export function faceCameras(view: ViewCamera, side: number): ViewCamera[] {
  const fov = 2 * MathUtils.radToDeg(Math.atan(side / (side - 2 * MARGIN)));
  const world_from_view = view.matrixWorldInverse.clone().invert();
  const [right, back] = [0, 2].map((column) => new Vector3().setFromMatrixColumn(world_from_view, column));
  // A camera that looks straight up or down has its heading in its sides.
  const heading = Math.hypot(back.x, back.z) > 1e-6 ? Math.atan2(back.x, back.z) : Math.atan2(-right.z, right.x);
  const world_from_panorama = new Matrix4().makeRotationY(heading).copyPosition(world_from_view);
  return FACES.map((panorama_from_face) => {
    const camera = new PerspectiveCamera(fov, 1, view.near, view.far);
    camera.layers.mask = view.layers.mask;
    camera.matrixWorldInverse.multiplyMatrices(world_from_panorama, panorama_from_face).invert();
    return camera;
  });
}

function interpolate({ width, data, alpha }: StillImage, x: number, y: number, rgba: Float32Array): void {
  const [left, top] = [Math.floor(x), Math.floor(y)];
  rgba.fill(0);
  for (let corner = 0; corner < 4; corner++) {
    const weight = (corner & 1 ? x - left : 1 - x + left) * (corner & 2 ? y - top : 1 - y + top);
    const at = (top + (corner >> 1)) * width + left + (corner & 1);
    for (let c = 0; c < 3; c++) rgba[c] += weight * data[3 * at + c];
    rgba[3] += weight * alpha[at];
  }
}

/** Fills in the pixels of `panorama` that lie on one face. */
export async function pasteFace(panorama: StillImage, face: StillImage, index: number): Promise<void> {
  const { width, height } = panorama;
  const m = FACES[index].elements;
  const [middle, half] = [(face.width - 1) / 2, face.width / 2 - MARGIN];
  const longitudes = Float64Array.from({ length: width }, (_, x) => 2 * Math.PI * ((x + 0.5) / width - 0.5));
  const [sines, cosines] = [longitudes.map(Math.sin), longitudes.map(Math.cos)];
  const rgba = new Float32Array(4);
  for (let row = 0; row < height; row++) {
    if ((row + 1) % Math.ceil(PIXELS_PER_TASK / width) === 0) await nextTask();
    const latitude = Math.PI * (0.5 - (row + 0.5) / height);
    const [y, level] = [Math.sin(latitude), Math.cos(latitude)];
    for (let column = 0; column < width; column++) {
      const x = level * sines[column];
      const z = -level * cosines[column];
      const ahead = -(m[8] * x + m[9] * y + m[10] * z);
      const u = (m[0] * x + m[1] * y + m[2] * z) / ahead;
      const v = (m[4] * x + m[5] * y + m[6] * z) / ahead;
      // Faces overlap by a rounding error, so that a pixel on an edge belongs to one of them.
      if (!(ahead > 0 && Math.max(Math.abs(u), Math.abs(v)) < 1 + 1e-9)) continue;
      interpolate(face, middle + half * u, middle - half * v, rgba);
      putPixel(panorama, row * width + column, rgba, 0);
    }
  }
}
