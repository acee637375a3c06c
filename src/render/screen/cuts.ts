import { lengthOf, relativeTo } from '../../world/description.js';
import { positionOf, type CameraDescription } from './view.js';

/** The cosine of a turn that no hand makes in one frame. */
const CUT_TURN_COSINE = 0.5;
/** A step is a jump if it is this many near planes long, and this many times the step before it. */
const JUMP_NEAR_PLANES = 20;
const JUMP_STEPS = 8;
/** A cut costs more than a frame, so a camera that jumps more often than this counts as moving. */
const MIN_FRAMES_BETWEEN_CUTS = 20;

/** The frame that starts a new view's history has this many times the budgets of rays, or that history would start dark. */
export const FIRST_LOOK_BUDGETS = 4;

/** Tells a cut of the camera from its motion. The first frame is a cut. */
export class Cuts {
  #last: CameraDescription | undefined;
  #lastStep = 0;
  #framesSinceJump = Infinity;

  /** Call it once a frame. */
  isCut(camera: CameraDescription): boolean {
    const last = this.#last;
    this.#last = camera;
    if (!last) return true;
    const step = lengthOf(relativeTo(positionOf(last), positionOf(camera)));
    const turnCosine = [8, 9, 10].reduce((sum, i) => sum + last.world_from_view[i] * camera.world_from_view[i], 0);
    const isPerspective = camera.clip_from_view[11] !== 0;
    const leastJump = isPerspective ? JUMP_NEAR_PLANES * camera.near : 2 / camera.clip_from_view[0];
    const jumps = turnCosine < CUT_TURN_COSINE || step > Math.max(leastJump, JUMP_STEPS * this.#lastStep);
    const isCut = jumps && this.#framesSinceJump >= MIN_FRAMES_BETWEEN_CUTS;
    this.#framesSinceJump = jumps ? 0 : this.#framesSinceJump + 1;
    this.#lastStep = jumps ? 0 : step;
    return isCut;
  }
}
