// Poses a mesh on the CPU. The GPU does that in each frame, and this only for a build.
import { BONE, type Pose, type Rig } from './rig.js';

/** This many vertices or triangles are posed between two pauses, which takes a fraction of a millisecond. */
const SLICE = 4096;

function poseVertices(rig: Rig, { bones, influences }: Pose, first: number, end: number, out: Float32Array): void {
  const { skin, targets } = rig;
  out.set(rig.positions.subarray(3 * first, 3 * end), 3 * first);
  targets.forEach(({ positions }, target) => {
    const influence = influences[target];
    for (let i = 3 * first; influence !== 0 && i < 3 * end; i++) out[i] += influence * positions[i];
  });
  for (let i = first; skin && i < end; i++) {
    const x = out[3 * i];
    const y = out[3 * i + 1];
    const z = out[3 * i + 2];
    for (let row = 0; row < 3; row++) {
      let sum = 0;
      for (let k = 4 * i; k < 4 * i + 4; k++) {
        const at = skin.joints[k] * BONE + 4 * row;
        if (skin.weights[k] === 0) continue;
        sum += skin.weights[k] * (bones[at] * x + bones[at + 1] * y + bones[at + 2] * z + bones[at + 3]);
      }
      out[3 * i + row] = sum;
    }
  }
}

/** The triangles in the pose of this moment, nine floats each, to build a BLAS on. It pauses between slices. */
export function* poseTriangles(rig: Rig, now: Pose): Generator<void, Float32Array> {
  const pose = { bones: now.bones.slice(), influences: now.influences.slice() };
  const { corners } = rig;
  const vertices = new Float32Array(rig.positions.length);
  for (let first = 0; first < vertices.length / 3; first += SLICE) {
    poseVertices(rig, pose, first, Math.min(vertices.length / 3, first + SLICE), vertices);
    yield;
  }
  const positions = new Float32Array(3 * corners.length);
  for (let first = 0; first < corners.length; first += 12 * SLICE) {
    if (first > 0) yield;
    for (let i = first; i < Math.min(corners.length, first + 12 * SLICE); i++) {
      for (let axis = 0; axis < 3; axis++) positions[3 * i + axis] = vertices[3 * corners[i] + axis];
    }
  }
  return positions;
}

export type PoseTriangles = typeof poseTriangles;
