import { PerspectiveCamera } from 'three/webgpu';
import { expect, test } from 'vitest';
import { Cuts } from './cuts.js';

/** The frames that count as cuts, for a camera that `move` places in each of 60. */
function cutsOf(move: (camera: PerspectiveCamera, frame: number) => void, scale = 1) {
  const [cuts, camera] = [new Cuts(), new PerspectiveCamera(50, 1, 0.1 * scale)];
  return Array.from({ length: 60 }, (_, frame) => frame).filter((frame) => {
    move(camera, frame);
    camera.updateMatrixWorld();
    const { matrixWorld, projectionMatrix, near } = camera;
    return cuts.isCut({ world_from_view: matrixWorld.toArray(), clip_from_view: projectionMatrix.toArray(), near });
  });
}

test.each([0.001, 1, 1000])('a jump is a cut at a scale of %d, and a flight that gathers speed is not', (scale) => {
  expect(cutsOf(({ position }, frame) => position.setX(scale * (frame < 30 ? 0 : 10)), scale)).toEqual([0, 30]);
  expect(cutsOf(({ position }, frame) => position.setX(scale * frame ** 2), scale)).toEqual([0]);
});

test('a half turn is a cut, and a quick look round is not', () => {
  expect(cutsOf(({ rotation }, frame) => rotation.set(0, frame < 30 ? 0 : Math.PI, 0))).toEqual([0, 30]);
  expect(cutsOf(({ rotation }, frame) => rotation.set(0, 0.5 * frame, 0))).toEqual([0]);
});

test('a camera that jumps in every frame pays for one cut', () => {
  expect(cutsOf(({ position }, frame) => position.setX(10 * frame))).toEqual([0, 1]);
});
