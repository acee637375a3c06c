import { BOX, clearBox, growBox } from '../../bvh/boxes.js';
import type { Sphere } from '../dirty-regions.js';
import { BONE, type Pose, type Rig } from './rig.js';

const point = new Float64Array(BOX);
const posed = new Float64Array(BOX);
const UNMOVED = Float32Array.of(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0);

/** Tells where a posed rig is and how far it has moved, from its bones alone. */
export class RigBounds {
  /** The box of the vertices that each bone moves, at rest. */
  readonly #boxes: Float32Array;
  /** The longest step along any axis in each morph target. */
  readonly #steps: number[];
  readonly #isSkinned: boolean;

  constructor({ positions, skin, targets }: Rig) {
    const boneCount = 1 + (skin?.joints.reduce((most, joint) => Math.max(most, joint), 0) ?? 0);
    this.#isSkinned = skin !== undefined;
    this.#boxes = new Float32Array(boneCount * BOX);
    for (let bone = 0; bone < boneCount; bone++) clearBox(this.#boxes, bone * BOX);
    for (let i = 0; i < positions.length / 3; i++) {
      for (let axis = 0; axis < 3; axis++) point[axis] = point[axis + 3] = positions[3 * i + axis];
      if (!skin) growBox(this.#boxes, 0, point, 0);
      for (let k = 4 * i; skin && k < 4 * i + 4; k++) {
        if (skin.weights[k] !== 0) growBox(this.#boxes, skin.joints[k] * BOX, point, 0);
      }
    }
    this.#steps = targets.map((target) =>
      target.positions.reduce((most, step) => Math.max(most, Math.abs(step) || 0), 0),
    );
  }

  /** A sphere round the rig in `pose`, and about how far a vertex has moved since `before`. */
  measure(pose: Pose, before: Pose): Sphere & { motion: number } {
    const [bones, oldBones] = this.#isSkinned ? [pose.bones, before.bones] : [UNMOVED, UNMOVED];
    const boxes = this.#boxes;
    let swelling = 0;
    let morphing = 0;
    this.#steps.forEach((step, i) => {
      swelling += step * Math.abs(pose.influences[i]);
      morphing += step * Math.abs(pose.influences[i] - before.influences[i]);
    });
    let motion = 0;
    clearBox(posed, 0);
    for (let bone = 0; bone < boxes.length / BOX; bone++) {
      if (!(boxes[bone * BOX] <= boxes[bone * BOX + 3])) continue;
      for (let row = 0; row < 3; row++) {
        const at = bone * BONE + 4 * row;
        let centre = bones[at + 3];
        let step = centre - oldBones[at + 3];
        let reach = 0;
        let swing = 0;
        for (let axis = 0; axis < 3; axis++) {
          const middle = (boxes[bone * BOX + axis] + boxes[bone * BOX + axis + 3]) / 2;
          const half = boxes[bone * BOX + axis + 3] - middle + swelling;
          const change = bones[at + axis] - oldBones[at + axis];
          centre += bones[at + axis] * middle;
          step += change * middle;
          reach += Math.abs(bones[at + axis]) * half;
          swing += Math.abs(change) * half + Math.abs(bones[at + axis]) * morphing;
        }
        point[row] = centre - reach;
        point[row + 3] = centre + reach;
        if (Math.abs(step) + swing > motion) motion = Math.abs(step) + swing;
      }
      growBox(posed, 0, point, 0);
    }
    return {
      center: [(posed[0] + posed[3]) / 2, (posed[1] + posed[4]) / 2, (posed[2] + posed[5]) / 2],
      radius: Math.hypot(posed[3] - posed[0], posed[4] - posed[1], posed[5] - posed[2]) / 2,
      motion,
    };
  }
}
