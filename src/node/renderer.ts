import { WebGPURenderer } from 'three/webgpu';
import * as backend from '../three/internals/backend.js';
import { adapterLimits } from '../view/gltf/device-limits.js';
import { createGpu, describeAdapter, noAdapterError } from './adapter.js';
import { HeadlessCanvas } from './canvas.js';
import { collectFaults, throwFault } from './faults.js';

export interface HeadlessRenderer {
  renderer: WebGPURenderer;
  /** The GPU's name and driver. */
  adapter: string;
  /** Whether the adapter runs on the CPU. */
  software: boolean;
  /** Frees the device, so that the process can end. Rejects with any error that has not been thrown yet. */
  dispose: () => Promise<void>;
}

const FRAME_MS = 1000 / 60;
/** Every WebGPU device has textures of this size. */
const MAX_PICTURE_SIDE = 8192;

/**
 * Dawn must outlive its devices and all that they made, which the garbage collector frees in any order. So one instance
 * lasts as long as the process. With no device it does not keep the process alive.
 */
let dawn: Promise<GPU> | undefined;

function installGlobals(gpu: GPU): void {
  const scope = globalThis as Record<string, unknown>;
  scope.self ??= globalThis;
  scope.navigator ??= {};
  scope.requestAnimationFrame ??= (callback: FrameRequestCallback): NodeJS.Timeout =>
    setTimeout(() => callback(performance.now()), FRAME_MS);
  scope.cancelAnimationFrame ??= clearTimeout;
  Object.assign(navigator, { gpu });
}

/** In Node there is no WebGL fallback, so a renderer always has a device. */
export const deviceOf = (renderer: WebGPURenderer): GPUDevice => backend.deviceOf(renderer)!;

/**
 * three's WebGPURenderer on Dawn, with a device that three made itself. Time stands still between the frames of
 * a `Capture`; to draw without one, call `renderer.updateFrame()` before each frame.
 */
export async function createRenderer({ width, height }: { width: number; height: number }): Promise<HeadlessRenderer> {
  if (![width, height].every((side) => Number.isInteger(side) && side >= 1 && side <= MAX_PICTURE_SIDE))
    throw new RangeError(`cannot render ${width}x${height}: the limit is 1 to ${MAX_PICTURE_SIDE} pixels a side`);
  const gpu = await (dawn ??= createGpu());
  const powerPreference = 'high-performance';
  const adapter = await gpu.requestAdapter({ powerPreference });
  // three would fall back to WebGL, and fail there with a less helpful message.
  if (!adapter) throw noAdapterError();
  installGlobals(gpu);
  collectFaults();

  const canvas = new HeadlessCanvas() as unknown as HTMLCanvasElement;
  const renderer = new WebGPURenderer({ canvas, powerPreference, requiredLimits: adapterLimits(adapter) });
  renderer.frameAutoUpdate = false;
  await renderer.init();
  const device = deviceOf(renderer);

  async function dispose(): Promise<void> {
    await device.queue.onSubmittedWorkDone();
    await renderer.dispose();
    throwFault();
  }

  renderer.setSize(width, height);
  return { renderer, ...describeAdapter(device.adapterInfo), dispose };
}
