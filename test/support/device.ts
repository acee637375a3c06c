import { afterAll, afterEach, expect, onTestFinished } from 'vitest';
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

/** A device with one optional feature, for the running test alone. */
export async function deviceWith(feature: GPUFeatureName): Promise<GPUDevice> {
  const device = await (await gpu.requestAdapter()).requestDevice({ requiredFeatures: [feature] });
  device.onuncapturederror = (event) => errors.push(event.error.message);
  onTestFinished(() => device.destroy());
  return device;
}

afterEach(() => expect(errors.splice(0)).toEqual([]));
afterAll(async () => {
  (await shared)?.destroy();
  gpu = undefined;
});
