import { afterAll, afterEach, expect } from 'vitest';
import { createGpu } from '../../src/node/adapter.js';

let gpu = await createGpu();
const errors = [];
let shared;

/** A device with WebGPU's default limits and no optional feature. Any WebGPU error fails the running test. */
export function testDevice(): Promise<GPUDevice> {
  return (shared ??= (async () => {
    const device = await (await gpu.requestAdapter()).requestDevice();
    device.onuncapturederror = (event) => errors.push(event.error.message);
    return device;
  })());
}

afterEach(() => expect(errors.splice(0)).toEqual([]));
afterAll(async () => {
  (await shared)?.destroy();
  gpu = undefined;
});
