import { positionView, renderGroup, uniform } from 'three/tsl';
import { Box3, Matrix4, Vector3 } from 'three/webgpu';
import type { Camera, Node, PerspectiveCamera } from 'three/webgpu';
import type { CameraDescription, Engine } from '../../engine/index.js';

/** An orthographic camera's near plane is taken to be at least this share of its view's height ahead of it. */
const MIN_NEAR_SHARE = 1e-3;

/**
 * three's camera as the engine needs it, with all that it shows at a depth over 0. An orthographic camera may show
 * what is behind it, so the engine's then stands farther back, which gives the same picture.
 */
export class EngineCamera {
  readonly #setback = uniform(0).setGroup(renderGroup);
  /** A fragment's depth from the engine's camera. */
  readonly depth: Node<'float'> = this.#setback.sub(positionView.z);
  #camera: Camera | undefined;

  describe(camera: Camera, bounds: Engine['bounds']): CameraDescription {
    const { matrixWorldInverse, projectionMatrix, near } = camera as PerspectiveCamera;
    const leastNear =
      'isOrthographicCamera' in camera ? (2 * MIN_NEAR_SHARE) / Math.abs(projectionMatrix.elements[5]) : 0;
    let setback = camera === this.#camera ? this.#setback.value : 0;
    if (near < leastNear && bounds) {
      const box = new Box3(new Vector3(...bounds.min), new Vector3(...bounds.max)).applyMatrix4(matrixWorldInverse);
      // Depths lose precision as it grows, and a change restarts the filters. So it grows only as needed, in steps.
      const needed = Math.min(-near, box.max.z) + leastNear;
      if (needed > setback) setback = 2 ** Math.ceil(Math.log2(needed));
    }
    [this.#camera, this.#setback.value] = [camera, setback];
    return {
      world_from_view: matrixWorldInverse
        .clone()
        .invert()
        .multiply(new Matrix4().makeTranslation(0, 0, setback)).elements,
      clip_from_view: [...projectionMatrix.elements],
      near: Math.max(near + setback, leastNear),
    };
  }
}
