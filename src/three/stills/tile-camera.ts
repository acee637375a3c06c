import { Matrix4, Vector3 } from 'three/webgpu';
import type { Size } from '../../engine/index.js';
import type { ViewCamera } from '../raster/antialiasing.js';

/** A part of the picture, in its pixels. */
interface Part {
  corner: Size;
  size: Size;
}

/** Aims a camera of its own at one tile of a picture, from one point of the lens. */
export class TileCamera {
  readonly camera: ViewCamera;
  readonly #pictureSize: Size;
  readonly #world_from_view: Matrix4;
  readonly #clip_from_view: Matrix4;
  readonly #tile_from_view = new Matrix4();

  /** Unless it `keepsProjection`, the picture has the height of `view`'s frustum and is as wide as square pixels make it. */
  constructor(view: ViewCamera, pictureSize: Size, keepsProjection: boolean) {
    const camera = (this.camera = view.clone());
    const [scaleX, scaleY] = [0, 5].map((i) => Math.abs(view.projectionMatrix.elements[i]));
    const widening = keepsProjection ? 1 : (scaleY * pictureSize[1]) / (scaleX * pictureSize[0]);
    this.#pictureSize = pictureSize;
    this.#world_from_view = view.matrixWorldInverse.clone().invert();
    this.#clip_from_view = new Matrix4().makeScale(widening, 1, 1).multiply(view.projectionMatrix);

    // three makes the projection anew for its kind of depth. That may set the depth row, and the rest stays the tile's.
    const updateDepth = camera.updateProjectionMatrix.bind(camera);
    camera.matrixAutoUpdate = false;
    camera.updateProjectionMatrix = (): void => {
      updateDepth();
      for (const i of [0, 1, 4, 5, 8, 9, 12, 13])
        camera.projectionMatrix.elements[i] = this.#tile_from_view.elements[i];
      camera.projectionMatrixInverse.copy(camera.projectionMatrix).invert();
    };
    this.aim({ corner: [0, 0], size: pictureSize });
  }

  /** `lens` is how far the eye moves sideways and up. What lies `focusDistance` ahead stays in its pixel. */
  aim({ corner, size }: Part, lens: Size = [0, 0], focusDistance = 1): void {
    const { camera } = this;
    const [zoomX, zoomY] = [0, 1].map((axis) => this.#pictureSize[axis] / size[axis]);
    const [shiftX, shiftY] = [0, 1].map((axis) => (this.#pictureSize[axis] - 2 * corner[axis]) / size[axis] - 1);
    this.#tile_from_view
      .makeScale(zoomX, zoomY, 1)
      .setPosition(shiftX, -shiftY, 0)
      .multiply(this.#clip_from_view)
      .multiply(new Matrix4().makeShear(0, 0, 0, 0, -lens[0] / focusDistance, -lens[1] / focusDistance));
    camera.matrix.makeTranslation(new Vector3(...lens, 0)).premultiply(this.#world_from_view);
    camera.matrix.decompose(camera.position, camera.quaternion, camera.scale);
    camera.matrixWorldAutoUpdate = true;
    camera.updateMatrixWorld(true);
    camera.updateProjectionMatrix();
  }
}
