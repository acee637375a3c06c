// three's velocity, with two faults put right. Far from the origin its rounding gives motion to things that stand still,
// and the filters would never settle. And it takes the background for a small ball at the origin, which would smear it.
import {
  cameraViewMatrix,
  Fn,
  modelWorldMatrix,
  overrideNodes,
  positionGeometry,
  positionLocal,
  positionPrevious,
  vec4,
  velocity,
} from 'three/tsl';
import type { Matrix4, Node, NodeBuilder } from 'three/webgpu';

type Matrices = Record<
  'previousCameraViewMatrix' | 'previousModelWorldMatrix' | 'previousProjectionMatrix' | 'currentProjectionMatrix',
  Node<'mat4'>
>;

/** So far that no step of the camera shows. */
const BACKGROUND_DISTANCE = 1e9;

/** It is 0 for equal matrices. No likely change to one leaves its product with this vector as it was. */
const changeOf = (now: Node<'mat4'>, before: Node<'mat4'>): Node<'float'> =>
  (now.sub(before) as Node<'mat4'>).mul(vec4(1, Math.SQRT2, Math.E, Math.PI)).length();

/** 0 for a point that stands still before a camera that does, and else 1. */
function hasMoved(): Node<'float'> {
  const matrices = velocity as unknown as Matrices;
  return positionLocal
    .distance(positionPrevious)
    .add(changeOf(cameraViewMatrix, matrices.previousCameraViewMatrix))
    .add(changeOf(modelWorldMatrix, matrices.previousModelWorldMatrix))
    .add(changeOf(matrices.currentProjectionMatrix, matrices.previousProjectionMatrix))
    .sign();
}

function backgroundVelocity(): Node {
  const far = positionGeometry.mul(BACKGROUND_DISTANCE);
  return overrideNodes(
    [positionLocal, positionPrevious].map((position) => [position, far]),
    velocity,
  );
}

/** three sets this to where it last drew a mesh, whenever it refreshes the uniforms of one that has a velocity. */
export const lastDrawnMatrix = (): Matrix4 =>
  (velocity as unknown as { previousModelWorldMatrix: { value: Matrix4 } }).previousModelWorldMatrix.value;

export const screenVelocity = (): Node<'vec2'> =>
  Fn(({ object }: NodeBuilder) =>
    ((object?.name === 'Background.mesh' ? backgroundVelocity() : velocity) as Node<'vec2'>).mul(hasMoved()),
  )();
