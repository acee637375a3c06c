import {
  Box3,
  MathUtils,
  OrthographicCamera,
  PerspectiveCamera,
  Sphere,
  Vector3,
  type Mesh,
  type Object3D,
} from 'three/webgpu';

export type ViewCamera = PerspectiveCamera | OrthographicCamera;

export interface DepthRange {
  near?: number;
  far?: number;
}

/** The direction of a framing camera: from the front, which is +Z in glTF, a little to the right and above. */
const TOWARD_CAMERA = new Vector3(0.55, 0.4, 1).normalize();
const FRAMING_FOV_DEGREES = 35;
/** The share of the picture that a framed model spans. */
const FILL = 0.88;
/** Trades clipping beside the camera against depth precision at the far side of the scene. */
const NEAR_OVER_FAR = 1 / 2000;

/** The world-space box of each thing that is drawn. A unit box stands in for a scene with nothing in it. */
export function boxesOf(models: Object3D[]): Box3[] {
  const boxes: Box3[] = [];
  for (const model of models) {
    model.updateMatrixWorld(true);
    model.traverseVisible((object) => {
      if (!(object as Partial<Mesh>).geometry) return;
      const box = new Box3().setFromObject(object);
      const diagonal = box.min.distanceTo(box.max);
      if (diagonal > 0 && diagonal < Infinity) boxes.push(box);
    });
  }
  return boxes.length > 0 ? boxes : [new Box3().setFromCenterAndSize(new Vector3(), new Vector3(1, 1, 1))];
}

export function union(boxes: Box3[]): Box3 {
  return boxes.reduce((all, box) => all.union(box), new Box3());
}

function cornersOf({ min, max }: Box3): Vector3[] {
  return Array.from(
    { length: 8 },
    (_, i) => new Vector3(i & 1 ? max.x : min.x, i & 2 ? max.y : min.y, i & 4 ? max.z : min.z),
  );
}

/** A camera as close as it can be with all of `boxes` in the picture. */
export function framingCamera(boxes: Box3[], aspect: number): PerspectiveCamera {
  const camera = new PerspectiveCamera(FRAMING_FOV_DEGREES, aspect);
  const centre = union(boxes).getCenter(new Vector3());
  camera.lookAt(TOWARD_CAMERA.clone().negate());
  const view_from_world = camera.quaternion.clone().invert();
  const slope = FILL * Math.tan(MathUtils.degToRad(FRAMING_FOV_DEGREES / 2));
  const distance = boxes.flatMap(cornersOf).reduce((least, corner) => {
    const { x, y, z } = corner.sub(centre).applyQuaternion(view_from_world);
    return Math.max(least, z + Math.max(Math.abs(x) / aspect, Math.abs(y)) / slope);
  }, 0);
  camera.position.copy(centre).addScaledVector(TOWARD_CAMERA, distance);
  return camera;
}

/** Fits the camera's width to the picture, and the planes that are not `given` to the scene, whatever its unit. */
export function fitCamera(camera: ViewCamera, boxes: Box3[], aspect: number, given: DepthRange): void {
  camera.updateMatrixWorld();
  const { center, radius } = union(boxes).getBoundingSphere(new Sphere());
  const distance = center.distanceTo(camera.position);
  camera.far = given.far ?? Math.max(1.01 * (distance + radius), 2 * (given.near ?? 0));
  // One huge ground plane or one stray object must not push the near plane through everything else.
  const reaches = boxes.map((box) => box.distanceToPoint(camera.position) + box.min.distanceTo(box.max));
  const nearestReach = reaches.reduce((least, reach) => Math.min(least, reach));
  const near = Math.max(0.5 * (distance - radius), Math.min(camera.far * NEAR_OVER_FAR, nearestReach / 20));
  camera.near = given.near ?? Math.min(near, camera.far / 2);
  if (camera instanceof OrthographicCamera) {
    camera.right = (aspect * (camera.top - camera.bottom)) / 2;
    camera.left = -camera.right;
  } else {
    camera.aspect = aspect;
  }
  camera.updateProjectionMatrix();
}
