import { Matrix4, OrthographicCamera, PerspectiveCamera, Quaternion, Vector3 } from 'three/webgpu';
import type { Box3, Object3D } from 'three/webgpu';
import { fitCamera, framingCamera, union, type DepthRange, type ViewCamera } from './framing.js';
import type { ViewSettings } from './view-file.js';

type CameraSettings = Extract<ViewSettings['camera'], object>;

const UP = new Vector3(0, 1, 0);
/** A camera that is rolled by less than this is saved as upright. */
const UPRIGHT_RADIANS = 1e-4;

function cameraAt({ position, target, up, fov, height }: CameraSettings): ViewCamera {
  const camera =
    height === undefined ? new PerspectiveCamera(fov) : new OrthographicCamera(0, 1, height / 2, -height / 2);
  camera.position.set(...position);
  if (up) camera.up.set(...up).normalize();
  camera.lookAt(...target);
  camera.up.copy(UP);
  return camera;
}

/** The planes of a model's camera. One with no far plane has it at infinity, and gets one that fits the scene. */
function depthRangeOf({ near, far }: ViewCamera): DepthRange {
  return near >= 0 && near < far ? { near, far: far < Infinity ? far : undefined } : {};
}

/** The models' camera whose node has that name, or their first if no name is given. */
function cameraIn(models: Object3D, name: string | undefined): ViewCamera | undefined {
  const cameras = models.getObjectsByProperty('isCamera', true) as ViewCamera[];
  if (name === undefined) return cameras.at(0);
  // three's loader changes names, and keeps the file's own here. A node that has a mesh too is the camera's parent.
  const names = cameras.map((camera) => String(camera.userData.name ?? camera.parent?.userData.name ?? camera.name));
  if (!names.includes(name))
    throw new Error(`camera: there is no camera ${JSON.stringify(name)} among ${JSON.stringify(names)}`);
  return cameras[names.indexOf(name)];
}

/** A view's camera: the view file's, or else a copy of one of the models', or else one that frames the models. */
export class CameraRig {
  readonly camera: ViewCamera;
  /** The point that the camera looks at. */
  readonly target: Vector3;
  /** Whether the camera was made to frame the models. */
  readonly isFramed: boolean;
  #followed: ViewCamera | undefined;
  #depthRange: DepthRange = {};

  constructor(models: Object3D, boxes: Box3[], asked: ViewSettings['camera'], aspect: number) {
    const settings = typeof asked === 'object' ? asked : undefined;
    const own = typeof asked === 'object' ? undefined : cameraIn(models, asked);
    const bounds = union(boxes);
    this.isFramed = !settings && !own;
    this.target = settings ? new Vector3(...settings.target) : bounds.getCenter(new Vector3());
    this.camera = settings ? cameraAt(settings) : (own?.clone().clear() ?? framingCamera(boxes, aspect));
    if (settings) this.#depthRange = { near: settings.near, far: settings.far };
    if (!own) return;
    this.#followed = own;
    this.#depthRange = depthRangeOf(own);
    this.camera.scale.setScalar(1);
    own.getWorldPosition(this.camera.position);
    this.follow(Math.max(this.target.distanceTo(this.camera.position), bounds.min.distanceTo(bounds.max) / 4));
  }

  /** Takes the pose of the model's camera, without its scale, and puts the target `distance` in front of it. */
  follow(distance = this.target.distanceTo(this.camera.position)): void {
    if (!this.#followed) return;
    const { position, quaternion } = this.camera;
    this.#followed.getWorldPosition(position);
    this.#followed.getWorldQuaternion(quaternion);
    this.target.set(0, 0, -distance).applyQuaternion(quaternion).add(position);
  }

  /** For a camera that the user has moved: it no longer follows the model's, and its planes fit the scene. */
  release(): void {
    this.#followed = undefined;
    this.#depthRange = {};
  }

  fit(boxes: Box3[], aspect: number): void {
    fitCamera(this.camera, boxes, aspect, this.#depthRange);
  }

  describe(): CameraSettings {
    const { camera, target } = this;
    const upright = new Quaternion().setFromRotationMatrix(new Matrix4().lookAt(camera.position, target, UP));
    const isRolled = upright.angleTo(camera.quaternion) > UPRIGHT_RADIANS;
    const lens =
      camera instanceof PerspectiveCamera
        ? { fov: camera.fov }
        : { height: (camera.top - camera.bottom) / camera.zoom };
    return {
      position: camera.position.toArray(),
      target: target.toArray(),
      up: isRolled ? UP.clone().applyQuaternion(camera.quaternion).toArray() : undefined,
      ...(lens as Pick<CameraSettings, 'fov' | 'height'>),
      ...this.#depthRange,
    };
  }
}
