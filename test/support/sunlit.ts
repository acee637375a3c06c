// A floor under a sun, where one frame tells whether light is traced: three alone casts no shadow.
import { DirectionalLight } from 'three/webgpu';
import { expect } from 'vitest';
import { brightness, expectNear } from './measures.js';
import { box, cameraAt, floor, matte, placed, sceneOf } from './scenes.js';

export const LEFT: [number, number, number, number] = [0, 0, 0.3, 1];
export const RIGHT: [number, number, number, number] = [0.7, 0, 1, 1];

export const fromAbove = () => cameraAt([0, 0.9, 0.01], [0, 0, 0], 30);
/** The floor shows 0.5. */
export const sunlit = (...more) =>
  sceneOf(floor(), placed(new DirectionalLight(0xffffff, Math.PI), [0, 1, 0]), ...more);
export const roof = () => box([2, 0.01, 2], [0, 1, 0], matte(0));
export const halfRoofed = () => sunlit(roof().translateX(-1));

export function expectHalfShaded(image) {
  expect.soft(brightness(image, LEFT), 'the shade').toBeLessThan(0.01);
  expectNear(brightness(image, RIGHT), 0.5, 0.02, 'the sunlit half');
}
